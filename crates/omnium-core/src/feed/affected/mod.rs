//! Which files a change can alter: those that show the record or did, and those that show its name.

mod renames;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use self::renames::{Renames, differs};
use super::custom;
use super::standard::fixtures::{MAX_ROWS_OF_A_MATCH, is_over};
use super::standard::standings;
use crate::base::error::StoreResult;
use crate::decide::ChangedRecord;
use crate::model::field::{BuiltinField, Status};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::record;
use crate::model::record::Published;
use crate::rules::identity;
use crate::settings::facet::{Facet, Facets};
use crate::settings::file_name::{CustomFile, FeedFile};
use crate::settings::{Feed, Items, Settings};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// A fixture or an event, as it is or was.
struct ShownRecord {
    record: RecordRef,
    published: Arc<Published>,
    /// Whether only names in it can have changed.
    is_referrer: bool,
}

struct AffectedFiles<'a> {
    settings: &'a Settings,
    renames: Renames,
    /// For each competitor, its org, and the one that it has just left.
    orgs: HashMap<RecordRef, Vec<Id>>,
    files: BTreeSet<FeedFile>,
}

/// `state` holds the changes.
pub fn affected_files(
    state: &mut dyn State,
    settings: &Settings,
    changed: &[ChangedRecord],
) -> StoreResult<BTreeSet<FeedFile>> {
    let mut reach = AffectedFiles::new(settings, Renames::of(state, changed)?);
    let mut shown = Vec::new();
    let mut in_table = Vec::new();
    for one @ ChangedRecord { record, before, after, changes } in changed {
        let held = [before, after].map(|record_state| {
            record_state
                .published
                .as_ref()
                .map(|published| &published.frozen_affiliations)
                .filter(|held| !held.is_empty())
        });
        if before.official_state.corrections.len() != after.official_state.corrections.len() || held[0] != held[1] {
            reach.files.insert(FeedFile::Corrections);
        }
        if before.redirect() != after.redirect() && after.is_merged() && record.kind == Kind::Fixture {
            reach.files.insert(FeedFile::Fixture(record.id.clone()));
        }
        let both = || before.published.iter().chain(&after.published);
        let any_differs = |fields: [BuiltinField; 3]| fields.into_iter().any(|field| differs(one, field));
        let marks =
            [before, after].map(|record_state| record_state.published.as_ref().and_then(|published| published.marks));
        match record.kind {
            Kind::Participant => {
                let left =
                    before.published.as_ref().and_then(|old| old.org()).filter(|_| differs(one, BuiltinField::Org));
                reach.orgs.extend(left.map(|org| (record.clone(), vec![org.id])));
            }
            Kind::Org => {
                let has_line = both().any(|org| org.get(BuiltinField::Tally).is_object());
                in_table.extend(
                    (has_line && any_differs([BuiltinField::Tally, BuiltinField::Name, BuiltinField::Ranked]))
                        .then(|| record.clone()),
                );
            }
            Kind::Event
                if marks[0] == marks[1]
                    && held[0] == held[1]
                    && !any_differs([BuiltinField::Medals, BuiltinField::Name, BuiltinField::Sport]) => {}
            Kind::Fixture if changes.is_empty() => {}
            Kind::Fixture | Kind::Event => {
                shown.extend(both().map(|one| ShownRecord::new((record.clone(), one.clone()), false)))
            }
        }
    }
    reach.files.extend(reach.renames.alter_corrections(state)?.then_some(FeedFile::Corrections));
    let referrers = reach.renames.referrers(state)?;
    for found in state.those_published(referrers)? {
        // What a lock holds of its competitors is seldom anything, so all files that show such a result are built again.
        let holds_nothing = found.1.frozen_affiliations.is_empty();
        reach.files.extend((!holds_nothing).then_some(FeedFile::Corrections));
        shown.push(ShownRecord::new(found, holds_nothing));
    }
    if !in_table.is_empty() {
        reach.add_table(state, in_table)?;
    }
    reach.finish(state, &shown)
}

/// Every file that can have items, and those that always exist.
pub fn all_files(state: &mut dyn State, settings: &Settings) -> StoreResult<BTreeSet<FeedFile>> {
    let mut reach = AffectedFiles::new(settings, Renames::default());
    let mut shown = Vec::new();
    reach.files.extend(FeedFile::SINGLE);
    reach.files.extend(settings.feeds.iter().filter_map(CustomFile::single).map(FeedFile::Own));
    reach.add_table(state, Vec::new())?;
    for kind in [Kind::Fixture, Kind::Event] {
        let records = state.records(kind)?;
        shown.extend(state.those_published(records)?.into_iter().map(|found| ShownRecord::new(found, false)));
    }
    reach.finish(state, &shown)
}

impl ShownRecord {
    fn new((record, published): (RecordRef, Arc<Published>), is_referrer: bool) -> Self {
        Self { record, published, is_referrer }
    }
}

