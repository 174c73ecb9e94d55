//! A supervisor's commands on a run: approve, discard, replay and retract.

use std::collections::BTreeSet;
use std::sync::Arc;

use omnium_core::command::{Command, CommandType};
use omnium_core::decide::Request;
use omnium_core::fault::InputError;
use omnium_core::id::RecordRef;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::Sender;
use omnium_core::state::StoreResult;

use super::archive::{Archive, Chunk};
use super::drive::cut_off;
use super::gather::{ParsedRun, kept_rows};
use super::plan::{RowWindow, RunPlan};
use super::stored::StoredRun;
use super::{RawRun, Run, RunStatus};
use crate::Engine;
use crate::command::Reply;
use crate::idempotency::{IdempotencyHit, RequestOptions};
use crate::store::cells;
use crate::view::Txn;

/// The run, if the command can be given for it.
fn subject(view: &mut Txn<'_>, command: &Command) -> Result<StoredRun, Refusal> {
    let stored = view.stored_run(command.run().unwrap_or_default())?;
    let Run { id, status, replay_of, source, .. } = &stored.run;
    let (needed, id) = (
        if matches!(command.kind, CommandType::ApproveRun | CommandType::DiscardRun) {
            RunStatus::Held
        } else {
            RunStatus::Applied
        },
        id.unwrap_or_default(),
    );
    if *status != needed {
        return Err(Refusal::new(
            Code::WrongState,
            format!("run {id} is {status}"),
            format!("{} is for a run that is {needed}", command.kind),
        ));
    }
    if let Some(original) = replay_of.filter(|_| needed == RunStatus::Applied) {
        return Err(Refusal::new(
            Code::WrongState,
            format!("run {id} is a replay"),
            format!("name run {original}, whose place it has taken"),
        ));
    }
    if command.kind == CommandType::ApproveRun {
        view.settings.source(source.as_str())?;
    }
    Ok(stored)
}

/// The records of the chosen rows, as they were mapped and as they are now.
fn chosen_records(
    old: &Archive,
    again: &ParsedRun,
    view: &mut Txn<'_>,
    numbers: &[i64],
) -> Result<BTreeSet<RecordRef>, Refusal> {
    let (mut records, mut lines, mut left) =
        (BTreeSet::new(), BTreeSet::new(), numbers.iter().collect::<BTreeSet<_>>());
    for row in kept_rows::<serde::de::IgnoredAny>(old) {
        let (number, line, row) = row?;
        if left.remove(&number) {
            records.extend(row.record);
            lines.insert(line);
        }
    }
    if let Some(number) = left.first() {
        return Err(InputError::new(
            format!("the run has no row {number}"),
            "the list of its rows gives their numbers",
        )
        .into());
    }
    let mut new_numbers = BTreeSet::new();
    for row in kept_rows::<serde::de::IgnoredAny>(&again.rows) {
        let (number, line, row) = row?;
        new_numbers.extend(
            (lines.contains(&line) || row.record.is_some_and(|record| records.contains(&record))).then_some(number),
        );
    }
    for part in RunPlan::new(view, again.stored.clone(), again.rows.clone())?.parts() {
        let RowWindow(rows, _) = part?;
        records.extend(rows.into_iter().filter(|row| new_numbers.contains(&row.number)).map(|row| row.record));
    }
    Ok(records)
}

impl Txn<'_> {
    /// A retracted run takes its replays with it.
    fn end_replays(&mut self, original: &StoredRun) -> StoreResult<()> {
        let sql = "SELECT body FROM run WHERE competition = ?1 AND place = ?2 AND replay_of IS NOT NULL";
        for row in self.db.query(sql, cells![self.id, original.turn.place])? {
            let mut replay: StoredRun = row.json(0)?;
            (replay.run.status, replay.is_unfinished) =
                (if replay.has_spoken { RunStatus::Retracted } else { RunStatus::Discarded }, false);
            self.save_run(&replay)?;
        }
        self.review_held(original)
    }
}

impl Engine {
    fn replay(
        self: &Arc<Self>,
        competition: &str,
        original: &StoredRun,
        command: &Command,
    ) -> Result<(RunPlan, Vec<Chunk>), Refusal> {
        let RawRun { origin, payloads, .. } = self.read(competition, |view| view.run_as_it_came(original.id()))?;
        let payloads: Vec<_> = payloads.iter().map(|(bytes, format)| (bytes.as_slice(), *format)).collect();
        let gathered = self.parse(competition, origin, &payloads)?;
        let mut again = gathered.map_err(|unreadable| Refusal { code: Code::WrongState, ..unreadable })?;
        (again.stored.turn, again.stored.run.replay_of) = (original.turn, original.run.id);
        again.stored.unlisted.clone_from(&original.unlisted);
        self.read(competition, |view| {
            if let Some(numbers) = command.rows() {
                again.stored.chosen = Some(chosen_records(&view.archive(&original.rows)?, &again, view, &numbers)?);
            }
            Ok((RunPlan::new(view, again.stored, again.rows)?, again.pieces))
        })
    }

