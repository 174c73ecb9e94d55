//! Applies a run, batch by batch. Each batch notes its progress in the same commit, so any process can carry on from
//! there, and two that do so at once only share the work.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::{ClaimKind, Decision, Request, RowOutcome};
use omnium_core::model::refusal::{Code, Refusal};

use super::archive::Archive;
use super::plan::{RowWindow, RunPlan};
use super::stored::StoredRun;
use super::{CutOffRun, Outcomes, RunStatus, extend_changes};
use crate::db::params;
use crate::imports::Imports;
use crate::save::RecordChange;
use crate::txn::{ReadTxn, WriteTxn};

/// A run that nobody has moved on for this long has been cut off.
const MAX_PAUSE: SignedDuration = SignedDuration::from_secs(3);

/// Long enough for a writer in another process, which polls SQLite's lock every millisecond, to get in.
pub(crate) fn rest() {
    std::thread::sleep(Duration::from_millis(3));
}

/// For a failure after the run, or the command about it, has been saved.
pub(crate) fn cut_off(id: i64, refusal: Refusal) -> Refusal {
    let hint = "a server finishes it by itself, and sending it again with the same Idempotency-Key does no harm";
    let code = if refusal.code == Code::Internal { Code::Internal } else { Code::Unavailable };
    Refusal::new(code, format!("run {id} stopped part way: {}", refusal.cause), hint).with("maybe_saved", true)
}

impl StoredRun {
    pub fn begin(&mut self) {
        self.run.status = RunStatus::Running;
        self.has_spoken = true;
        self.is_unfinished = true;
        self.batches_done = 0;
        self.limits = Some(self.batch_limits());
    }
}

impl ReadTxn<'_> {
    /// The runs that nobody has moved on for `pause`, oldest first.
    pub(crate) fn stalled_runs(&mut self, pause: SignedDuration) -> StoreResult<Vec<(i64, Timestamp)>> {
        let sql = "SELECT id, busy FROM run WHERE competition = ?1 AND busy IS NOT NULL ORDER BY id";
        let rows = self.db.query(sql, params![self.id])?;
        let mut stalled = Vec::new();
        for row in rows {
            let busy = row.time(1)?;
            if self.now.duration_since(busy).abs() >= pause {
                stalled.push((row.int(0)?, busy));
            }
        }
        Ok(stalled)
    }

    /// The runs that were cut off, and that nobody is finishing.
    pub(crate) fn cut_off_runs(&mut self) -> Result<Vec<CutOffRun>, Refusal> {
        let mut cut_off = Vec::new();
        for (id, since) in self.stalled_runs(MAX_PAUSE)? {
            let StoredRun { run, retracted_by, .. } = self.stored_run(id)?;
            let input = run.source.with_input(&run.input).to_string();
            let what = if retracted_by.is_some() { "its retraction" } else { "it" };
            let text = format!(
                "run {id} of {input} is half done: {what} was cut off at {since:.0}, and waits for omnium serve to finish it"
            );
            cut_off.push(CutOffRun { run: id, input, since, text });
        }
        Ok(cut_off)
    }

    /// A retraction needs no rows: it takes back what the store says that the run said.
    pub(crate) fn plan_of(&mut self, stored: StoredRun) -> Result<RunPlan, Refusal> {
        let rows = if stored.retracted_by.is_some() { Archive::default() } else { self.archive(&stored.rows)? };
        RunPlan::new(self, stored, rows)
    }
}

