//! Carries a decision's results on to their events' medals, and those on to the orgs' tallies.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::base::error::StoreResult;
use crate::decide::ChangedRecord;
use crate::decide::draft::{DecisionDraft, RecordDraft};
use crate::model::field::{BuiltinField, Field, Medal};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record::Published;
use crate::rules::derive;
use crate::state::claim::SourceValues;
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::siblings::MedalPlaces;
use crate::state::store::State;

/// A medal that an org gains or loses.
struct MedalMove {
    org: RecordRef,
    /// The medal's key in [`RecordState::medals_won`].
    key: String,
    /// The medal that the org gains, or `None` if it loses the one under `key`.
    gained: Option<Medal>,
}

/// All that an event reads of one of its fixtures to derive its medals.
#[derive(PartialEq)]
pub(super) struct AwardTerms<'a> {
    pub(super) event: RecordRef,
    /// The medals that the fixture gives, each with its competitor's id.
    medals: Vec<(Id, Medal)>,
    /// The fixture's `awards` field.
    awards: &'a Value,
    /// The org that the fixture's lock has frozen for each competitor, by the competitor's id.
    frozen_orgs: &'a BTreeMap<Id, Id>,
}

/// A fixture's award terms, or `None` if the fixture has no bearing on medals.
pub(super) fn award_terms(fixture: &Published) -> Option<AwardTerms<'_>> {
    let medals = derive::medals_given(fixture);
    let awards = fixture.get(BuiltinField::Awards);
    if medals.is_empty() && awards.is_null() {
        return None;
    }
    Some(AwardTerms { event: fixture.event()?, medals, awards, frozen_orgs: &fixture.frozen_affiliations.orgs })
}

