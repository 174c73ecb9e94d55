//! A client's own feeds: which files an item belongs in, and which items a file holds.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use jiff::civil::Date;
use jiff::{Span, Timestamp};
use serde_json::{Map, Value};

use super::names::Names;
use super::standard::{fixtures, medals};
use crate::base::error::StoreResult;
use crate::model::field::{BuiltinField, ParticipantType, Status};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record::Published;
use crate::model::{keyed_list, record};
use crate::settings::facet::{Facet, Facets};
use crate::settings::file_name::CustomFile;
use crate::settings::{Feed, Items, Output, Settings};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// Zones lie up to 26 hours apart. A start further than this from the stated day does not move a fixture.
const MAX_DAYS_APART: i32 = 2;

/// All that a file is written from.
pub struct Contents<'a> {
    pub settings: &'a Settings,
    pub feed: &'a Feed,
    pub name: &'a str,
    /// The values in the file's name.
    pub part: Map<String, Value>,
    /// As in the standard files.
    pub items: Vec<Value>,
    /// For fixtures, when each got its revision.
    pub revised: Vec<Timestamp>,
    /// For SportsML, which tells teams from people: the type of each competitor that has one, by id.
    pub types: HashMap<String, ParticipantType>,
}

fn types(state: &mut dyn State, items: &[Value]) -> StoreResult<HashMap<String, ParticipantType>> {
    let rows =
        items.iter().flat_map(|item| keyed_list::rows(&item["sides"]).iter().chain(keyed_list::rows(&item["result"])));
    let competitors: BTreeSet<RecordRef> = rows.chain(items).filter_map(record::competitor).collect();
    let typed = |(record, published): (RecordRef, Arc<Published>)| {
        Some((record.id.to_string(), ParticipantType::parse(published.text(BuiltinField::Type)?)?))
    };
    Ok(state.those_published(Vec::from_iter(competitors))?.into_iter().filter_map(typed).collect())
}

pub(crate) fn day(feed: &Feed, settings: &Settings, fixture: &Published) -> Option<Date> {
    let day = fixture.day(&settings.timezone)?;
    let there = feed.timezone.as_ref().zip(fixture.start()).map(|(zone, start)| zone.to_datetime(start).date());
    there.filter(|there| (*there - day).get_days().abs() <= MAX_DAYS_APART).or(Some(day))
}

fn facets<'a>(given: impl IntoIterator<Item = (Facet, Option<&'a str>)>) -> Facets {
    given.into_iter().filter_map(|(facet, value)| Some((facet, value?.to_owned()))).collect()
}

pub(crate) fn of_fixture(feed: &Feed, settings: &Settings, id: &Id, fixture: &Published, orgs: &[Id]) -> Facets {
    let day = day(feed, settings, fixture).map(|day| day.to_string());
    let own = [
        (Facet::Id, Some(id.as_str())),
        (Facet::Event, fixture.text(BuiltinField::Event)),
        (Facet::Day, day.as_deref()),
        (Facet::Sport, fixture.text(BuiltinField::Sport)),
        (Facet::Status, fixture.text(BuiltinField::Status)),
    ];
    facets(own.into_iter().chain(orgs.iter().map(|org| (Facet::Org, Some(org.as_str())))))
}

pub(crate) fn of_medals(id: &Id, event: &Published, orgs: &[Id]) -> Facets {
    let own = [(Facet::Event, Some(id.as_str())), (Facet::Sport, event.text(BuiltinField::Sport))];
    facets(own.into_iter().chain(orgs.iter().map(|org| (Facet::Org, Some(org.as_str())))))
}

impl CustomFile {
    fn holds(&self, item: &Facets) -> bool {
        self.feed.takes(item) && self.part.iter().all(|one| item.contains(one) && self.feed.allows(one))
    }

