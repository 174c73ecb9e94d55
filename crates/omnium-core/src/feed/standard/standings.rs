//! Builds the items of an event's standings: its group tables and its bracket.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::fixtures::{Records, sort_key};
use crate::base::error::StoreResult;
use crate::feed::names::Names;
use crate::model::field::BuiltinField;
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record::{Affiliations, Published};
use crate::rules::derive::stage_of;
use crate::sport::{Sports, table};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// The members of a fixture that the bracket shows.
const BRACKET_MEMBERS: [&str; 9] =
    ["id", "name", "day", "start", "sides", "status", "result", "outcome", "result_status"];

/// The event in whose standings a fixture appears. A fixture without a stage appears in none.
pub(crate) fn event_of(fixture: &Published) -> Option<Id> {
    if !fixture.get(BuiltinField::Stage).is_string() {
        return None;
    }
    fixture.event().map(|event| event.id)
}

/// Makes an event's items: the groups by name, then the rounds in the order of play. A rubber or heat is shown only
/// through the fixture that it is under.
pub(crate) fn items(state: &mut dyn State, sports: &Sports, event: &Id) -> StoreResult<Vec<Value>> {
    let all =
        state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(&RecordRef::new(Kind::Event, event.clone()))])?;
    let mut fixtures = state.filter_published(all)?;
    let staged = fixtures.iter().filter(|(_, fixture)| event_of(fixture).is_some());
    let staged: Vec<Value> = staged.map(|(record, _)| record.id.as_str().into()).collect();
    fixtures.retain(|(_, fixture)| !staged.contains(fixture.get(BuiltinField::Parent)));
    fixtures.sort_by_cached_key(|(_, fixture)| sort_key(fixture));
    let mut names = Names::default();
    names.load_rows(state, fixtures.iter().flat_map(|(_, fixture)| fixture.competitor_rows()))?;
    names.load_frozen(state, fixtures.iter().map(|(_, fixture)| fixture.as_ref()))?;

    // Each stage has the position of its first fixture in the order of play, and its fixtures.
    let mut stages = BTreeMap::<String, (usize, Records)>::new();
    for (position, (record, fixture)) in fixtures.into_iter().enumerate() {
        if let Some(stage) = stage_of(&fixture) {
            stages.entry(stage).or_insert((position, Vec::new())).1.push((record, fixture));
        }
    }
    let mut groups = Vec::new();
    let mut rounds = Vec::new();
    for (stage, (position, fixtures)) in &stages {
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
            let fixtures: Vec<_> =
                fixtures.iter().map(|(record, fixture)| bracket_item(&names, record, fixture)).collect();
            rounds.push((*position, json!({"type": "round", "stage": name, "fixtures": fixtures})));
        }
    }
    rounds.sort_by_key(|(position, _)| *position);
    Ok(groups.into_iter().chain(rounds.into_iter().map(|(_, round)| round)).collect())
}

fn bracket_item(names: &Names, record: &RecordRef, fixture: &Published) -> Map<String, Value> {
    let members = fixture.to_json(&record.id).into_iter().filter(|(name, _)| BRACKET_MEMBERS.contains(&name.as_str()));
    members
        .map(|(name, value)| {
            (name, value.as_array().map(|rows| names.rows(rows, &fixture.frozen_affiliations)).unwrap_or(value))
        })
        .collect()
}