impl WriteTxn<'_> {
    /// Saves a batch's decision and the run's progress.
    pub(crate) fn take_step(
        &mut self,
        stored: &mut StoredRun,
        request: &Request,
        decision: &Decision,
        is_last: bool,
    ) -> StoreResult<()> {
        self.save(request, decision)?;
        let is_news =
            stored.retracted_by.is_none() && stored.run.replay_of.is_none() && stored.run.held_because.is_none();
        if let (Request::Rows(batch), true) = (request, is_news) {
            self.hear_rows(batch)?;
        }
        stored.batches_done += 1;
        if is_last {
            self.finish(stored, decision)?;
        } else {
            let notable: Vec<_> =
                decision.outcomes.iter().filter(|(_, outcome)| **outcome != RowOutcome::Unchanged).collect();
            let row = (!notable.is_empty()).then(|| params![self.id, stored.id(), to_json(&notable)]);
            self.write_each(
                "INSERT INTO run_step (competition, run, outcomes) VALUES (?1, ?2, ?3)",
                Vec::from_iter(row),
            )?;
            self.save_run(stored)?;
        }
        self.review_open_silences()
    }

    fn finish(&mut self, stored: &mut StoredRun, last: &Decision) -> StoreResult<()> {
        stored.is_unfinished = false;
        stored.limits = None;
        if stored.retracted_by.is_some() {
            self.forget_rejected_rows(stored)?;
            return self.save_run(stored);
        }
        let mut outcomes = Outcomes::default();
        if stored.batches_done > 1 {
            for row in self.query(
                "SELECT outcomes FROM run_step WHERE competition = ?1 AND run = ?2",
                params![self.id, stored.id()],
            )? {
                outcomes.merge(&row.json::<Vec<_>>(0)?.into_iter().collect());
            }
            self.write("DELETE FROM run_step WHERE competition = ?1 AND run = ?2", params![self.id, stored.id()])?;
        }
        outcomes.merge(&last.outcomes);
        stored.run.count(&outcomes);
        stored.run.status = RunStatus::Applied;
        stored.outcomes = self.store_archive(&outcomes.0)?;
        self.save_run(stored)?;
        self.review_run(stored)
    }
}

impl Imports<'_> {
    /// Takes a run that has begun to its end. `progress` hears how many of its rows are done.
    pub(crate) fn apply_run(
        &self,
        competition: &str,
        plan: &RunPlan,
        mut changes: Option<&mut Vec<RecordChange>>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<StoredRun, Refusal> {
        let mut parts = plan.parts().enumerate().peekable();
        let mut stored = plan.stored.clone();
        let mut rows_done = 0;
        let id = stored.id();
        let is_fixed = plan.is_fixed();
        let is_retraction = stored.retracted_by.is_some();
        let lists_changes = changes.is_some();
        while let Some((index, part)) = parts.next().filter(|_| stored.is_unfinished) {
            let part = part?;
            let is_last = parts.peek().is_none();
            rows_done += part.0.iter().filter(|row| row.kind == ClaimKind::Row).count();
            if is_fixed && index < stored.batches_done {
                continue;
            }
            let request = RowWindow::request(part, &stored);
            let (now, mut more) = self.engine.write(competition, move |txn| {
                let mut stored = txn.stored_run(id)?;
                let mut changes = Vec::new();
                let is_due = stored.is_unfinished
                    && stored.retracted_by.is_some() == is_retraction
                    && !(is_fixed && index < stored.batches_done);
                if is_due {
                    let decision = txn.decide(&stored.sender(), &request)?;
                    txn.take_step(&mut stored, &request, &decision, is_last)?;
                    lists_changes.then(|| extend_changes(&mut changes, &decision));
                }
                Ok((stored, changes))
            })?;
            stored = now;
            if let Some(changes) = &mut changes {
                more.truncate(super::MAX_CHANGES_IN_REPLY - changes.len());
                changes.append(&mut more);
            }
            progress(rows_done, stored.run.good_rows());
            (!is_last).then(rest);
        }
        Ok(stored)
    }

    /// Finishes the runs that were cut off. Returns how many there were. `progress` is called after each step.
    pub fn resume_runs(&self, competition: &str, progress: impl Fn()) -> Result<usize, Refusal> {
        let ids = self.engine.read(competition, |txn| Ok(txn.stalled_runs(MAX_PAUSE)?))?;
        for (id, _) in &ids {
            let _span = tracing::info_span!("run", competition, id).entered();
            let plan =
                self.engine.read(competition, |txn| txn.stored_run(*id).and_then(|stored| txn.plan_of(stored)))?;
            self.apply_run(competition, &plan, None, |_, _| progress())?;
        }
        Ok(ids.len())
    }
}
