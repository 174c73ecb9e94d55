//! From a kept run to its commands, a window of rows at a time, and what they would do.

use std::collections::BTreeSet;
use std::sync::Arc;

use omnium_core::base::error::StoreResult;
use omnium_core::decide::import::guard;
use omnium_core::decide::import::guard::RunImpact;
use omnium_core::decide::{Batch, ClaimKind, IncomingClaim, Request};
use omnium_core::model::id::RecordRef;
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::{Role, Sender};
use omnium_core::settings::{Guards, Settings};
use omnium_core::state::claim::RunPosition;
use serde_json::value::RawValue;

use super::archive::{Archive, damaged};
use super::parse::kept_rows;
use super::stored::StoredRun;
use super::{Outcomes, RunStatus, extend_changes};
use crate::save::RecordChange;
use crate::save::dry_run::DryRun;
use crate::txn;
use crate::txn::ReadTxn;

/// A run that is approved late is withdrawn by each of this many later ones, so that retracting some revives nothing.
const MAX_LATER_RUNS: usize = 20;

/// All that the batches of a run follow from.
pub(crate) struct RunPlan {
    pub stored: StoredRun,
    pub rows: Archive,
    /// As the run was read with.
    settings: Arc<Settings>,
    /// What a replay or a retraction takes back.
    to_retract: BTreeSet<RecordRef>,
    /// What a complete run withdraws if it leaves it out.
    to_list: BTreeSet<RecordRef>,
    /// The complete runs that have been applied after this one's place, each with its records.
    later: Vec<(RunPosition, BTreeSet<RecordRef>)>,
}

/// Some of a run's rows, and the turn that they take if it is not the run's own.
pub(crate) struct RowWindow(pub Vec<IncomingClaim>, pub Option<RunPosition>);

impl RowWindow {
    pub fn batch(self, stored: &StoredRun) -> Batch {
        Batch {
            source: stored.run.source.clone(),
            input: stored.run.input.clone(),
            page: stored.page().to_owned(),
            run: stored.id(),
            turn: self.1.unwrap_or(stored.turn),
            rows: self.0,
        }
    }

    pub fn request(self, stored: &StoredRun) -> Request {
        Request::Rows(self.batch(stored))
    }
}

/// What a run would do.
#[derive(Default)]
pub(crate) struct RunPreview {
    pub outcomes: Outcomes,
    pub changes: Vec<RecordChange>,
    pub breach: Option<String>,
    /// The refusal for a command that would do this.
    pub unconfirmed: Option<Refusal>,
    pub dry_run_result: DryRun,
}

impl StoredRun {
    pub fn sender(&self) -> Sender {
        let person = |name: &String| Sender::Person { name: name.clone(), role: Role::Supervisor, is_global: false };
        self.retracted_by.as_ref().map_or_else(|| Sender::Source(self.run.source.clone()), person)
    }
}

impl RunPlan {
    /// `settings` are those that it was read with.
    fn of_its_rows(stored: StoredRun, rows: Archive, settings: Arc<Settings>) -> Self {
        Self { stored, rows, settings, to_retract: BTreeSet::new(), to_list: BTreeSet::new(), later: Vec::new() }
    }

    pub fn new(txn: &mut ReadTxn<'_>, stored: StoredRun, rows: Archive) -> Result<Self, Refusal> {
        let settings = if stored.run.mapping_version == txn.settings_seq {
            txn.settings.clone()
        } else {
            Arc::new(txn::settings_at(txn.db, txn.id, stored.run.mapping_version)?)
        };
        let mut plan = Self::of_its_rows(stored, rows, settings);
        let stored = &plan.stored;
        if stored.retracted_by.is_some() || stored.run.replay_of.is_some() {
            plan.to_retract = txn.records_spoken_of(&stored.run, Some(stored.turn.place))?;
        }
        if stored.is_complete && stored.retracted_by.is_none() {
            plan.to_list = txn.records_spoken_of(&stored.run, None)?;
            let has_place = stored.run.id.is_some() || stored.run.replay_of.is_some();
            let latest = txn.latest_runs(stored, RunStatus::Applied, if has_place { MAX_LATER_RUNS } else { 0 })?;
            for later in latest.into_iter().filter(|later| later.is_complete && later.turn.place > stored.turn.place) {
                let rows = txn.archive(&later.rows)?;
                let listed = Self::of_its_rows(later.clone(), rows, plan.settings.clone());
                let mut records = BTreeSet::new();
                listed
                    .parts()
                    .try_for_each(|part| part.map(|part| records.extend(part.0.into_iter().map(|row| row.record))))?;
                plan.later.push((RunPosition { previous: None, ..later.turn }, records));
            }
        }
        Ok(plan)
    }

