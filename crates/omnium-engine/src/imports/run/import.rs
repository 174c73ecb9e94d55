//! A new run, from its payloads to its answer.

use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::IncomingClaim;
use omnium_core::decide::import::guard::RunImpact;
use omnium_core::decide::import::native_row::Rejected;
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::{Format, Guards};
use tracing::Span;

use super::apply::cut_off;
use super::archive::Chunk;
use super::parse::ParsedRun;
use super::plan::{RowWindow, RunPlan, RunPreview};
use super::stored::StoredRun;
use super::{Origin, Run, RunStatus, extend_changes, read};
use crate::imports::Imports;
use crate::txn::idempotency::{IdempotencyHit, RequestOptions};
use crate::txn::{ReadTxn, WriteTxn, whole_micros};

const ROWS_IN_A_SAMPLE: usize = 100;

pub enum ImportOutcome {
    Run(Run),
    /// A payload could not be read. The run says so, and has changed no record.
    Failed(Run, Refusal),
}

/// What the guards make of a run before it begins.
pub(crate) enum GuardVerdict {
    /// It is one command, which is checked as it is decided.
    AtOnce(Vec<IncomingClaim>),
    Passed,
    Held(RunPreview),
}

/// A run that has been read and planned.
pub(crate) struct PlannedRun {
    pub stored: StoredRun,
    pub guards: Guards,
    pub verdict: GuardVerdict,
    pub chunks: Vec<Chunk>,
    pub rejected: Vec<Rejected>,
    pub sending: RequestOptions,
}

impl RunPreview {
    pub fn describe(&self, run: &mut Run) {
        run.count(&self.outcomes);
        run.held_because.clone_from(&self.breach);
        run.status = if self.breach.is_some() { RunStatus::Held } else { RunStatus::Applied };
    }
}

impl ReadTxn<'_> {
    /// With the changes that it would make, if it is held.
    fn answer_of(&mut self, stored: &StoredRun, rejected: &[Rejected]) -> StoreResult<Run> {
        Ok(Run { rejected_rows: rejected.to_vec(), changes: self.held_changes(stored)?, ..stored.run.clone() })
    }
}

impl WriteTxn<'_> {
    /// Saves the run, and gives its answer unless it has batches to come.
    pub(crate) fn admit(&mut self, planned: &PlannedRun) -> Result<(StoredRun, Option<Run>), Refusal> {
        let mut stored = planned.stored.clone();
        let sender = planned.stored.sender();
        match self.earlier(&sender, &planned.sending)? {
            IdempotencyHit::Answered(answer) => return Ok((stored, Some(answer))),
            IdempotencyHit::Unfinished(id) => return Ok((self.stored_run(id)?, None)),
            IdempotencyHit::Nothing => self.settings.source(stored.run.source.as_str())?,
        };
        self.take_turn(&mut stored)?;
        self.give_id(&mut stored)?;
        self.store_chunks(&planned.chunks)?;
        match &planned.verdict {
            GuardVerdict::Held(preview) => self.hold(&mut stored, preview)?,
            GuardVerdict::Passed => {
                stored.begin();
                self.save_run(&stored)?;
            }
            GuardVerdict::AtOnce(rows) => {
                let request = RowWindow(rows.clone(), None).request(&stored);
                let decision = self.decide(&sender, &request)?;
                let mut impact = RunImpact::default();
                impact.add(&decision, stored.has_participants);
                let mut preview = RunPreview { breach: impact.breach(&planned.guards), ..RunPreview::default() };
                if preview.breach.is_some() {
                    preview.outcomes.merge(&decision.outcomes);
                    extend_changes(&mut preview.changes, &decision);
                    self.hold(&mut stored, &preview)?;
                } else {
                    stored.begin();
                    self.take_step(&mut stored, &request, &decision, true)?;
                }
            }
        }

        let answer = (!stored.is_unfinished).then(|| self.answer_of(&stored, &planned.rejected)).transpose()?;
        self.remember(&sender, &planned.sending, stored.run.id, answer.as_ref())?;
        Ok((stored, answer))
    }

    pub(crate) fn hold(&mut self, stored: &mut StoredRun, preview: &RunPreview) -> StoreResult<()> {
        preview.describe(&mut stored.run);
        stored.outcomes = self.store_archive(&preview.outcomes.0)?;
        stored.changes = self.store_archive(to_json(&preview.changes).as_bytes())?;
        // A page that stays wrong would otherwise leave a held run to decide for every poll.
        let earlier = self
            .latest_runs(stored, RunStatus::Held, 1)?
            .pop()
            .filter(|_| stored.asked.is_some() && stored.run.replay_of.is_none());
        if let Some(mut same) = earlier.filter(|earlier| earlier.rows == stored.rows) {
            same.run.status = RunStatus::Discarded;
            self.save_run(&same)?;
        }
        self.save_run(stored)?;
        self.review_run(stored)
    }
}

