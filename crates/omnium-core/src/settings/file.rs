//! Reads a TOML file into the settings document, and writes the document back as TOML.

use std::collections::BTreeMap;

use serde_json::{Map, Number, Value};
use toml::de::{DeTable, DeValue};

use super::{SavedSettings, Settings, SettingsCheck};
use crate::base::document::{KeyPath, SettingsError};
use crate::base::error::InputError;
use crate::model::keyed_list;

pub const MAX_SETTINGS_BYTES: usize = 1024 * 1024;

/// A file whose settings are valid.
#[derive(Clone, Debug)]
pub struct SettingsFile {
    pub settings: Settings,
}

impl SettingsFile {
    /// Reads and checks the text of a settings file. An error comes with its line number, if it has one.
    pub fn read(text: &str, check: SettingsCheck<'_>) -> Result<Self, (Option<usize>, InputError)> {
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_at = |offset: usize| line_ends.partition_point(|end| *end < offset) + 1;
        let table = DeTable::parse(text).map_err(|error| {
            let hint = "check the quotes and brackets on this line: settings are TOML";
            (error.span().map(|span| line_at(span.start)), InputError::new(error.message(), hint))
        })?;
        let mut offsets = BTreeMap::new();
        let read = from_table(table.get_ref(), &KeyPath::default(), &mut offsets)
            .and_then(|document| Settings::read(SavedSettings { document, ..SavedSettings::default() }))
            .and_then(|settings| settings.checked(check));
        read.map(|settings| Self { settings }).map_err(|error| {
            // The error's key may not be in the file, so fall back on the nearest table that holds it.
            let paths = (1..=error.place.0.len()).rev().map(|length| KeyPath(error.place.0[..length].to_vec()));
            let line = paths.filter_map(|place| offsets.get(&place)).next().map(|offset| line_at(*offset));
            (line, error.into())
        })
    }
}

/// Converts a TOML table to JSON in the file's order, and notes in `offsets` the byte at which each key starts.
fn from_table(
    table: &DeTable<'_>,
    place: &KeyPath,
    offsets: &mut BTreeMap<KeyPath, usize>,
) -> Result<Value, SettingsError> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let mut members = Map::new();
    for (key, value) in entries {
        let place = place.join(key.get_ref());
        offsets.insert(place.clone(), key.span().start);
        members.insert(key.get_ref().to_string(), from_value(value.get_ref(), &place, offsets)?);
    }
    Ok(Value::Object(members))
}

fn from_value(
    value: &DeValue<'_>,
    place: &KeyPath,
    offsets: &mut BTreeMap<KeyPath, usize>,
) -> Result<Value, SettingsError> {
    let out_of_range = || SettingsError {
        place: place.clone(),
        error: InputError::new("the number is out of range", "write it as text"),
    };
    Ok(match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).map_err(|_| out_of_range())?.into()
        }
        DeValue::Float(number) => {
            number.as_str().parse().ok().and_then(Number::from_f64).ok_or_else(out_of_range)?.into()
        }
        DeValue::Table(table) => from_table(table, place, offsets)?,
        DeValue::Array(items) => {
            let mut values = Vec::new();
            for (index, item) in items.iter().enumerate() {
                let code = item.get_ref().get("code").and_then(|code| code.get_ref().as_str());
                let place = place.of_item(index, code);
                offsets.insert(place.clone(), item.span().start);
                values.push(from_value(item.get_ref(), &place, offsets)?);
            }
            Value::Array(values)
        }
    })
}

/// Converts JSON to TOML. Returns `None` for a value that TOML cannot hold, such as null.
pub(crate) fn to_toml_value(value: &Value) -> Option<toml::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map(Into::into).or_else(|| number.as_f64().map(Into::into))?,
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => toml::Value::Array(items.iter().map(to_toml_value).collect::<Option<_>>()?),
        Value::Object(members) => {
            let entries = members.iter().map(|(key, value)| Some((key.clone(), to_toml_value(value)?)));
            toml::Value::Table(entries.collect::<Option<_>>()?)
        }
    })
}

/// Writes a settings document as the text of a file.
pub(crate) fn to_toml(document: &Value) -> String {
    let mut rest = document.as_object().cloned().unwrap_or_default();
    let feeds = rest.shift_remove("feed").unwrap_or_default();
    let rest = to_toml_value(&rest.into());
    let mut text = rest.as_ref().and_then(toml::Value::as_table).map(toml::Table::to_string).unwrap_or_default();
    // Feeds are written here, since the library moves tables after plain values, which would change a layout's order.
    for feed in keyed_list::rows(&feeds).iter().filter_map(Value::as_object) {
        let is_section =
            |(key, value): &(&String, &Value)| value.is_object() && ["layout", "document"].contains(&key.as_str());
        let lines = |entries: Vec<_>| entries.into_iter().map(|entry| inline_entry(entry) + "\n").collect::<String>();
        text += &format!("\n[[feed]]\n{}", lines(feed.iter().filter(|entry| !is_section(entry)).collect()));
        for (key, table) in feed.iter().filter(is_section) {
            text += &format!("\n[feed.{key}]\n{}", lines(table.as_object().into_iter().flatten().collect()));
        }
    }
    text
}

/// Writes `key = value`, with the key in quotes if TOML needs them.
fn inline_entry((key, value): (&String, &Value)) -> String {
    let is_bare =
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    format!("{} = {}", if is_bare { key.clone() } else { Value::from(key.as_str()).to_string() }, inline(value))
}

/// Writes a value as inline TOML, and keeps the order of its keys.
fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => format!("{{ {} }}", members.iter().map(inline_entry).collect::<Vec<_>>().join(", ")),
        plain => to_toml_value(plain).map(|plain| plain.to_string()).unwrap_or_default(),
    }
}