    pub(crate) fn order_run(
        self: &Arc<Self>,
        competition: &str,
        sender: &Sender,
        command: Command,
        sending: RequestOptions,
    ) -> Result<Reply, Refusal> {
        sender.require(command.kind.spec().least_role, &format!("send {}", command.kind))?;
        match self.read(competition, |view| view.earlier(sender, &sending))? {
            IdempotencyHit::Answered(reply) if !sending.dry_run => return Ok(reply),
            IdempotencyHit::Unfinished(id) if !sending.dry_run => {
                let plan =
                    self.read(competition, |view| view.stored_run(id).and_then(|stored| view.plan_of(stored)))?;
                return self.finish_order(competition, sender, plan, sending);
            }
            _ => {}
        }
        let (kind, mut stored) = (command.kind, self.read(competition, |view| subject(view, &command))?);
        stored.retracted_by = (kind == CommandType::RetractRun).then(|| sender.to_string());
        let (mut plan, mut pieces) = match kind {
            CommandType::ReplayRun => self.replay(competition, &stored, &command)?,
            _ => (self.read(competition, |view| view.plan_of(stored))?, Vec::new()),
        };
        let first = (sender.clone(), Request::Command(command.clone()));
        let is_guarded = matches!(kind, CommandType::ReplayRun | CommandType::RetractRun) && !command.is_confirmed();
        let needs_forecast = kind != CommandType::DiscardRun && (sending.dry_run || is_guarded);

        let forecast = needs_forecast
            .then(|| self.read(competition, |view| plan.forecast(view, Some(first), sending.dry_run)))
            .transpose()?;
        let forecast = forecast.map(|forecast| super::plan::RunPreview {
            // A replay is a run of its own, so a guard holds it. A retraction is refused until it is confirmed.
            breach: forecast.breach.filter(|_| is_guarded && kind == CommandType::ReplayRun),
            unconfirmed: forecast.unconfirmed.filter(|_| is_guarded && kind == CommandType::RetractRun),
            ..forecast
        });
        if sending.dry_run {
            return self.read(competition, |view| Ok(preview(view, kind, plan.stored.run, forecast)));
        }
        if let Some(refusal) = forecast.as_ref().and_then(|forecast| forecast.unconfirmed.clone()) {
            return Err(refusal);
        }
        self.store_ahead(competition, &mut pieces)?;
        let (new, by, keyed) = (plan.stored.clone(), sender.clone(), sending.clone());
        plan.stored = self.write(competition, move |view| {
            subject(view, &command)?;
            view.carry_out(&by, &Request::Command(command.clone()))?;
            view.store_pieces(&pieces)?;
            let mut stored = new.clone();
            view.give_id(&mut stored)?;
            match (kind, forecast.as_ref().filter(|forecast| forecast.breach.is_some())) {
                (_, Some(forecast)) => view.hold(&mut stored, forecast)?,
                (CommandType::DiscardRun, _) => stored.run.status = RunStatus::Discarded,
                (CommandType::RetractRun, _) => {
                    (stored.run.status, stored.is_unfinished, stored.batches_done) = (RunStatus::Retracted, true, 0);
                    view.end_replays(&stored)?;
                }
                _ => {
                    view.take_turn(&mut stored)?;
                    stored.begin();
                }
            }
            view.save_run(&stored)?;
            view.review_held(&stored)?;
            view.remember(&by, &keyed, stored.run.id, None::<&Reply>)?;
            Ok(stored)
        })?;
        self.finish_order(competition, sender, plan, sending)
    }

    fn finish_order(
        &self,
        competition: &str,
        sender: &Sender,
        plan: RunPlan,
        sending: RequestOptions,
    ) -> Result<Reply, Refusal> {
        let (mut changes, sender) = (Vec::new(), sender.clone());
        let cut_off = |refusal| cut_off(plan.stored.id(), refusal);
        let stored = self.apply_run(competition, &plan, Some(&mut changes), |_, _| {}).map_err(cut_off)?;
        self.write(competition, move |view| {
            let run = Run { changes: view.held_changes(&stored)?, ..stored.run.clone() };
            let reply = Reply { seq: view.seq, changes: changes.clone(), run: Some(Box::new(run)), ..Reply::default() };
            view.remember(&sender, &sending, stored.run.id, Some(&reply))?;
            Ok(reply)
        })
        .map_err(cut_off)
    }
}

fn preview(view: &Txn<'_>, kind: CommandType, mut run: Run, forecast: Option<super::plan::RunPreview>) -> Reply {
    let mut reply =
        Reply { seq: view.seq + 1, files: Some(Vec::new()), destinations: Some(Vec::new()), ..Reply::default() };
    match (forecast, kind) {
        (None, _) => run.status = RunStatus::Discarded,
        (Some(forecast), _) if forecast.breach.is_some() => {
            forecast.describe(&mut run);
            run.changes = Some(forecast.changes);
        }
        (Some(forecast), kind) => {
            if kind == CommandType::RetractRun {
                run.status = RunStatus::Retracted;
            } else {
                run.count(&forecast.outcomes);
                run.status = RunStatus::Applied;
            }
            reply.destinations = Some(forecast.trial.destinations);
            reply.build_errors = forecast.trial.build_errors;
            reply.needs_confirmation = forecast.unconfirmed.map(|refusal| refusal.cause);
            (reply.seq, reply.changes, reply.files) =
                (forecast.trial.seq, forecast.changes, Some(forecast.trial.files));
        }
    }
    Reply { run: Some(Box::new(run)), ..reply }
}
