//! A source that shares keys can come second. What it brings may be what a placeholder stood for, or what a key waited
//! for, so those are decided again.

use std::collections::BTreeSet;

use super::identify;
use super::work::DecisionDraft;
use crate::field::BuiltinField;
use crate::id::{Kind, RecordRef};
use crate::identity::Identity;
use crate::overlay::Overlay;
use crate::sheet::RecordState;
use crate::state::{State, StoreResult};
use crate::tag::IndexKey;

const TELLING: [BuiltinField; 6] = [
    BuiltinField::Name,
    BuiltinField::Sport,
    BuiltinField::Day,
    BuiltinField::Start,
    BuiltinField::Sides,
    BuiltinField::Org,
];

fn tells_more(before: &RecordState, after: &RecordState) -> bool {
    let differs = |(source, said): (_, &crate::claim::SourceValues)| {
        TELLING.iter().any(|field| {
            said.get(&(*field).into()) != before.sources.get(source).and_then(|earlier| earlier.get(&(*field).into()))
        })
    };
    after.key.is_none() && after.sources.iter().any(differs)
}

/// Matching reads published records, so the batch is first settled on a copy.
pub(super) fn after_shared_claims(work: &mut DecisionDraft<'_>) -> StoreResult<()> {
    let is_news = work.settings.has_own_keys()
        && work.record_drafts.values().any(|draft| tells_more(&draft.before, &draft.sheet));
    let listed = if is_news { work.state.tagged(&[IndexKey::to_review()])?.concat() } else { Vec::new() };
    if listed.is_empty() {
        return Ok(());
    }
    let (occasion, drafts) = (work.occasion, work.record_drafts.clone());
    let mut copy = Overlay::new(&mut work.state);
    let mut first = DecisionDraft::new(&mut copy, occasion, None);
    first.record_drafts = drafts;
    let settled = first.publish()?;
    copy.absorb(&settled);

    let mut tags = Vec::new();
    for changed in settled.records.iter().filter(|changed| tells_more(&changed.before, &changed.after)) {
        tags.extend(
            changed
                .after
                .published
                .as_ref()
                .and_then(|published| published.day(&occasion.settings.timezone))
                .map(IndexKey::day),
        );
        tags.extend(changed.after.names().iter().filter(|_| changed.record.kind != Kind::Fixture).map(IndexKey::named));
    }
    let near: BTreeSet<RecordRef> = copy.tagged(&tags)?.into_iter().flatten().collect();
    let mut open = BTreeSet::new();
    for (record, published) in listed.iter().zip(copy.published(&listed)?) {
        open.extend(published.is_none().then(|| record.clone()));
    }
    let mut twins = Vec::new();
    for record in near {
        if identify::is_loose(&mut copy, &record)? {
            open.insert(record);
        } else if let Some(twin) = identify::twin_of(&mut copy, occasion.settings, &record)? {
            twins.push((record, twin));
        }
    }
    let mut second = DecisionDraft::new(&mut copy, occasion, None);
    identify::decide(&mut second, open, BTreeSet::new())?;
    let decided = second
        .record_drafts
        .into_iter()
        .filter(|(_, draft)| draft.sheet.identity != draft.before.identity && draft.before.redirect().is_none());
    let decided: Vec<(RecordRef, Identity)> =
        decided.filter_map(|(record, draft)| Some((record, draft.sheet.identity?))).collect();

    let moved = decided.iter().map(|(record, _)| record.clone()).collect();
    work.record_drafts.keys().cloned().collect::<Vec<_>>().iter().try_for_each(|record| work.update(record, |_| ()))?;
    decided.into_iter().try_for_each(|(record, identity)| work.identify(&record, Some(identity)))?;
    for (record, twin) in twins {
        work.update(&record, |sheet| sheet.twin = Some(twin))?;
    }
    identify::decide(work, BTreeSet::new(), moved)
}
