//! Reads what a source or a person wrote into the one form that omnium stores. `None` is silence.

mod rows;
mod scalar;
mod time;

use jiff::tz::TimeZone;
use serde_json::Value;

pub use self::rows::Mention;
pub(crate) use self::rows::only_names_a_competitor;
pub use self::scalar::{flag, key_text, sport, whole_number};
pub use self::time::DateOrder;
use super::field::{Field, Medal, ParticipantType, Shape, Status};
use super::id::{Id, SourceCode};
use super::path::Path;
use crate::base::error::InputError;
use crate::base::text::{quote, quote_value, trim};

const MAX_LIST_ITEMS: usize = 100_000;
const MAX_FREE_BYTES: usize = 256 * 1024;
const MAX_FREE_DEPTH: usize = 32;

/// How one sender writes things.
#[derive(Clone, Debug)]
pub struct ValueParser {
    pub zone: TimeZone,
    pub date_order: Option<DateOrder>,
    pub own_keys_of: Option<SourceCode>,
    /// Where the sender's settings are, for hints: `input site/schedule`. A person has none.
    pub settings_place: Option<String>,
}

/// A fault, and the position of the list item that has it.
#[derive(Clone, Debug, PartialEq)]
pub struct ItemError {
    pub index: Option<usize>,
    pub fault: InputError,
}

impl From<InputError> for ItemError {
    fn from(fault: InputError) -> Self {
        Self { index: None, fault }
    }
}

