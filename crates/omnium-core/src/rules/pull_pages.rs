//! The pages of a pulled input: one in all, or one for each day, sport or fixture.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::base::digest::Digest;
use crate::base::error::{InputError, StoreResult};
use crate::base::text::quote;
use crate::model::field::{BuiltinField, Field, Status};
use crate::model::id::{Id, Kind, RecordRef};
use crate::settings::pulled_input::PulledInput;
use crate::settings::{Each, format_day};
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

/// A fixture that is not live this long after its start is no longer expected at any moment.
const MAX_START_DELAY: SignedDuration = SignedDuration::from_hours(6);
/// How far beyond the settle window past days are still listed, so that each gets its last pull.
const EXTRA_DAYS_WINDOW: SignedDuration = SignedDuration::from_hours(48);
const MAX_DAYS: usize = 1_000;

/// An input's pages, by label.
pub type Pages = BTreeMap<String, Page>;

/// One page that a pulled input fetches.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// The page's name within its input: empty, a day, a sport, or a fixture's id.
    pub label: String,
    /// The value for each slot in the pull's request.
    pub values: BTreeMap<String, String>,
    /// A fingerprint of the input's settings and the slots' values. An ETag is good for one version only.
    pub version: Digest,
    pub phase: PagePhase,
}

/// Where a page's day or fixture stands, which decides how often the page is pulled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PagePhase {
    /// The page may change at any moment.
    Active,
    /// The page is that of a day, which starts and ends at these times.
    Day(Timestamp, Timestamp),
    /// The page's fixture should begin between these times.
    Expected(Timestamp, Timestamp),
    /// The page's fixture has neither a start nor a day.
    Undated,
    /// The page's fixture is finished or abandoned, and the source does not call it official yet.
    Finished,
    /// The source calls the page's fixture official, or the fixture is cancelled.
    Closed,
}

impl PagePhase {
    /// The name under which the phase is stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Day(..) => "day",
            Self::Expected(..) => "expected",
            Self::Undated => "undated",
            Self::Finished => "finished",
            Self::Closed => "closed",
        }
    }

    /// Whether the page's time is still to come, so that a site may well not have the page yet.
    pub fn is_ahead(self, now: Timestamp) -> bool {
        match self {
            Self::Day(from, _) | Self::Expected(from, _) => now < from,
            other => other == Self::Undated,
        }
    }
}

/// When a day starts and ends in a time zone.
fn day_bounds(day: Date, zone: &TimeZone) -> Option<(Timestamp, Timestamp)> {
    let start = |day: Date| zone.to_timestamp(day.into()).ok();
    Some((start(day)?, start(day.tomorrow().ok()?)?))
}

