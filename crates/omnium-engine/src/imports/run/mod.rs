//! A run: one reading of an input. It is stored whole, planned whole, and applied in commands of at most 1,000 rows.

mod alerts;
pub(crate) mod apply;
pub(crate) mod archive;
mod clash;
mod import;
pub(crate) mod parse;
pub(crate) mod plan;
mod push;
mod read;
mod recording;
mod rejected;
pub(crate) mod stored;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use omnium_core::base::schema::TimeSchema;
use omnium_core::decide::import::native_row::Rejected;
use omnium_core::decide::{Decision, RowOutcome};
use omnium_core::model::id::{RecordRef, SourceCode};
use omnium_core::{Seq, named_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::import::ImportOutcome;
pub use self::push::MAX_PUSH_BYTES;
pub use self::recording::{RawRun, RecordedInput, RecordedStep};
use crate::save::RecordChange;

/// A reply lists this many rejected rows. All are kept.
const MAX_REJECTED_IN_REPLY: usize = 100;
const MAX_CHANGES_IN_REPLY: usize = 100_000;

named_enum! {
    pub enum RunStatus {
        Running = "running",
        Applied = "applied",
        Held = "held",
        Failed = "failed",
        Discarded = "discarded",
        Retracted = "retracted",
    }
}

/// Where rows come from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub source: SourceCode,
    pub input: String,
    /// A file's name or a pull's page; empty for a push.
    pub name: String,
    /// For a pull, when we asked.
    pub asked: Option<Timestamp>,
}

impl Origin {
    /// The tracing span of a run from here. Its `id` is recorded once the run has one.
    fn span(&self, competition: &str) -> tracing::Span {
        tracing::info_span!("run", competition, source = %self.source, input = self.input, id = tracing::field::Empty)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub rows: usize,
    pub rejected: usize,
    pub waiting: usize,
    pub stale: usize,
    pub changed: usize,
    pub outranked: usize,
    pub unchanged: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// A dry run has none.
    pub id: Option<i64>,
    pub status: RunStatus,
    pub source: SourceCode,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub input: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    #[schemars(with = "TimeSchema")]
    pub started: Timestamp,
    /// The log entry of the settings that it was read with.
    pub mapping_version: Seq,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<i64>,
    pub counts: Counts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Why a guard held it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_because: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejected_rows: Vec<Rejected>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unknown_codes: BTreeMap<String, BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<RecordChange>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// For a dry run, the destinations that would get them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destinations: Option<Vec<String>>,
    /// For a dry run, the first rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sample: Vec<RunRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunRow {
    pub number: i64,
    pub line: u64,
    pub record: Option<RecordRef>,
    pub outcome: RowOutcome,
    pub raw: Value,
    pub mapped: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// A run of which only a part is published, since whoever was applying it has stopped.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CutOffRun {
    pub run: i64,
    /// `SOURCE/INPUT`, or `SOURCE`.
    pub input: String,
    #[schemars(with = "TimeSchema")]
    pub since: Timestamp,
    pub text: String,
}

/// What each row did, a byte each: its outcome's place in [`Outcome::ALL`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Outcomes(Vec<u8>);

impl Outcomes {
    fn get(&self, number: i64) -> RowOutcome {
        let code = usize::try_from(number - 1).ok().and_then(|index| self.0.get(index));
        code.and_then(|code| RowOutcome::ALL.get(usize::from(*code))).copied().unwrap_or(RowOutcome::Unchanged)
    }

    fn merge(&mut self, more: &BTreeMap<i64, RowOutcome>) {
        for (number, outcome) in more.iter().filter(|(_, outcome)| **outcome != RowOutcome::Unchanged) {
            let Ok(index) = usize::try_from(number - 1) else { continue };
            self.0.resize(self.0.len().max(index + 1), RowOutcome::Unchanged as u8);
            self.0[index] = self.0[index].min(*outcome as u8);
        }
    }
}

impl Run {
    fn subject(&self) -> String {
        format!("source/{}{}{}", self.source, if self.input.is_empty() { "" } else { "/" }, self.input)
    }

    fn good_rows(&self) -> usize {
        self.counts.rows - self.counts.rejected
    }

    pub(crate) fn count(&mut self, outcomes: &Outcomes) {
        let count = |wanted: RowOutcome| outcomes.0.iter().filter(|code| **code == wanted as u8).count();
        let [waiting, stale, changed, outranked] =
            [RowOutcome::Waiting, RowOutcome::Stale, RowOutcome::Changed, RowOutcome::Outranked].map(count);
        let unchanged = self.good_rows().saturating_sub(waiting + stale + changed + outranked);
        self.counts = Counts { waiting, stale, changed, outranked, unchanged, ..self.counts };
    }
}

fn extend_changes(changes: &mut Vec<RecordChange>, decision: &Decision) {
    changes.extend(RecordChange::all_of(decision).take(MAX_CHANGES_IN_REPLY - changes.len()));
}
