//! One source's claims come and go, and what it says follows.

use std::collections::BTreeMap;

use super::batches::{Batch, ClaimKind, IncomingClaim};
use crate::base::error::StoreResult;
use crate::decide::draft::DecisionDraft;
use crate::decide::{ClaimWrite, SavedClaim};
use crate::model::field::Field;
use crate::model::id::RecordRef;
use crate::state::claim::{Claim, ClaimKey, ClaimOrder, RepeatRange, SourceValues};
use crate::state::record_state::RecordState;
use crate::state::siblings::Siblings;
use crate::state::store::State;

/// What a row did to its source's own values.
pub(super) enum RowEffect {
    Stale,
    Altered { fields: Vec<Field>, word: bool },
}

/// A claim that is about to be made.
pub struct ClaimPrefetch {
    pub(super) record: RecordRef,
    /// The id of a partial claim is a guess, since it depends on the run's turn.
    pub(super) claim: Claim,
}

pub(super) struct BatchFold<'a, 'b> {
    pub draft: &'b mut DecisionDraft<'a>,
    pub batch: &'b Batch,
    pub saved: BTreeMap<ClaimKey, SavedClaim>,
    /// For each record that the batch speaks of, the source's siblings as they were before it.
    pub earlier_siblings: BTreeMap<RecordRef, Siblings>,
}

impl Batch {
    pub(super) fn claim(&self, row: &IncomingClaim) -> Claim {
        let order = ClaimOrder { epoch: self.turn.epoch, own: row.own_order, run: self.turn.place, row: row.position };
        let source = self.source.clone();
        let body = row.body.clone();
        let page = if row.own_order.is_none() { self.page.as_str() } else { "" };
        match row.id.clone() {
            Some(id) => {
                Claim { id, source, input: self.input.clone(), page: page.to_owned(), body, order, since: order.run }
            }
            None => Claim::new(source, &self.input, page, body, order),
        }
    }

    /// Works out its claims' ids ahead.
    pub fn name_claims(&mut self) -> Vec<ClaimPrefetch> {
        let all: Vec<ClaimPrefetch> =
            self.rows.iter().map(|row| ClaimPrefetch { record: row.record.clone(), claim: self.claim(row) }).collect();
        for (row, ClaimPrefetch { claim, .. }) in self.rows.iter_mut().zip(&all) {
            row.id = claim.body.partial.is_empty().then(|| claim.id.clone());
        }
        all
    }
}

/// The source's newest claims on the record, and the one that it may be about to repeat.
pub(super) fn claims_to_ask_for(record: &RecordRef, record_state: &RecordState, new: &Claim) -> Vec<ClaimKey> {
    let Some(source_values) = record_state.own_sources().get(&new.source) else { return Vec::new() };
    source_values.newest_beside(new).into_iter().chain([&new.id]).map(|id| (record.clone(), id.clone())).collect()
}

impl BatchFold<'_, '_> {
    /// Asks the store once for each kind of thing that the rows need.
    pub fn fetch(&mut self, claims: &[Claim]) -> StoreResult<()> {
        let records: Vec<RecordRef> = self.batch.rows.iter().map(|row| row.record.clone()).collect();
        let record_states = self.draft.state.record_states(&records)?;
        let mut keys = Vec::new();
        let mut to_compare = Vec::new();
        for ((record, record_state), claim) in records.iter().zip(&record_states).zip(claims) {
            let asked = claims_to_ask_for(record, record_state, claim);
            if claim.is_named_by_its_run() {
                to_compare.extend(asked.iter().filter(|(_, id)| *id != claim.id).cloned());
            }
            keys.extend(asked);
        }

        self.draft.state.claims(&to_compare)?;
        self.draft.state.latest_claims(&keys).map(drop)
    }

