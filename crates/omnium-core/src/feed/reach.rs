//! Which files a change can alter. The answer may hold too many, never too few: a file gets a new version only when its
//! bytes differ.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::FeedFile;
use super::build::is_over;
use crate::decide::ChangedRecord;
use crate::field::{Known, Status};
use crate::id::{Kind, RecordRef};
use crate::record::Published;
use crate::sheet::Sheet;
use crate::state::{Read, State};
use crate::tag::Tag;

/// The files that show the changed records, or did. `state` holds the changes.
pub fn files_reached(state: &mut dyn State, zone: &TimeZone, changed: &[ChangedRecord]) -> Read<BTreeSet<FeedFile>> {
    let mut reach = Reach::default();
    let mut renamed = Vec::new();
    for ChangedRecord { record, before, after, changes } in changed {
        if before.standing.corrections.len() != after.standing.corrections.len() {
            reach.files.insert(FeedFile::Corrections);
        }
        if before.redirect() != after.redirect() && after.is_merged() && record.kind == Kind::Fixture {
            reach.files.insert(FeedFile::Fixture(record.id.clone()));
        }
        if changes.is_empty() {
            continue;
        }
        let differs = |field: &Known| {
            let value = |sheet: &Sheet| {
                sheet.published.as_ref().map(|published| published.get(*field).clone()).unwrap_or_default()
            };
            value(before) != value(after)
        };
        let both = before.published.iter().chain(&after.published);
        if record.kind != Kind::Fixture && [Known::Name, Known::Org, Known::Members].iter().any(differs) {
            renamed.push(record.clone());
            reach.files.extend(both.clone().filter_map(|published| published.org()).flat_map(files_of_org));
        }
        reach.shown.extend(both.map(|published| (record.clone(), published.clone())));
    }
    reach.follow_names(state, renamed)?;
    reach.finish(state, zone)
}

/// Every file that has items, and those that always exist.
pub fn all_files(state: &mut dyn State, zone: &TimeZone) -> Read<BTreeSet<FeedFile>> {
    let mut reach = Reach { files: FeedFile::SINGLE.into(), shown: Vec::new() };
    for kind in [Kind::Fixture, Kind::Event] {
        let records = state.records(kind)?;
        reach.shown.extend(state.those_published(records)?);
    }
    reach.finish(state, zone)
}

fn files_of_org(org: RecordRef) -> [FeedFile; 2] {
    [FeedFile::TeamMedals(org.id.clone()), FeedFile::TeamResults(org.id)]
}

#[derive(Default)]
struct Reach {
    files: BTreeSet<FeedFile>,
    /// Records whose items may have changed, as they are or were.
    shown: Vec<(RecordRef, Arc<Published>)>,
}

impl Reach {
    /// Adds the fixtures and events that show a renamed record, through an org's participants and a member's teams.
    fn follow_names(&mut self, state: &mut dyn State, mut renamed: Vec<RecordRef>) -> Read<()> {
        if renamed.is_empty() {
            return Ok(());
        }
        self.files.insert(FeedFile::Corrections);
        let tags = |records: &[RecordRef]| records.iter().map(Tag::naming).collect::<Vec<_>>();
        let (through, direct): (Vec<_>, Vec<_>) =
            state.tagged(&tags(&renamed))?.concat().into_iter().partition(|record| record.kind == Kind::Participant);
        renamed = direct
            .into_iter()
            .chain(state.tagged(&tags(&through))?.concat())
            .filter(|record| record.kind != Kind::Participant)
            .collect();
        renamed.sort();
        renamed.dedup();
        self.shown.extend(state.those_published(renamed)?);
        Ok(())
    }

    fn finish(mut self, state: &mut dyn State, zone: &TimeZone) -> Read<BTreeSet<FeedFile>> {
        // A client may have a fixture's file under an id that has been merged away.
        for merged in state.with_any_tag(Kind::Fixture, &[Tag::merged()])? {
            let home = crate::identity::home(state, &merged)?;
            self.files
                .extend(self.shown.iter().any(|(record, _)| *record == home).then_some(FeedFile::Fixture(merged.id)));
        }
        let (mut in_fixtures, mut in_medals) = (BTreeSet::new(), BTreeSet::new());
        for (record, published) in &self.shown {
            match record.kind {
                Kind::Fixture => {
                    self.files.insert(FeedFile::Fixture(record.id.clone()));
                    self.files.extend(published.day(zone).map(FeedFile::Schedule));
                    self.files.extend(
                        matches!(published.status(), Some(Status::Live | Status::Interrupted))
                            .then_some(FeedFile::Live),
                    );
                    let sport = published.text(Known::Sport).filter(|_| is_over(published));
                    self.files.extend(sport.map(|sport| FeedFile::Results(sport.to_owned())));
                    in_fixtures.extend(published.competitors());
                }
                Kind::Event if published.get(Known::Medals).is_array() => {
                    self.files.insert(FeedFile::Medallists);
                    in_medals.extend(published.rows(Known::Medals).iter().filter_map(crate::record::competitor));
                }
                Kind::Org => drop(self.files.insert(FeedFile::MedalTable)),
                Kind::Event | Kind::Participant => {}
            }
        }
        for (competitors, file) in
            [(in_fixtures, FeedFile::TeamResults as fn(_) -> _), (in_medals, FeedFile::TeamMedals)]
        {
            let competitors = state.those_published(competitors.into_iter().collect())?;
            self.files.extend(competitors.iter().filter_map(|(_, competitor)| Some(file(competitor.org()?.id))));
        }
        Ok(self.files)
    }
}
