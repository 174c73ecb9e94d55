//! Alerts, which tell a person that something needs a look. There is one open alert for each subject and cause.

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
    /// More members for the reply. The member `offer` is a command that would mend the cause.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
}

impl Alert {
    pub fn new(kind: AlertKind, text: String, since: Timestamp) -> Self {
        Self { kind, text, since, opens: since, details: Map::new() }
    }

    /// Makes this alert the update of an `earlier` one with the same subject and cause, which opens or has opened at
    /// `opened`. Returns the alert to store, and when it opens: an update does not restart an alert that is open.
    pub fn updating(self, earlier: &Self, opened: Timestamp, now: Timestamp) -> (Self, Timestamp) {
        let opens = if self.opens > now { self.opens } else { opened.min(now) };
        (Self { since: self.since.min(earlier.since), ..self }, opens)
    }

    /// Adds a member to the details.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }

    /// Adds the sport of the record that the alert is about to its details, since routes and silences go by sport.
    pub(crate) fn with_sport_of(mut self, record: &Published) -> Self {
        if let Some(sport) = record.text(BuiltinField::Sport) {
            self.details.insert("sport".to_owned(), sport.into());
        }
        self
    }
}

/// An alert that follows from a record's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordAlert {
    pub alert: Alert,
    /// A fingerprint of the values that the alert is about.
    pub about: Digest,
}

/// A change to the alert with one subject and cause.
#[derive(Clone, Debug, PartialEq)]
pub struct AlertChange {
    pub subject: String,
    pub cause: String,
    /// The alert to open or update, or `None` to resolve it.
    pub alert: Option<Alert>,
}

impl AlertChange {
    /// Opens or updates an alert, with its kind as the cause. The subject can have only one such alert of each kind.
    pub fn of(subject: impl ToString, alert: Alert) -> Self {
        Self { subject: subject.to_string(), cause: alert.kind.to_string(), alert: Some(alert) }
    }

    /// Resolves the alert that [`Self::of`] opened for this subject and kind.
    pub fn ending(subject: impl ToString, kind: AlertKind) -> Self {
        Self { subject: subject.to_string(), cause: kind.to_string(), alert: None }
    }

    /// The changes that turn the `open` alerts into the `wanted` ones. An open alert whose text is the same is left
    /// alone.
    pub fn between(open: Vec<Self>, wanted: Vec<Self>) -> Vec<Self> {
        let mut open: BTreeMap<_, _> =
            open.into_iter().map(|change| ((change.subject, change.cause), change.alert)).collect();
        let text = |alert: &Option<Alert>| alert.as_ref().map(|alert| alert.text.clone());
        let mut changes = wanted;
        changes.retain(|change| {
            open.remove(&(change.subject.clone(), change.cause.clone()))
                .is_none_or(|current| text(&current) != text(&change.alert))
        });
        changes.extend(open.into_keys().map(|(subject, cause)| Self { subject, cause, alert: None }));
        changes
    }
}