    pub(crate) fn contents<'a>(&'a self, state: &mut dyn State, settings: &'a Settings) -> StoreResult<Contents<'a>> {
        let held = |mut items: Vec<Value>| {
            let own = [Facet::Event, Facet::Org, Facet::Sport];
            items.retain(|item| self.holds(&facets(own.map(|facet| (facet, item[facet.name()].as_str())))));
            (items, Vec::new())
        };
        let (items, revised) = match self.feed.items {
            Items::Fixtures => {
                let found = self.fixtures(state, settings)?;
                let revisions: Vec<_> = found.iter().map(|(_, fixture)| fixture.revision).collect();
                let mut items = fixtures::whole(state, &found)?;
                // A stated day is the venue's, and must not contradict the file's name. SportsML keeps it, to be read
                // back.
                let is_moved = |item: &Value| !item["day"].is_null() && self.feed.format != Output::SportsMl;
                for (item, (_, fixture)) in items.iter_mut().zip(&found).filter(|(item, _)| is_moved(item)) {
                    item["day"] = day(&self.feed, settings, fixture).map(|day| day.to_string()).into();
                }
                (items, state.log_times(&revisions)?)
            }
            Items::Medals => {
                let org = self.part.iter().find(|one| one.0 == Facet::Org).and_then(|one| Id::parse(&one.1).ok());
                held(medals::list(state, org.as_ref())?)
            }
            Items::MedalTable => held(medals::table(state)?),
        };
        let part = self.part.iter().map(|(facet, value)| (facet.to_string(), value.as_str().into())).collect();
        let types = if self.feed.format == Output::SportsMl { types(state, &items)? } else { HashMap::new() };
        Ok(Contents { settings, feed: &self.feed, name: &self.name, part, items, revised, types })
    }

    fn fixtures(&self, state: &mut dyn State, settings: &Settings) -> StoreResult<fixtures::Records> {
        let candidates = self.candidates(state)?;
        let mut found = state.those_published(candidates)?;
        let mut names = Names::default();
        if self.part.iter().chain(&self.feed.filter).any(|one| one.0 == Facet::Org) {
            names.load(state, found.iter().flat_map(|(_, fixture)| fixture.competitors()))?;
        }
        found.retain(|(record, fixture)| {
            let orgs: Vec<Id> = fixture
                .competitor_rows()
                .filter_map(|row| Some(names.org_of(row, &fixture.frozen_affiliations)?.id))
                .collect();
            self.holds(&of_fixture(&self.feed, settings, &record.id, fixture, &orgs))
        });
        found.sort_by_cached_key(|(_, fixture)| fixtures::place(fixture));
        Ok(found)
    }

    /// From the index, by the facet that chooses fewest.
    fn candidates(&self, state: &mut dyn State) -> StoreResult<Vec<RecordRef>> {
        let Some(facet) = self.part.iter().chain(&self.feed.filter).map(|one| one.0).min() else {
            return state.records(Kind::Fixture);
        };
        let given = if self.part.iter().any(|one| one.0 == facet) { &self.part } else { &self.feed.filter };
        let values = given.iter().filter(|one| one.0 == facet).map(|one| one.1.as_str());
        let records = |kind| values.clone().filter_map(move |id| Some(RecordRef::new(kind, Id::parse(id).ok()?)));
        let naming = |kind| records(kind).map(|record| IndexKey::naming(&record)).collect::<Vec<_>>();
        let index_keys = match facet {
            Facet::Id => return Ok(records(Kind::Fixture).collect()),
            Facet::Event => naming(Kind::Event),
            Facet::Org => {
                let own = state.with_any_index_key(Kind::Participant, &naming(Kind::Org))?;
                own.iter().map(IndexKey::naming).chain(naming(Kind::Org)).collect()
            }
            Facet::Sport => values.map(IndexKey::sport).collect(),
            Facet::Status => values.filter_map(Status::parse).map(IndexKey::status).collect(),
            Facet::Day => {
                let apart = if self.feed.timezone.is_some() { MAX_DAYS_APART } else { 0 };
                let around =
                    |day: Date| (-apart..=apart).filter_map(move |n| day.checked_add(Span::new().days(n)).ok());
                values.filter_map(|day| day.parse().ok()).flat_map(around).map(IndexKey::day).collect()
            }
        };
        state.with_any_index_key(Kind::Fixture, &index_keys)
    }
}

impl PartialEq for CustomFile {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for CustomFile {}

impl Ord for CustomFile {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.cmp(&other.name)
    }
}

impl PartialOrd for CustomFile {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for CustomFile {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}
