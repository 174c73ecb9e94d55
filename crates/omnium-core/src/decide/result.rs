//! A supervisor's commands on a result, and second approval.

use serde_json::{Map, Value};

use super::edit::perform;
use super::seen::{self, UnseenChange};
use super::work::{DecisionDraft, ResultIntent, wrong_state};
use crate::command::{Command, CommandType};
use crate::fault::InputError;
use crate::id::RecordRef;
use crate::official::{self, ResultAction, ResultTransition};
use crate::path::Path;
use crate::record::ResultStatus;
use crate::refusal::{Code, Refusal};
use crate::resolve::Resolution;
use crate::sheet::{Attribution, RecordState};
use crate::state::State;

pub(super) fn step(work: &mut DecisionDraft<'_>, record: &RecordRef, command: &Command) -> Result<(), Refusal> {
    use CommandType::*;
    use ResultStatus::{Official, Protested, Unofficial};
    let is_an_answer = matches!(command.kind, ApproveResult | RejectResult);
    if official::versioned(record.kind).is_empty() && !is_an_answer {
        let cause = format!("{record} has no result");
        return Err(
            InputError::new(cause, format!("{} is for a fixture's result or an event's medals", command.kind)).into()
        );
    }
    let sheet = work.existing(record)?;
    let paths: Vec<Path> = official::result_fields(record.kind).map(Path::from).collect();
    if is_an_answer {
        return answer(work, record, &sheet, command, &paths);
    }
    let Some(published) = &sheet.published else {
        return Err(wrong_state(format!("{record} is not published"), "if it is hidden, send unhide first"));
    };
    let (from, hint): (&[ResultStatus], _) = match command.kind {
        MakeOfficial if sheet.standing.lock.is_some() => (&[], "it is official already"),
        MakeOfficial => {
            (&[Unofficial], "only a finished or abandoned fixture, or an event with medals, can be made official")
        }
        Protest => (&[Official], "only an official result can be protested"),
        CloseProtest => (&[Protested], "there is no protest to close"),
        _ => (&[Official, Protested], "it is not locked, so the sources and edits decide it already"),
    };
    if !from.contains(&published.result_status()) {
        let status = published.result_status();
        let refusal =
            wrong_state(format!("{record} has the result status {status}, and cannot take {}", command.kind), hint);
        return Err(refusal.with("result_status", status.name()));
    }
    seen::check(work, record, command.seen(), &paths, false)?;
    match command.kind {
        MakeOfficial => ask(work, record, ResultAction::MakeOfficial)?,
        Reopen => ask(work, record, ResultAction::Reopen)?,
        Accept => {
            check_challenge(work, record, &sheet, command)?;
            ask(work, record, ResultAction::Accept)?;
        }
        kind => {
            work.record_draft(record)?.sheet.standing.lock.iter_mut().for_each(|lock| lock.protested = kind == Protest)
        }
    }
    Ok(())
}

/// `accept` publishes what the winners say, which must be what its sender saw them say.
fn check_challenge(
    work: &mut DecisionDraft<'_>,
    record: &RecordRef,
    sheet: &RecordState,
    command: &Command,
) -> Result<(), Refusal> {
    let Some(challenge) = &sheet.standing.challenge else {
        return Err(wrong_state(
            format!("the sources agree with the official result of {record}"),
            "there is nothing to accept",
        ));
    };
    let Some(seen) = command.seen().filter(|seen| *seen < challenge.seq) else { return Ok(()) };
    let resolution = Resolution::of(&work.settings, record.kind, sheet);
    let fields = official::challenged_fields(record.kind, sheet, &resolution);
    let mut values: Map<String, Value> =
        fields.iter().map(|field| (field.to_string(), resolution.value(field).clone())).collect();
    values.extend(serde_json::json!(challenge.affiliations).as_object().cloned().unwrap_or_default());
    let revisions = work.state.revisions_after(record, challenge.seq - 1)?;
    let (by, time) = revisions.first().map_or(("somebody", work.signed.time), |revision| (&revision.by, revision.time));
    Err(UnseenChange { path: "challenge".to_owned(), value: &values.into(), by, seq: challenge.seq, time }
        .refuse(record, seen))
}

/// Does the deed, or with second approval leaves it waiting.
pub(super) fn ask(work: &mut DecisionDraft<'_>, record: &RecordRef, deed: ResultAction) -> Result<(), Refusal> {
    let signed = work.signed.clone();
    if !work.settings.second_approval {
        return Ok(perform(work, record, deed, signed)?);
    }
    work.waits = true;
    let draft = work.record_draft(record)?;
    match &draft.sheet.standing.waiting {
        Some(waiting) if waiting.deed == deed => {}
        Some(waiting) => {
            let cause =
                format!("{}'s {} of {record} waits for a second person", waiting.signed.by, waiting.deed.name());
            return Err(Refusal::new(Code::Conflict, cause, "send approve_result or reject_result first"));
        }
        None => draft.intent = Some(ResultIntent::Await(deed)),
    }
    Ok(())
}

fn answer(
    work: &mut DecisionDraft<'_>,
    record: &RecordRef,
    sheet: &RecordState,
    command: &Command,
    paths: &[Path],
) -> Result<(), Refusal> {
    let Some(waiting) = &sheet.standing.waiting else {
        let hint = "what waited may have lapsed because the result changed; ask for it again";
        return Err(wrong_state(format!("nothing on {record} waits for a second person"), hint));
    };
    let approves = command.kind == CommandType::ApproveResult;
    if approves && waiting.signed.by == work.signed.by {
        let cause = format!("{} asked for this, and cannot also approve it", work.signed.by);
        return Err(Refusal::new(Code::SamePerson, cause, "another supervisor must send approve_result"));
    }
    if let Some(seen) = command.seen().filter(|seen| *seen < waiting.signed.seq) {
        return Err(UnseenChange::signed("waiting", &waiting.deed.name().into(), &waiting.signed).refuse(record, seen));
    }
    seen::check(work, record, command.seen(), paths, false)?;
    let sheet = &mut work.record_draft(record)?.sheet;
    sheet.standing.waiting = None;
    if !approves {
        ResultTransition::bar(record.kind, sheet, waiting.source.as_slice());
        return Ok(());
    }
    let reason = waiting.signed.reason.clone().or_else(|| work.signed.reason.clone());
    let signed = Attribution { by: waiting.signed.by.clone(), reason, ..work.signed.clone() };
    Ok(perform(work, record, waiting.deed.clone(), signed)?)
}