    /// Before the batch's claims are folded in, has each record that they speak of fold this source in the way that its
    /// settings ask for: by sibling, or in one order.
    pub fn prepare_siblings(&mut self) -> StoreResult<()> {
        let settings = self.draft.settings.clone();
        let Ok(source) = settings.source(self.batch.source.as_str()) else { return Ok(()) };
        for IncomingClaim { record, .. } in self.batch.rows.iter().filter(|row| row.kind != ClaimKind::Retraction) {
            if self.earlier_siblings.contains_key(record) {
                continue;
            }
            self.draft.fold_as_declared(record, source)?;
            let source_values = self.draft.record_draft(record)?.record_state.own_sources().get(&source.code);
            match source_values.map(|source_values| source_values.siblings.as_deref()) {
                Some(Some(siblings)) => self.earlier_siblings.insert(record.clone(), siblings.clone()),
                None if source.has_siblings() => self.earlier_siblings.insert(record.clone(), Siblings::default()),
                _ => None,
            };
        }
        Ok(())
    }

    /// After the batch's claims are folded in. A run is one change, whatever its rows went through on the way.
    pub fn follow_siblings(&mut self) -> StoreResult<()> {
        let seq = self.draft.signed.seq;
        for (record, earlier) in &self.earlier_siblings {
            if let Some(source_values) =
                self.draft.record_draft(record)?.record_state.own_sources_mut().get_mut(&self.batch.source)
            {
                source_values.follow_siblings(earlier, self.batch.turn.place, seq);
            }
        }
        Ok(())
    }

    /// `save` counts only for a claim that this batch has not touched yet.
    fn keep(&mut self, record: &RecordRef, claim: &Claim, save: ClaimWrite) -> &mut SavedClaim {
        self.draft.state.put_claim(record, &claim.id, Some(claim.clone()));
        let fresh = || SavedClaim {
            record: record.clone(),
            claim: claim.clone(),
            save,
            repeat_ranges: Vec::new(),
            forgets_repeat_ranges: false,
        };
        let saved = self.saved.entry((record.clone(), claim.id.clone())).or_insert_with(fresh);
        saved.claim.order = claim.order;
        saved.claim.since = claim.since;
        saved.save = if saved.save == ClaimWrite::Drop { ClaimWrite::Move } else { saved.save };
        saved
    }

    /// Files one more saying of a claim. Returns whether it is the claim's newest.
    fn file(&mut self, record: &RecordRef, claim: &mut Claim, held: Option<RepeatRange>) -> bool {
        let Some(held) =
            held.map(|repeat_range| Claim { order: repeat_range.last, since: repeat_range.first, ..claim.clone() })
        else {
            self.keep(record, claim, ClaimWrite::New);
            return true;
        };
        if claim.order <= held.order {
            let other = (claim.order.run != held.order.run).then(|| claim.repeat_range());
            self.keep(record, &held, ClaimWrite::Move).repeat_ranges.extend(other);
            return false;
        }
        let extended = held.repeat_range().extended(claim.order, self.batch.turn);
        claim.since = extended.map_or(claim.since, |repeat_range| repeat_range.first);
        let is_kept = extended.is_some() || held.since == claim.order.run;
        self.keep(record, claim, ClaimWrite::Move).repeat_ranges.extend((!is_kept).then(|| held.repeat_range()));
        true
    }

