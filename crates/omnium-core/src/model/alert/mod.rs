//! Something that a person should look at. There is one open alert for each subject and cause.

mod kind;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::kind::{AlertKind, Severity};
use super::field::BuiltinField;
use super::record::Published;
use crate::base::digest::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub kind: AlertKind,
    pub text: String,
    /// When the cause began.
    pub since: Timestamp,
    /// When the alert opens, if the cause lasts that long.
    pub opens: Timestamp,
    /// More members for the reply. `offer` is a command that would mend it.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
}

impl Alert {
    pub fn new(kind: AlertKind, text: String, since: Timestamp) -> Self {
        Self { kind, text, since, opens: since, details: Map::new() }
    }

    /// This alert in place of an `earlier` one with the same subject and cause, which opens or has opened at `opened`.
    /// Gives the alert to store, and when it opens: an update does not restart an alert that is open.
    pub fn updating(self, earlier: &Self, opened: Timestamp, now: Timestamp) -> (Self, Timestamp) {
        let opens = if self.opens > now { self.opens } else { opened.min(now) };
        (Self { since: self.since.min(earlier.since), ..self }, opens)
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }

    /// Routes and silences go by the sport of the record that it is about.
    pub(crate) fn in_sport(mut self, record: &Published) -> Self {
        self.details.extend(record.text(BuiltinField::Sport).map(|sport| ("sport".to_owned(), sport.into())));
        self
    }
}

/// An alert that follows from a record's sheet, with a fingerprint of the values that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordAlert {
    pub alert: Alert,
    pub about: Digest,
}

/// Opens or updates an alert, or with `None` resolves it.
#[derive(Clone, Debug, PartialEq)]
pub struct AlertChange {
    pub subject: String,
    pub cause: String,
    pub alert: Option<Alert>,
}

impl AlertChange {
    /// For a subject that has at most one alert of the kind.
    pub fn of(subject: impl ToString, alert: Alert) -> Self {
        Self { subject: subject.to_string(), cause: alert.kind.to_string(), alert: Some(alert) }
    }

    pub fn ending(subject: impl ToString, kind: AlertKind) -> Self {
        Self { subject: subject.to_string(), cause: kind.to_string(), alert: None }
    }

    /// What makes the `wanted` alerts the open ones.
    pub fn between(open: Vec<Self>, wanted: Vec<Self>) -> Vec<Self> {
        let mut open: BTreeMap<_, _> = open.into_iter().map(|one| ((one.subject, one.cause), one.alert)).collect();
        let text = |alert: &Option<Alert>| alert.as_ref().map(|alert| alert.text.clone());
        let mut changes = wanted;
        changes.retain(|one| {
            open.remove(&(one.subject.clone(), one.cause.clone())).is_none_or(|held| text(&held) != text(&one.alert))
        });
        changes.extend(open.into_keys().map(|(subject, cause)| Self { subject, cause, alert: None }));
        changes
    }
}
