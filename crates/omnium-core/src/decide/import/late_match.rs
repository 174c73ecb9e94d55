//! A source that shares keys can come second. What it brings may be what a placeholder stood for, or what a key waited
//! for, so those are decided again.

use std::collections::BTreeSet;

use super::identify;
use crate::base::error::StoreResult;
use crate::decide::draft::DecisionDraft;
use crate::decide::overlay::Overlay;
use crate::model::field::BuiltinField;
use crate::model::id::{Kind, RecordRef};
use crate::state::claim::SourceValues;
use crate::state::identity::Identity;
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

const TELLING: [BuiltinField; 6] = [
    BuiltinField::Name,
    BuiltinField::Sport,
    BuiltinField::Day,
    BuiltinField::Start,
    BuiltinField::Sides,
    BuiltinField::Org,
];

fn tells_more(before: &RecordState, after: &RecordState) -> bool {
    let differs = |(source, source_values): (_, &SourceValues)| {
        TELLING.iter().any(|field| {
            source_values.get(&(*field).into())
                != before.sources.get(source).and_then(|earlier| earlier.get(&(*field).into()))
        })
    };
    after.key.is_none() && after.sources.iter().any(differs)
}

/// Matching reads published records, so the batch is first settled on a copy.
pub(crate) fn after_shared_claims(draft: &mut DecisionDraft<'_>) -> StoreResult<()> {
    let is_news = draft.settings.has_own_keys()
        && draft
            .record_drafts
            .values()
            .any(|record_draft| tells_more(&record_draft.before, &record_draft.record_state));
    let listed = if is_news { draft.state.indexed(&[IndexKey::to_review()])?.concat() } else { Vec::new() };
    if listed.is_empty() {
        return Ok(());
    }
    let context = draft.context;
    let drafts = draft.record_drafts.clone();
    let mut copy = Overlay::new(&mut draft.state);
    let mut first = DecisionDraft::new(&mut copy, context);
    first.record_drafts = drafts;
    let settled = first.publish()?;
    copy.absorb(&settled);

    let mut index_keys = Vec::new();
    for changed in settled.records.iter().filter(|changed| tells_more(&changed.before, &changed.after)) {
        index_keys.extend(
            changed
                .after
                .published
                .as_ref()
                .and_then(|published| published.day(&context.settings.timezone))
                .map(IndexKey::day),
        );
        index_keys
            .extend(changed.after.names().iter().filter(|_| changed.record.kind != Kind::Fixture).map(IndexKey::named));
    }
    let near: BTreeSet<RecordRef> = copy.indexed(&index_keys)?.into_iter().flatten().collect();
    let mut open = BTreeSet::new();
    for (record, published) in listed.iter().zip(copy.published(&listed)?) {
        open.extend(published.is_none().then(|| record.clone()));
    }
    let mut twins = Vec::new();
    for record in near {
        if identify::is_loose(&mut copy, &record)? {
            open.insert(record);
        } else if let Some(twin) = identify::twin_of(&mut copy, context.settings, &record)? {
            twins.push((record, twin));
        }
    }
    let mut second = DecisionDraft::new(&mut copy, context);
    identify::decide(&mut second, open, BTreeSet::new())?;
    let decided = second.record_drafts.into_iter().filter(|(_, record_draft)| {
        record_draft.record_state.identity != record_draft.before.identity && record_draft.before.redirect().is_none()
    });
    let decided: Vec<(RecordRef, Identity)> =
        decided.filter_map(|(record, record_draft)| Some((record, record_draft.record_state.identity?))).collect();

    let moved = decided.iter().map(|(record, _)| record.clone()).collect();
    draft
        .record_drafts
        .keys()
        .cloned()
        .collect::<Vec<_>>()
        .iter()
        .try_for_each(|record| draft.update(record, |_| ()))?;
    decided.into_iter().try_for_each(|(record, identity)| draft.identify(&record, Some(identity)))?;
    for (record, twin) in twins {
        draft.update(&record, |record_state| record_state.twin = Some(twin))?;
    }
    identify::decide(draft, BTreeSet::new(), moved)
}
