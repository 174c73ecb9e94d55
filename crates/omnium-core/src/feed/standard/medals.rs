//! Builds the items of the medal table, and of the lists of medals.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::base::error::StoreResult;
use crate::feed::names::{Names, put};
use crate::model::field::{BuiltinField, Medal};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record;
use crate::model::record::Published;
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// Reads the published records of `kind` that have any of the index keys.
fn indexed(
    state: &mut dyn State,
    kind: Kind,
    index_keys: &[IndexKey],
) -> StoreResult<Vec<(RecordRef, Arc<Published>)>> {
    let records = state.with_any_index_key(kind, index_keys)?;
    state.filter_published(records)
}

/// Makes the medal table's lines, by golds, then silvers, then bronzes. Orgs that are not ranked come last, with no
/// rank.
pub(crate) fn table(state: &mut dyn State) -> StoreResult<Vec<Value>> {
    let orgs = indexed(state, Kind::Org, &[IndexKey::with_tally()])?;
    let line = |(org, published): &(RecordRef, Arc<Published>)| {
        let counts = [Medal::Gold, Medal::Silver, Medal::Bronze]
            .map(|medal| published.get(BuiltinField::Tally)[medal.name()].as_u64().unwrap_or(0));
        let name = published.text(BuiltinField::Name).unwrap_or(org.id.as_str()).to_owned();
        (*published.get(BuiltinField::Ranked) == false, Reverse(counts), org.id.clone(), name)
    };
    let mut lines: Vec<_> = orgs.iter().map(line).filter(|(_, counts, ..)| counts.0 != [0; 3]).collect();
    lines.sort();
    let item = |(is_unranked, counts, org, name): &(bool, Reverse<[u64; 3]>, Id, String)| {
        let rank = if *is_unranked {
            None
        } else {
            Some(lines.partition_point(|(unranked, other, ..)| !unranked && other < counts) + 1)
        };
        let [gold, silver, bronze] = counts.0;
        json!({
            "rank": rank,
            "org": org,
            "name": name,
            "gold": gold,
            "silver": silver,
            "bronze": bronze,
            "total": gold + silver + bronze,
        })
    };
    Ok(lines.iter().map(item).collect())
}

/// Makes an item for each medal, or for each medal of `org`, sorted by sport and event.
pub(crate) fn list(state: &mut dyn State, org: Option<&Id>) -> StoreResult<Vec<Value>> {
    let org = org.map(|org| RecordRef::new(Kind::Org, org.clone()));
    let index_keys = match &org {
        Some(org) => state
            .with_any_index_key(Kind::Participant, &[IndexKey::naming(org)])?
            .iter()
            .chain([org])
            .map(IndexKey::naming)
            .collect(),
        None => vec![IndexKey::with_medals()],
    };
    let mut events = indexed(state, Kind::Event, &index_keys)?;
    events.sort_by(|(_, a), (_, b)| a.text(BuiltinField::Sport).cmp(&b.text(BuiltinField::Sport)));
    let rows = || {
        events
            .iter()
            .flat_map(|(record, event)| event.rows(BuiltinField::Medals).iter().map(move |row| (record, event, row)))
    };
    let mut names = Names::default();
    names.load_rows(state, rows().map(|(.., row)| row))?;
    names.load_frozen(state, events.iter().map(|(_, event)| event.as_ref()))?;
    let rows: Vec<_> = rows()
        .filter(|(_, event, row)| org.is_none() || names.org_of(row, &event.frozen_affiliations) == org)
        .collect();
    let team_members = |names: &Names, event: &Published, row: &Value| {
        let Some(team) = record::competitor(row) else { return Value::Null };
        event.frozen_affiliations.members.get(&team.id).unwrap_or(names.get(&team, BuiltinField::Members)).clone()
    };
    let members: Vec<RecordRef> = rows
        .iter()
        .flat_map(|(_, event, row)| record::members(&team_members(&names, event, row)).collect::<Vec<_>>())
        .collect();
    names.load(state, members)?;

    let item = |(record, event, row): (&RecordRef, &Arc<Published>, &Value)| {
        let mut item = Map::from_iter([("event".to_owned(), record.id.as_str().into())]);
        put(&mut item, "event_name", event.get(BuiltinField::Name));
        put(&mut item, "sport", event.get(BuiltinField::Sport));
        item.extend(names.row(row, &event.frozen_affiliations));
        if !item.contains_key("members") {
            put(&mut item, "members", &names.members(&team_members(&names, event, row)));
        }
        if let Some(result_version) = event.marks {
            item.extend(result_version.members().map(|(name, value)| (name.to_owned(), value)));
        }
        Value::Object(item)
    };
    Ok(rows.into_iter().map(item).collect())
}
