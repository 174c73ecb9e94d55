//! A person says which record is which: link, unlink and merge.

use std::collections::BTreeSet;

use super::identify;
use super::work::{DecisionDraft, ResultIntent, wrong_state};
use crate::command::Command;
use crate::fault::InputError;

use crate::id::{Kind, RecordRef};
use crate::identity::references::{self, Redirects};
use crate::identity::{self, Identity};
use crate::official::{self, ResultAction};
use crate::refusal::Refusal;
use crate::resolve::Resolution;
use crate::sheet::RecordState;
use crate::state::{State, StoreResult};

/// The published record that `member` names, which must be another of the same kind.
fn target(work: &mut DecisionDraft<'_>, record: &RecordRef, name: &str) -> Result<RecordRef, Refusal> {
    let target = identity::canonical_id(&mut work.state, &RecordRef::parse(name)?)?;
    if target.kind != record.kind || target == *record {
        return Err(InputError::new(
            format!("{record} cannot become {target}"),
            format!("name another {}", record.kind),
        )
        .into());
    }
    if work.existing(&target)?.is_unsettled() {
        return Err(wrong_state(format!("{target} is itself waiting for a link"), "decide that one first"));
    }
    Ok(target)
}

pub(super) fn link(work: &mut DecisionDraft<'_>, record: &RecordRef, command: &Command) -> Result<(), Refusal> {
    let sheet = work.existing(record)?;
    if sheet.key.is_none() || sheet.is_merged() {
        return Err(wrong_state(format!("{record} is no source's own key"), "merge makes two published records one"));
    }
    if let Some(home) = sheet.redirect() {
        return Err(wrong_state(format!("{record} is linked to {home} already"), "unlink it first"));
    }
    match command.text("to") {
        Some(name) => {
            let target = target(work, record, name)?;
            join(work, record, &target, Identity::Linked(target.id.clone()))
        }
        None => stand_alone(work, record),
    }
}

pub(super) fn unlink(work: &mut DecisionDraft<'_>, record: &RecordRef) -> Result<(), Refusal> {
    match work.existing(record)?.identity {
        Some(Identity::Linked(_)) => stand_alone(work, record),
        Some(Identity::Merged(_)) => Err(wrong_state(format!("{record} was merged"), "a merge is for ever")),
        _ => Err(wrong_state(format!("{record} is not linked"), "name one of the aliases that why lists")),
    }
}

pub(super) fn merge(work: &mut DecisionDraft<'_>, record: &RecordRef, command: &Command) -> Result<(), Refusal> {
    if let Some(home) = work.existing(record)?.redirect() {
        return Err(wrong_state(format!("{record} leads to {home} already"), "merge that one"));
    }
    let target = target(work, record, command.text("into").unwrap_or_default())?;
    join(work, record, &target, Identity::Merged(target.id.clone()))
}

fn by_hand(work: &mut DecisionDraft<'_>, record: &RecordRef, identity: Identity) -> StoreResult<()> {
    work.update(record, |sheet| sheet.key.iter_mut().for_each(|key| key.by_hand = true))?;
    work.identify(record, Some(identity))
}

fn stand_alone(work: &mut DecisionDraft<'_>, record: &RecordRef) -> Result<(), Refusal> {
    by_hand(work, record, Identity::Own)?;
    Ok(identify::decide(work, BTreeSet::new(), BTreeSet::from([record.clone()]))?)
}

fn join(
    work: &mut DecisionDraft<'_>,
    record: &RecordRef,
    target: &RecordRef,
    identity: Identity,
) -> Result<(), Refusal> {
    let sheet = work.state.sheet(record)?;
    if sheet.hidden.is_some() && work.state.sheet(target)?.hidden.is_none() {
        let cause = format!("{record} is hidden, and its values would be published as those of {target}");
        return Err(wrong_state(cause, &format!("unhide it first, or hide {target} too")));
    }
    if sheet.standing.lock.is_some() {
        correct(work, record)?;
    }
    for result in official::results_showing(&mut work.state, record)? {
        correct(work, &result)?;
    }
    let overrides = work.update(record, |sheet| std::mem::take(&mut sheet.overrides))?;
    work.update(target, |sheet| {
        overrides.into_iter().for_each(|(path, edit)| _ = sheet.overrides.entry(path).or_insert(edit))
    })?;
    by_hand(work, record, identity)?;
    // Sources that share keys are in no index of who names whom, nor are people's edits. One that waited is named by
    // neither.
    let redirects = Redirects::from([(record.clone(), target.id.clone())]);
    for kind in Kind::ALL.iter().filter(|_| !sheet.is_unsettled()) {
        let records = work.state.records(*kind)?;
        for (other, sheet) in records.iter().zip(work.state.sheets(&records)?) {
            let mut sheet = RecordState::clone(&sheet);
            if sheet.standing.lock.is_some() {
                sheet.standing.lock =
                    official::whole_lock(*kind, &sheet, &Resolution::of(&work.settings, *kind, &sheet));
            }
            let moved = redirected(&sheet, &redirects);
            if moved.standing.lock != sheet.standing.lock {
                correct(work, other)?;
            }
            if moved != sheet {
                work.update(other, |sheet| {
                    (sheet.overrides, sheet.standing.lock) = (moved.overrides, moved.standing.lock)
                })?;
                work.project(other)?;
            }
        }
    }
    Ok(identify::decide(work, BTreeSet::new(), BTreeSet::from([record.clone()]))?)
}

fn redirected(sheet: &RecordState, redirects: &Redirects) -> RecordState {
    let mut sheet = sheet.clone();
    for said in sheet.sources.values_mut() {
        references::redirect_said(said, redirects);
    }
    if let Some(lock) = &mut sheet.standing.lock {
        for (field, frozen) in &mut lock.fields {
            references::redirect_field(field, &mut frozen.value, redirects);
        }
        references::redirect_affiliations(&mut lock.frozen_affiliations, redirects);
    }

    for (path, mut edit) in std::mem::take(&mut sheet.overrides) {
        sheet.overrides.insert(references::redirect_at(path, &mut edit.value, redirects), edit);
    }
    sheet
}

/// A change to an official result is a supervisor's correction.
fn correct(work: &mut DecisionDraft<'_>, locked: &RecordRef) -> Result<(), Refusal> {
    super::edit::require_supervisor(work, locked, "change who or what it is")?;
    if work.settings.second_approval {
        return Err(wrong_state(
            format!("this would change the official {locked}, which takes two people"),
            "reopen it first",
        ));
    }
    let signed = work.signed.clone();
    work.record_draft(locked)?.intent = Some(ResultIntent::Do(ResultAction::Merge, signed));
    Ok(())
}
