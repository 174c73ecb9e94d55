//! The guard against lost edits: a command is refused when what it touches has changed since its sender looked.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::draft::DecisionDraft;
use crate::Seq;
use crate::base::text::{describe, shorten};
use crate::model::id::RecordRef;
use crate::model::path::Path;
use crate::model::record::ResultStatus;
use crate::model::refusal::{Code, Refusal};
use crate::state::record_state::Attribution;
use crate::state::store::State;

/// A change that the sender has not seen.
pub(super) struct UnseenChange<'a> {
    pub path: String,
    pub value: &'a Value,
    pub by: &'a str,
    pub seq: Seq,
    pub time: Timestamp,
}

impl<'a> UnseenChange<'a> {
    pub fn signed(path: impl ToString, value: &'a Value, signed: &'a Attribution) -> Self {
        Self { path: path.to_string(), value, by: &signed.by, seq: signed.seq, time: signed.time }
    }

    pub fn refuse(&self, record: &RecordRef, seen: Seq) -> Refusal {
        let Self { path, value, by, seq, time } = self;
        let shown = shorten(&describe(value), 300);
        let cause =
            format!("{by} changed {record} {path} to {shown} at log number {seq}, after the {seen} that you saw");
        let hint = format!("look at the newer value; if the command is still right, send it with seen {seq} or later");
        let newer = json!({"record": record, "path": path, "value": value, "by": by, "seq": seq, "time": time});
        Refusal::new(Code::Conflict, cause, hint).with("newer", newer)
    }
}

fn overlaps(paths: &[Path], other: &Path) -> bool {
    paths.iter().any(|path| path.covers(other) || other.covers(path))
}

/// Refuses if a published value or an override at any of `paths` is newer than what the sender saw. With `minds_lock`, a result
/// that has become official, protested or open again counts too, since the command now means something else.
pub(super) fn check(
    draft: &mut DecisionDraft<'_>,
    record: &RecordRef,
    paths: &[Path],
    minds_lock: bool,
) -> Result<(), Refusal> {
    let Some(seen) = draft.seen else { return Ok(()) };
    let is_locked = |status: &Value| {
        [ResultStatus::Official, ResultStatus::Protested].iter().any(|locked| *status == locked.name())
    };
    let revisions = draft.state.revisions_after(record, seen)?;
    let record_state = draft.state.record_state(record)?;
    let mut newer = Vec::new();
    for revision in &revisions {
        let counts = revision.changes.iter().rev().filter(|change| match change.value_path() {
            Some(path) => overlaps(paths, &path),
            None => minds_lock && change.path == "result_status" && (is_locked(&change.old) || is_locked(&change.new)),
        });
        let by = revision.by.as_str();
        let seq = revision.seq;
        let time = revision.time;
        newer.extend(counts.map(|change| UnseenChange {
            path: change.path.clone(),
            value: &change.new,
            by,
            seq,
            time,
        }));
    }
    let overrides =
        record_state.overrides.iter().filter(|(path, edit)| edit.signed.seq > seen && overlaps(paths, path));
    newer.extend(overrides.map(|(path, edit)| UnseenChange::signed(path, &edit.value, &edit.signed)));
    let is_value = |newer: &UnseenChange<'_>| newer.path != "result_status";
    newer
        .iter()
        .max_by_key(|newer| (is_value(newer), newer.seq))
        .map_or(Ok(()), |newest| Err(newest.refuse(record, seen)))
}
