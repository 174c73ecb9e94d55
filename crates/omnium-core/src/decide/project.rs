//! Shows what sources said under their own ids on the records that those ids stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::work::Work;
use crate::claim::{Claim, Said};
use crate::id::{RecordRef, SourceCode};
use crate::identity::references::{self, Redirects};
use crate::identity::{self, Identity};
use crate::list;
use crate::state::{Read, State};
use crate::tag::Tag;

pub(super) fn redirects(state: &mut dyn State, records: &[RecordRef]) -> Read<Redirects> {
    let sheets = state.sheets(records)?;
    Ok(records
        .iter()
        .zip(sheets)
        .filter_map(|(record, sheet)| Some((record.clone(), sheet.redirect()?.clone())))
        .collect())
}

/// Folds a source's claims under several ids as one, and without those that name a record that waits.
fn refolded(state: &mut dyn State, ids: &[RecordRef], source: &SourceCode) -> Read<Said> {
    let (mut claims, mut said) = (Vec::new(), Said::default());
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
    said.refold(claims, 0);
    Ok(said)
}

/// What each source says of a record, under any of its ids.
pub(crate) fn projection(state: &mut dyn State, record: &RecordRef, seq: i64) -> Read<BTreeMap<SourceCode, Said>> {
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
                said.fields.iter_mut().for_each(|(field, stated)| {
                    references::redirect_field(field, Arc::make_mut(&mut stated.0), &moved)
                });
                said
            }
            _ => refolded(state, &ids, &source)?,
        };
        shown.insert(source, said);
    }
    for (source, said) in &mut shown {
        for (field, stated) in &mut said.fields {
            match sheet.sources.get(source).and_then(|earlier| earlier.fields.get(field)) {
                Some(earlier) if list::same(field, &earlier.0, &stated.0) => stated.clone_from(earlier),
                _ => stated.1 = seq,
            }
        }
    }
    let kept = sheet.sources.iter().filter(|(source, _)| source.is_derived());
    shown.extend(kept.map(|(source, said)| (source.clone(), said.clone())));
    Ok(shown)
}

impl Work<'_> {
    pub(super) fn project(&mut self, record: &RecordRef) -> Read<()> {
        for record in BTreeSet::from([record.clone(), identity::home(&mut self.state, record)?]) {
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
    pub(super) fn users_of(&mut self, record: &RecordRef) -> Read<Vec<RecordRef>> {
        Ok(self.state.tagged(&[Tag::using(record)])?.concat())
    }

    /// Moves an id, and those that lead to it, to another home or to none. Their users are the caller's to project.
    pub(super) fn identify(&mut self, record: &RecordRef, identity: Option<Identity>) -> Read<()> {
        let old_home = identity::home(&mut self.state, record)?;
        self.update(record, |sheet| {
            sheet.keep_as_said();
            sheet.identity = identity;
        })?;
        let home = identity::home(&mut self.state, record)?;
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