pub fn is_silent(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => trim(text).is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

impl ValueParser {
    pub fn in_zone(zone: TimeZone) -> Self {
        Self { zone, date_order: None, own_keys_of: None, settings_place: None }
    }

    /// A whole field. Names and orgs given beside competitors are added to `mentions`.
    pub fn field(&self, field: &Field, value: &Value, mentions: &mut Vec<Mention>) -> Result<Option<Value>, ItemError> {
        match field.rows() {
            Some(_) if is_silent(value) => Ok(None),
            Some(shape) => self.rows(field, shape, value, mentions),
            None => Ok(self.plain(field.shape(), value).map_err(|fault| fault.about(field))?),
        }
    }

    /// The value for a field or a part of one.
    pub fn at(&self, path: &Path, value: &Value, mentions: &mut Vec<Mention>) -> Result<Option<Value>, InputError> {
        let read = match (path.field.rows(), &path.row, &path.member) {
            (_, None, None) => return self.field(&path.field, value, mentions).map_err(|item| item.fault),
            (Some(shape), Some(key), None) => self.row_at(&path.field, shape, key, value, mentions),
            (Some(shape), _, Some(member)) => {
                check_name(member).and(self.plain(shape.member(member).unwrap_or(Shape::Any), value))
            }
            _ if is_silent(value) => Ok(None),
            _ => count(value).map(Some),
        };
        read.map_err(|fault| fault.about(path))
    }

    pub fn id(&self, key: &Value) -> Result<Id, InputError> {
        Ok(Id::of_key(&key_text(key)?, self.own_keys_of.as_ref()))
    }

    /// Any shape but a list of rows.
    pub fn plain(&self, shape: Shape, value: &Value) -> Result<Option<Value>, InputError> {
        if is_silent(value) {
            return Ok(None);
        }
        let read = match shape {
            Shape::Text => scalar::text(value)?.into(),
            Shape::Mark => scalar::mark(value)?.into(),
            Shape::Irm => return Ok(scalar::irm(value)?.map(Value::from)),
            Shape::Sport => sport(&scalar::text(value)?)?.into(),
            Shape::Bool => flag(value)?.into(),
            Shape::Rank => scalar::rank(value)?.into(),
            Shape::Take => scalar::take(value)?.into(),
            Shape::Date => self.date(value)?.to_string().into(),
            Shape::Instant => self.instant(value)?.to_string().into(),
            Shape::Status => Status::read("code", &scalar::text(value)?)?.name().into(),
            Shape::Medal => Medal::read("code", &scalar::text(value)?)?.name().into(),
            Shape::ParticipantType => ParticipantType::read("code", &scalar::text(value)?)?.name().into(),
            Shape::Ref(_) => self.id(value)?.as_str().into(),
            Shape::Texts => return distinct(value, |item| scalar::text(item).map(Value::from)),
            Shape::Members if !value.is_array() => return Err(not_a_list(value)),
            Shape::Members => return distinct(value, |item| Ok(self.id(item)?.as_str().into())),
            Shape::Awards => return awards(value),
            Shape::Tally => return tally(value),
            Shape::Any | Shape::Rows(_) => free(value)?,
        };
        Ok(Some(read))
    }
}

fn not_a_list(value: &Value) -> InputError {
    InputError::new(format!("{} is not a list", quote_value(value)), "write it in square brackets")
}

fn items(value: &Value) -> Result<&[Value], InputError> {
    let items = value.as_array().ok_or_else(|| not_a_list(value))?;
    if items.len() > MAX_LIST_ITEMS {
        let cause = format!("has {} items, and the limit is {MAX_LIST_ITEMS}", items.len());
        return Err(InputError::new(cause, "split it over several records"));
    }
    Ok(items)
}

/// A list without its blanks and repeats. A single value is a list of one.
fn distinct(value: &Value, read: impl Fn(&Value) -> Result<Value, InputError>) -> Result<Option<Value>, InputError> {
    let given = if value.is_array() { items(value)? } else { std::slice::from_ref(value) };
    let mut seen = std::collections::HashSet::new();
    let mut kept = given.iter().filter(|item| !is_silent(item)).map(read).collect::<Result<Vec<_>, _>>()?;
    kept.retain(|item| seen.insert(item.clone()));
    Ok((!kept.is_empty()).then_some(Value::Array(kept)))
}

/// One medal for each place; `null` or `"none"` for a place that gets none.
fn awards(value: &Value) -> Result<Option<Value>, InputError> {
    let award = |item: &Value| {
        if is_silent(item) || item.as_str().is_some_and(|text| text.eq_ignore_ascii_case("none")) {
            return Ok(Value::Null);
        }
        Ok(Medal::read("medal", &scalar::text(item)?)?.name().into())
    };
    let awards = items(value)?.iter().map(award).collect::<Result<Vec<Value>, InputError>>()?;
    Ok(awards.iter().any(|award| !award.is_null()).then_some(Value::Array(awards)))
}

fn count(value: &Value) -> Result<Value, InputError> {
    match whole_number(value)? {
        count @ 0..=1_000_000 => Ok(count.into()),
        count => Err(InputError::new(format!("{count} is not a count of medals"), "use a number from 0 to 1000000")),
    }
}

fn tally(value: &Value) -> Result<Option<Value>, InputError> {
    const HINT: &str = "give all three counts, such as {\"gold\":2,\"silver\":0,\"bronze\":1}";
    let given =
        value.as_object().ok_or_else(|| InputError::new(format!("{} is not a tally", quote_value(value)), HINT))?;
    if let Some(name) = given.keys().find(|name| Medal::parse(name).is_none()) {
        return Err(InputError::unknown("count", name, Medal::NAMES));
    }
    if given.values().all(is_silent) {
        return Ok(None);
    }
    let read = |name: &&str| match given.get(*name).filter(|count| !is_silent(count)) {
        Some(given) => Ok(((*name).to_owned(), count(given).map_err(|fault| fault.about(name))?)),
        None => Err(InputError::new(format!("has no count for {name}"), HINT)),
    };
    Ok(Some(Value::Object(Medal::NAMES.iter().map(read).collect::<Result<_, _>>()?)))
}

/// For a name that will be stored as a member's. serde_json takes an object that begins with one of its own names for
/// a number or for raw text, so it could not read the record back.
pub(crate) fn check_name(name: &str) -> Result<(), InputError> {
    if name.starts_with("$serde_json::private::") {
        return Err(InputError::new(format!("has the name {}, which is reserved", quote(name)), "use another name"));
    }
    Ok(())
}

/// JSON that omnium only carries: bounded, and with its members sorted so that equal values are equal bytes.
fn free(value: &Value) -> Result<Value, InputError> {
    fn deeper_than(value: &Value, depth: usize) -> bool {
        match value {
            Value::Array(items) => depth == 0 || items.iter().any(|item| deeper_than(item, depth - 1)),
            Value::Object(members) => depth == 0 || members.values().any(|item| deeper_than(item, depth - 1)),
            _ => false,
        }
    }
    fn check_names(value: &Value) -> Result<(), InputError> {
        match value {
            Value::Array(items) => items.iter().try_for_each(check_names),
            Value::Object(members) => {
                members.iter().try_for_each(|(name, item)| check_name(name).and(check_names(item)))
            }
            _ => Ok(()),
        }
    }
    if deeper_than(value, MAX_FREE_DEPTH) {
        return Err(InputError::new(format!("is nested more than {MAX_FREE_DEPTH} levels deep"), "flatten it"));
    }
    check_names(value)?;
    if value.to_string().len() > MAX_FREE_BYTES {
        return Err(InputError::new("is larger than 256 KiB", "send less, or split it over several extra fields"));
    }
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    Ok(sorted)
}
