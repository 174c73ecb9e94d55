//! The files of fixtures.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use serde_json::{Map, Value};

use crate::base::error::StoreResult;
use crate::feed::Rendered;
use crate::feed::cache::{CachedItem, RenderCache};
use crate::feed::names::{Names, put};
use crate::model::field::{BuiltinField, Status};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::keyed_list;
use crate::model::record::Published;
use crate::rules::identity;
use crate::sport::Sports;
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// With more rows than this, a fixture is a field, of which an org's file shows only its own.
pub(crate) const MAX_ROWS_OF_A_MATCH: usize = 2;

pub(crate) type Records = Vec<(RecordRef, Arc<Published>)>;
pub(crate) type SortKey = (bool, Option<Timestamp>, Option<String>);

#[derive(Clone, Copy)]
pub(crate) enum List<'a> {
    Day(Date),
    Live,
    Results(&'a str),
    OfOrg(&'a Id),
}

#[derive(Clone, Copy, PartialEq)]
enum Detail<'a> {
    Whole,
    /// Without actions.
    List,
    OwnRows(&'a RecordRef),
}

pub(crate) fn is_over(fixture: &Published) -> bool {
    matches!(fixture.status(), Some(Status::Finished | Status::Abandoned))
}

/// Where it stands in a list: by start, and those without one last.
pub(crate) fn place(fixture: &Published) -> SortKey {
    let start = fixture.start();
    (start.is_none(), start, fixture.text(BuiltinField::Day).map(str::to_owned))
}

pub(crate) fn one(state: &mut dyn State, sports: &Sports, id: &Id) -> StoreResult<Rendered> {
    let named = RecordRef::new(Kind::Fixture, id.clone());
    let home = if state.record_state(&named)?.is_merged() { identity::canonical_id(state, &named)? } else { named };
    let fixture = state.those_published(vec![home])?;
    let mut items = whole(state, &fixture)?;
    for (item, (_, fixture)) in items.iter_mut().filter_map(Value::as_object_mut).zip(&fixture) {
        item.extend(sports.scorecard(fixture));
    }
    Ok(Rendered::of(&items))
}

pub(crate) fn whole(state: &mut dyn State, fixtures: &Records) -> StoreResult<Vec<Value>> {
    items(state, &mut Names::default(), fixtures, Detail::Whole)
}

/// Only the fixtures that the memo lacks are read and written out.
pub(crate) fn list(state: &mut dyn State, cache: &mut RenderCache, list: List<'_>) -> StoreResult<Rendered> {
    let org = if let List::OfOrg(org) = list { Some(RecordRef::new(Kind::Org, org.clone())) } else { None };
    let own = state.with_any_index_key(Kind::Participant, &Vec::from_iter(org.as_ref().map(IndexKey::naming)))?;
    let index_keys = match list {
        List::Day(day) => vec![IndexKey::day(day)],
        List::Live => vec![IndexKey::status(Status::Live), IndexKey::status(Status::Interrupted)],
        List::Results(sport) => vec![IndexKey::sport(sport)],
        List::OfOrg(_) => own.iter().chain(&org).map(IndexKey::naming).collect(),
    };
    let records = state.with_any_index_key(Kind::Fixture, &index_keys)?;
    cache.make_room();
    let missing = records.iter().filter(|record| cache.listed(record, &org).is_none()).cloned().collect();
    let mut fixtures = state.those_published(missing)?;
    if let Some(org) = &org {
        fixtures.retain(|(_, fixture)| fixture.competitors().any(|who| fixture.counts_for(&who, org, &own)));
    }
    let mut names = Names::default();
    let items = items(state, &mut names, &fixtures, org.as_ref().map_or(Detail::List, Detail::OwnRows))?;
    cache.note_names(names.asked_for());
    for ((record, fixture), item) in fixtures.into_iter().zip(items) {
        cache.keep(
            record,
            org.clone(),
            CachedItem { place: place(&fixture), is_over: is_over(&fixture), json: item.to_string() },
        );
    }
    let listed = records.iter().filter_map(|record| cache.listed(record, &org));
    let mut listed: Vec<&CachedItem> = listed.filter(|one| one.is_over || !matches!(list, List::Results(_))).collect();
    listed.sort_by(|a, b| a.place.cmp(&b.place));
    Ok(Rendered::of_texts(&listed.iter().map(|one| one.json.as_str()).collect::<Vec<_>>()))
}

fn items(state: &mut dyn State, names: &mut Names, fixtures: &Records, view: Detail<'_>) -> StoreResult<Vec<Value>> {
    let actions =
        fixtures.iter().filter(|_| view == Detail::Whole).flat_map(|(_, fixture)| fixture.rows(BuiltinField::Actions));
    names.load_rows(state, fixtures.iter().flat_map(|(_, fixture)| fixture.competitor_rows()).chain(actions))?;
    names.load(state, fixtures.iter().filter_map(|(_, fixture)| fixture.event()))?;
    names.load_held(state, fixtures.iter().map(|(_, fixture)| fixture.as_ref()))?;
    let item = |(record, fixture): &(RecordRef, Arc<Published>)| {
        let mut item = Map::new();
        for (name, value) in fixture.to_json(&record.id) {
            let rows = keyed_list::rows(&value);
            match (BuiltinField::parse(&name), view) {
                (Some(BuiltinField::Actions), Detail::List | Detail::OwnRows(_)) => {}
                (Some(BuiltinField::Sides | BuiltinField::Result), Detail::OwnRows(org))
                    if rows.len() > MAX_ROWS_OF_A_MATCH =>
                {
                    let own =
                        rows.iter().filter(|row| names.org_of(row, &fixture.frozen_affiliations).as_ref() == Some(org));
                    item.insert(name, names.rows(own, &fixture.frozen_affiliations));
                }
                (Some(BuiltinField::Sides | BuiltinField::Result | BuiltinField::Actions), _) => {
                    drop(item.insert(name, names.rows(rows, &fixture.frozen_affiliations)))
                }
                (Some(BuiltinField::Event), _) => {
                    item.insert(name, value);
                    put(
                        &mut item,
                        "event_name",
                        fixture.event().map_or(&Value::Null, |event| names.get(&event, BuiltinField::Name)),
                    );
                }
                _ => drop(item.insert(name, value)),
            }
        }
        Value::Object(item)
    };
    Ok(fixtures.iter().map(item).collect())
}
