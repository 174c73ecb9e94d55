//! Many lines, one record. Lines that give one key add up, and one bad line rejects that record: the others alone would
//! be a result with a competitor missing.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use omnium_core::fault::Fault;
use omnium_core::field::{Known, RowShape, Shape};
use omnium_core::id::Kind;
use omnium_core::named_enum;
use omnium_core::row::{RowFault, RowReader, Rows};
use omnium_core::text::{quote, quote_value};
use omnium_core::value::{self, Reading, is_silent};
use serde_json::{Map, Value};

use super::line::{self, Lines};

/// A rejected record keeps this many of its lines.
const MOST_RAW_LINES: usize = 1_000;

named_enum! {
    /// Which value stands when a record's lines differ.
    pub(super) enum Pick {
        First = "first",
        Last = "last",
        Min = "min",
        Max = "max",
    }
}

pub(super) type Picks = BTreeMap<String, Pick>;

/// The shape of a member of a native row, where it has one.
pub(super) fn shape_of(kind: Kind, member: &str) -> Option<Shape> {
    Known::parse_of(kind, member).map(Known::shape).or(match member {
        "key" => Some(Shape::Ref(kind)),
        "source_number" => Some(Shape::Rank),
        "source_time" => Some(Shape::Instant),
        "official" => Some(Shape::Bool),
        "clear" | "partial" => Some(Shape::Texts),
        _ => None,
    })
}

/// Lines are known by their position in the payload's list.
#[derive(Default)]
struct Group {
    row: Map<String, Value>,
    lines: Vec<usize>,
    /// By member, the line that gave it; for a list, the line that gave each row.
    givers: HashMap<String, Vec<usize>>,
    /// By list and key, the position of a row.
    rows: HashMap<(String, String), usize>,
    fault: Option<(usize, Fault)>,
}

pub(super) struct Groups<'a> {
    lines: &'a Lines<'a>,
    reader: &'a RowReader,
    /// What to do about lines that differ.
    mend: &'static str,
    by_key: HashMap<(Kind, String), usize>,
    groups: Vec<Group>,
}

impl<'a> Groups<'a> {
    pub fn new(lines: &'a Lines<'a>, reader: &'a RowReader, mend: &'static str) -> Self {
        Self { lines, reader, mend, by_key: HashMap::new(), groups: Vec::new() }
    }

    /// A line that names no record is rejected alone.
    pub fn reject(&mut self, line: usize, fault: Fault) {
        if self.groups.last().is_none_or(|last| !last.row.is_empty() || last.lines != [line]) {
            self.groups.push(Group { lines: vec![line], fault: Some((line, fault)), ..Group::default() });
        }
    }

    pub fn add(
        &mut self,
        line: usize,
        kind: Kind,
        key: String,
        members: Result<Map<String, Value>, Fault>,
        picks: &Picks,
    ) {
        let index = *self.by_key.entry((kind, key)).or_insert_with_key(|(kind, key)| {
            let row =
                Map::from_iter([("kind".to_owned(), kind.name().into()), ("key".to_owned(), key.as_str().into())]);
            self.groups.push(Group { row, ..Group::default() });
            self.groups.len() - 1
        });
        let group = &mut self.groups[index];
        if group.lines.last() != Some(&line) {
            group.lines.push(line);
        }
        if group.fault.is_some() {
            return;
        }
        let merger = Merger { reading: &self.reader.reading, lines: self.lines, mend: self.mend, line };
        let added = self.lines.lines[line].check_width(self.lines.names()).and(members).and_then(|members| {
            let mut stated = members.into_iter().filter(|(_, value)| !is_silent(value));
            stated.try_for_each(|(name, value)| {
                merger.member(group, shape_of(kind, &name), picks.get(&name).copied(), name, value)
            })
        });
        group.fault = added.err().map(|fault| (line, fault));
    }

    pub fn finish(self) -> Rows {
        let mut rows = Rows::default();
        for (number, Group { row, lines, givers, fault, .. }) in (1..).zip(self.groups) {
            let row = Value::Object(row);
            let place = |RowFault { member, index, fault }| {
                let giver = member.and_then(|member: String| givers.get(&member)?.get(index.unwrap_or(0)));
                (*giver.unwrap_or(&lines[0]), fault)
            };
            match fault.map_or_else(|| self.reader.read(&row).map_err(place), Err) {
                Ok(read) => rows.accepted.push((number, read)),
                Err((line, mut fault)) => {
                    let raw = |line: &usize| self.lines.lines[*line].raw(self.lines.names());
                    let raw = if lines.len() == 1 {
                        raw(&line)
                    } else {
                        lines.iter().take(MOST_RAW_LINES).map(raw).collect()
                    };
                    if lines.len() > 1 {
                        let key = quote(row["key"].as_str().unwrap_or_default());
                        fault.cause += &format!(", so all {} lines of {key} are left out", lines.len());
                    }
                    rows.rejected.push(line::rejected(self.lines.lines[line].number, fault, raw));
                }
            }
        }
        rows.rejected.sort_by_key(|rejected| rejected.line);
        rows
    }
}

struct Merger<'a> {
    reading: &'a Reading,
    lines: &'a Lines<'a>,
    mend: &'static str,
    line: usize,
}

/// Two values for one thing: its path below the member, the earlier value and the later.
struct Clash(String, Box<[Value; 2]>);

impl Merger<'_> {
    fn member(
        &self,
        group: &mut Group,
        shape: Option<Shape>,
        pick: Option<Pick>,
        name: String,
        value: Value,
    ) -> Result<(), Fault> {
        let givers = group.givers.entry(name.clone()).or_default();
        let held = group.row.entry(&name).or_insert(Value::Null);
        match (shape, value) {
            (Some(Shape::Rows(rows)), Value::Array(new_rows)) if held.is_null() || held.is_array() => {
                let mut all = held.as_array_mut().map(std::mem::take).unwrap_or_default();
                for row in new_rows {
                    let key = value::key_text(&row[rows.key]).ok().filter(|key| !key.is_empty());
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
                    (*held, *givers) = (value, vec![self.line]);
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

    fn prefers(&self, pick: Pick, shape: Option<Shape>, new: &Value, held: &Value) -> Result<bool, Fault> {
        let rank = |value: &Value| -> Result<_, Fault> {
            Ok(match shape {
                Some(Shape::Instant) => (Some(self.reading.instant(value)?), None, None),
                Some(Shape::Date) => (None, None, Some(self.reading.date(value)?.to_string())),
                _ => (None, value::whole_number(value).ok(), value::key_text(value).ok()),
            })
        };
        Ok(match pick {
            Pick::First => false,
            Pick::Last => true,
            Pick::Min => rank(new)?.cmp(&rank(held)?) == Ordering::Less,
            Pick::Max => rank(new)?.cmp(&rank(held)?) == Ordering::Greater,
        })
    }

    fn fault(&self, path: &str, earlier: usize, Clash(below, values): Clash) -> Fault {
        let (new, held, earlier) = (quote_value(&values[1]), quote_value(&values[0]), self.lines.lines[earlier].number);
        Fault::new(format!("{path}{below} is {new}, but line {earlier} has the same key and gives {held}"), self.mend)
    }
}
