//! What official results keep of the records around them: their competitors' orgs and members, the last values that no
//! source gives any longer, and their medals in an org's tally.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::base::error::StoreResult;
use crate::decide::ChangedRecord;
use crate::decide::draft::DecisionDraft;
use crate::model::field::{BuiltinField, Field, Medal};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record;
use crate::model::record::{Affiliations, Published};
use crate::rules::derive::medal_count;
use crate::rules::resolve::Resolution;
use crate::rules::{derive, official};
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

impl DecisionDraft<'_> {
    /// Has each official result hold on to the org and members that its competitors had, where `participants` changes
    /// those.
    pub(crate) fn hold_affiliations(&mut self, participants: &[ChangedRecord]) -> StoreResult<()> {
        let has_moved = |one: &&ChangedRecord| {
            [BuiltinField::Org, BuiltinField::Members]
                .iter()
                .any(|field| one.before.published_value(*field) != one.after.published_value(*field))
        };
        let moved: Vec<&ChangedRecord> = participants.iter().filter(has_moved).collect();
        let naming = self.state.indexed(&moved.iter().map(|one| IndexKey::naming(&one.record)).collect::<Vec<_>>())?;
        self.state.published(&naming.concat())?;
        for (ChangedRecord { record: who, before, .. }, results) in moved.into_iter().zip(naming) {
            let org = before.published.as_ref().and_then(|published| published.org());
            let members = before.published_value(BuiltinField::Members);
            for (result, published) in self.state.those_published(results)? {
                let is_held = published.frozen_affiliations.orgs.contains_key(&who.id)
                    || published.frozen_affiliations.members.contains_key(&who.id);
                if !published.is_locked() || !(is_held || org.is_some() || members.is_array()) {
                    continue;
                }
                // Whatever turns out to be unchanged, or not shown, the lock lets go of again.
                let Some(lock) = &mut self.record_draft(&result)?.record_state.official_state.lock else { continue };
                if let Some(org) = &org {
                    lock.frozen_affiliations.orgs.entry(who.id.clone()).or_insert_with(|| org.id.clone());
                }
                if members.is_array() && result.kind == Kind::Event {
                    lock.frozen_affiliations.members.entry(who.id.clone()).or_insert_with(|| members.clone());
                }
            }
        }
        Ok(())
    }

    /// What their own records give for the competitors that a lock holds anything of, and for an event's medallists.
    pub(crate) fn affiliations(
        &mut self,
        kind: Kind,
        record_state: &RecordState,
        resolution: &Resolution,
    ) -> StoreResult<Affiliations> {
        let participant = |id: &Id| RecordRef::new(Kind::Participant, id.clone());
        let mut competitors: Vec<RecordRef> = record_state.awarded_for.keys().map(participant).collect();
        if let Some(lock) = &record_state.official_state.lock {
            competitors.extend(
                lock.frozen_affiliations.orgs.keys().chain(lock.frozen_affiliations.members.keys()).map(participant),
            );
            for medals in [lock.value(&BuiltinField::Medals.into()), resolution.value(&BuiltinField::Medals.into())] {
                competitors.extend(derive::medals_in(medals).into_iter().map(|(who, _)| who));
            }
        }
        let mut affiliations = Affiliations::default();
        for (who, published) in self.state.those_published(competitors)? {
            affiliations.orgs.extend(published.org().map(|org| (who.id.clone(), org.id)));
            if kind == Kind::Event && published.get(BuiltinField::Members).is_array() {
                affiliations.members.insert(who.id, published.get(BuiltinField::Members).clone());
            }
        }
        Ok(affiliations)
    }

    /// The orgs that the official fixtures which give an event's medals hold for their medallists.
    pub(crate) fn orgs_awarded_for(&mut self, event: &RecordRef) -> StoreResult<BTreeMap<Id, Id>> {
        let awarding = self.state.indexed(&[IndexKey::awarding(event)])?.concat();
        let mut orgs = BTreeMap::new();
        for (_, fixture) in self.state.those_published(awarding)? {
            for (who, _) in derive::medals_given(&fixture) {
                orgs.extend(fixture.frozen_affiliations.orgs.get(&who).map(|org| (who, org.clone())));
            }
        }
        Ok(orgs)
    }

    /// The last published values that stay although no source gives them now, because an official result shows them.
    pub(crate) fn values_to_keep(
        &mut self,
        record: &RecordRef,
        record_state: &RecordState,
        resolution: &Resolution,
    ) -> StoreResult<BTreeMap<Field, Arc<Value>>> {
        if record_state.redirect().is_some() {
            return Ok(BTreeMap::new());
        }
        let last = record_state.published.as_ref().map_or(&record_state.retained_fields, |published| &published.fields);
        let unsaid = last.iter().filter(|(field, _)| !resolution.winners.contains_key(field));
        let mut kept: BTreeMap<Field, Arc<Value>> =
            unsaid.map(|(field, value)| (field.clone(), value.clone())).collect();

        if record_state.official_state.lock.is_some() && self.reopened.as_ref() != Some(record) {
            kept.retain(|field, _| !official::lockable(record.kind).any(|locked| locked == *field));
            return Ok(kept);
        }
        kept.retain(|field, _| official::fields_shown_of(record.kind).iter().any(|shown| field.is(*shown)));
        if !kept.is_empty() && !self.is_shown_by_an_official_result(record)? {
            // What was kept for a result that has been corrected since stays, as its correction still shows it.
            kept.retain(|field, _| self.reopened.is_none() && record_state.retained_fields.contains_key(field));
        }

        if let Some(tally) = self.tally_to_keep(record_state, resolution.value(&BuiltinField::Tally.into()))? {
            kept.insert(BuiltinField::Tally.into(), Arc::new(tally));
        }
        Ok(kept)
    }

    fn is_shown_by_an_official_result(&mut self, record: &RecordRef) -> StoreResult<bool> {
        let results = official::results_showing(&mut self.state, record)?;
        Ok(results.iter().any(|result| self.reopened.as_ref() != Some(result)))
    }

    /// What an org's tally is in place of `offered`, if that would take official medals out of the medal table.
    pub(crate) fn tally_to_keep(&mut self, org: &RecordState, offered: &Value) -> StoreResult<Option<Value>> {
        let last = org.published_value(BuiltinField::Tally);
        let won = |medal: &Medal| org.medals_won.values().filter(|held| *held == medal).count() as u64;
        if Medal::ALL.iter().all(|medal| medal_count(offered, medal) >= medal_count(last, medal).min(won(medal))) {
            return Ok(None);
        }
        let (events, medals): (Vec<RecordRef>, Vec<&Medal>) =
            org.medals_won.iter().filter_map(|(key, medal)| Some((derive::event_of_won_key(key)?, medal))).unzip();
        let events = self.state.published(&events)?;
        let is_official = |event: &Option<Arc<Published>>| event.as_ref().is_some_and(|event| event.is_locked());
        let official: Vec<&Medal> =
            medals.into_iter().zip(&events).filter(|(_, event)| is_official(event)).map(|(medal, _)| medal).collect();

        let mut tally = serde_json::Map::new();
        for medal in Medal::ALL {
            let least = medal_count(last, medal).min(official.iter().filter(|held| **held == medal).count() as u64);
            tally.insert(medal.name().to_owned(), medal_count(offered, medal).max(least).into());
        }
        let tally = Value::from(tally);
        let is_raised = Medal::ALL.iter().any(|medal| medal_count(&tally, medal) > medal_count(offered, medal));
        Ok(if is_raised { Some(tally) } else { None })
    }

    /// Lets the records that a reopened result has kept be settled again.
    pub(crate) fn release_kept(&mut self, result: &RecordRef) -> StoreResult<()> {
        self.reopened = Some(result.clone());
        let Some(published) = self.state.one_published(result)? else { return Ok(()) };
        let mut shown: Vec<RecordRef> =
            published.event().into_iter().chain(published.frozen_affiliations.named()).collect();
        for row in published.competitor_rows() {
            shown.extend(record::competitor(row).into_iter().chain(record::members(&row["members"])));
        }
        for (_, named) in self.state.those_published(shown.clone())? {
            shown.extend(named.org().into_iter().chain(record::members(named.get(BuiltinField::Members))));
        }
        let record_states = self.state.record_states(&shown)?;
        let kept: Vec<RecordRef> = shown
            .into_iter()
            .zip(record_states)
            .filter(|(_, record_state)| !record_state.retained_fields.is_empty())
            .map(|(record, _)| record)
            .collect();
        self.draft_all(&kept)
    }
}