impl DecisionDraft<'_> {
    /// Works out what `derived` says about the medals of each event that is to be derived again.
    pub(super) fn derive_medals(&mut self) -> StoreResult<()> {
        let events: Vec<RecordRef> = std::mem::take(&mut self.events_to_derive).into_iter().collect();
        let medals = derive::medals_of(&mut self.state, &events)?;
        self.draft_all(&events)?;
        let seq = self.signed.seq;
        for (event, medals) in events.iter().zip(medals) {
            let awarded_for = self.orgs_awarded_for(event)?;
            let record_state = &mut self.record_draft(event)?.record_state;
            derive::set_derived_value(record_state, BuiltinField::Medals, medals, seq);
            record_state.awarded_for = awarded_for;
        }
        Ok(())
    }

    /// Counts the medal places of each event whose medals several inputs list. The `awards` of the event's fixtures say
    /// how far those lists can add up.
    pub(super) fn count_medal_places(&mut self) -> StoreResult<()> {
        let field = Field::from(BuiltinField::Medals);
        let has_several_lists = |source_values: &SourceValues| {
            source_values.with_siblings().skip(1).filter(|sibling| sibling.get(&field).is_some()).count() > 1
        };
        let events = self
            .record_drafts
            .iter()
            .filter(|(_, record_draft)| record_draft.record_state.sources.values().any(has_several_lists));
        for event in events.map(|(event, _)| event.clone()).collect::<Vec<_>>() {
            let fixtures = self.state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(&event)])?;
            let fixtures = self.state.published(&fixtures)?;
            self.record_draft(&event)?.record_state.medal_places =
                MedalPlaces::awarded_by(fixtures.iter().flatten().map(Arc::as_ref));
        }
        Ok(())
    }

    /// Moves medals between orgs to follow `changed_records`, and counts again the tally of every org that has a draft.
    pub(super) fn derive_tallies(&mut self, changed_records: &[ChangedRecord]) -> StoreResult<()> {
        let moves = self.medal_moves(changed_records)?;
        let orgs: Vec<RecordRef> =
            moves.iter().map(|medal_move| medal_move.org.clone()).collect::<BTreeSet<_>>().into_iter().collect();
        self.draft_all(&orgs)?;
        for MedalMove { org, key, gained } in moves {
            let won = &mut self.record_draft(&org)?.record_state.medals_won;
            match gained {
                Some(medal) => won.insert(key, medal),
                None => won.remove(&key),
            };
        }
        let seq = self.signed.seq;
        // Whether `derived` says zero also rests on what the sources say, so every org that has changed is counted.
        for (org, RecordDraft { record_state, .. }) in
            self.record_drafts.iter_mut().filter(|(record, _)| record.kind == Kind::Org)
        {
            if self.is_retracting && record_state.medals_won.is_empty() && orgs.contains(org) {
                derive::set_derived_value(record_state, BuiltinField::Tally, None, seq);
            }
            let tally = derive::tally(&record_state.medals_won, record_state);
            derive::set_derived_value(record_state, BuiltinField::Tally, tally, seq);
        }
        Ok(())
    }

    /// Lists the medals that move between orgs. For each event whose medals changed, or one of whose competitors
    /// changed org, every old medal leaves its old org, and then every new medal goes to its new org.
    fn medal_moves(&mut self, changed_records: &[ChangedRecord]) -> StoreResult<Vec<MedalMove>> {
        let org_of = |record_state: &RecordState| record_state.published.as_ref().and_then(|published| published.org());
        let moved = changed_records.iter().filter(|changed| org_of(&changed.before) != org_of(&changed.after));
        let old_orgs: BTreeMap<_, _> = moved.map(|changed| (&changed.record, org_of(&changed.before))).collect();
        let index_keys: Vec<IndexKey> = old_orgs.keys().map(|participant| IndexKey::naming(participant)).collect();
        let naming = self.state.with_any_index_key(Kind::Event, &index_keys)?;
        let mut events: BTreeMap<RecordRef, [Option<Arc<Published>>; 2]> = BTreeMap::new();
        for (event, published) in self.state.filter_published(naming)? {
            events.insert(event, [Some(published.clone()), Some(published)]);
        }
        for changed in changed_records.iter().filter(|changed| changed.record.kind == Kind::Event) {
            let versions = [changed.before.published.clone(), changed.after.published.clone()];
            let [old_terms, new_terms] = versions.each_ref().map(|event| {
                let lock_terms = event.as_ref().map(|event| (&event.frozen_affiliations.orgs, event.is_locked()));
                (derive::medals_won(event.as_deref()), lock_terms)
            });
            if old_terms != new_terms {
                events.insert(changed.record.clone(), versions);
            }
        }

        let medals = events.values().flatten().flat_map(|event| derive::medals_won(event.as_deref()));
        let published = self.state.filter_published(medals.map(|(competitor, _)| competitor).collect())?;
        let orgs: BTreeMap<_, _> =
            published.into_iter().filter_map(|(competitor, values)| Some((competitor, values.org()?))).collect();
        let mut moves = Vec::new();
        for (event, [before, after]) in &events {
            let frozen_org = |event: &Option<Arc<Published>>, competitor: &RecordRef| {
                event.as_ref()?.frozen_affiliations.org_of(competitor)
            };
            for (competitor, _) in derive::medals_won(before.as_deref()) {
                let own_org = match old_orgs.get(&competitor) {
                    Some(old_org) => old_org.clone(),
                    None => orgs.get(&competitor).cloned(),
                };
                if let Some(org) = frozen_org(before, &competitor).or(own_org) {
                    moves.push(MedalMove { org, key: derive::won_key(event, &competitor), gained: None });
                }
            }
            for (competitor, medal) in derive::medals_won(after.as_deref()) {
                if let Some(org) = frozen_org(after, &competitor).or_else(|| orgs.get(&competitor).cloned()) {
                    moves.push(MedalMove { org, key: derive::won_key(event, &competitor), gained: Some(medal) });
                }
            }
        }
        Ok(moves)
    }
}