impl<'a> AffectedFiles<'a> {
    fn new(settings: &'a Settings, renames: Renames) -> Self {
        Self { settings, renames, orgs: HashMap::new(), files: BTreeSet::new() }
    }

    fn add_own(&mut self, items: Items, facets: impl Fn(&Feed) -> Facets) {
        for feed in self.settings.feeds.iter().filter(|feed| feed.items == items) {
            self.files.extend(CustomFile::all_with(feed, &facets(feed)).into_iter().map(FeedFile::Own));
        }
    }

    /// One org's count can move every other's rank.
    fn add_table(&mut self, state: &mut dyn State, mut orgs: Vec<RecordRef>) -> StoreResult<()> {
        self.files.insert(FeedFile::MedalTable);
        if self.settings.feeds.iter().any(|feed| feed.items == Items::MedalTable) {
            orgs.extend(state.with_any_index_key(Kind::Org, &[IndexKey::with_tally()])?);
            self.add_own(Items::MedalTable, |_| orgs.iter().map(|org| (Facet::Org, org.id.to_string())).collect());
        }
        Ok(())
    }

    /// The orgs that some rows of a result count for, or have just stopped counting for.
    fn orgs_in<'r>(&self, result: &Published, rows: impl Iterator<Item = &'r Value>) -> Vec<Id> {
        let own = rows.filter_map(|row| self.orgs.get(&record::competitor(row)?)).flatten();
        let orgs = own.chain(result.frozen_affiliations.orgs.values()).cloned();
        Vec::from_iter(orgs.collect::<BTreeSet<_>>())
    }

    fn finish(mut self, state: &mut dyn State, shown: &[ShownRecord]) -> StoreResult<BTreeSet<FeedFile>> {
        let competitors: BTreeSet<RecordRef> = shown.iter().flat_map(|one| one.published.competitors()).collect();
        for (competitor, published) in state.those_published(Vec::from_iter(competitors))? {
            self.orgs.entry(competitor).or_default().extend(published.org().map(|org| org.id));
        }
        for one in shown {
            if one.record.kind == Kind::Fixture { self.add_fixture(one) } else { self.add_medals(one) }
        }
        // A client may have a fixture's file under an id that has been merged away.
        for merged in state.with_any_index_key(Kind::Fixture, &[IndexKey::merged()])? {
            if self.files.contains(&FeedFile::Fixture(identity::canonical_id(state, &merged)?.id)) {
                self.files.insert(FeedFile::Fixture(merged.id));
            }
        }
        Ok(self.files)
    }

    fn add_fixture(&mut self, ShownRecord { record, published: fixture, is_referrer }: &ShownRecord) {
        let is_renamed = |field| fixture.rows(field).iter().any(|row| self.renames.alter(row));
        let lists = [BuiltinField::Sides, BuiltinField::Result];
        let for_every_org = !is_referrer
            || fixture.event().is_some_and(|event| self.renames.has(&event))
            || lists.into_iter().any(|list| fixture.rows(list).len() <= MAX_ROWS_OF_A_MATCH && is_renamed(list));
        let has_new_names = lists.into_iter().any(is_renamed);
        let in_lists = for_every_org || has_new_names;
        if !in_lists && !is_renamed(BuiltinField::Actions) {
            return;
        }
        let settings = self.settings;
        let orgs = self.orgs_in(fixture, fixture.competitor_rows());
        self.files.insert(FeedFile::Fixture(record.id.clone()));
        self.add_own(Items::Fixtures, |feed| custom::of_fixture(feed, settings, &record.id, fixture, &orgs));
        if in_lists {
            let standings = standings::event_of(fixture).filter(|_| !is_referrer || has_new_names);
            let is_live = matches!(fixture.status(), Some(Status::Live | Status::Interrupted));
            let sport = fixture.text(BuiltinField::Sport).filter(|_| is_over(fixture));
            let orgs =
                self.orgs_in(fixture, fixture.competitor_rows().filter(|row| for_every_org || self.renames.alter(row)));
            self.files.extend(fixture.day(&settings.timezone).map(FeedFile::Schedule));
            self.files.extend(standings.map(FeedFile::Standings));
            self.files.extend(is_live.then_some(FeedFile::Live));
            self.files.extend(sport.map(|sport| FeedFile::Results(sport.to_owned())));
            self.files.extend(orgs.into_iter().map(FeedFile::TeamResults));
        }
    }

    fn add_medals(&mut self, ShownRecord { record, published: event, is_referrer }: &ShownRecord) {
        let rows =
            || event.rows(BuiltinField::Medals).iter().filter(|row| !is_referrer || self.renames.alter_medal(row));
        if rows().next().is_some() {
            let orgs = self.orgs_in(event, rows());
            self.files.insert(FeedFile::Medallists);
            self.add_own(Items::Medals, |_| custom::of_medals(&record.id, event, &orgs));
            self.files.extend(orgs.into_iter().map(FeedFile::TeamMedals));
        }
    }
}
