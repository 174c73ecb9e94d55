//! `rows_rejected`. An input is not healthy until the rows that it had rejected pass.

use std::collections::BTreeMap;

use omnium_core::base::error::StoreResult;
use omnium_core::base::text::{counted, shorten};
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::id::RecordRef;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::parse::kept_rows;
use super::stored::StoredRun;
use crate::txn::WriteTxn;

/// An alert follows so many records one by one.
const MAX_RECORDS: usize = 200;

/// The rows that have not passed yet. The alert's details hold them.
#[derive(Default, Serialize, Deserialize)]
struct OutstandingRejections {
    /// For each record, the run that rejected its row.
    records: BTreeMap<RecordRef, i64>,
    unfollowed: Option<Unfollowed>,
}

/// Rejected rows that name no record, or that there is no room to follow. A run of their size with no such rows is taken to
/// be the mended file.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Unfollowed {
    run: i64,
    least_rows: usize,
}

impl OutstandingRejections {
    fn of(alert: &Alert) -> Self {
        alert.details.get("pending").and_then(|pending| Self::deserialize(pending).ok()).unwrap_or_default()
    }

    fn forget_run(&mut self, run: i64) {
        self.records.retain(|_, rejected_by| *rejected_by != run);
        self.unfollowed = self.unfollowed.filter(|rows| rows.run != run);
    }

    /// The alert with these rows, or `None` if there are none.
    fn in_alert(self, alert: Alert) -> Option<Alert> {
        if self.records.is_empty() && self.unfollowed.is_none() {
            None
        } else {
            Some(alert.with("pending", json!(self)))
        }
    }
}

/// A page that keeps failing must not be hidden by the others.
fn cause(stored: &StoredRun) -> String {
    if stored.page().is_empty() { "rejected".to_owned() } else { format!("rejected/{}", stored.page()) }
}

impl WriteTxn<'_> {
    /// For a run that has been applied.
    pub(crate) fn review_rejected_rows(&mut self, stored: &StoredRun) -> StoreResult<()> {
        let run = &stored.run;
        let subject = run.subject();
        let cause = cause(stored);
        let open = self.open_alert(&subject, &cause)?;
        if open.is_none() && run.counts.rejected == 0 {
            return Ok(());
        }
        let mut pending = open.as_ref().map(OutstandingRejections::of).unwrap_or_default();
        pending.unfollowed = pending.unfollowed.filter(|rows| run.counts.rows < rows.least_rows);
        // Each reading of a page, or of a complete input, says all that it has to say.
        if stored.asked.is_some() || stored.is_complete {
            pending = OutstandingRejections::default();
        }
        if let Some(original) = run.replay_of.filter(|_| stored.chosen.is_none()) {
            pending.forget_run(original);
        }

        let mut rejected = Vec::new();
        let mut has_unnamed_rows = false;
        let mut first = None;
        for row in kept_rows::<serde::de::IgnoredAny>(&self.archive(&stored.rows)?) {
            let (_, line, row) = row?;
            let is_replayed = |record: &RecordRef| stored.chosen.as_ref().is_none_or(|chosen| chosen.contains(record));
            match (row.fault, row.record) {
                (None, Some(record)) if is_replayed(&record) => drop(pending.records.remove(&record)),
                (None, _) => {}
                (Some(fault), record) => {
                    first.get_or_insert((line, fault));
                    has_unnamed_rows |= record.is_none();
                    rejected.extend(
                        record.filter(|record| !pending.records.contains_key(record) && rejected.len() <= MAX_RECORDS),
                    );
                }
            }
        }
        let room = MAX_RECORDS.saturating_sub(pending.records.len());
        let original = run.replay_of.unwrap_or(stored.id());
        if has_unnamed_rows || rejected.len() > room {
            let least_rows = if has_unnamed_rows { run.good_rows().max(1) } else { run.counts.rejected };
            let earlier = pending.unfollowed.map_or(0, |rows| rows.least_rows);
            pending.unfollowed = Some(Unfollowed { run: original, least_rows: least_rows.max(earlier) });
        }
        pending.records.extend(rejected.into_iter().take(room).map(|record| (record, original)));

        let alert = match first {
            Some((line, (cause, hint))) => {
                let text = format!(
                    "{} of the {} in run {} of {subject} could not be used. Line {line}: {}; {hint}",
                    run.counts.rejected,
                    counted(run.counts.rows, "row"),
                    stored.id(),
                    shorten(&cause, 300)
                );
                Some(Alert::new(AlertKind::RowsRejected, text, run.started).with("run", run.id))
            }
            None => open,
        };
        self.change_alerts(&[AlertChange { subject, cause, alert: alert.and_then(|alert| pending.in_alert(alert)) }])
    }

    /// For a run that has been retracted, whose rows nobody waits for any longer.
    pub(crate) fn forget_rejected_rows(&mut self, stored: &StoredRun) -> StoreResult<()> {
        let subject = stored.run.subject();
        let cause = cause(stored);
        let Some(open) = self.open_alert(&subject, &cause)? else { return Ok(()) };
        let mut pending = OutstandingRejections::of(&open);
        pending.forget_run(stored.id());
        self.change_alerts(&[AlertChange { subject, cause, alert: pending.in_alert(open) }])
    }
}
