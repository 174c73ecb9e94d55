//! Derives an event's medals from its fixtures, and an org's tally from the medals.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::error::StoreResult;
use crate::model::field::{BuiltinField, Medal, Status};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record::Published;
use crate::model::rows::{MedalRow, ResultRow};
use crate::model::{compare, record};
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

/// The medals that a fixture gives: those on its rows, and once it is finished those that `awards` gives to places.
pub(crate) fn medals_given(fixture: &Published) -> Vec<(Id, Medal)> {
    let is_finished = fixture.status() == Some(Status::Finished);
    if !is_finished && fixture.status().is_some() {
        return Vec::new();
    }
    let rows = ResultRow::all(fixture.get(BuiltinField::Result));
    let awards = if is_finished { fixture.rows(BuiltinField::Awards) } else { &[] };
    // Two winners are a slip, as when a hand edit names the new one and leaves the old. A shared place is said by rank.
    let has_one_winner = rows.clone().filter(|row| row.is_winner()).count() == 1;
    let is_decided_head_to_head = rows.len() == 2 && has_one_winner;
    let by_place = |row: ResultRow<'_>| {
        if compare::is_disqualified(row.0) {
            return None;
        }
        // The winner of a match for bronze may be ranked third, and is still first in that match.
        let place = match row.rank() {
            _ if is_decided_head_to_head => {
                if row.is_winner() {
                    1
                } else {
                    2
                }
            }
            Some(rank) => rank,
            None if row.is_winner() && has_one_winner => 1,
            None => return None,
        };
        let award = awards.get(usize::try_from(place).ok()?.checked_sub(1)?)?;
        Medal::parse(award.as_str()?)
    };
    rows.filter_map(|row| {
        let medal = row.medal().or_else(|| by_place(row))?;
        Some((record::competitor(row.0)?.id, medal))
    })
    .collect()
}

/// The event in which a fixture gives medals, and those medals.
pub(crate) fn award(fixture: &Published) -> Option<(RecordRef, Vec<(Id, Medal)>)> {
    let event = fixture.event()?;
    let medals = medals_given(fixture);
    if medals.is_empty() { None } else { Some((event, medals)) }
}

/// Derives the medals of each of `events` from its fixtures. An event whose fixtures give none has `None`.
pub(crate) fn medals_of(state: &mut dyn State, events: &[RecordRef]) -> StoreResult<Vec<Option<Value>>> {
    let awarding = state.indexed(&events.iter().map(IndexKey::awarding).collect::<Vec<_>>())?;
    let fixtures: BTreeMap<_, _> = state.filter_published(awarding.concat())?.into_iter().collect();
    Ok(awarding
        .iter()
        .map(|own| event_medals(own.iter().filter_map(|record| fixtures.get(record).map(AsRef::as_ref))))
        .collect())
}

/// Lists the medals that one event's fixtures give, gold first. A competitor who is given two medals keeps the better.
fn event_medals<'a>(fixtures: impl Iterator<Item = &'a Published>) -> Option<Value> {
    let mut best: BTreeMap<Id, Medal> = BTreeMap::new();
    for (competitor, medal) in fixtures.flat_map(medals_given) {
        best.entry(competitor).and_modify(|earlier| *earlier = medal.min(*earlier)).or_insert(medal);
    }
    let mut medals: Vec<_> = best.into_iter().collect();
    medals.sort_by_key(|(_, medal)| *medal);
    let rows = medals.iter().map(|(competitor, medal)| json!({"competitor": competitor, "medal": medal}));
    if medals.is_empty() { None } else { Some(rows.collect()) }
}

/// The published medals of an event.
pub(crate) fn medals_won(event: Option<&Published>) -> Vec<(RecordRef, Medal)> {
    event.map(|event| medals_in(event.get(BuiltinField::Medals))).unwrap_or_default()
}

/// Lists each competitor in a `medals` value, with their medal.
pub(crate) fn medals_in(medals: &Value) -> Vec<(RecordRef, Medal)> {
    MedalRow::all(medals).filter_map(|row| Some((record::competitor(row.0)?, row.medal()?))).collect()
}

/// The key of a medal in [`RecordState::medals_won`].
pub(crate) fn won_key(event: &RecordRef, competitor: &RecordRef) -> String {
    format!("{}/{}", event.id, competitor.id)
}

pub(crate) fn event_of_won_key(key: &str) -> Option<RecordRef> {
    RecordRef::in_value(Kind::Event, &key.split_once('/')?.0.into())
}

/// Counts an org's tally from the medals that it has `won`.
///
/// With no medal to count, `derived` says nothing, so that a desk with only a source's table can publish that. But when
/// it has counted for the org before, it says zero, or a table from before the last medal went would return.
pub(crate) fn tally(won: &BTreeMap<String, Medal>, record_state: &RecordState) -> Option<Value> {
    let has_tally = |is_derived| {
        record_state.sources.iter().any(|(source, source_values)| {
            source.is_derived() == is_derived && source_values.get(&BuiltinField::Tally.into()).is_some()
        })
    };
    if won.is_empty() && !(has_tally(true) && has_tally(false)) {
        return None;
    }
    Some(Medal::ALL.iter().map(|medal| (medal.name(), won.values().filter(|own| *own == medal).count())).collect())
}

/// How many medals of one colour a tally has.
pub(crate) fn medal_count(tally: &Value, medal: &Medal) -> u64 {
    tally[medal.name()].as_u64().unwrap_or(0)
}

pub(crate) fn medal_total(tally: &Value) -> u64 {
    Medal::ALL.iter().map(|medal| medal_count(tally, medal)).sum()
}
