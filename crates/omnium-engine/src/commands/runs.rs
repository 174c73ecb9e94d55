//! A supervisor's commands on a run: approve, discard, replay and retract.

use std::collections::BTreeSet;

use omnium_core::base::error::{InputError, StoreResult};
use omnium_core::decide::Request;
use omnium_core::decide::command::{Command, CommandArgs, CommandType};
use omnium_core::model::id::RecordRef;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::Sender;

use super::Reply;
use crate::db::params;
use crate::imports::Imports;
use crate::imports::run::apply::cut_off;
use crate::imports::run::archive::{Archive, Chunk};
use crate::imports::run::parse::{ParsedRun, kept_rows};
use crate::imports::run::plan::{RowWindow, RunPlan, RunPreview};
use crate::imports::run::stored::StoredRun;
use crate::imports::run::{RawRun, Run, RunStatus};
use crate::txn::idempotency::{IdempotencyHit, RequestOptions};
use crate::txn::{ReadTxn, WriteTxn};

/// The run, if the command can be given for it.
fn subject(txn: &mut ReadTxn<'_>, id: i64, kind: CommandType) -> Result<StoredRun, Refusal> {
    let stored = txn.stored_run(id)?;
    let Run { status, replay_of, source, .. } = &stored.run;
    let needed = match kind {
        CommandType::ApproveRun | CommandType::DiscardRun => RunStatus::Held,
        _ => RunStatus::Applied,
    };

    if *status != needed {
        return Err(Refusal::new(
            Code::WrongState,
            format!("run {id} is {status}"),
            format!("{kind} is for a run that is {needed}"),
        ));
    }
    if let Some(original) = replay_of.filter(|_| needed == RunStatus::Applied) {
        return Err(Refusal::new(
            Code::WrongState,
            format!("run {id} is a replay"),
            format!("name run {original}, whose place it has taken"),
        ));
    }
    if kind == CommandType::ApproveRun {
        txn.settings.source(source.as_str())?;
    }
    Ok(stored)
}

/// The records of the chosen rows, as they were mapped and as they are now.
fn chosen_records(
    old: &Archive,
    again: &ParsedRun,
    txn: &mut ReadTxn<'_>,
    numbers: &[i64],
) -> Result<BTreeSet<RecordRef>, Refusal> {
    let mut records = BTreeSet::new();
    let mut lines = BTreeSet::new();
    let mut left = numbers.iter().collect::<BTreeSet<_>>();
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
    for part in RunPlan::new(txn, again.stored.clone(), again.rows.clone())?.parts() {
        let RowWindow(rows, _) = part?;
        records.extend(rows.into_iter().filter(|row| new_numbers.contains(&row.number)).map(|row| row.record));
    }
    Ok(records)
}

impl WriteTxn<'_> {
    /// A retracted run takes its replays with it.
    fn end_replays(&mut self, original: &StoredRun) -> StoreResult<()> {
        let sql = "SELECT body FROM run WHERE competition = ?1 AND place = ?2 AND replay_of IS NOT NULL";
        for row in self.query(sql, params![self.id, original.turn.place])? {
            let mut replay: StoredRun = row.json(0)?;
            replay.run.status = if replay.has_spoken { RunStatus::Retracted } else { RunStatus::Discarded };
            replay.is_unfinished = false;
            self.save_run(&replay)?;
        }
        self.review_held(original)
    }
}

