//! The alerts that follow from an input's runs.

use omnium_core::base::error::StoreResult;
use omnium_core::base::text::quote;
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use serde_json::json;

use super::stored::StoredRun;
use super::{Run, RunStatus};
use crate::db::params;
use crate::txn::{ReadTxn, WriteTxn};

const MAX_CODES_IN_ALERT: usize = 20;
/// One or two late rows are no fault.
const STALE_ROWS_FOR_ALERT: usize = 3;

fn change(run: &Run, cause: &str, alert: Option<Alert>) -> AlertChange {
    AlertChange { subject: run.subject(), cause: cause.to_owned(), alert: alert.map(|alert| alert.with("run", run.id)) }
}

fn unknown_codes(run: &Run) -> Option<String> {
    let lacking = run.unknown_codes.iter().map(|(table, codes)| {
        let codes: Vec<String> = codes.iter().take(MAX_CODES_IN_ALERT).map(|code| quote(code)).collect();
        format!(
            "{} sent {}, which the code table {table} lacks; those fields were left unsaid",
            run.subject(),
            codes.join(", ")
        )
    });
    lacking.reduce(|all, next| format!("{all}. {next}"))
}

impl ReadTxn<'_> {
    fn is_stale(&mut self, stored: &StoredRun) -> StoreResult<bool> {
        let is_stale = |other: &StoredRun| {
            other.run.counts.stale == other.run.good_rows() && other.turn.epoch == stored.turn.epoch
        };
        let latest = if is_stale(stored) {
            self.latest_runs(stored, RunStatus::Applied, STALE_ROWS_FOR_ALERT)?
        } else {
            Vec::new()
        };
        Ok(latest.iter().take_while(|other| is_stale(other)).map(|other| other.run.counts.stale).sum::<usize>()
            >= STALE_ROWS_FOR_ALERT)
    }
}

impl WriteTxn<'_> {
    pub(crate) fn review_run(&mut self, stored: &StoredRun) -> StoreResult<()> {
        let run = &stored.run;
        let alert = |kind, text| Alert::new(kind, text, run.started);
        let all_rejected = (run.good_rows() == 0 && run.counts.rows > 0).then(|| "every row was rejected".to_owned());
        let failure =
            run.error.clone().or(all_rejected).map(|error| format!("a run of {} failed: {error}", run.subject()));
        // One page that keeps failing must not be hidden by the others.
        let cause =
            if stored.asked.is_some() && !run.file.is_empty() { format!("run/{}", run.file) } else { "run".to_owned() };
        let mut alerts = vec![change(run, &cause, failure.map(|text| alert(AlertKind::RunFailed, text)))];
        if run.status == RunStatus::Applied {
            alerts.push(change(run, "codes", unknown_codes(run).map(|text| alert(AlertKind::UnknownCode, text))));
        }
        if run.status == RunStatus::Applied
            && run.good_rows() > 0
            && run.replay_of.is_none()
            && run.held_because.is_none()
        {
            let stale = || {
                let text = format!(
                    "all that {} now sends is older than what it has sent; its counter or clock may have gone back",
                    run.subject()
                );
                alert(AlertKind::SourceStale, text).with("offer", json!({"type": "reset_order", "source": run.source}))
            };
            alerts.push(change(run, "stale", self.is_stale(stored)?.then(stale)));
        }
        self.change_alerts(&alerts)?;
        if run.status == RunStatus::Applied {
            self.review_rejected_rows(stored)?;
        }
        if run.status == RunStatus::Held { self.review_held(stored) } else { Ok(()) }
    }

    /// One alert stands for all of an input's held runs.
    pub(crate) fn review_held(&mut self, like: &StoredRun) -> StoreResult<()> {
        let sql = "SELECT body FROM run WHERE competition = ?1 AND source = ?2 AND input = ?3 AND status = 'held' ORDER BY id DESC LIMIT 100";
        let held = self.query(sql, params![self.id, &like.run.source, &like.run.input])?;
        let Some(StoredRun { run, .. }) = held.first().map(|row| row.json(0)).transpose()? else {
            return self.change_alerts(&[change(&like.run, "held", None)]);
        };
        let others =
            if held.len() > 1 { format!(". {} earlier runs are held too", held.len() - 1) } else { String::new() };
        let id = run.id.unwrap_or_default();
        let why = run.held_because.as_deref().unwrap_or_default();
        let text = format!("run {id} of {} is held for approve_run or discard_run: {why}{others}", run.subject());
        self.change_alerts(&[change(
            &run,
            "held",
            Some(Alert::new(AlertKind::RunHeld, text, run.started).with("run", id)),
        )])
    }
}
