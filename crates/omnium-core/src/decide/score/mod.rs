//! `add_actions`: a scorer's device speaks for a source.

mod device;
mod referee;
mod sending;

use serde_json::Value;

use self::device::CounterPosition;
use self::sending::DeviceMessage;
use super::work::DecisionDraft;
use super::{ClaimWrite, Decision, SavedClaim, ScorerVerdict, identify, project};
use crate::claim::{Claim, SourceValues};
use crate::command::Command;
use crate::field::BuiltinField;
use crate::id::RecordRef;
use crate::refusal::{Code, Refusal};
use crate::seal::ActionCheckpoint;
use crate::sheet::RecordState;
use crate::sport::Action;
use crate::state::{State, StoreResult};
use crate::{identity, list, record};

const MOST_ACTIONS: usize = 20_000;

fn actions_of(said: Option<&SourceValues>) -> &[Value] {
    said.and_then(|said| said.get(&BuiltinField::Actions.into())).map(list::rows).unwrap_or_default()
}

pub(super) fn add_actions(
    mut work: DecisionDraft<'_>,
    named: &RecordRef,
    command: &Command,
) -> Result<Decision, Refusal> {
    let settings = work.settings.clone();
    let sending = DeviceMessage::read(&settings, command)?;
    let source = &sending.source.code;
    work.speaker = Some(source.clone());
    let is_short = take_short_sheet(&mut work, named, &sending)?;
    let record = identity::canonical_id(&mut work.state, named)?;
    let before = work.existing(&record)?;
    let (claim, is_late) = match device::turn(&mut work, &record, &before, &sending)? {
        CounterPosition::Repeat => return Ok(Decision { verdict: ScorerVerdict::Repeat, ..work.publish()? }),
        CounterPosition::Next(claim) => (claim, false),
        CounterPosition::Late(claim) => (claim, true),
    };
    let held = actions_of(before.sources.get(source));
    if held.len() + before.seal.as_ref().map_or(0, |seal| seal.count) + sending.actions.len() > MOST_ACTIONS {
        let cause = format!("{record} would have more than {MOST_ACTIONS} actions from {source}");
        return Err(Refusal::new(Code::TooLarge, cause, "check that the device is scoring the right fixture"));
    }
    device::guard_others(&mut work, &record, held, &sending, command.seen())?;
    say(&mut work, &record, &claim, is_late)?;
    if !is_short {
        identify::after_claims(&mut work)?;
    }
    let is_new = |action: &&Value| !held.iter().any(|old| Action(old).id() == Action(action).id());
    let new: Vec<&Value> = sending.actions.iter().filter(is_new).collect();
    if let Err(refusal) = referee::check(&mut work, &record, &sending, &new, is_late)? {
        let work = DecisionDraft { record_drafts: Default::default(), warnings: Vec::new(), ..work };
        return Ok(Decision { verdict: ScorerVerdict::Refused(refusal), ..work.publish()? });
    }
    let now = work.signed.time;
    let scoring = &mut work.record_draft(&record)?.sheet.scoring;
    let highest = scoring.devices.entry(source.clone()).or_default().entry(sending.device.to_owned()).or_default();
    *highest = sending.number.max(*highest);
    if sending.source.inputs.len() > 1 {
        let warnings = scoring.enter(source, &sending.input.code, &new, now);
        work.warnings.extend(warnings);
    }
    let saved = SavedClaim { record, claim, save: ClaimWrite::New, spans: Vec::new(), forgets_spans: false };
    Ok(Decision { claims: vec![saved], ..work.publish()? })
}

/// Works on the sheet without its older actions, if the command only adds new ones at the end.
fn take_short_sheet(
    work: &mut DecisionDraft<'_>,
    record: &RecordRef,
    sending: &DeviceMessage<'_>,
) -> StoreResult<bool> {
    let ids: Vec<&str> = sending.actions.iter().map(|action| Action(action).id()).collect();
    let Some(sheet) = work.state.base().short_sheet(record, &ids)? else { return Ok(false) };
    let named: Vec<RecordRef> = sending.actions.iter().filter_map(record::competitor).collect();
    let will_do = device::is_next(&sheet, sending)
        && ActionCheckpoint::takes(&work.settings, &sheet, &sending.source.code, &sending.actions)
        && project::redirects(&mut work.state, &named)?.is_empty();
    if will_do {
        work.state.put_sheet(record, sheet);
    }
    Ok(will_do)
}

fn say(work: &mut DecisionDraft<'_>, record: &RecordRef, claim: &Claim, is_late: bool) -> StoreResult<()> {
    let seq = work.signed.seq;
    work.state.put_claim(record, &claim.id, Some(claim.clone()));
    let said = work.record_draft(record)?.sheet.as_said().get(&claim.source);
    let needs_refold = is_late || said.is_some_and(|said| said.needs_refold_for(claim));
    let all = if needs_refold { work.state.claims_by(record, &claim.source)? } else { Vec::new() };
    let sheet: &mut RecordState = &mut work.record_draft(record)?.sheet;
    let said = sheet.as_said_mut().entry(claim.source.clone()).or_default();
    if needs_refold {
        let earlier = said.siblings.clone().unwrap_or_default();
        said.refold(all, seq);
        said.follow_siblings(&earlier, claim.order.run, seq);
    } else {
        said.add(claim, seq);
    }
    Ok(())
}
