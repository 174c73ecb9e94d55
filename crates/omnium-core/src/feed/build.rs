//! Builds one file from the store.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::FeedFile;
use super::names::{Names, put};
use crate::field::{Field, Known, Medal, Status};
use crate::id::{Id, Kind, RecordRef};
use crate::list;
use crate::record::{self, Published};
use crate::state::{Read, State};
use crate::tag::Tag;

/// A file with no items.
pub const EMPTY: &str = "{\"items\":[]}\n";
/// With more rows than this, a fixture is a field, of which an org's file shows only its own.
const MOST_ROWS_OF_A_MATCH: usize = 2;

type Records = Vec<(RecordRef, Arc<Published>)>;

pub fn build(state: &mut dyn State, file: &FeedFile) -> Read<String> {
    let items = match file {
        FeedFile::Schedule(day) => fixtures(state, &[Tag::day(*day)], |_| true, View::List)?,
        FeedFile::Live => {
            fixtures(state, &[Tag::status(Status::Live), Tag::status(Status::Interrupted)], |_| true, View::List)?
        }
        FeedFile::Results(sport) => fixtures(state, &[Tag::sport(sport)], is_over, View::List)?,
        FeedFile::Fixture(id) => {
            let named = RecordRef::new(Kind::Fixture, id.clone());
            let home = if state.sheet(&named)?.is_merged() { crate::identity::home(state, &named)? } else { named };
            let fixture = state.those_published(vec![home])?;
            fixture_items(state, fixture, View::Whole)?
        }
        FeedFile::TeamResults(org) => {
            let org = RecordRef::new(Kind::Org, org.clone());
            let own = state.with_any_tag(Kind::Participant, &[Tag::naming(&org)])?;
            let competes = |fixture: &Published| fixture.competitors().any(|who| own.binary_search(&who).is_ok());
            fixtures(state, &own.iter().map(Tag::naming).collect::<Vec<_>>(), competes, View::OwnRows(&org))?
        }
        FeedFile::MedalTable => medal_table(state)?,
        FeedFile::Medallists => medals(state, None)?,
        FeedFile::TeamMedals(org) => medals(state, Some(org))?,
        FeedFile::Corrections => corrections(state)?,
    };
    Ok(format!("{}\n", Value::from_iter([("items", Value::Array(items))])))
}

pub(super) fn is_over(fixture: &Published) -> bool {
    matches!(fixture.status(), Some(Status::Finished | Status::Abandoned))
}

#[derive(Clone, Copy, PartialEq)]
enum View<'a> {
    Whole,
    /// Without actions.
    List,
    OwnRows(&'a RecordRef),
}

fn tagged(state: &mut dyn State, kind: Kind, tags: &[Tag]) -> Read<Records> {
    let records = state.with_any_tag(kind, tags)?;
    state.those_published(records)
}

fn fixtures(
    state: &mut dyn State,
    tags: &[Tag],
    wanted: impl Fn(&Published) -> bool,
    view: View<'_>,
) -> Read<Vec<Value>> {
    let mut fixtures = tagged(state, Kind::Fixture, tags)?;
    fixtures.retain(|(_, fixture)| wanted(fixture));
    fixtures.sort_by_cached_key(|(_, fixture)| {
        (fixture.start().is_none(), fixture.start(), fixture.text(Known::Day).map(str::to_owned))
    });
    fixture_items(state, fixtures, view)
}

fn fixture_items(state: &mut dyn State, fixtures: Records, view: View<'_>) -> Read<Vec<Value>> {
    let mut names = Names::default();
    let actions = fixtures.iter().filter(|_| view == View::Whole).flat_map(|(_, fixture)| fixture.rows(Known::Actions));
    names.load_rows(state, fixtures.iter().flat_map(|(_, fixture)| fixture.competitor_rows()).chain(actions))?;
    names.load(state, fixtures.iter().filter_map(|(_, fixture)| fixture.event()))?;
    let item = |(record, fixture): &(RecordRef, Arc<Published>)| {
        let mut item = Map::new();
        for (name, value) in fixture.to_json(&record.id) {
            let rows = list::rows(&value);
            match (Known::parse(&name), view) {
                (Some(Known::Actions), View::List | View::OwnRows(_)) => {}
                (Some(Known::Sides | Known::Result), View::OwnRows(org)) if rows.len() > MOST_ROWS_OF_A_MATCH => {
                    item.insert(name, names.rows(rows.iter().filter(|row| names.org_of(row).as_ref() == Some(org))));
                }
                (Some(Known::Sides | Known::Result | Known::Actions), _) => drop(item.insert(name, names.rows(rows))),
                (Some(Known::Event), _) => {
                    item.insert(name, value);
                    put(
                        &mut item,
                        "event_name",
                        fixture.event().map_or(&Value::Null, |event| names.get(&event, Known::Name)),
                    );
                }
                _ => drop(item.insert(name, value)),
            }
        }
        Value::Object(item)
    };
    Ok(fixtures.iter().map(item).collect())
}