    /// Notes the records that the last reading of this page listed and this one does not. Without that, a page of live
    /// matches would go on disagreeing with its siblings about every match that has left it.
    pub fn note_unlisted(&mut self, txn: &mut ReadTxn<'_>) -> Result<(), Refusal> {
        let stored = &self.stored;
        let has_siblings = self.settings.source(stored.run.source.as_str())?.has_siblings();
        if !has_siblings || stored.asked.is_none() || stored.is_complete {
            return Ok(());
        }
        let last = txn.latest_runs(stored, RunStatus::Applied, 1)?.pop();
        let Some(last) = last.filter(|last| last.asked.is_some() && last.rows != stored.rows) else { return Ok(()) };
        let listed = records_listed(&self.rows)?;
        self.stored.unlisted = &records_listed(&txn.archive(&last.rows)?)? - &listed;
        Ok(())
    }

    /// Whether its batches follow from its rows alone, so that a resumed run can skip those that are done.
    pub fn is_fixed(&self) -> bool {
        !self.stored.is_complete && self.stored.retracted_by.is_none() && self.stored.run.replay_of.is_none()
    }

    pub fn guards(&self) -> Guards {
        self.stored.reading(&self.settings).map(|(input, _)| input.guards).unwrap_or_default()
    }

    /// There is always at least one.
    pub fn parts(&self) -> impl Iterator<Item = StoreResult<RowWindow>> {
        let limits = self.stored.batch_limits();
        let mut rows = kept_rows::<Box<RawValue>>(&self.rows).peekable();
        let reading = self.stored.reading(&self.settings).map_err(damaged);
        let mut seen = BTreeSet::new();
        let mut windows = 0;
        let mut knows_all = true;
        let mut has_ended = false;
        let mut window = move || -> StoreResult<Option<Vec<RowWindow>>> {
            if has_ended {
                return Ok(None);
            }
            let (input, reader) = reading.clone()?;
            let mut said = Vec::new();
            let mut first_seen = Vec::new();
            for row in rows.by_ref().take(limits.window_rows) {
                let (number, _, row) = row?;
                if row.fault.is_some() {
                    // A row that is rejected has not been left out. A replay that rejects it does take back its old
                    // claim.
                    knows_all &= row.record.is_some();
                    first_seen.extend(row.record.filter(|record| {
                        self.stored.is_complete && !self.to_retract.contains(record) && seen.insert(record.clone())
                    }));
                    continue;
                }
                let native = if row.mapped.is_null() {
                    serde_json::from_str(row.raw.get()).map_err(damaged)?
                } else {
                    row.mapped
                };
                let Ok(mut row) = reader.read(&native) else { continue };
                input.allowed.admit(&mut row);
                said.extend(IncomingClaim::all_of(number, row));
            }
            first_seen.extend(
                said.iter()
                    .filter(|row| !self.is_fixed() && seen.insert(row.record.clone()))
                    .map(|row| row.record.clone()),
            );
            let about = |claim_kind| move |record: &RecordRef| IncomingClaim::about(record.clone(), claim_kind);
            said.extend(
                first_seen.iter().filter(|record| self.to_retract.contains(record)).map(about(ClaimKind::Retraction)),
            );
            has_ended = rows.peek().is_none();
            if has_ended {
                said.extend(self.to_retract.difference(&seen).map(about(ClaimKind::Retraction)));
                said.extend(self.to_list.difference(&seen).filter(|_| knows_all).map(about(ClaimKind::Omission)));
                let unlisted = self.stored.unlisted.iter().filter(|_| self.stored.retracted_by.is_none());
                said.extend(unlisted.map(about(ClaimKind::Unlisting)));
            }
            said.retain(|row| self.stored.chosen.as_ref().is_none_or(|chosen| chosen.contains(&row.record)));
            let mut parts = Vec::new();
            for (turn, listed) in &self.later {
                let omitted = first_seen
                    .iter()
                    .filter(|record| !listed.contains(record) && !self.to_list.contains(record))
                    .map(about(ClaimKind::Omission));
                parts.extend(
                    IncomingClaim::plan(omitted.collect(), 0, limits)
                        .into_iter()
                        .map(|rows| RowWindow(rows, Some(*turn))),
                );
            }
            parts.extend(IncomingClaim::plan(said, windows, limits).into_iter().map(|rows| RowWindow(rows, None)));
            parts.extend((windows == 0 && parts.is_empty()).then(|| RowWindow(Vec::new(), None)));
            windows += 1;
            Ok(Some(parts))
        };
        let flatten = |window: StoreResult<Vec<RowWindow>>| {
            window.map_or_else(|error| vec![Err(error)], |parts| parts.into_iter().map(Ok).collect())
        };
        std::iter::from_fn(move || window().transpose()).flat_map(flatten)
    }

