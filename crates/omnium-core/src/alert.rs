//! Something that a person should look at. There is one open alert for each subject and cause.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::digest::Digest;
use crate::named_enum;

named_enum! {
    pub enum AlertKind {
        SourceQuiet = "source_quiet",
        UpstreamFailing = "upstream_failing",
        Disagreement = "disagreement",
        Challenged = "challenged",
        Contradiction = "contradiction",
        RuleBroken = "rule_broken",
        DoubleEntry = "double_entry",
        SidesChanged = "sides_changed",
        RunFailed = "run_failed",
        RunHeld = "run_held",
        SourceStale = "source_stale",
        RowsWaiting = "rows_waiting",
        UnknownCode = "unknown_code",
        BuildFailing = "build_failing",
        DeliveryFailing = "delivery_failing",
        DoorbellFailing = "doorbell_failing",
    }
}

named_enum! {
    pub enum Severity {
        Info = "info",
        Warning = "warning",
        Critical = "critical",
    }
}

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

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }
}

/// An alert that follows from a record's sheet, with a fingerprint of the values that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concern {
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
