//! One source's claims come and go, and what it says follows.

use std::collections::BTreeMap;

use super::plan::{Batch, ClaimKind, IncomingClaim};
use crate::claim::{Claim, ClaimKey, ClaimOrder, SourceValues};
use crate::decide::work::DecisionDraft;
use crate::decide::{ClaimWrite, SavedClaim};

use crate::field::Field;
use crate::id::RecordRef;
use crate::sheet::RecordState;
use crate::siblings::Siblings;
use crate::span::RepeatRange;
use crate::state::{State, StoreResult};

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
    pub work: &'b mut DecisionDraft<'a>,
    pub batch: &'b Batch,
    pub saved: BTreeMap<ClaimKey, SavedClaim>,
    /// For each record that the batch speaks of, the source's siblings as they were before it.
    pub earlier_siblings: BTreeMap<RecordRef, Siblings>,
}

impl Batch {
    pub(super) fn claim(&self, row: &IncomingClaim) -> Claim {
        let order = ClaimOrder { epoch: self.turn.epoch, own: row.own_order, run: self.turn.place, row: row.position };
        let source = self.source.clone();
        let statement = row.statement.clone();
        let page = if row.own_order.is_none() { self.page.as_str() } else { "" };
        match row.id.clone() {
            Some(id) => Claim {
                id,
                source,
                input: self.input.clone(),
                page: page.to_owned(),
                statement,
                order,
                since: order.run,
            },
            None => Claim::new(source, &self.input, page, statement, order),
        }
    }

    /// Works out its claims' ids ahead.
    pub fn name_claims(&mut self) -> Vec<ClaimPrefetch> {
        let all: Vec<ClaimPrefetch> =
            self.rows.iter().map(|row| ClaimPrefetch { record: row.record.clone(), claim: self.claim(row) }).collect();
        for (row, ClaimPrefetch { claim, .. }) in self.rows.iter_mut().zip(&all) {
            row.id = claim.statement.partial.is_empty().then(|| claim.id.clone());
        }
        all
    }
}

/// The source's newest claims on the record, and the one that it may be about to repeat.
pub(super) fn claims_to_ask_for(record: &RecordRef, sheet: &RecordState, new: &Claim) -> Vec<ClaimKey> {
    let Some(said) = sheet.as_said().get(&new.source) else { return Vec::new() };
    said.newest_beside(new).into_iter().chain([&new.id]).map(|id| (record.clone(), id.clone())).collect()
}

impl BatchFold<'_, '_> {
    /// Asks the store once for each kind of thing that the rows need.
    pub fn fetch(&mut self, claims: &[Claim]) -> StoreResult<()> {
        let records: Vec<RecordRef> = self.batch.rows.iter().map(|row| row.record.clone()).collect();
        let sheets = self.work.state.sheets(&records)?;
        let (mut keys, mut to_compare) = (Vec::new(), Vec::new());
        for ((record, sheet), claim) in records.iter().zip(&sheets).zip(claims) {
            let asked = claims_to_ask_for(record, sheet, claim);
            if claim.is_named_by_its_run() {
                to_compare.extend(asked.iter().filter(|(_, id)| *id != claim.id).cloned());
            }
            keys.extend(asked);
        }

        self.work.state.claims(&to_compare)?;
        self.work.state.last_said(&keys).map(drop)
    }

    /// Before the batch's claims are folded in, has each record that they speak of fold this source in the way that its
    /// settings ask for: by sibling, or in one order.
    pub fn prepare_siblings(&mut self) -> StoreResult<()> {
        let settings = self.work.settings.clone();
        let Ok(source) = settings.source(self.batch.source.as_str()) else { return Ok(()) };
        for IncomingClaim { record, .. } in self.batch.rows.iter().filter(|row| row.kind != ClaimKind::Retraction) {
            if self.earlier_siblings.contains_key(record) {
                continue;
            }
            self.work.fold_as_declared(record, source)?;
            let said = self.work.record_draft(record)?.sheet.as_said().get(&source.code);
            match said.map(|said| said.siblings.as_deref()) {
                Some(Some(siblings)) => self.earlier_siblings.insert(record.clone(), siblings.clone()),
                None if source.has_siblings() => self.earlier_siblings.insert(record.clone(), Siblings::default()),
                _ => None,
            };
        }
        Ok(())
    }

    /// After the batch's claims are folded in. A run is one change, whatever its rows went through on the way.
    pub fn follow_siblings(&mut self) -> StoreResult<()> {
        let seq = self.work.signed.seq;
        for (record, earlier) in &self.earlier_siblings {
            if let Some(said) = self.work.record_draft(record)?.sheet.as_said_mut().get_mut(&self.batch.source) {
                said.follow_siblings(earlier, self.batch.turn.place, seq);
            }
        }
        Ok(())
    }

    /// `save` counts only for a claim that this batch has not touched yet.
    fn keep(&mut self, record: &RecordRef, claim: &Claim, save: ClaimWrite) -> &mut SavedClaim {
        self.work.state.put_claim(record, &claim.id, Some(claim.clone()));
        let fresh = || SavedClaim {
            record: record.clone(),
            claim: claim.clone(),
            save,
            spans: Vec::new(),
            forgets_spans: false,
        };
        let saved = self.saved.entry((record.clone(), claim.id.clone())).or_insert_with(fresh);
        (saved.claim.order, saved.claim.since) = (claim.order, claim.since);
        saved.save = if saved.save == ClaimWrite::Drop { ClaimWrite::Move } else { saved.save };
        saved
    }

