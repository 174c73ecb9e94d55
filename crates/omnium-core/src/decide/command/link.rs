//! A person says which record is which: link, unlink and merge.

use std::collections::BTreeSet;

use super::edit;
use crate::base::error::{InputError, StoreResult};
use crate::decide::draft::{DecisionDraft, ResultIntent, wrong_state};
use crate::decide::import::identify;
use crate::model::id::{Kind, RecordRef};
use crate::model::references;
use crate::model::references::Redirects;
use crate::model::refusal::Refusal;
use crate::rules::identity::source_references;
use crate::rules::resolve::Resolution;
use crate::rules::{identity, official};
use crate::state::identity::Identity;
use crate::state::official::ResultAction;
use crate::state::record_state::RecordState;
use crate::state::store::State;

/// The published record that `named` stands for, which must be another of the same kind.
fn target(draft: &mut DecisionDraft<'_>, record: &RecordRef, named: &RecordRef) -> Result<RecordRef, Refusal> {
    let target = identity::canonical_id(&mut draft.state, named)?;
    if target.kind != record.kind || target == *record {
        return Err(InputError::new(
            format!("{record} cannot become {target}"),
            format!("name another {}", record.kind),
        )
        .into());
    }
    if draft.existing(&target)?.is_unsettled() {
        return Err(wrong_state(format!("{target} is itself waiting for a link"), "decide that one first"));
    }
    Ok(target)
}

pub(crate) fn link(draft: &mut DecisionDraft<'_>, record: &RecordRef, to: Option<&RecordRef>) -> Result<(), Refusal> {
    let record_state = draft.existing(record)?;
    if record_state.key.is_none() || record_state.is_merged() {
        return Err(wrong_state(format!("{record} is no source's own key"), "merge makes two published records one"));
    }
    if let Some(home) = record_state.redirect() {
        return Err(wrong_state(format!("{record} is linked to {home} already"), "unlink it first"));
    }
    match to {
        Some(to) => {
            let target = target(draft, record, to)?;
            join(draft, record, &target, Identity::Linked(target.id.clone()))
        }
        None => stand_alone(draft, record),
    }
}

pub(crate) fn unlink(draft: &mut DecisionDraft<'_>, record: &RecordRef) -> Result<(), Refusal> {
    match draft.existing(record)?.identity {
        Some(Identity::Linked(_)) => stand_alone(draft, record),
        Some(Identity::Merged(_)) => Err(wrong_state(format!("{record} was merged"), "a merge is for ever")),
        _ => Err(wrong_state(format!("{record} is not linked"), "name one of the aliases that why lists")),
    }
}

pub(crate) fn merge(draft: &mut DecisionDraft<'_>, record: &RecordRef, into: &RecordRef) -> Result<(), Refusal> {
    if let Some(home) = draft.existing(record)?.redirect() {
        return Err(wrong_state(format!("{record} leads to {home} already"), "merge that one"));
    }
    let target = target(draft, record, into)?;
    join(draft, record, &target, Identity::Merged(target.id.clone()))
}

fn by_hand(draft: &mut DecisionDraft<'_>, record: &RecordRef, identity: Identity) -> StoreResult<()> {
    draft.update(record, |record_state| record_state.key.iter_mut().for_each(|key| key.by_hand = true))?;
    draft.identify(record, Some(identity))
}

fn stand_alone(draft: &mut DecisionDraft<'_>, record: &RecordRef) -> Result<(), Refusal> {
    by_hand(draft, record, Identity::Own)?;
    Ok(identify::decide(draft, BTreeSet::new(), BTreeSet::from([record.clone()]))?)
}

fn join(
    draft: &mut DecisionDraft<'_>,
    record: &RecordRef,
    target: &RecordRef,
    identity: Identity,
) -> Result<(), Refusal> {
    let record_state = draft.state.record_state(record)?;
    if record_state.hidden.is_some() && draft.state.record_state(target)?.hidden.is_none() {
        let cause = format!("{record} is hidden, and its values would be published as those of {target}");
        return Err(wrong_state(cause, &format!("unhide it first, or hide {target} too")));
    }
    if record_state.official_state.lock.is_some() {
        correct(draft, record)?;
    }
    for result in official::results_showing(&mut draft.state, record)? {
        correct(draft, &result)?;
    }
    let overrides = draft.update(record, |record_state| std::mem::take(&mut record_state.overrides))?;
    draft.update(target, |record_state| {
        overrides.into_iter().for_each(|(path, edit)| _ = record_state.overrides.entry(path).or_insert(edit))
    })?;
    by_hand(draft, record, identity)?;
    // Sources that share keys are in no index of who names whom, nor are people's edits. One that waited is named by
    // neither.
    let redirects = Redirects::from([(record.clone(), target.id.clone())]);
    for kind in Kind::ALL.iter().filter(|_| !record_state.is_unsettled()) {
        let records = draft.state.records(*kind)?;
        for (other, record_state) in records.iter().zip(draft.state.record_states(&records)?) {
            let mut record_state = RecordState::clone(&record_state);
            if record_state.official_state.lock.is_some() {
                record_state.official_state.lock =
                    official::whole_lock(*kind, &record_state, &Resolution::of(&draft.settings, *kind, &record_state));
            }
            let moved = redirected(&record_state, &redirects);
            if moved.official_state.lock != record_state.official_state.lock {
                correct(draft, other)?;
            }
            if moved != record_state {
                draft.update(other, |record_state| {
                    (record_state.overrides, record_state.official_state.lock) =
                        (moved.overrides, moved.official_state.lock)
                })?;
                draft.project(other)?;
            }
        }
    }
    Ok(identify::decide(draft, BTreeSet::new(), BTreeSet::from([record.clone()]))?)
}

fn redirected(record_state: &RecordState, redirects: &Redirects) -> RecordState {
    let mut record_state = record_state.clone();
    for source_values in record_state.sources.values_mut() {
        source_references::redirect_source_values(source_values, redirects);
    }
    if let Some(lock) = &mut record_state.official_state.lock {
        for (field, frozen) in &mut lock.fields {
            references::redirect_field(field, &mut frozen.value, redirects);
        }
        references::redirect_affiliations(&mut lock.frozen_affiliations, redirects);
    }

    for (path, mut edit) in std::mem::take(&mut record_state.overrides) {
        record_state.overrides.insert(references::redirect_at(path, &mut edit.value, redirects), edit);
    }
    record_state
}

/// A change to an official result is a supervisor's correction.
fn correct(draft: &mut DecisionDraft<'_>, locked: &RecordRef) -> Result<(), Refusal> {
    edit::require_supervisor(draft, locked, "change who or what it is")?;
    if draft.settings.second_approval {
        return Err(wrong_state(
            format!("this would change the official {locked}, which takes two people"),
            "reopen it first",
        ));
    }
    let signed = draft.signed.clone();
    draft.record_draft(locked)?.intent = Some(ResultIntent::Do(ResultAction::Merge, signed));
    Ok(())
}
