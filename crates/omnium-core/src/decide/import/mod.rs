//! A source's rows become claims, and fold into what it says.

mod batches;
mod fold;
pub mod guard;
pub(crate) mod identify;
mod late_match;
pub mod native_row;

use std::collections::{BTreeMap, BTreeSet};

pub use self::batches::{Batch, BatchLimits, ClaimKind, IncomingClaim};
pub use self::fold::ClaimPrefetch;
use self::fold::{BatchFold, RowEffect};
use super::draft::{DecisionDraft, RecordDraft};
use super::{ChangedRecord, Decision};
use crate::base::error::StoreResult;
use crate::model::field::{BuiltinField, Field};
use crate::model::id::{Kind, RecordRef};
use crate::model::refusal::{Code, Refusal};
use crate::model::sender::{Role, Sender};
use crate::model::{compare, keyed_list};
use crate::named_enum;
use crate::rules::identity;
use crate::state::claim::Claim;
use crate::state::identity::OwnKey;
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::siblings::SiblingName;
use crate::state::store::State;

named_enum! {
    /// What a row did. It counts as the first of these that fits.
    pub enum RowOutcome {
        Rejected = "rejected",
        Waiting = "waiting",
        Stale = "stale",
        Changed = "changed",
        Outranked = "outranked",
        Unchanged = "unchanged",
    }
}

impl Batch {
    pub fn only_retracts(&self) -> bool {
        !self.rows.is_empty() && self.rows.iter().all(|row| row.kind == ClaimKind::Retraction)
    }
}

/// Asks for what most claims need, once for all of them, of a state that remembers its answers.
pub fn prefetch(state: &mut dyn State, claims: &[&ClaimPrefetch]) -> StoreResult<()> {
    let record_states = state.record_states(&claims.iter().map(|claim| claim.record.clone()).collect::<Vec<_>>())?;
    let mut keys = Vec::new();
    let mut to_compare = Vec::new();
    let mut index_keys = Vec::new();
    for (ClaimPrefetch { record, claim }, record_state) in claims.iter().zip(&record_states) {
        let asked = fold::claims_to_ask_for(record, record_state, claim);
        if !claim.body.partial.is_empty() {
            to_compare.extend(asked.iter().filter(|(_, other)| *other != claim.id).cloned());
        }
        keys.extend(asked);

        index_keys.extend((record.kind == Kind::Fixture).then(|| IndexKey::fed_by(record)));
        index_keys.extend(record_state.published.as_deref().and_then(IndexKey::fed_by_stage_of));
    }
    state.claims(&to_compare)?;
    state.latest_claims(&keys)?;
    state.indexed(&index_keys).map(drop)
}

fn check_sender(draft: &DecisionDraft<'_>, batch: &Batch) -> Result<(), Refusal> {
    match draft.sender {
        Sender::Source(source) if *source == batch.source => Ok(()),
        person @ Sender::Person { .. } if batch.rows.is_empty() || batch.only_retracts() => {
            person.require(Role::Supervisor, "retract a run")
        }
        other => Err(Refusal::new(
            Code::Forbidden,
            format!("{other} cannot import as {}", batch.source),
            "use that source's token",
        )),
    }
}

