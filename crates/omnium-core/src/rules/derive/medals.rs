//! An event's medals from its fixtures, and an org's tally from the medals.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::error::StoreResult;
use crate::model::field::{BuiltinField, Medal, Status};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record::Published;
use crate::model::{compare, keyed_list, record};
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

fn medal_in(value: &Value) -> Option<Medal> {
    value.as_str().and_then(Medal::parse)
}

/// The medals that a fixture gives: those on its rows, and once it is finished those that `awards` gives to places.
pub(crate) fn medals_given(fixture: &Published) -> Vec<(Id, Medal)> {
    let is_finished = fixture.status() == Some(Status::Finished);
    if !is_finished && fixture.status().is_some() {
        return Vec::new();
    }
    let rows = fixture.rows(BuiltinField::Result);
    let awards = if is_finished { fixture.rows(BuiltinField::Awards) } else { &[] };
    // Two winners are a slip, as when a hand edit names the new one and leaves the old. A shared place is said by rank.
    let has_one_winner = rows.iter().filter(|row| row["winner"] == true).count() == 1;
    let is_decided_duel = rows.len() == 2 && has_one_winner;
    let by_place = |row: &Value| {
        if compare::is_disqualified(row) {
            return None;
        }
        // The winner of a match for bronze may be ranked third, and is still first in that match.
        let place = match row["winner"] == true {
            true if is_decided_duel => 1,
            false if is_decided_duel => 2,
            won => row["rank"].as_u64().or((won && has_one_winner).then_some(1))?,
        };
        medal_in(awards.get(usize::try_from(place).ok()?.checked_sub(1)?)?)
    };
    let given = |row: &Value| {
        let medal = medal_in(&row["medal"]).or_else(|| by_place(row))?;
        Some((record::competitor(row)?.id, medal))
    };
    rows.iter().filter_map(given).collect()
}

/// The event in which a fixture gives medals, and those medals.
pub(crate) fn award(fixture: &Published) -> Option<(RecordRef, Vec<(Id, Medal)>)> {
    Some((fixture.event()?, medals_given(fixture))).filter(|(_, medals)| !medals.is_empty())
}

/// Each event's medals, from its fixtures.
pub(crate) fn medals_of(state: &mut dyn State, events: &[RecordRef]) -> StoreResult<Vec<Option<Value>>> {
    let awarding = state.indexed(&events.iter().map(IndexKey::awarding).collect::<Vec<_>>())?;
    let fixtures: BTreeMap<_, _> = state.those_published(awarding.concat())?.into_iter().collect();
    Ok(awarding
        .iter()
        .map(|own| event_medals(own.iter().filter_map(|record| fixtures.get(record).map(AsRef::as_ref))))
        .collect())
}

/// A competitor who is given two medals keeps the better.
fn event_medals<'a>(fixtures: impl Iterator<Item = &'a Published>) -> Option<Value> {
    let mut best: BTreeMap<Id, Medal> = BTreeMap::new();
    for (competitor, medal) in fixtures.flat_map(medals_given) {
        best.entry(competitor).and_modify(|held| *held = medal.min(*held)).or_insert(medal);
    }
    let mut medals: Vec<_> = best.into_iter().collect();
    medals.sort_by_key(|(_, medal)| *medal);
    let rows = medals.iter().map(|(competitor, medal)| json!({"competitor": competitor, "medal": medal}));
    (!medals.is_empty()).then(|| rows.collect())
}

/// The published medals of an event.
pub(crate) fn medals_won(event: Option<&Published>) -> Vec<(RecordRef, Medal)> {
    event.map(|event| medals_in(event.get(BuiltinField::Medals))).unwrap_or_default()
}

pub(crate) fn medals_in(medals: &Value) -> Vec<(RecordRef, Medal)> {
    keyed_list::rows(medals)
        .iter()
        .filter_map(|row| Some((record::competitor(row)?, medal_in(&row["medal"])?)))
        .collect()
}

/// The key of a medal in [`Sheet::won`].
pub(crate) fn won_key(event: &RecordRef, competitor: &RecordRef) -> String {
    format!("{}/{}", event.id, competitor.id)
}

pub(crate) fn event_of_won_key(key: &str) -> Option<RecordRef> {
    RecordRef::in_value(Kind::Event, &key.split_once('/')?.0.into())
}

/// With no medal to count, `derived` says nothing, so that a desk with only a source's table can publish that.
/// But when it has counted for an org before, it says zero, or a table from before the last medal went would return.
pub(crate) fn tally(won: &BTreeMap<String, Medal>, record_state: &RecordState) -> Option<Value> {
    let has_tally = |is_derived| {
        record_state.sources.iter().any(|(source, source_values)| {
            source.is_derived() == is_derived && source_values.get(&BuiltinField::Tally.into()).is_some()
        })
    };
    let count = |medal: &Medal| (medal.name(), won.values().filter(|held| *held == medal).count());
    (!won.is_empty() || (has_tally(true) && has_tally(false))).then(|| Medal::ALL.iter().map(count).collect())
}

/// How many medals of one colour a tally has.
pub(crate) fn medal_count(tally: &Value, medal: &Medal) -> u64 {
    tally[medal.name()].as_u64().unwrap_or(0)
}

pub(crate) fn medal_total(tally: &Value) -> u64 {
    Medal::ALL.iter().map(|medal| medal_count(tally, medal)).sum()
}