    /// Files one more saying of a claim. Returns whether it is the claim's newest.
    fn file(&mut self, record: &RecordRef, claim: &mut Claim, held: Option<RepeatRange>) -> bool {
        let Some(held) = held.map(|span| Claim { order: span.last, since: span.first, ..claim.clone() }) else {
            self.keep(record, claim, ClaimWrite::New);
            return true;
        };
        if claim.order <= held.order {
            let other = (claim.order.run != held.order.run).then(|| claim.span());
            self.keep(record, &held, ClaimWrite::Move).spans.extend(other);
            return false;
        }
        let extended = held.span().extended(claim.order, self.batch.turn);
        claim.since = extended.map_or(claim.since, |span| span.first);
        let is_kept = extended.is_some() || held.since == claim.order.run;
        self.keep(record, claim, ClaimWrite::Move).spans.extend((!is_kept).then(|| held.span()));
        true
    }

    pub fn say(&mut self, record: &RecordRef, mut claim: Claim) -> StoreResult<RowEffect> {
        let (source, seq) = (&self.batch.source, self.work.signed.seq);
        let draft = self.work.record_draft(record)?;
        let has_spoken = draft.before.as_said().contains_key(source);
        let mut said = draft.sheet.as_said_mut().remove(source).unwrap_or_default();
        if said.siblings.is_none() {
            said.siblings = self.earlier_siblings.get(record).map(|earlier| Box::new(earlier.without_values()));
        }
        let keys: Vec<ClaimKey> =
            said.newest_beside(&claim).into_iter().map(|id| (record.clone(), id.clone())).collect();
        let heads = self.work.state.last_said(&keys)?.into_iter().zip(keys);
        let newest = heads.filter_map(|(span, key)| Some((span?.last, key))).max_by_key(|(order, _)| *order);
        if let Some((_, key @ (_, id))) = &newest
            && claim.is_named_by_its_run()
            && *id != claim.id
            && let Some(head) = self.work.state.claims(std::slice::from_ref(key))?.pop().flatten()
            && claim.directly_repeats(&head)
        {
            claim.id = head.id;
        }
        let key = (record.clone(), claim.id.clone());
        let is_held = has_spoken || self.saved.contains_key(&key);
        let held = if is_held { self.work.state.last_said(&[key])?.pop().flatten() } else { None };
        let is_late = newest.is_some_and(|(newest, _)| claim.order < newest);
        // A run that is resumed says some things twice.
        let is_redone = held.is_some_and(|held| held.last == claim.order);
        let mut effect =
            if is_redone { RowEffect::Altered { fields: Vec::new(), word: false } } else { RowEffect::Stale };
        if self.file(record, &mut claim, held) {
            let name = claim.sibling();
            let is_official = |said: &SourceValues| said.sibling(&name).unwrap_or(said).official;
            let was_official = is_official(&said);
            let fields = if is_late || claim.statement.withdraws || said.has_withdrawn || said.needs_refold_for(&claim)
            {
                said.refold(self.work.state.claims_by(record, source)?, seq)
            } else {
                said.add(&claim, seq)
            };
            let word = is_official(&said) != was_official;

            if !is_late || word || !fields.is_empty() {
                effect = RowEffect::Altered { fields, word };
            }
        }
        self.work.record_draft(record)?.sheet.as_said_mut().insert(source.clone(), said);
        Ok(effect)
    }

    /// Each claim that the run made goes back to the last other time that it was said, or else goes.
    pub fn unsay(&mut self, record: &RecordRef) -> StoreResult<()> {
        let Batch { source, input, turn, .. } = self.batch;
        let mut earlier = self.work.state.spans(record)?;
        for claim in self.work.state.claims_by(record, source)?.into_iter().filter(|claim| claim.is_of_runs(input)) {
            let all: Vec<RepeatRange> =
                earlier.get(&claim.id).into_iter().flatten().copied().chain([claim.span()]).collect();
            let mut left: Vec<RepeatRange> = all.iter().flat_map(|span| span.without(*turn)).collect();
            if left == all {
                continue;
            }
            left.sort();
            let newest = left.pop();
            let moved =
                newest.map_or(claim.clone(), |span| Claim { order: span.last, since: span.first, ..claim.clone() });
            earlier.insert(claim.id.clone(), left.clone());
            let saved = self.keep(record, &moved, ClaimWrite::Move);
            (saved.spans, saved.forgets_spans) = (left, true);
            if newest.is_none() {
                saved.save = ClaimWrite::Drop;
                self.work.state.put_claim(record, &claim.id, None);
            }
        }
        let (claims, seq) = (self.work.state.claims_by(record, source)?, self.work.signed.seq);
        let all_said = self.work.record_draft(record)?.sheet.as_said_mut();
        let mut said: SourceValues = all_said.remove(source).unwrap_or_default();
        if !claims.is_empty() {
            // A replay says the run's claims again at once, so only a retraction has to work out who would hold what.
            if said.siblings.is_some() && !self.earlier_siblings.contains_key(record) {
                said.replay_siblings(claims, &earlier, seq);
            } else {
                said.refold(claims, seq);
            }
            all_said.insert(source.clone(), said);
        }
        self.work.is_retracting = true;
        Ok(())
    }
}
