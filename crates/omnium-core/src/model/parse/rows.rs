//! Sides, entries, result rows, medals and actions.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{ItemError, ValueParser, check_name, is_silent, items};
use crate::base::error::InputError;
use crate::base::text::{quote, quote_value};
use crate::model::field::{BuiltinField, Field, Medal, RowShape, Shape};
use crate::model::id::{Kind, RecordRef};
use crate::model::keyed_list;

/// The `name` and `org` that a row gave beside its competitor: a claim on that participant.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub participant: RecordRef,
    pub fields: Vec<(BuiltinField, Value)>,
}

impl ValueParser {
    pub(super) fn rows(
        &self,
        field: &Field,
        shape: &RowShape,
        value: &Value,
        mentions: &mut Vec<Mention>,
    ) -> Result<Option<Value>, ItemError> {
        let mut rows = Vec::new();
        let mut keys = HashSet::new();
        for (index, given) in items(value).map_err(|fault| fault.about(field))?.iter().enumerate() {
            let at = |fault: InputError| ItemError {
                index: Some(index),
                fault: fault.about(format!("{field} row {}", index + 1)),
            };
            let Some(row) = self.row(field, shape, given, mentions).map_err(at)? else { continue };
            if let Some(key) = row[shape.key].as_str()
                && !keys.insert(key.to_owned())
            {
                let cause = format!("repeats the {} {}", shape.key, quote(key));
                return Err(at(InputError::new(cause, format!("give each {} one row", shape.key))));
            }
            rows.push(row);
        }
        if field.is(BuiltinField::Medals) {
            rows.sort_by_key(|row| row["medal"].as_str().and_then(Medal::parse));
        }
        let says_nothing =
            rows.is_empty() || (field.is(BuiltinField::Result) && rows.iter().all(only_names_a_competitor));
        Ok((!says_nothing).then_some(Value::Array(rows)))
    }

    /// A row that is to stand under `key`, which it need not repeat.
    pub(super) fn row_at(
        &self,
        field: &Field,
        shape: &RowShape,
        key: &str,
        value: &Value,
        mentions: &mut Vec<Mention>,
    ) -> Result<Option<Value>, InputError> {
        let mut value = value.clone();
        let is_label = key.starts_with('?');
        if let Some(members) = value.as_object_mut().filter(|members| !members.is_empty() && !is_label) {
            members.entry(shape.key).or_insert_with(|| key.into());
        }
        match self.row(field, shape, &value, mentions)? {
            Some(row) if !is_label && row[shape.key] != key => Err(InputError::new(
                format!("names another {}", shape.key),
                format!("to change who is listed, set {field}"),
            )),
            row => Ok(row),
        }
    }

    fn row(
        &self,
        field: &Field,
        shape: &RowShape,
        given: &Value,
        mentions: &mut Vec<Mention>,
    ) -> Result<Option<Value>, InputError> {
        let bare;
        let given = match given {
            Value::Object(members) => members,
            _ if is_silent(given) => return Ok(None),
            Value::String(_) | Value::Number(_) if shape.member("label").is_some() => {
                bare = Map::from_iter([(shape.key.to_owned(), given.clone())]);
                &bare
            }
            other => {
                let hint = format!("write an object, such as {{\"{}\":\"…\"}}", shape.key);
                return Err(InputError::new(format!("is {}, which is not a row", quote_value(other)), hint));
            }
        };
        let names_competitor = given.get("competitor").is_some_and(|competitor| !is_silent(competitor));
        let mut row = Map::new();
        let mut mentioned = Vec::new();
        for (name, value) in given {
            let about_participant =
                BuiltinField::parse(name).filter(|known| matches!(known, BuiltinField::Name | BuiltinField::Org));
            let about_participant = about_participant.filter(|_| names_competitor || !shape.open);
            let member_shape = match (about_participant, shape.member(name)) {
                (Some(known), _) => known.shape(),
                (None, Some(member_shape)) => member_shape,
                (None, None) if shape.open => check_name(name).map(|()| Shape::Any)?,
                (None, None) => {
                    let known = [shape.member_names(), vec!["name", "org"]].concat();
                    return Err(InputError::unknown("member", name, &known));
                }
            };
            match (about_participant, self.plain(member_shape, value).map_err(|fault| fault.about(name))?) {
                (_, None) => {}
                (Some(known), Some(read)) => mentioned.push((known, read)),
                (None, Some(read)) => drop(row.insert(name.clone(), read)),
            }
        }
        if row.is_empty() && mentioned.is_empty() {
            return Ok(None);
        }
        if let Some(label) = label_of_origin(&row).filter(|_| !shape.open && !row.contains_key(shape.key)) {
            row.entry("label").or_insert(label.into());
        }
        check_complete(field, shape, &row)?;
        keyed_list::order_members(shape, &mut row);
        let participant = row.get("competitor").and_then(|id| RecordRef::in_value(Kind::Participant, id));
        if let Some(participant) = participant.filter(|_| !mentioned.is_empty()) {
            mentions.push(Mention { participant, fields: mentioned });
        }
        Ok(Some(Value::Object(row)))
    }
}

/// What to call a side that only says where it comes from.
fn label_of_origin(side: &Map<String, Value>) -> Option<String> {
    let origin = side.get("from").or(side.get("from_stage"))?.as_str()?;
    Some(match side.get("take").and_then(Value::as_str) {
        None | Some("winner") => format!("Winner {origin}"),
        Some("loser") => format!("Loser {origin}"),
        Some(place) => format!("Place {place} in {origin}"),
    })
}

fn check_complete(field: &Field, shape: &RowShape, row: &Map<String, Value>) -> Result<(), InputError> {
    let has = |member: &str| row.contains_key(member);
    let (missing, hint) = if !has(shape.key) && shape.member("label").is_some() {
        (Some("competitor").filter(|_| !has("label")), "name one, or while it is unknown give a label")
    } else if !has(shape.key) {
        (Some(shape.key), "every row needs one")
    } else if field.is(BuiltinField::Medals) {
        (Some("medal").filter(|medal| !has(medal)), "give gold, silver or bronze")
    } else if field.is(BuiltinField::Actions) {
        (Some("type").filter(|kind| !has(kind) && !has("void")), "every action has an id and a type")
    } else {
        (None, "")
    };
    missing.map_or(Ok(()), |member| Err(InputError::new(format!("has no {member}"), hint)))
}

/// A start list in the shape of a result. It must not replace one.
pub(crate) fn only_names_a_competitor(row: &Value) -> bool {
    let says_nothing = |(name, value): (&String, &Value)| {
        matches!(name.as_str(), "competitor" | "unit") || (name == "winner" && *value == Value::Bool(false))
    };
    row.as_object().is_some_and(|members| members.iter().all(says_nothing))
}
