//! The values that go to a database and come back: whole numbers, text and bytes. A time is microseconds since 1970.

use compact_str::CompactString;
use jiff::Timestamp;
use omnium_core::base::error::{StoreError, StoreResult};
use omnium_core::model::id::{RecordRef, SourceCode};
use serde::de::DeserializeOwned;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SqlValue {
    Null,
    Int(i64),
    Text(CompactString),
    Bytes(Vec<u8>),
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { vec![$($crate::db::SqlValue::from($value)),*] };
}
pub(crate) use params;

impl From<i64> for SqlValue {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<usize> for SqlValue {
    fn from(number: usize) -> Self {
        Self::Int(i64::try_from(number).unwrap_or(i64::MAX))
    }
}

impl From<Vec<u8>> for SqlValue {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl From<bool> for SqlValue {
    fn from(flag: bool) -> Self {
        Self::Int(flag.into())
    }
}

impl From<Timestamp> for SqlValue {
    fn from(time: Timestamp) -> Self {
        Self::Int(time.as_microsecond())
    }
}

/// PostgreSQL cannot hold a NUL in text. JSON has none, since it escapes them.
impl From<CompactString> for SqlValue {
    fn from(text: CompactString) -> Self {
        Self::Text(if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text })
    }
}

impl From<String> for SqlValue {
    fn from(text: String) -> Self {
        CompactString::from(text).into()
    }
}

impl From<&str> for SqlValue {
    fn from(text: &str) -> Self {
        CompactString::from(text).into()
    }
}

impl From<&String> for SqlValue {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<&RecordRef> for SqlValue {
    fn from(record: &RecordRef) -> Self {
        Self::Text(record.text())
    }
}

impl From<&SourceCode> for SqlValue {
    fn from(source: &SourceCode) -> Self {
        source.as_str().into()
    }
}

impl<T: Into<Self>> From<Option<T>> for SqlValue {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Row(pub(super) Vec<SqlValue>);

fn damaged(error: impl std::fmt::Display) -> StoreError {
    StoreError(format!("a stored value is damaged: {error}"))
}

impl Row {
    pub(super) fn text_bytes(&self) -> usize {
        (0..self.0.len()).map(|column| self.text(column).len()).sum()
    }

    pub fn maybe_int(&self, column: usize) -> Option<i64> {
        if let Some(SqlValue::Int(number)) = self.0.get(column) { Some(*number) } else { None }
    }

    pub fn int(&self, column: usize) -> i64 {
        self.maybe_int(column).unwrap_or(0)
    }

    pub fn maybe_text(&self, column: usize) -> Option<&str> {
        if let Some(SqlValue::Text(text)) = self.0.get(column) { Some(text) } else { None }
    }

    pub fn text(&self, column: usize) -> &str {
        self.maybe_text(column).unwrap_or_default()
    }

    pub fn string(&self, column: usize) -> String {
        self.text(column).to_owned()
    }

    pub fn into_string(mut self, column: usize) -> String {
        if let Some(SqlValue::Text(text)) = self.0.get_mut(column) {
            std::mem::take(text).into()
        } else {
            String::new()
        }
    }

    pub fn into_bytes(mut self, column: usize) -> Vec<u8> {
        if let Some(SqlValue::Bytes(bytes)) = self.0.get_mut(column) { std::mem::take(bytes) } else { Vec::new() }
    }

    pub fn maybe_time(&self, column: usize) -> Option<Timestamp> {
        Timestamp::from_microsecond(self.maybe_int(column)?).ok()
    }

    pub fn time(&self, column: usize) -> Timestamp {
        self.maybe_time(column).unwrap_or_default()
    }

    /// An empty column reads as JSON's `null`.
    pub fn json<T: DeserializeOwned>(&self, column: usize) -> StoreResult<T> {
        serde_json::from_str(self.maybe_text(column).unwrap_or("null")).map_err(damaged)
    }

    /// One of the names of an enum.
    pub fn named<T>(&self, column: usize, parse: fn(&str) -> Option<T>) -> StoreResult<T> {
        parse(self.text(column)).ok_or_else(|| damaged(self.text(column)))
    }

    pub fn record(&self, column: usize) -> StoreResult<RecordRef> {
        RecordRef::parse(self.text(column)).map_err(damaged)
    }
}
