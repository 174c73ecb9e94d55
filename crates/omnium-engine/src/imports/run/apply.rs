//! Applies a run, batch by batch. Each batch saves the run's progress in its own commit, so any process can carry on
//! from there, and two processes that do so at once only share the work.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::{ClaimKind, Decision, Request, RowOutcome};
use omnium_core::model::refusal::{Code, Refusal};

use super::archive::Archive;
use super::plan::RunPlan;
use super::stored::StoredRun;
use super::{CutOffRun, Outcomes, RunStatus, extend_changes};
use crate::db::params;
use crate::imports::Imports;
use crate::save::RecordChange;
use crate::txn::{ReadTxn, WriteTxn};

/// An unfinished run that has made no progress for this long counts as cut off.
const STALL_TIMEOUT: SignedDuration = SignedDuration::from_secs(3);

/// Sleeps between two commits of a long run. The pause is long enough for a writer in another process, which polls
/// SQLite's lock every millisecond, to get in.
pub(crate) fn pause_between_commits() {
    std::thread::sleep(Duration::from_millis(3));
}

/// Rewords a failure that came after the run, or the command about it, had been saved. The new refusal says that the
/// run stopped part way.
pub(crate) fn cut_off_refusal(id: i64, refusal: Refusal) -> Refusal {
    let hint = "a server finishes it by itself, and sending it again with the same Idempotency-Key does no harm";
    let code = if refusal.code == Code::Internal { Code::Internal } else { Code::Unavailable };
    Refusal::new(code, format!("run {id} stopped part way: {}", refusal.cause), hint).with("maybe_saved", true)
}

impl StoredRun {
    /// Marks the run as being applied from its first batch, and fixes the limits by which its batches are cut.
    pub fn begin(&mut self) {
        self.run.status = RunStatus::Running;
        self.has_spoken = true;
        self.is_unfinished = true;
        self.batches_done = 0;
        self.limits = Some(self.batch_limits());
    }
}

impl ReadTxn<'_> {
    /// Lists the unfinished runs that have made no progress for `pause`, oldest first. Each id comes with the time of
    /// the run's last progress.
    pub(crate) fn stalled_runs(&mut self, pause: SignedDuration) -> StoreResult<Vec<(i64, Timestamp)>> {
        let sql = "SELECT id, busy FROM run WHERE competition = ?1 AND busy IS NOT NULL ORDER BY id";
        let rows = self.db.query(sql, params![self.id])?;
        let mut stalled = Vec::new();
        for row in rows {
            let last_progress = row.time(1)?;
            if self.now.duration_since(last_progress).abs() >= pause {
                stalled.push((row.int(0)?, last_progress));
            }
        }
        Ok(stalled)
    }

    /// Lists the runs that were cut off, and that nobody is finishing.
    pub(crate) fn cut_off_runs(&mut self) -> Result<Vec<CutOffRun>, Refusal> {
        let mut cut_off = Vec::new();
        for (id, since) in self.stalled_runs(STALL_TIMEOUT)? {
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

    /// Plans a run that is in the store. A retraction's rows are not loaded, since it takes back the claims that the
    /// store has from the run.
    pub(crate) fn plan_of(&mut self, stored: StoredRun) -> Result<RunPlan, Refusal> {
        let rows = if stored.retracted_by.is_some() { Archive::default() } else { self.archive(&stored.rows)? };
        RunPlan::new(self, stored, rows)
    }
}

impl WriteTxn<'_> {
    /// Saves a batch's decision and the run's progress, and finishes the run if the batch is its last.
    pub(crate) fn save_batch(
        &mut self,
        stored: &mut StoredRun,
        request: &Request,
        decision: &Decision,
        is_last: bool,
    ) -> StoreResult<()> {
        self.save(request, decision)?;
        // A retraction, a replay or a run that was held does not show that the source is alive now.
        let is_sign_of_life =
            stored.retracted_by.is_none() && stored.run.replay_of.is_none() && stored.run.held_because.is_none();
        if is_sign_of_life && let Request::Rows(batch) = request {
            self.note_rows_heard(batch)?;
        }
        stored.batches_done += 1;
        if is_last {
            self.finish(stored, decision)?;
        } else {
            let notable: Vec<_> =
                decision.outcomes.iter().filter(|(_, outcome)| **outcome != RowOutcome::Unchanged).collect();
            if !notable.is_empty() {
                let sql = "INSERT INTO run_step (competition, run, outcomes) VALUES (?1, ?2, ?3)";
                self.write(sql, params![self.id, stored.id(), to_json(&notable)])?;
            }
            self.save_run(stored)?;
        }
        self.review_open_quiet_alerts()
    }

    /// Ends a run after its last batch: it gathers the outcomes of all its batches, saves the run, and updates its
    /// input's alerts.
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
        self.review_run_alerts(stored)
    }
}

impl Imports<'_> {
    /// Applies the remaining batches of a run that has begun, each in a job of its own, and returns the run. The
    /// changes are added to `changes`, if that is given. After each batch, `progress` gets the number of rows that are
    /// done, and the number of good rows.
    pub(crate) fn apply_run(
        &self,
        competition: &str,
        plan: &RunPlan,
        mut changes: Option<&mut Vec<RecordChange>>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<StoredRun, Refusal> {
        let mut batches = plan.batches().enumerate().peekable();
        let mut stored = plan.stored.clone();
        let mut rows_done = 0;
        let id = stored.id();
        let has_fixed_batches = plan.has_fixed_batches();
        let is_retraction = stored.retracted_by.is_some();
        let lists_changes = changes.is_some();
        while let Some((index, batch)) = batches.next()
            && stored.is_unfinished
        {
            let batch = batch?;
            let is_last = batches.peek().is_none();
            rows_done += batch.claims.iter().filter(|claim| claim.kind == ClaimKind::Row).count();
            if has_fixed_batches && index < stored.batches_done {
                continue;
            }
            let request = batch.into_request(&stored);
            let (updated, mut batch_changes) = self.engine.write(competition, move |txn| {
                let mut stored = txn.stored_run(id)?;
                let mut changes = Vec::new();
                // Another process may have applied this batch, finished the run or begun to retract it.
                let is_due = stored.is_unfinished
                    && stored.retracted_by.is_some() == is_retraction
                    && !(has_fixed_batches && index < stored.batches_done);
                if is_due {
                    let decision = txn.decide(&stored.sender(), &request)?;
                    txn.save_batch(&mut stored, &request, &decision, is_last)?;
                    if lists_changes {
                        extend_changes(&mut changes, &decision);
                    }
                }
                Ok((stored, changes))
            })?;
            stored = updated;
            if let Some(changes) = &mut changes {
                batch_changes.truncate(super::MAX_CHANGES_IN_REPLY - changes.len());
                changes.append(&mut batch_changes);
            }
            progress(rows_done, stored.run.good_rows());
            if !is_last {
                pause_between_commits();
            }
        }
        Ok(stored)
    }

    /// Finishes the runs that were cut off, and returns how many there were. `progress` is called after each batch.
    pub fn resume_runs(&self, competition: &str, progress: impl Fn()) -> Result<usize, Refusal> {
        let ids = self.engine.read(competition, |txn| Ok(txn.stalled_runs(STALL_TIMEOUT)?))?;
        for (id, _) in &ids {
            let _span = tracing::info_span!("run", competition, id).entered();
            let plan =
                self.engine.read(competition, |txn| txn.stored_run(*id).and_then(|stored| txn.plan_of(stored)))?;
            self.apply_run(competition, &plan, None, |_, _| progress())?;
        }
        Ok(ids.len())
    }
}