impl Imports<'_> {
    fn replay(
        &self,
        competition: &str,
        original: &StoredRun,
        rows: Option<&[i64]>,
    ) -> Result<(RunPlan, Vec<Chunk>), Refusal> {
        let RawRun { origin, payloads, .. } = self.engine.read(competition, |txn| txn.run_as_it_came(original.id()))?;
        let payloads: Vec<_> = payloads.iter().map(|(bytes, format)| (bytes.as_slice(), *format)).collect();
        let parsed = self.parse(competition, origin, &payloads)?;
        let mut again = parsed.map_err(|unreadable| Refusal { code: Code::WrongState, ..unreadable })?;
        again.stored.turn = original.turn;
        again.stored.run.replay_of = original.run.id;
        again.stored.unlisted.clone_from(&original.unlisted);
        self.engine.read(competition, |txn| {
            if let Some(numbers) = rows {
                again.stored.chosen = Some(chosen_records(&txn.archive(&original.rows)?, &again, txn, numbers)?);
            }
            Ok((RunPlan::new(txn, again.stored, again.rows)?, again.chunks))
        })
    }

    pub(crate) fn run_command(
        &self,
        competition: &str,
        sender: &Sender,
        run: i64,
        command: Command,
        sending: RequestOptions,
    ) -> Result<Reply, Refusal> {
        sender.require(command.kind.spec().least_role, &format!("send {}", command.kind))?;
        match self.engine.read(competition, |txn| txn.earlier(sender, &sending))? {
            IdempotencyHit::Answered(reply) if !sending.dry_run => return Ok(reply),
            IdempotencyHit::Unfinished(id) if !sending.dry_run => {
                let plan =
                    self.engine.read(competition, |txn| txn.stored_run(id).and_then(|stored| txn.plan_of(stored)))?;
                return self.finish_run_command(competition, sender, plan, sending);
            }
            _ => {}
        }
        let kind = command.kind;
        let mut stored = self.engine.read(competition, |txn| subject(txn, run, kind))?;
        stored.retracted_by = (kind == CommandType::RetractRun).then(|| sender.to_string());
        let (mut plan, mut chunks) = match &command.args {
            CommandArgs::ReplayRun { rows, .. } => self.replay(competition, &stored, rows.as_deref())?,
            _ => (self.engine.read(competition, |txn| txn.plan_of(stored))?, Vec::new()),
        };
        let first = (sender.clone(), Request::Command(command.clone()));
        let is_guarded = matches!(kind, CommandType::ReplayRun | CommandType::RetractRun) && !command.is_confirmed;
        let needs_preview = kind != CommandType::DiscardRun && (sending.dry_run || is_guarded);

        let preview = needs_preview
            .then(|| self.engine.read(competition, |txn| plan.preview(txn, Some(first), sending.dry_run)))
            .transpose()?;
        let preview = preview.map(|preview| RunPreview {
            // A replay is a run of its own, so a guard holds it. A retraction is refused until it is confirmed.
            breach: preview.breach.filter(|_| is_guarded && kind == CommandType::ReplayRun),
            unconfirmed: preview.unconfirmed.filter(|_| is_guarded && kind == CommandType::RetractRun),
            ..preview
        });
        if sending.dry_run {
            return self.engine.read(competition, |txn| Ok(preview_reply(txn, kind, plan.stored.run, preview)));
        }
        if let Some(refusal) = preview.as_ref().and_then(|preview| preview.unconfirmed.clone()) {
            return Err(refusal);
        }
        self.store_ahead(competition, &mut chunks)?;
        let new = plan.stored.clone();
        let by = sender.clone();
        let keyed = sending.clone();
        plan.stored = self.engine.write(competition, move |txn| {
            subject(txn, run, kind)?;
            txn.carry_out(&by, &Request::Command(command.clone()))?;
            txn.store_chunks(&chunks)?;
            let mut stored = new.clone();
            txn.give_id(&mut stored)?;
            match (kind, preview.as_ref().filter(|preview| preview.breach.is_some())) {
                (_, Some(preview)) => txn.hold(&mut stored, preview)?,
                (CommandType::DiscardRun, _) => stored.run.status = RunStatus::Discarded,
                (CommandType::RetractRun, _) => {
                    stored.run.status = RunStatus::Retracted;
                    stored.is_unfinished = true;
                    stored.batches_done = 0;
                    txn.end_replays(&stored)?;
                }
                _ => {
                    txn.take_turn(&mut stored)?;
                    stored.begin();
                }
            }
            txn.save_run(&stored)?;
            txn.review_held(&stored)?;
            txn.remember(&by, &keyed, stored.run.id, None::<&Reply>)?;
            Ok(stored)
        })?;
        self.finish_run_command(competition, sender, plan, sending)
    }

    fn finish_run_command(
        &self,
        competition: &str,
        sender: &Sender,
        plan: RunPlan,
        sending: RequestOptions,
    ) -> Result<Reply, Refusal> {
        let mut changes = Vec::new();
        let sender = sender.clone();
        let cut_off = |refusal| cut_off(plan.stored.id(), refusal);
        let stored = self.apply_run(competition, &plan, Some(&mut changes), |_, _| {}).map_err(cut_off)?;
        self.engine
            .write(competition, move |txn| {
                let run = Run { changes: txn.held_changes(&stored)?, ..stored.run.clone() };
                let reply =
                    Reply { seq: txn.seq, changes: changes.clone(), run: Some(Box::new(run)), ..Reply::default() };
                txn.remember(&sender, &sending, stored.run.id, Some(&reply))?;
                Ok(reply)
            })
            .map_err(cut_off)
    }
}

fn preview_reply(txn: &ReadTxn<'_>, kind: CommandType, mut run: Run, preview: Option<RunPreview>) -> Reply {
    let mut reply =
        Reply { seq: txn.seq + 1, files: Some(Vec::new()), destinations: Some(Vec::new()), ..Reply::default() };
    match (preview, kind) {
        (None, _) => run.status = RunStatus::Discarded,
        (Some(preview), _) if preview.breach.is_some() => {
            preview.describe(&mut run);
            run.changes = Some(preview.changes);
        }
        (Some(preview), kind) => {
            if kind == CommandType::RetractRun {
                run.status = RunStatus::Retracted;
            } else {
                run.count(&preview.outcomes);
                run.status = RunStatus::Applied;
            }
            reply.destinations = Some(preview.dry_run_result.destinations);
            reply.build_errors = preview.dry_run_result.build_errors;
            reply.needs_confirmation = preview.unconfirmed.map(|refusal| refusal.cause);
            reply.seq = preview.dry_run_result.seq;
            reply.changes = preview.changes;
            reply.files = Some(preview.dry_run_result.files);
        }
    }
    Reply { run: Some(Box::new(run)), ..reply }
}