fn medal_table(state: &mut dyn State) -> Read<Vec<Value>> {
    let orgs = tagged(state, Kind::Org, &[Tag::with_tally()])?;
    let line = |(org, published): &(RecordRef, Arc<Published>)| {
        let counts = [Medal::Gold, Medal::Silver, Medal::Bronze]
            .map(|medal| published.get(Known::Tally)[medal.name()].as_u64().unwrap_or(0));
        let name = published.text(Known::Name).unwrap_or(org.id.as_str()).to_owned();
        (*published.get(Known::Ranked) == false, Reverse(counts), org.id.clone(), name)
    };
    let mut lines: Vec<_> = orgs.iter().map(line).filter(|(_, counts, ..)| counts.0 != [0; 3]).collect();
    lines.sort();
    let item = |(is_unranked, counts, org, name): &(bool, Reverse<[u64; 3]>, Id, String)| {
        let rank =
            (!is_unranked).then(|| lines.partition_point(|(unranked, other, ..)| !unranked && other < counts) + 1);
        let [gold, silver, bronze] = counts.0;
        json!({"rank": rank, "org": org, "name": name, "gold": gold, "silver": silver, "bronze": bronze, "total": gold + silver + bronze})
    };
    Ok(lines.iter().map(item).collect())
}

fn medals(state: &mut dyn State, org: Option<&Id>) -> Read<Vec<Value>> {
    let org = org.map(|org| RecordRef::new(Kind::Org, org.clone()));
    let tags = match &org {
        Some(org) => state.with_any_tag(Kind::Participant, &[Tag::naming(org)])?.iter().map(Tag::naming).collect(),
        None => vec![Tag::with_medals()],
    };
    let mut events = tagged(state, Kind::Event, &tags)?;
    events.sort_by(|(_, a), (_, b)| a.text(Known::Sport).cmp(&b.text(Known::Sport)));
    let rows = || {
        events.iter().flat_map(|(record, event)| event.rows(Known::Medals).iter().map(move |row| (record, event, row)))
    };
    let mut names = Names::default();
    names.load_rows(state, rows().map(|(.., row)| row))?;
    let rows: Vec<_> = rows().filter(|(.., row)| org.is_none() || names.org_of(row) == org).collect();
    let team_of = |names: &Names, row: &Value| {
        record::competitor(row).map_or(Value::Null, |team| names.get(&team, Known::Members).clone())
    };
    let members: Vec<RecordRef> =
        rows.iter().flat_map(|(.., row)| record::members(&team_of(&names, row)).collect::<Vec<_>>()).collect();
    names.load(state, members)?;
    let item = |(record, event, row): (&RecordRef, &Arc<Published>, &Value)| {
        let mut item = Map::from_iter([("event".to_owned(), record.id.as_str().into())]);
        put(&mut item, "event_name", event.get(Known::Name));
        put(&mut item, "sport", event.get(Known::Sport));
        item.extend(names.row(row));
        if !item.contains_key("members") {
            put(&mut item, "members", &names.members(&team_of(&names, row)));
        }
        item.extend(
            event.marks.into_iter().flat_map(|marks| marks.members()).map(|(name, value)| (name.to_owned(), value)),
        );
        Value::Object(item)
    };
    Ok(rows.into_iter().map(item).collect())
}

fn corrections(state: &mut dyn State) -> Read<Vec<Value>> {
    let mut records = state.tagged(&[Tag::corrected()])?.concat();
    records.sort();
    let sheets = state.sheets(&records)?;
    let all = records
        .iter()
        .zip(&sheets)
        .flat_map(|(record, sheet)| sheet.standing.corrections.iter().map(move |one| (record, one)));
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(_, correction)| correction.signed.seq);
    let mut names = Names::default();
    names.load_rows(
        state,
        all.iter().flat_map(|(_, one)| one.old.values().chain(one.new.values())).flat_map(list::rows),
    )?;
    let joined = |values: &Map<String, Value>| -> Map<String, Value> {
        let has_rows = |name: &str, value: &Value| {
            value.is_array() && Field::parse(name).is_ok_and(|field| field.rows().is_some())
        };
        let join = |(name, value): (&String, &Value)| {
            (name.clone(), if has_rows(name, value) { names.rows(list::rows(value)) } else { value.clone() })
        };
        values.iter().map(join).collect()
    };
    let items = all.into_iter().map(|(record, correction)| {
        json!({
            "record": record,
            "type": correction.kind,
            "seq": correction.signed.seq,
            "time": correction.signed.time,
            "version": correction.version,
            "old": joined(&correction.old),
            "new": joined(&correction.new),
            "reason": correction.signed.reason,
        })
    });
    Ok(items.collect())
}
