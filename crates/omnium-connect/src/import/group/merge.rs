//! Adds what one line says about a record to what its earlier lines said.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use omnium_core::base::error::InputError;
use omnium_core::base::text::{quote, quote_value};
use omnium_core::model::field::{RowShape, Shape};
use omnium_core::model::parse;
use omnium_core::model::parse::{ValueParser, is_silent};
use serde_json::{Map, Value};

use super::Pick;

/// A native row, as far as it has got.
#[derive(Default)]
pub(super) struct Group {
    pub row: Map<String, Value>,
    /// By member, the line that gave it; for a list, the line that gave each row.
    pub givers: HashMap<String, Vec<u64>>,
    /// By list and key, the position of a row.
    rows: HashMap<(String, String), usize>,
}

pub(super) struct Merger<'a> {
    pub reading: &'a ValueParser,
    /// What to do about lines that differ.
    pub mend: &'static str,
    pub line: u64,
}

/// Two values for one thing: its path below the member, the earlier value and the later.
struct Clash(String, Box<[Value; 2]>);

impl Merger<'_> {
    pub fn member(
        &self,
        group: &mut Group,
        shape: Option<Shape>,
        pick: Option<Pick>,
        name: String,
        value: Value,
    ) -> Result<(), InputError> {
        let givers = group.givers.entry(name.clone()).or_default();
        let held = group.row.entry(&name).or_insert(Value::Null);
        match (shape, value) {
            (Some(Shape::Rows(rows)), Value::Array(new_rows)) if held.is_null() || held.is_array() => {
                let mut all = held.as_array_mut().map(std::mem::take).unwrap_or_default();
                let mut on_this_line = HashSet::new();
                let can_repeat = new_rows.len() > 1 && rows.key == "competitor";
                for row in new_rows {
                    let key = parse::key_text(&row[rows.key]).ok().filter(|key| !key.is_empty());
                    if let Some(key) = key.as_ref().filter(|_| can_repeat)
                        && !on_this_line.insert(key.clone())
                    {
                        let cause = format!("the line gives the competitor {} twice in {name}", quote(key));
                        return Err(InputError::new(cause, "give each competitor one row"));
                    }
                    let index = key
                        .as_ref()
                        .map_or(all.len(), |key| *group.rows.entry((name.clone(), key.clone())).or_insert(all.len()));
                    if let Some(earlier) = all.get_mut(index) {
                        let path = format!("{name}/{}", key.unwrap_or_default());
                        self.merge(earlier, row, None, Some(rows))
                            .map_err(|clash| self.fault(&path, givers[index], clash))?;
                    } else {
                        all.push(row);
                        givers.push(self.line);
                    }
                }
                *held = all.into();
            }
            (_, value) if held.is_null() => (*held, *givers) = (value, vec![self.line]),
            (_, value) => match pick {
                None => self.merge(held, value, shape, None).map_err(|clash| self.fault(&name, givers[0], clash))?,
                Some(pick) if self.prefers(pick, shape, &value, held).map_err(|fault| fault.about(&name))? => {
                    *held = value;
                    *givers = vec![self.line];
                }
                Some(_) => {}
            },
        }
        Ok(())
    }

    fn merge(&self, held: &mut Value, new: Value, shape: Option<Shape>, row: Option<&RowShape>) -> Result<(), Clash> {
        let meaning = |value: &Value| self.reading.plain(shape?, value).ok();
        match (held, new) {
            (held, new) if is_silent(&new) || *held == new => {}
            (held, new) if is_silent(held) => *held = new,
            (Value::Array(held), Value::Array(new)) if matches!(shape, Some(Shape::Members | Shape::Texts)) => {
                held.extend(new)
            }
            (Value::Object(held), Value::Object(new)) => {
                for (name, new) in new {
                    let merged = self.merge(
                        held.entry(&name).or_insert(Value::Null),
                        new,
                        row.and_then(|row| row.member(&name)),
                        None,
                    );
                    merged.map_err(|Clash(path, values)| Clash(format!("/{name}{path}"), values))?;
                }
            }
            (held, new) if meaning(held).is_some() && meaning(held) == meaning(&new) => {}
            (held, new) => return Err(Clash(String::new(), Box::new([held.clone(), new]))),
        }
        Ok(())
    }

    fn prefers(&self, pick: Pick, shape: Option<Shape>, new: &Value, held: &Value) -> Result<bool, InputError> {
        let rank = |value: &Value| -> Result<_, InputError> {
            Ok(match shape {
                Some(Shape::Instant) => (Some(self.reading.instant(value)?), None, None),
                Some(Shape::Date) => (None, None, Some(self.reading.date(value)?.to_string())),
                _ => (None, parse::whole_number(value).ok(), parse::key_text(value).ok()),
            })
        };
        Ok(match pick {
            Pick::First => false,
            Pick::Last => true,
            Pick::Min => rank(new)?.cmp(&rank(held)?) == Ordering::Less,
            Pick::Max => rank(new)?.cmp(&rank(held)?) == Ordering::Greater,
        })
    }

    fn fault(&self, path: &str, earlier: u64, Clash(below, values): Clash) -> InputError {
        let new = quote_value(&values[1]);
        let held = quote_value(&values[0]);
        if earlier == self.line {
            let cause = format!("the line gives {path}{below} twice, as {held} and as {new}");
            return InputError::new(cause, "give it once; if they are two things, give each its own key");
        }
        InputError::new(
            format!("{path}{below} is {new}, but line {earlier} has the same key and gives {held}"),
            self.mend,
        )
    }
}
