//! Reads the values of a settings document. Each value knows its key path, so that every error can point at a line.

use std::fmt;

use jiff::SignedDuration;
use serde_json::{Map, Value};

use super::error::InputError;
use super::text::quote;

const MAX_CODE_BYTES: usize = 64;
const MAX_LIST_ITEMS: usize = 1_000;
const MAX_DURATION: SignedDuration = SignedDuration::from_hours(24 * 366);

/// The keys that lead to a value. An item of a list is named by its `code`, or else by its number, counted from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyPath(pub Vec<String>);

impl KeyPath {
    pub fn join(&self, step: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([step.to_string()]).collect())
    }

    /// The path of an item of the list at this path. `index` counts from 0.
    pub(crate) fn of_item(&self, index: usize, code: Option<&str>) -> Self {
        match code {
            Some(code) => self.join(code),
            None => self.join(index + 1),
        }
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join("."))
    }
}

/// An error in the settings, with the path of the key that it is about.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingsError {
    pub place: KeyPath,
    pub error: InputError,
}

impl From<SettingsError> for InputError {
    fn from(SettingsError { place, error: fault }: SettingsError) -> Self {
        if place.0.is_empty() { fault } else { Self::new(format!("{place}: {}", fault.cause), fault.hint) }
    }
}

/// A value in a settings document, with its key path. An error about the value's type never repeats the value, which
/// may be a secret in the wrong place.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub value: &'a Value,
    pub place: KeyPath,
}

impl<'a> Node<'a> {
    /// Attaches this value's key path to an error.
    pub fn error(&self, error: InputError) -> SettingsError {
        SettingsError { place: self.place.clone(), error }
    }

    /// Makes an error about this value from a cause and a hint.
    pub fn invalid(&self, cause: impl Into<String>, hint: impl Into<String>) -> SettingsError {
        self.error(InputError::new(cause, hint))
    }

