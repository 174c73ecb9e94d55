//! Shows what sources said under their own ids on the records that those ids stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::work::DecisionDraft;
use crate::claim::{Claim, SourceValues};
use crate::id::{RecordRef, SourceCode};
use crate::identity::references::{self, Redirects};
use crate::identity::{self, Identity};
use crate::siblings::Siblings;
use crate::state::{State, StoreResult};
use crate::tag::IndexKey;
use crate::{Seq, list};

pub(super) fn redirects(state: &mut dyn State, records: &[RecordRef]) -> StoreResult<Redirects> {
    let sheets = state.sheets(records)?;
    Ok(records
        .iter()
        .zip(sheets)
        .filter_map(|(record, sheet)| Some((record.clone(), sheet.redirect()?.clone())))
        .collect())
}

/// Folds a source's claims under several ids as one, and without those that name a record that waits.
fn refolded(state: &mut dyn State, ids: &[RecordRef], source: &SourceCode) -> StoreResult<SourceValues> {
    let (mut claims, mut said) = (Vec::new(), SourceValues::default());
    for id in ids {
        for mut claim in Claim::standing(state.claims_by(id, source)?) {
            let mut named = Vec::new();
            claim
                .statement
                .fields
                .iter()
                .for_each(|(field, value)| references::in_value(field.shape(), value, &mut named));
            if !state.sheets(&named)?.iter().any(|named| named.is_unsettled()) {
                let moved = redirects(state, &named)?;
                Arc::make_mut(&mut claim.statement)
                    .fields
                    .iter_mut()
                    .for_each(|(field, value)| references::redirect_field(field, value, &moved));
                claims.push(claim);
            }
        }
    }
    // Who holds each field is as it is under the id that has changed last.
    let sheets = state.sheets(ids)?;
    let with_siblings =
        sheets.iter().filter_map(|sheet| sheet.as_said().get(source).filter(|own| own.siblings.is_some()));
    let Some(latest) = with_siblings.max_by_key(|own| own.siblings.as_deref().map(Siblings::last_change)) else {
        said.refold(claims, 0);
        return Ok(said);
    };
    said = latest.clone();
    references::redirect_said(&mut said, &redirects(state, &references::in_said(latest))?);
    let earlier = said.siblings.clone().unwrap_or_default();
    said.refold(claims, 0);
    said.follow_siblings(&earlier, earlier.last_change(), 0);
    Ok(said)
}

/// Gives each value the log number since which the record has shown it: that in `earlier`, or else `seq`.
fn date_values(said: &mut SourceValues, earlier: Option<&SourceValues>, seq: Seq) {
    for (field, stated) in &mut said.fields {
        match earlier.and_then(|earlier| earlier.fields.get(field)) {
            Some(earlier) if list::same(field, &earlier.0, &stated.0) => stated.clone_from(earlier),
            _ => stated.1 = seq,
        }
    }
    for (name, sibling) in said.siblings.iter_mut().flat_map(|siblings| &mut siblings.all) {
        date_values(&mut sibling.said, earlier.and_then(|earlier| earlier.sibling(name)), seq);
    }
}

/// What each source says of a record, under any of its ids.
pub(crate) fn projection(
    state: &mut dyn State,
    record: &RecordRef,
    seq: i64,
) -> StoreResult<BTreeMap<SourceCode, SourceValues>> {
    let sheet = state.sheet(record)?;
    let mut speakers = BTreeMap::<SourceCode, Vec<RecordRef>>::new();
    let ids = sheet.aliases.iter().map(|id| RecordRef::new(record.kind, id.clone()));
    for id in std::iter::once(record.clone()).chain(ids).filter(|_| sheet.redirect().is_none() && !sheet.is_unsettled())
    {
        for source in state.sheet(&id)?.as_said().keys().filter(|source| !source.is_derived()) {
            speakers.entry(source.clone()).or_default().push(id.clone());
        }
    }
    let mut shown = BTreeMap::new();
    for (source, ids) in speakers {
        let said = match &ids[..] {
            [only] if !identity::waits(state, only, &source)? => {
                let mut said = state.sheet(only)?.as_said()[&source].clone();
                let moved = redirects(state, &references::in_said(&said))?;
                references::redirect_said(&mut said, &moved);
                said
            }
            _ => refolded(state, &ids, &source)?,
        };
        shown.insert(source, said);
    }
    for (source, said) in &mut shown {
        date_values(said, sheet.sources.get(source), seq);
    }

    let kept = sheet.sources.iter().filter(|(source, _)| source.is_derived());
    shown.extend(kept.map(|(source, said)| (source.clone(), said.clone())));
    Ok(shown)
}

impl DecisionDraft<'_> {
    pub(super) fn project(&mut self, record: &RecordRef) -> StoreResult<()> {
        for record in BTreeSet::from([record.clone(), identity::canonical_id(&mut self.state, record)?]) {
            let (shown, sheet) = (projection(&mut self.state, &record, self.signed.seq)?, self.state.sheet(&record)?);
            if shown != sheet.sources {
                self.update(&record, |sheet| {
                    sheet.keep_as_said();
                    sheet.sources = shown;
                })?;
            }
        }
        Ok(())
    }

    /// The records under whose ids a source names this one.
    pub(super) fn users_of(&mut self, record: &RecordRef) -> StoreResult<Vec<RecordRef>> {
        Ok(self.state.tagged(&[IndexKey::using(record)])?.concat())
    }

    /// Moves an id, and those that lead to it, to another home or to none. Their users are the caller's to project.
    pub(super) fn identify(&mut self, record: &RecordRef, identity: Option<Identity>) -> StoreResult<()> {
        let old_home = identity::canonical_id(&mut self.state, record)?;
        self.update(record, |sheet| {
            sheet.keep_as_said();
            sheet.identity = identity;
        })?;
        let home = identity::canonical_id(&mut self.state, record)?;
        if old_home != *record {
            self.update(&old_home, |sheet| _ = sheet.aliases.remove(&record.id))?;
            self.project(&old_home)?;
        }
        if home != *record {
            let followers = self.update(record, |sheet| std::mem::take(&mut sheet.aliases))?;
            for follower in &followers {
                self.update(&RecordRef::new(record.kind, follower.clone()), |sheet| {
                    if let Some(Identity::Linked(id) | Identity::Merged(id)) = &mut sheet.identity {
                        id.clone_from(&home.id);
                    }
                })?;
            }
            self.update(&home, |sheet| {
                sheet.keep_as_said();
                sheet.aliases.extend(followers.into_iter().chain([record.id.clone()]));
            })?;
        }
        self.project(record)
    }
}