fn verdict(txn: &mut ReadTxn<'_>, plan: &RunPlan) -> Result<GuardVerdict, Refusal> {
    // More rows than a command takes need not be read twice to know that.
    let is_small = plan.stored.run.counts.rows <= plan.stored.batch_limits().first_window_batch_rows
        && plan.shrinkage(txn)?.is_none();
    let mut parts = plan.parts().take(if is_small { 2 } else { 0 }).collect::<StoreResult<Vec<_>>>()?;
    if let (Some(RowWindow(only, None)), true) = (parts.pop(), parts.is_empty()) {
        return Ok(GuardVerdict::AtOnce(only));
    }
    let preview = plan.may_be_held(txn)?.then(|| plan.preview(txn, None, false)).transpose()?;
    Ok(preview.filter(|preview| preview.breach.is_some()).map_or(GuardVerdict::Passed, GuardVerdict::Held))
}

impl Imports<'_> {
    /// The payloads are the pages of one run. `progress` hears how many of how many rows are done.
    pub fn import(
        &self,
        competition: &str,
        origin: Origin,
        payloads: &[(&[u8], Option<Format>)],
        sending: RequestOptions,
        progress: impl FnMut(usize, usize),
    ) -> Result<ImportOutcome, Refusal> {
        let _span = origin.span(competition).entered();
        match self.parse(competition, origin.clone(), payloads)? {
            Ok(parsed) if sending.dry_run => {
                self.engine.read(competition, |txn| dry_run(txn, parsed)).map(ImportOutcome::Run)
            }
            Ok(parsed) => self.run(competition, parsed, sending, progress).map(ImportOutcome::Run),
            Err(refusal) => Ok(ImportOutcome::Failed(
                self.fail_run(competition, origin, refusal.cause.clone(), sending.dry_run)?,
                refusal,
            )),
        }
    }

    fn run(
        &self,
        competition: &str,
        ParsedRun { stored, rows, rejected, mut chunks }: ParsedRun,
        sending: RequestOptions,
        progress: impl FnMut(usize, usize),
    ) -> Result<Run, Refusal> {
        let (mut plan, verdict) = self.engine.read(competition, |txn| {
            let mut plan = RunPlan::new(txn, stored, rows)?;
            plan.note_unlisted(txn)?;
            verdict(txn, &plan).map(|verdict| (plan, verdict))
        })?;
        self.store_ahead(competition, &mut chunks)?;
        let sender = plan.stored.sender();
        let guards = plan.guards();
        let planned = PlannedRun {
            stored: plan.stored.clone(),
            guards,
            verdict,
            chunks,
            rejected: rejected.clone(),
            sending: sending.clone(),
        };
        let (begun, answer) = self.engine.write(competition, move |txn| txn.admit(&planned))?;
        Span::current().record("id", begun.run.id);
        if let Some(answer) = answer {
            return Ok(answer);
        }
        let id = begun.id();
        plan.stored = begun;
        let cut_off = |refusal| cut_off(id, refusal);
        let answer =
            Run { rejected_rows: rejected, ..self.apply_run(competition, &plan, None, progress).map_err(cut_off)?.run };
        if sending.idempotency.is_some() {
            let first = answer.clone();
            self.engine
                .write(competition, move |txn| Ok(txn.remember(&sender, &sending, first.id, Some(&first))?))
                .map_err(cut_off)?;
        }
        Ok(answer)
    }

    /// Records that an input could not be read. No claim changes.
    pub fn fail_run(&self, competition: &str, origin: Origin, error: String, dry_run: bool) -> Result<Run, Refusal> {
        let mut failed =
            StoredRun::new(origin, whole_micros(self.engine.now()), self.engine.head(competition)?.settings_seq);
        failed.run.status = RunStatus::Failed;
        failed.run.error = Some(error);
        if dry_run {
            return Ok(failed.run);
        }
        self.engine.write(competition, move |txn| {
            let mut failed = failed.clone();
            txn.take_turn(&mut failed)?;
            txn.give_id(&mut failed)?;
            txn.save_run(&failed)?;
            txn.review_run(&failed)?;
            Ok(failed.run)
        })
    }
}

fn dry_run(txn: &mut ReadTxn<'_>, ParsedRun { stored, rows, rejected, .. }: ParsedRun) -> Result<Run, Refusal> {
    let plan = RunPlan::new(txn, stored, rows)?;
    let preview = plan.preview(txn, None, true)?;
    let mut run = plan.stored.run.clone();
    preview.describe(&mut run);
    run.warnings.extend(preview.dry_run_result.build_errors);
    let sample = read::rows(&plan.rows, &preview.outcomes).take(ROWS_IN_A_SAMPLE).collect::<StoreResult<_>>()?;
    Ok(Run {
        rejected_rows: rejected,
        changes: Some(preview.changes),
        files: Some(preview.dry_run_result.files),
        destinations: Some(preview.dry_run_result.destinations),
        sample,
        ..run
    })
}