    fn table(&self) -> Result<&'a Map<String, Value>, SettingsError> {
        let hint = "start a table with its name in single square brackets, or write { key = value }";
        self.value.as_object().ok_or_else(|| self.invalid("this must be a table", hint))
    }

    /// The keys and values of a table.
    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, SettingsError> {
        Ok(self
            .table()?
            .iter()
            .map(|(key, value)| (key.as_str(), Self { value, place: self.place.join(key) }))
            .collect())
    }

    /// Refuses a table that has any key which is not in `keys`.
    pub fn allow_only(&self, keys: &[&str]) -> Result<(), SettingsError> {
        match self.entries()?.into_iter().find(|(key, _)| !keys.contains(key)) {
            Some((key, node)) => Err(node.error(InputError::unknown("key", key, keys))),
            None => Ok(()),
        }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).map(|value| Self { value, place: self.place.join(key) })
    }

    /// The value of a required key. If the key is missing, the error's hint says to add `example`.
    pub fn need(&self, key: &str, example: &str) -> Result<Self, SettingsError> {
        self.get(key).ok_or_else(|| self.invalid(format!("{key} is missing"), format!("add {example}")))
    }

    /// Reads an optional key with `read`. Returns `None` if the key is not set.
    pub fn maybe<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T, SettingsError>,
    ) -> Result<Option<T>, SettingsError> {
        self.get(key).map(|node| read(&node)).transpose()
    }

    /// The items of a list.
    pub fn items(&self) -> Result<Vec<Self>, SettingsError> {
        let hint = "write [\"a\", \"b\"], or for a list of tables give each its name in double square brackets";
        let items = self.value.as_array().ok_or_else(|| self.invalid("this must be a list", hint))?;
        if items.len() > MAX_LIST_ITEMS {
            return Err(self.invalid(format!("the list has more than {MAX_LIST_ITEMS} items"), "shorten it"));
        }
        let node = |(index, value): (usize, &'a Value)| Self {
            value,
            place: self.place.of_item(index, value["code"].as_str()),
        };
        Ok(items.iter().enumerate().map(node).collect())
    }

    /// The items of a list. Any other value stands for a list of one.
    pub(crate) fn one_or_more(&self) -> Result<Vec<Self>, SettingsError> {
        if self.value.is_array() { self.items() } else { Ok(vec![self.clone()]) }
    }

    /// The tables in the list under `key`, each with its `code`. No two codes may be the same, whatever their letter
    /// case.
    pub(crate) fn coded_tables(&self, key: &str) -> Result<Vec<(&'a str, Self)>, SettingsError> {
        let mut coded: Vec<(&str, Self)> = Vec::new();
        for item in self.maybe(key, Self::items)?.unwrap_or_default() {
            item.table()?;
            let code = item.need("code", "code = \"a-short-name\"")?.code()?;
            if coded.iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(code)) {
                return Err(item.invalid(format!("a second {key} has this code"), format!("give each {key} its own")));
            }
            coded.push((code, item));
        }
        Ok(coded)
    }

    pub fn text(&self) -> Result<&'a str, SettingsError> {
        self.value.as_str().ok_or_else(|| self.invalid("this must be text", "write it in double quotes"))
    }

    pub fn texts(&self) -> Result<Vec<String>, SettingsError> {
        self.items()?.iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    /// Parses this value's text with `read`, and attaches the key path to any error.
    pub fn parsed<T>(&self, read: impl FnOnce(&str) -> Result<T, InputError>) -> Result<T, SettingsError> {
        read(self.text()?).map_err(|error| self.error(error))
    }

    pub fn flag(&self) -> Result<bool, SettingsError> {
        self.value.as_bool().ok_or_else(|| self.invalid("this must be true or false", "write it without quotes"))
    }

    pub fn number(&self, range: std::ops::RangeInclusive<usize>) -> Result<usize, SettingsError> {
        match self.value.as_u64().and_then(|number| usize::try_from(number).ok()) {
            Some(number) if range.contains(&number) => Ok(number),
            _ => Err(self.invalid(
                format!("this must be a whole number from {} to {}", range.start(), range.end()),
                "write it without quotes",
            )),
        }
    }

    /// Reads the boolean under `key`, which is false if the key is not set.
    pub(crate) fn is_on(&self, key: &str) -> Result<bool, SettingsError> {
        Ok(self.maybe(key, Self::flag)?.unwrap_or(false))
    }

    /// Reads this value as a code: the short name of a competition, a source or the like.
    pub(crate) fn code(&self) -> Result<&'a str, SettingsError> {
        let code = self.text()?;
        let is_valid = code.len() <= MAX_CODE_BYTES
            && code.starts_with(|c: char| c.is_ascii_alphanumeric())
            && code.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
        if is_valid {
            return Ok(code);
        }
        let hint = "use up to 64 letters, digits, '-' and '_', starting with a letter or digit";
        Err(self.invalid(format!("{} is not a code", quote(code)), hint))
    }

    pub(crate) fn duration(&self) -> Result<SignedDuration, SettingsError> {
        match self.value.as_str().and_then(|text| text.parse::<SignedDuration>().ok()) {
            Some(duration) if !duration.is_negative() && duration <= MAX_DURATION => Ok(duration),
            _ => Err(self.invalid(
                "this is not a length of time",
                "write it like \"500ms\", \"60s\", \"5m\" or \"72h\", up to a year",
            )),
        }
    }

    /// Reads a duration of at least 10 ms.
    pub(crate) fn positive_duration(&self) -> Result<SignedDuration, SettingsError> {
        let duration = self.duration()?;
        if duration < SignedDuration::from_millis(10) {
            return Err(self.invalid("this is shorter than 10 ms", "write it like \"30s\""));
        }
        Ok(duration)
    }

    /// Reads where a secret is to be found. The secret itself is never accepted, so it is never stored.
    pub(crate) fn secret(&self) -> Result<&'a str, SettingsError> {
        let text = self.text()?;
        if names_a_secret(text) {
            return Ok(text);
        }
        Err(self
            .invalid("a secret cannot stand in the settings", "write \"env:NAME\" or \"file:PATH\" to say where it is"))
    }
}

/// Whether the text says where a secret is, as `env:NAME` or `file:PATH`. A `file://` URL does not.
pub(crate) fn names_a_secret(text: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    text.strip_prefix("env:").is_some_and(is_name)
        || text.strip_prefix("file:").is_some_and(|path| !path.is_empty() && !path.starts_with("//"))
}