impl PulledInput<'_> {
    /// The time zone in which the pages' days are counted: the input's own, or else the competition's.
    pub fn zone(&self) -> &TimeZone {
        self.input.file_options.timezone.as_ref().unwrap_or(&self.settings.timezone)
    }

    /// Makes a page, with each slot filled by `value`. Returns `None` if a slot has no value.
    fn page(&self, label: String, phase: PagePhase, value: impl Fn(&str) -> Option<String>) -> Option<Page> {
        let values = self.pull.slots.iter().map(|slot| Some((slot.clone(), value(slot)?)));
        let values: BTreeMap<String, String> = values.collect::<Option<_>>()?;
        Some(Page { label, version: Digest::of(&(&self.pull.digest, &values)), values, phase })
    }

    /// Lists all the pages that the input has at `now`.
    pub fn pages(&self, state: &mut dyn State, now: Timestamp) -> StoreResult<Pages> {
        let active_page = |label: &String| self.page(label.clone(), PagePhase::Active, |_| Some(label.clone()));
        let pages: Vec<Page> = match self.pull.each {
            None => active_page(&String::new()).into_iter().collect(),
            Some(Each::Sport) => self.pull.sports.iter().filter_map(active_page).collect(),
            Some(Each::Day) => self.day_pages(state, now)?,
            Some(Each::Fixture) => {
                let fixtures = state.records(Kind::Fixture)?;
                self.fixture_pages(state, &fixtures)?
            }
        };
        Ok(pages.into_iter().map(|page| (page.label.clone(), page)).collect())
    }

    /// Finds the page that a person or a doorbell names.
    pub fn page_named(
        &self,
        state: &mut dyn State,
        label: &str,
        now: Timestamp,
    ) -> StoreResult<Result<Page, InputError>> {
        let found = match (self.pull.each, Id::parse(label.strip_prefix("fixture/").unwrap_or(label))) {
            (Some(Each::Fixture), Ok(id)) => self.fixture_pages(state, &[RecordRef::new(Kind::Fixture, id)])?.pop(),
            (Some(Each::Fixture), Err(_)) => None,
            _ => self.pages(state, now)?.remove(label),
        };
        let hint = match self.pull.each {
            None => "it has only one, so leave page out",
            Some(Each::Day) => "write a day like 2026-09-27; pull.days says which are read",
            Some(Each::Sport) => "name one of pull.sports",
            Some(Each::Fixture) => "name a published fixture of its sports that has every value that the pull needs",
        };
        Ok(found.ok_or_else(|| InputError::new(format!("{} has no page {}", self.input.title, quote(label)), hint)))
    }

    fn day_pages(&self, state: &mut dyn State, now: Timestamp) -> StoreResult<Vec<Page>> {
        let zone = self.zone();
        let live = state.with_any_index_key(
            Kind::Fixture,
            &[IndexKey::status(Status::Live), IndexKey::status(Status::Interrupted)],
        )?;
        let in_play: BTreeSet<Date> =
            state.published(&live)?.iter().flatten().filter_map(|live| live.day(zone)).collect();
        let day_of = |time: Timestamp| zone.to_datetime(time).date();
        let days = self.pull.days.clone().unwrap_or_else(|| {
            let earliest = now.checked_sub(self.pull.settle + EXTRA_DAYS_WINDOW).unwrap_or(now);
            day_of(earliest)..=day_of(now).tomorrow().unwrap_or(Date::MAX)
        });
        let page = |day: Date| {
            let (from, to) = day_bounds(day, zone)?;
            let phase = if in_play.contains(&day) { PagePhase::Active } else { PagePhase::Day(from, to) };
            self.page(day.to_string(), phase, |slot| format_day(slot, day))
        };
        let all = std::iter::successors(Some(*days.start()), |day| day.tomorrow().ok());
        Ok(all.take_while(|day| days.contains(day)).take(MAX_DAYS).filter_map(page).collect())
    }

    /// Makes the page of each of `fixtures` that has one.
    pub fn fixture_pages(&self, state: &mut dyn State, fixtures: &[RecordRef]) -> StoreResult<Vec<Page>> {
        let mut pages = Vec::new();
        for fixtures in fixtures.chunks(1_000) {
            let record_states = fixtures.iter().zip(state.record_states(fixtures)?);
            pages.extend(
                record_states.filter_map(|(fixture, record_state)| self.fixture_page(&fixture.id, &record_state)),
            );
        }
        Ok(pages)
    }

    /// Makes a fixture's page, if it is published, is of a wanted sport, and has a value for each slot.
    fn fixture_page(&self, id: &Id, record_state: &RecordState) -> Option<Page> {
        let published = record_state.published.as_ref()?;
        let source_values = record_state.sources.get(&self.source.code);
        let sport = published.text(BuiltinField::Sport);
        let day = published.day(self.zone());
        if !self.pull.sports.is_empty() && !self.pull.sports.iter().any(|wanted| Some(wanted.as_str()) == sport) {
            return None;
        }
        let own = |field: &Field| {
            source_values.and_then(|source_values| source_values.get(field)).filter(|value| !value.is_null())
        };
        let own_status = own(&BuiltinField::Status.into()).and_then(Value::as_str).and_then(Status::parse);
        let is_either = |wanted: [Status; 2]| {
            [published.status(), own_status].iter().flatten().any(|status| wanted.contains(status))
        };
        let phase = match published.status() {
            // A result that is locked hides the status of a source that has reopened it.
            _ if is_either([Status::Live, Status::Interrupted]) => PagePhase::Active,
            _ if source_values.is_some_and(|source_values| source_values.official) => PagePhase::Closed,
            Some(Status::Cancelled) => PagePhase::Closed,
            _ if is_either([Status::Finished, Status::Abandoned]) => PagePhase::Finished,
            _ => match published.start() {
                Some(start) => PagePhase::Expected(start, start.checked_add(MAX_START_DELAY).unwrap_or(start)),
                None => day
                    .and_then(|day| day_bounds(day, self.zone()))
                    .map_or(PagePhase::Undated, |(from, to)| PagePhase::Expected(from, to)),
            },
        };
        self.page(id.to_string(), phase, |slot| match slot {
            "fixture" => Some(id.to_string()),
            "sport" => sport.map(str::to_owned),
            "event" => published.text(BuiltinField::Event).map(str::to_owned),
            _ if slot.starts_with("extra.") => {
                let field = Field::parse(slot).ok()?;
                match own(&field).unwrap_or(published.value(&field)) {
                    Value::String(text) => Some(text.clone()),
                    Value::Number(number) => Some(number.to_string()),
                    _ => None,
                }
            }
            _ => format_day(slot, day?),
        })
    }
}
