//! Shows what sources said under their own ids on the records that those ids stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::Seq;
use crate::base::error::StoreResult;
use crate::decide::draft::DecisionDraft;
use crate::model::id::{RecordRef, SourceCode};
use crate::model::references::Redirects;
use crate::model::{keyed_list, references};
use crate::rules::identity;
use crate::rules::identity::source_references;
use crate::state::claim::{Claim, SourceValues};
use crate::state::identity::Identity;
use crate::state::index_key::IndexKey;
use crate::state::siblings::Siblings;
use crate::state::store::State;

pub(crate) fn redirects(state: &mut dyn State, records: &[RecordRef]) -> StoreResult<Redirects> {
    let record_states = state.record_states(records)?;
    Ok(records
        .iter()
        .zip(record_states)
        .filter_map(|(record, record_state)| Some((record.clone(), record_state.redirect()?.clone())))
        .collect())
}

/// Folds a source's claims under several ids as one, and without those that name a record that waits.
fn refolded(state: &mut dyn State, ids: &[RecordRef], source: &SourceCode) -> StoreResult<SourceValues> {
    let mut claims = Vec::new();
    let mut source_values = SourceValues::default();
    for id in ids {
        for mut claim in Claim::still_standing(state.claims_by(id, source)?) {
            let mut named = Vec::new();
            claim.body.fields.iter().for_each(|(field, value)| references::in_value(field.shape(), value, &mut named));
            if !state.record_states(&named)?.iter().any(|named| named.is_unsettled()) {
                let moved = redirects(state, &named)?;
                Arc::make_mut(&mut claim.body)
                    .fields
                    .iter_mut()
                    .for_each(|(field, value)| references::redirect_field(field, value, &moved));
                claims.push(claim);
            }
        }
    }
    // Who holds each field is as it is under the id that has changed last.
    let record_states = state.record_states(ids)?;
    let with_siblings = record_states
        .iter()
        .filter_map(|record_state| record_state.own_sources().get(source).filter(|own| own.siblings.is_some()));
    let Some(latest) = with_siblings.max_by_key(|own| own.siblings.as_deref().map(Siblings::last_change)) else {
        source_values.refold(claims, 0);
        return Ok(source_values);
    };
    source_values = latest.clone();
    source_references::redirect_source_values(
        &mut source_values,
        &redirects(state, &source_references::in_source_values(latest))?,
    );
    let earlier = source_values.siblings.clone().unwrap_or_default();
    source_values.refold(claims, 0);
    source_values.follow_siblings(&earlier, earlier.last_change(), 0);
    Ok(source_values)
}

/// Gives each value the log number since which the record has shown it: that in `earlier`, or else `seq`.
fn date_values(source_values: &mut SourceValues, earlier: Option<&SourceValues>, seq: Seq) {
    for (field, stated) in &mut source_values.fields {
        match earlier.and_then(|earlier| earlier.fields.get(field)) {
            Some(earlier) if keyed_list::same(field, &earlier.0, &stated.0) => stated.clone_from(earlier),
            _ => stated.1 = seq,
        }
    }
    for (name, sibling) in source_values.siblings.iter_mut().flat_map(|siblings| &mut siblings.all) {
        date_values(&mut sibling.source_values, earlier.and_then(|earlier| earlier.sibling(name)), seq);
    }
}

/// What each source says of a record, under any of its ids.
pub(crate) fn projection(
    state: &mut dyn State,
    record: &RecordRef,
    seq: i64,
) -> StoreResult<BTreeMap<SourceCode, SourceValues>> {
    let record_state = state.record_state(record)?;
    let mut speakers = BTreeMap::<SourceCode, Vec<RecordRef>>::new();
    let ids = record_state.aliases.iter().map(|id| RecordRef::new(record.kind, id.clone()));
    for id in std::iter::once(record.clone())
        .chain(ids)
        .filter(|_| record_state.redirect().is_none() && !record_state.is_unsettled())
    {
        for source in state.record_state(&id)?.own_sources().keys().filter(|source| !source.is_derived()) {
            speakers.entry(source.clone()).or_default().push(id.clone());
        }
    }
    let mut shown = BTreeMap::new();
    for (source, ids) in speakers {
        let source_values = match &ids[..] {
            [only] if !identity::waits(state, only, &source)? => {
                let mut source_values = state.record_state(only)?.own_sources()[&source].clone();
                let moved = redirects(state, &source_references::in_source_values(&source_values))?;
                source_references::redirect_source_values(&mut source_values, &moved);
                source_values
            }
            _ => refolded(state, &ids, &source)?,
        };
        shown.insert(source, source_values);
    }
    for (source, source_values) in &mut shown {
        date_values(source_values, record_state.sources.get(source), seq);
    }

    let kept = record_state.sources.iter().filter(|(source, _)| source.is_derived());
    shown.extend(kept.map(|(source, source_values)| (source.clone(), source_values.clone())));
    Ok(shown)
}

impl DecisionDraft<'_> {
    pub(crate) fn project(&mut self, record: &RecordRef) -> StoreResult<()> {
        for record in BTreeSet::from([record.clone(), identity::canonical_id(&mut self.state, record)?]) {
            let shown = projection(&mut self.state, &record, self.signed.seq)?;
            let record_state = self.state.record_state(&record)?;
            if shown != record_state.sources {
                self.update(&record, |record_state| {
                    record_state.keep_own_sources();
                    record_state.sources = shown;
                })?;
            }
        }
        Ok(())
    }

    /// The records under whose ids a source names this one.
    pub(crate) fn users_of(&mut self, record: &RecordRef) -> StoreResult<Vec<RecordRef>> {
        Ok(self.state.indexed(&[IndexKey::using(record)])?.concat())
    }

    /// Moves an id, and those that lead to it, to another home or to none. Their users are the caller's to project.
    pub(crate) fn identify(&mut self, record: &RecordRef, identity: Option<Identity>) -> StoreResult<()> {
        let old_home = identity::canonical_id(&mut self.state, record)?;
        self.update(record, |record_state| {
            record_state.keep_own_sources();
            record_state.identity = identity;
        })?;
        let home = identity::canonical_id(&mut self.state, record)?;
        if old_home != *record {
            self.update(&old_home, |record_state| _ = record_state.aliases.remove(&record.id))?;
            self.project(&old_home)?;
        }
        if home != *record {
            let followers = self.update(record, |record_state| std::mem::take(&mut record_state.aliases))?;
            for follower in &followers {
                self.update(&RecordRef::new(record.kind, follower.clone()), |record_state| {
                    if let Some(Identity::Linked(id) | Identity::Merged(id)) = &mut record_state.identity {
                        id.clone_from(&home.id);
                    }
                })?;
            }
            self.update(&home, |record_state| {
                record_state.keep_own_sources();
                record_state.aliases.extend(followers.into_iter().chain([record.id.clone()]));
            })?;
        }
        self.project(record)
    }
}