    pub fn say(&mut self, record: &RecordRef, mut claim: Claim) -> StoreResult<RowEffect> {
        let source = &self.batch.source;
        let seq = self.draft.signed.seq;
        let record_draft = self.draft.record_draft(record)?;
        let has_spoken = record_draft.before.own_sources().contains_key(source);
        let mut source_values = record_draft.record_state.own_sources_mut().remove(source).unwrap_or_default();
        if source_values.siblings.is_none() {
            source_values.siblings =
                self.earlier_siblings.get(record).map(|earlier| Box::new(earlier.without_values()));
        }
        let keys: Vec<ClaimKey> =
            source_values.newest_beside(&claim).into_iter().map(|id| (record.clone(), id.clone())).collect();
        let heads = self.draft.state.latest_claims(&keys)?.into_iter().zip(keys);
        let newest =
            heads.filter_map(|(repeat_range, key)| Some((repeat_range?.last, key))).max_by_key(|(order, _)| *order);
        if let Some((_, key @ (_, id))) = &newest
            && claim.is_named_by_its_run()
            && *id != claim.id
            && let Some(head) = self.draft.state.claims(std::slice::from_ref(key))?.pop().flatten()
            && claim.directly_repeats(&head)
        {
            claim.id = head.id;
        }
        let key = (record.clone(), claim.id.clone());
        let is_held = has_spoken || self.saved.contains_key(&key);
        let held = if is_held { self.draft.state.latest_claims(&[key])?.pop().flatten() } else { None };
        let is_late = newest.is_some_and(|(newest, _)| claim.order < newest);
        // A run that is resumed says some things twice.
        let is_redone = held.is_some_and(|held| held.last == claim.order);
        let mut effect =
            if is_redone { RowEffect::Altered { fields: Vec::new(), word: false } } else { RowEffect::Stale };
        if self.file(record, &mut claim, held) {
            let name = claim.sibling();
            let is_official =
                |source_values: &SourceValues| source_values.sibling(&name).unwrap_or(source_values).official;
            let was_official = is_official(&source_values);
            let fields = if is_late
                || claim.body.withdraws
                || source_values.has_withdrawn
                || source_values.needs_refold_for(&claim)
            {
                source_values.refold(self.draft.state.claims_by(record, source)?, seq)
            } else {
                source_values.add(&claim, seq)
            };
            let word = is_official(&source_values) != was_official;

            if !is_late || word || !fields.is_empty() {
                effect = RowEffect::Altered { fields, word };
            }
        }
        self.draft.record_draft(record)?.record_state.own_sources_mut().insert(source.clone(), source_values);
        Ok(effect)
    }

    /// Each claim that the run made goes back to the last other time that it was said, or else goes.
    pub fn retract(&mut self, record: &RecordRef) -> StoreResult<()> {
        let Batch { source, input, turn, .. } = self.batch;
        let mut earlier = self.draft.state.repeat_ranges(record)?;
        for claim in self.draft.state.claims_by(record, source)?.into_iter().filter(|claim| claim.is_of_runs(input)) {
            let all: Vec<RepeatRange> =
                earlier.get(&claim.id).into_iter().flatten().copied().chain([claim.repeat_range()]).collect();
            let mut left: Vec<RepeatRange> = all.iter().flat_map(|repeat_range| repeat_range.without(*turn)).collect();
            if left == all {
                continue;
            }
            left.sort();
            let newest = left.pop();
            let moved = newest.map_or(claim.clone(), |repeat_range| Claim {
                order: repeat_range.last,
                since: repeat_range.first,
                ..claim.clone()
            });
            earlier.insert(claim.id.clone(), left.clone());
            let saved = self.keep(record, &moved, ClaimWrite::Move);
            saved.repeat_ranges = left;
            saved.forgets_repeat_ranges = true;
            if newest.is_none() {
                saved.save = ClaimWrite::Drop;
                self.draft.state.put_claim(record, &claim.id, None);
            }
        }
        let claims = self.draft.state.claims_by(record, source)?;
        let seq = self.draft.signed.seq;
        let all_said = self.draft.record_draft(record)?.record_state.own_sources_mut();
        let mut source_values: SourceValues = all_said.remove(source).unwrap_or_default();
        if !claims.is_empty() {
            // A replay says the run's claims again at once, so only a retraction has to work out who would hold what.
            if source_values.siblings.is_some() && !self.earlier_siblings.contains_key(record) {
                source_values.replay_siblings(claims, &earlier, seq);
            } else {
                source_values.refold(claims, seq);
            }
            all_said.insert(source.clone(), source_values);
        }
        self.draft.is_retracting = true;
        Ok(())
    }
}
