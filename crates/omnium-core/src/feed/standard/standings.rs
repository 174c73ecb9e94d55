//! An event's group tables and its bracket.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::fixtures::{Records, place};
use crate::base::error::StoreResult;
use crate::feed::names::Names;
use crate::model::field::BuiltinField;
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record::{Affiliations, Published};
use crate::rules::derive::stage_of;
use crate::sport::{Sports, table};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// What the bracket shows of a fixture.
const SHOWN: [&str; 9] = ["id", "name", "day", "start", "sides", "status", "result", "outcome", "result_status"];

pub(crate) fn event_of(fixture: &Published) -> Option<Id> {
    fixture.event().filter(|_| fixture.get(BuiltinField::Stage).is_string()).map(|event| event.id)
}

/// The groups by name, then the rounds in the order of play. A rubber or heat is shown by the fixture that it is under.
pub(crate) fn items(state: &mut dyn State, sports: &Sports, event: &Id) -> StoreResult<Vec<Value>> {
    let all =
        state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(&RecordRef::new(Kind::Event, event.clone()))])?;
    let mut fixtures = state.those_published(all)?;
    let staged = fixtures.iter().filter(|(_, fixture)| event_of(fixture).is_some());
    let staged: Vec<Value> = staged.map(|(record, _)| record.id.as_str().into()).collect();
    fixtures.retain(|(_, fixture)| !staged.contains(fixture.get(BuiltinField::Parent)));
    fixtures.sort_by_cached_key(|(_, fixture)| place(fixture));
    let mut names = Names::default();
    names.load_rows(state, fixtures.iter().flat_map(|(_, fixture)| fixture.competitor_rows()))?;

    names.load_held(state, fixtures.iter().map(|(_, fixture)| fixture.as_ref()))?;

    let mut stages = BTreeMap::<String, (usize, Records)>::new();
    for (turn, one) in fixtures.into_iter().enumerate() {
        if let Some(stage) = stage_of(&one.1) {
            stages.entry(stage).or_insert((turn, Vec::new())).1.push(one);
        }
    }
    let mut groups = Vec::new();
    let mut rounds = Vec::new();
    for (stage, (turn, fixtures)) in &stages {
        let all: Vec<&Published> = fixtures.iter().map(|(_, fixture)| fixture.as_ref()).collect();
        let name = all[0].get(BuiltinField::Stage);
        let rules = sports.rules_of(all[0]);
        let is_match = |fixture: &&Published| {
            [BuiltinField::Sides, BuiltinField::Result].iter().all(|list| fixture.rows(*list).len() <= 2)
        };
        if table::is_group(stage) && all.iter().all(is_match) {
            let orgs = all.iter().flat_map(|fixture| fixture.frozen_affiliations.orgs.clone()).collect();
            let rows =
                names.rows(&table::rows(rules.as_deref(), &all), &Affiliations { orgs, ..Affiliations::default() });
            groups.push(json!({"type": "group", "stage": name, "rows": rows}));
        } else {
            let fixtures: Vec<_> = fixtures.iter().map(|(record, fixture)| shown(&names, record, fixture)).collect();
            rounds.push((*turn, json!({"type": "round", "stage": name, "fixtures": fixtures})));
        }
    }
    rounds.sort_by_key(|(turn, _)| *turn);
    Ok(groups.into_iter().chain(rounds.into_iter().map(|(_, round)| round)).collect())
}

fn shown(names: &Names, record: &RecordRef, fixture: &Published) -> Map<String, Value> {
    let members = fixture.to_json(&record.id).into_iter().filter(|(name, _)| SHOWN.contains(&name.as_str()));
    members
        .map(|(name, value)| {
            (name, value.as_array().map(|rows| names.rows(rows, &fixture.frozen_affiliations)).unwrap_or(value))
        })
        .collect()
}
