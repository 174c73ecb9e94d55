//! Settles fixtures that have a say in each other: rubbers in their tie, heats in each other, a round in the next.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::PublishedRecord;
use crate::base::error::StoreResult;
use crate::decide;
use crate::decide::Decision;
use crate::decide::draft::{DecisionDraft, RecordDraft};
use crate::model::field::BuiltinField;
use crate::model::id::{Kind, RecordRef};
use crate::model::record::Published;
use crate::rules::derive;
use crate::rules::derive::FixtureDerivation;
use crate::rules::resolve::Resolution;
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

/// Above the depth of any draw. It ends the work on fixtures that feed each other in a ring.
const MAX_ROUNDS: usize = 32;
/// All that one fixture reads of another.
const TELLING: [BuiltinField; 10] = [
    BuiltinField::Status,
    BuiltinField::Result,
    BuiltinField::Sides,
    BuiltinField::Parent,
    BuiltinField::Event,
    BuiltinField::Stage,
    BuiltinField::Sport,
    BuiltinField::Format,
    BuiltinField::Name,
    BuiltinField::Outcome,
];

/// Those to look at again.
#[derive(Default)]
struct Dependents {
    index_keys: BTreeSet<IndexKey>,
    records: BTreeSet<RecordRef>,
}

fn parent(fixture: &Published) -> Option<RecordRef> {
    RecordRef::in_value(Kind::Fixture, fixture.get(BuiltinField::Parent))
}

fn differ(record_states: [&RecordState; 2], fields: &[BuiltinField]) -> bool {
    fields.iter().any(|field| {
        let [was, is] = record_states
            .map(|record_state| record_state.published.as_ref().and_then(|one| one.fields.get(&(*field).into())));
        was != is
    })
}

impl DecisionDraft<'_> {
    /// One that reads others is settled from its draft each time that they change, and only the last time counts.
    pub(crate) fn settle_fixtures(&mut self, decision: &mut Decision) -> StoreResult<()> {
        self.follow_renamed_events()?;
        let mut woken = Dependents { records: self.ties_of_the_moved(decision)?, ..Dependents::default() };
        let mut readers = BTreeMap::<RecordRef, (RecordDraft, Option<PublishedRecord>)>::new();
        let mut done = BTreeSet::new();
        for (record, record_draft) in self.take_drafts(Kind::Fixture) {
            let resolution = Resolution::of(&self.settings, Kind::Fixture, &record_draft.record_state);
            if FixtureDerivation::reads_others(&self.settings, &record_draft.record_state, &resolution) {
                woken.records.insert(record.clone());
                readers.insert(record, (record_draft, None));
                continue;
            }
            // Its actions can bring a format that qualifies.
            let kept = resolution.winners.contains_key(&BuiltinField::Actions.into()).then(|| record_draft.clone());
            let settled = self.conclude(&record, record_draft, resolution)?;
            if let Some(record_draft) = kept.filter(|_| settled.after.qualifies) {
                woken.records.insert(record.clone());
                readers.insert(record, (record_draft, None));
                continue;
            }
            self.wake(&record, [&settled.before, &settled.after], &mut woken);
            done.insert(record.clone());
            self.commit(record, settled, decision);
        }
        for _ in 0..MAX_ROUNDS {
            let Dependents { index_keys, mut records } = std::mem::take(&mut woken);
            records.extend(self.state.with_any_index_key(Kind::Fixture, &Vec::from_iter(index_keys))?);
            let records: Vec<RecordRef> = records.difference(&done).cloned().collect();
            if records.is_empty() {
                break;
            }
            for (record, record_state) in records.iter().zip(self.state.record_states(&records)?) {
                let is_known = readers.contains_key(record);
                let (record_draft, latest) =
                    readers.remove(record).unwrap_or_else(|| (RecordDraft::of(record_state), None));
                let resolution = Resolution::of(&self.settings, Kind::Fixture, &record_draft.record_state);
                if !is_known
                    && !FixtureDerivation::reads_others(&self.settings, &record_draft.record_state, &resolution)
                {
                    done.insert(record.clone());
                    continue;
                }
                let settled = self.conclude(record, record_draft.clone(), resolution)?;
                let last = latest.as_ref().map_or(&settled.before, |latest| &latest.after);
                self.wake(record, [last, &settled.after], &mut woken);
                self.show(record, last, &settled.after);
                readers.insert(record.clone(), (record_draft, Some(settled)));
            }
        }
        let settled = readers.into_iter().filter_map(|(record, (_, settled))| Some((record, settled?)));
        settled.for_each(|(record, settled)| self.commit(record, settled, decision));
        Ok(())
    }

    /// Events are settled after their fixtures, whose format can rest on the name that they are about to have.
    fn follow_renamed_events(&mut self) -> StoreResult<()> {
        for (event, record_draft) in self.record_drafts.iter().filter(|(record, _)| record.kind == Kind::Event) {
            let resolution = Resolution::of(&self.settings, Kind::Event, &record_draft.record_state);
            let name = |event: Option<&Published>| {
                event.map(|event| event.get(BuiltinField::Name).clone()).unwrap_or_default()
            };
            let new = name(
                decide::published_form(&self.settings, Kind::Event, &record_draft.record_state, &resolution).as_ref(),
            );
            if new != name(record_draft.before.published.as_deref()) {
                self.event_names.insert(event.clone(), new);
            }
        }
        let index_keys: Vec<IndexKey> = self.event_names.keys().map(IndexKey::naming).collect();
        let fixtures = self.state.with_any_index_key(Kind::Fixture, &index_keys)?;
        self.draft_all(&fixtures)
    }

    pub(crate) fn event_name(&mut self, resolution: &Resolution) -> StoreResult<Value> {
        let Some(event) = derive::event_to_ask(&self.settings, resolution) else { return Ok(Value::Null) };
        match self.event_names.get(&event) {
            Some(name) => Ok(name.clone()),
            None => Ok(self
                .state
                .one_published(&event)?
                .map(|event| event.get(BuiltinField::Name).clone())
                .unwrap_or_default()),
        }
    }

    fn wake(&self, record: &RecordRef, record_states: [&RecordState; 2], woken: &mut Dependents) {
        if differ(record_states, &TELLING) || record_states[0].redirect() != record_states[1].redirect() {
            let aliases = record_states[1].aliases.iter().map(|id| RecordRef::new(Kind::Fixture, id.clone()));
            woken.index_keys.extend(aliases.chain([record.clone()]).map(|record| IndexKey::fed_by(&record)));
            for fixture in record_states.iter().filter_map(|record_state| record_state.published.as_deref()) {
                woken.index_keys.extend(IndexKey::fed_by_stage_of(fixture));
                woken.records.extend(parent(fixture));
            }
        }
    }

    /// A player's team in a tie is known by his org, or by the team's members.
    fn ties_of_the_moved(&mut self, decision: &Decision) -> StoreResult<BTreeSet<RecordRef>> {
        let moved = decision
            .records
            .iter()
            .filter(|one| differ([&one.before, &one.after], &[BuiltinField::Org, BuiltinField::Members]));
        let index_keys: Vec<IndexKey> = moved.map(|participant| IndexKey::naming(&participant.record)).collect();
        let naming = self.state.with_any_index_key(Kind::Fixture, &index_keys)?;
        let mut ties = BTreeSet::new();
        for (record, fixture) in self.state.those_published(naming)? {
            let has_rubbers = self.settings.sports.rules_of(&fixture).is_some_and(|rules| rules.rubbers > 0);
            ties.extend(parent(&fixture).into_iter().chain(has_rubbers.then_some(record)));
        }
        Ok(ties)
    }
}
