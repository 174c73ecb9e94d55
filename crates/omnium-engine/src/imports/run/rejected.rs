//! Keeps the `rows_rejected` alert. An input is not healthy until the rows that were rejected have come again and
//! passed.

use std::collections::BTreeMap;

use omnium_core::base::error::StoreResult;
use omnium_core::base::text::{counted, shorten};
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::id::RecordRef;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::parse::archived_rows;
use super::stored::StoredRun;
use crate::txn::WriteTxn;

/// The most records that one alert follows one by one.
const MAX_FOLLOWED_RECORDS: usize = 200;

/// The rejected rows that have not passed yet. They are stored in the alert's details.
#[derive(Default, Serialize, Deserialize)]
struct OutstandingRejections {
    /// For each record, the run that rejected its row.
    records: BTreeMap<RecordRef, i64>,
    unfollowed: Option<Unfollowed>,
}

/// Rejected rows that name no record, or that there is no room to follow. A later run that is large enough and has no
/// such rows is taken to be the corrected file.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Unfollowed {
    /// The run that rejected the rows.
    run: i64,
    /// The fewest rows that a later run must have to count as the corrected file.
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

    /// Stores these rows in the alert's details. Returns `None` if there are none, which ends the alert.
    fn in_alert(self, alert: Alert) -> Option<Alert> {
        if self.records.is_empty() && self.unfollowed.is_none() {
            None
        } else {
            Some(alert.with("pending", json!(self)))
        }
    }
}

/// Returns the alert's cause. Each pulled page has its own, so that the good pages do not hide one that keeps failing.
fn cause(stored: &StoredRun) -> String {
    if stored.page().is_empty() { "rejected".to_owned() } else { format!("rejected/{}", stored.page()) }
}

impl WriteTxn<'_> {
    /// Updates the alert after a run has been applied: it forgets the rows that have now passed, and adds those that
    /// the run rejected.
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
        // Each run of a pulled page, or of a complete input, has all its rows, so earlier rejections no longer count.
        if stored.asked.is_some() || stored.is_complete {
            pending = OutstandingRejections::default();
        }
        if let Some(original) = run.replay_of.filter(|_| stored.chosen.is_none()) {
            pending.forget_run(original);
        }

        let mut rejected = Vec::new();
        let mut has_unnamed_rows = false;
        let mut first_rejection = None;
        for row in archived_rows::<serde::de::IgnoredAny>(&self.archive(&stored.rows)?) {
            let (_, line, row) = row?;
            let is_replayed = |record: &RecordRef| stored.chosen.as_ref().is_none_or(|chosen| chosen.contains(record));
            match (row.fault, row.record) {
                (None, Some(record)) if is_replayed(&record) => {
                    pending.records.remove(&record);
                }
                (None, _) => {}
                (Some(fault), record) => {
                    first_rejection.get_or_insert((line, fault));
                    has_unnamed_rows |= record.is_none();
                    if let Some(record) = record
                        && !pending.records.contains_key(&record)
                        && rejected.len() <= MAX_FOLLOWED_RECORDS
                    {
                        rejected.push(record);
                    }
                }
            }
        }
        let room = MAX_FOLLOWED_RECORDS.saturating_sub(pending.records.len());
        let original = run.replay_of.unwrap_or(stored.id());
        if has_unnamed_rows || rejected.len() > room {
            let least_rows = if has_unnamed_rows { run.good_rows().max(1) } else { run.counts.rejected };
            let earlier = pending.unfollowed.map_or(0, |rows| rows.least_rows);
            pending.unfollowed = Some(Unfollowed { run: original, least_rows: least_rows.max(earlier) });
        }
        pending.records.extend(rejected.into_iter().take(room).map(|record| (record, original)));

        let alert = match first_rejection {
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

    /// Takes a retracted run's rows out of the alert, since nobody waits for them any longer.
    pub(crate) fn forget_rejected_rows(&mut self, stored: &StoredRun) -> StoreResult<()> {
        let subject = stored.run.subject();
        let cause = cause(stored);
        let Some(open) = self.open_alert(&subject, &cause)? else { return Ok(()) };
        let mut pending = OutstandingRejections::of(&open);
        pending.forget_run(stored.id());
        self.change_alerts(&[AlertChange { subject, cause, alert: pending.in_alert(open) }])
    }
}