    /// The guard that needs no trial.
    pub fn shrinkage(&self, txn: &mut ReadTxn<'_>) -> Result<Option<String>, Refusal> {
        let stored = &self.stored;
        if !(stored.is_complete || stored.asked.is_some()) || stored.chosen.is_some() {
            return Ok(None);
        }
        let last = match stored.run.replay_of {
            Some(original) => Some(txn.stored_run(original)?),
            None => txn.latest_runs(stored, RunStatus::Applied, 1)?.pop(),
        };
        Ok(last.and_then(|last| guard::shrinkage(&self.guards(), stored.run.good_rows(), last.run.good_rows())))
    }

    /// Whether a guard would hold it. Rows about records that are new can harm nothing, and are not tried.
    pub fn may_be_held(&self, txn: &mut ReadTxn<'_>) -> Result<bool, Refusal> {
        let has_own_keys = self.settings.source(self.stored.run.source.as_str())?.own_keys;
        Ok(self.shrinkage(txn)?.is_some() || self.try_out(txn, None, !has_own_keys, false)?.breach.is_some())
    }

    /// `first` is a command that is logged before it.
    pub fn preview(
        &self,
        txn: &mut ReadTxn<'_>,
        first: Option<(Sender, Request)>,
        with_files: bool,
    ) -> Result<RunPreview, Refusal> {
        let preview = self.try_out(txn, first, false, with_files)?;
        Ok(RunPreview { breach: self.shrinkage(txn)?.or(preview.breach), ..preview })
    }

    fn try_out(
        &self,
        txn: &mut ReadTxn<'_>,
        first: Option<(Sender, Request)>,
        only_held: bool,
        with_files: bool,
    ) -> Result<RunPreview, Refusal> {
        let mut stored = self.stored.clone();
        let mut preview = RunPreview::default();
        let mut impact = RunImpact::default();
        if !stored.has_spoken {
            txn.preview_turn(&mut stored)?;
        }
        let requests = self.parts().map(|part| part.map(|part| (stored.sender(), part.request(&stored))));
        preview.dry_run_result =
            txn.try_out(first.into_iter().map(Ok).chain(requests), only_held, with_files, |decision| {
                impact.add(&decision, stored.has_participants);
                preview.outcomes.merge(&decision.outcomes);
                extend_changes(&mut preview.changes, &decision);
            })?;
        let guards = self.guards();
        Ok(RunPreview { breach: impact.breach(&guards), unconfirmed: impact.needs_confirmation(&guards), ..preview })
    }
}

fn records_listed(rows: &Archive) -> StoreResult<BTreeSet<RecordRef>> {
    let mut records = BTreeSet::new();
    for row in kept_rows::<serde::de::IgnoredAny>(rows) {
        records.extend(row?.2.record);
    }
    Ok(records)
}