pub(super) fn decide_batch(mut draft: DecisionDraft<'_>, batch: &Batch) -> Result<Decision, Refusal> {
    check_sender(&draft, batch)?;
    if !batch.only_retracts() {
        draft.speaker = Some(batch.source.clone());
    }
    let claims: Vec<Claim> = batch.rows.iter().map(|row| batch.claim(row)).collect();
    let mut folding = BatchFold { draft: &mut draft, batch, saved: BTreeMap::new(), earlier_siblings: BTreeMap::new() };
    folding.fetch(&claims)?;
    folding.prepare_siblings()?;
    let mut effects = Vec::new();
    for (row, claim) in batch.rows.iter().zip(claims) {
        if let Some(text) = &row.key {
            folding.draft.record_draft(&row.record)?.record_state.give_key(OwnKey {
                source: batch.source.clone(),
                text: text.clone(),
                by_hand: false,
            });
        }
        match row.kind {
            ClaimKind::Retraction => folding.retract(&row.record)?,
            _ => effects.push((row, folding.say(&row.record, claim)?)),
        }
    }
    folding.follow_siblings()?;
    let saved = folding.saved.into_values().collect();
    for record_draft in draft.record_drafts.values_mut() {
        let earlier = record_draft.before.own_sources().get(&batch.source);
        if let (Some(source_values), Some(earlier)) =
            (record_draft.record_state.own_sources_mut().get_mut(&batch.source), earlier)
        {
            source_values.keep_what_came_back(earlier);
        }
    }
    note_entries(&mut draft, batch);
    // A repeat under one id can outrank a claim under another.
    draft.record_drafts.retain(|_, record_draft| {
        record_draft.record_state != *record_draft.before || record_draft.record_state.own_sources.is_some()
    });
    identify::after_claims(&mut draft)?;
    late_match::after_shared_claims(&mut draft)?;

    effects.retain(|(row, _)| row.number > 0);
    let mut homes = Vec::new();
    for (row, _) in &effects {
        let home = identity::canonical_id(&mut draft.state, &row.record)?;
        homes.push((
            identity::waits(&mut draft.state, &row.record, &batch.source)?,
            draft.state.record_state(&home)?,
            home,
        ));
    }
    let mut decision = Decision { claims: saved, ..draft.publish()? };
    let changed: BTreeMap<&RecordRef, &ChangedRecord> =
        decision.records.iter().map(|changed| (&changed.record, changed)).collect();
    let mut outcomes = BTreeMap::new();
    for ((row, effect), (waits, record_state, home)) in effects.iter().zip(&homes) {
        let (before, after) =
            changed.get(home).map_or((record_state, record_state), |changed| (&changed.before, &changed.after));
        let outcome = if *waits { RowOutcome::Waiting } else { outcome(batch, row, effect, before, after) };
        if row.kind == ClaimKind::Row || outcome == RowOutcome::Changed {
            outcomes
                .entry(row.number)
                .and_modify(|other: &mut RowOutcome| *other = outcome.min(*other))
                .or_insert(outcome);
        }
    }
    decision.outcomes = outcomes;
    Ok(decision)
}

/// An input that shares its actions with another may have entered one a second time.
fn note_entries(draft: &mut DecisionDraft<'_>, batch: &Batch) {
    let input =
        draft.settings.source(batch.source.as_str()).ok().and_then(|source| source.input(Some(&batch.input)).ok());
    if !input.is_some_and(|input| input.allowed.is_shared) {
        return;
    }
    let field = Field::from(BuiltinField::Actions);
    for RecordDraft { before, record_state, .. } in draft.record_drafts.values_mut() {
        let actions = |record_state: &RecordState| {
            record_state.own_sources().get(&batch.source).and_then(|source_values| source_values.get(&field)).cloned()
        };
        let [was, is] = [actions(before), actions(record_state)].map(Option::unwrap_or_default);
        let was = keyed_list::by_key(&field, &was);
        let new = keyed_list::keyed(&field, &is).into_iter().filter(|(id, _)| !was.contains_key(id));
        let new: Vec<_> = new.map(|(_, action)| action).collect();
        if !new.is_empty() {
            record_state.scoring.enter(&batch.source, &batch.input, &new, draft.signed.time);
        }
    }
}

fn outcome(
    batch: &Batch,
    row: &IncomingClaim,
    effect: &RowEffect,
    before: &RecordState,
    after: &RecordState,
) -> RowOutcome {
    let RowEffect::Altered { fields, word } = effect else { return RowOutcome::Stale };
    let Some(is) = &after.published else { return RowOutcome::Outranked };
    let Some(was) = &before.published else { return RowOutcome::Changed };
    let differs = |field: &Field| was.value(field) != is.value(field);
    let source_values = after.sources.get(&batch.source);
    let sibling = SiblingName::new(&batch.input, &batch.page);
    let loses = |field: &Field| {
        let Some(own) = source_values.and_then(|source_values| source_values.value_by(&sibling, field)) else {
            return false;
        };
        let is_ranked = field.is(BuiltinField::Result) && after.ranked_for.as_ref() == Some(&batch.source);
        let may_be_a_part =
            is_ranked || source_values.is_some_and(|source_values| source_values.siblings.is_some()) && own.is_array();
        let is_shown = keyed_list::same(field, own, is.value(field))
            || may_be_a_part && compare::states_all_of(field, is.value(field), own);
        !is_shown
    };

    let stated: BTreeSet<&Field> = row.body.fields.keys().collect();
    if fields.iter().any(differs) || (*word && was.marks != is.marks) {
        RowOutcome::Changed
    } else if stated.into_iter().any(loses) {
        RowOutcome::Outranked
    } else {
        RowOutcome::Unchanged
    }
}
