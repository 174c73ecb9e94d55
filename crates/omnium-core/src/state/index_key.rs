//! The index over records. A record's tags follow from its sheet, and every query is "the records with this tag".

use std::collections::BTreeSet;

use compact_str::{CompactString, format_compact};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::claim::SourceValues;
use super::record_state::RecordState;
use crate::base::folded_name::FoldedName;
use crate::base::text::joined;
use crate::model::field::{BuiltinField, Status};
use crate::model::id::{Kind, RecordRef};
use crate::model::record::Published;
use crate::model::{keyed_list, references};
use crate::rules::derive;
use crate::settings::Settings;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IndexKey(CompactString);

impl IndexKey {
    pub fn day(day: Date) -> Self {
        Self(format_compact!("day/{day}"))
    }

    pub fn sport(sport: &str) -> Self {
        Self(joined(&["sport/", sport]))
    }

    pub fn status(status: Status) -> Self {
        Self(joined(&["status/", status.name()]))
    }

    /// Records that hold this one's id.
    pub fn naming(record: &RecordRef) -> Self {
        Self::naming_id(record.kind, record.id.as_str())
    }

    fn naming_id(kind: Kind, id: &str) -> Self {
        Self(joined(&[kind.name(), "/", id]))
    }

    /// Fixtures that give medals in this event.
    pub fn awarding(event: &RecordRef) -> Self {
        Self(format_compact!("awards/{}", event.id))
    }

    /// Fixtures that take a side from this one.
    pub(crate) fn fed_by(fixture: &RecordRef) -> Self {
        Self(joined(&["fed/", fixture.id.as_str()]))
    }

    /// Fixtures that take a side from a stage, or that are heats of it and qualify.
    pub(crate) fn fed_by_stage(event: &RecordRef, stage: &str) -> Self {
        Self(format_compact!("fed/{}/{stage}", event.id))
    }

    pub(crate) fn fed_by_stage_of(fixture: &Published) -> Option<Self> {
        Some(Self::fed_by_stage(&fixture.event()?, &derive::stage_of(fixture)?))
    }

    pub fn with_medals() -> Self {
        Self("medals".into())
    }

    pub fn with_tally() -> Self {
        Self("tally".into())
    }

    pub fn overridden() -> Self {
        Self("overridden".into())
    }

    pub fn corrected() -> Self {
        Self("corrected".into())
    }

    pub fn awaiting_approval() -> Self {
        Self("awaiting-approval".into())
    }

    /// Records under whose ids a source names this one, if what they say is shown elsewhere or with other ids.
    pub(crate) fn using(record: &RecordRef) -> Self {
        Self(format_compact!("uses/{record}"))
    }

    pub(crate) fn named(name: &FoldedName) -> Self {
        Self(format_compact!("name/{}", name.text()))
    }

    pub(crate) fn with_stem(stem: &str) -> Self {
        Self(format_compact!("stem/{stem}"))
    }

    pub(crate) fn hidden() -> Self {
        Self("hidden".into())
    }

    pub(crate) fn merged() -> Self {
        Self("merged".into())
    }

    pub fn to_review() -> Self {
        Self("review".into())
    }

    pub fn from_stored(text: String) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn all_of(kind: Kind, record_state: &RecordState, settings: &Settings) -> BTreeSet<Self> {
        let mut index_keys = record_state
            .published
            .as_deref()
            .map(|published| of_published(published, &settings.timezone))
            .unwrap_or_default();
        if kind != Kind::Fixture && record_state.published.is_some() && settings.has_own_keys() {
            for name in record_state.names() {
                index_keys.extend(name.stems().map(Self::with_stem).chain([Self::named(&name)]));
            }
        }
        let used = record_state.own_sources.iter().flat_map(|all| all.values()).flat_map(references::in_source_values);
        index_keys.extend(used.map(|record| Self::using(&record)));
        let (field, event) = (BuiltinField::Sides.into(), record_state.published.as_ref().and_then(|one| one.event()));
        let sides = record_state
            .sources
            .values()
            .flat_map(SourceValues::with_siblings)
            .filter_map(|source_values| source_values.get(&field));
        let sides = sides
            .chain(record_state.overrides.get(&field.clone().into()).map(|edit| &edit.value))
            .chain(record_state.published.iter().map(|one| one.value(&field)));
        index_keys.extend(
            sides
                .flat_map(keyed_list::rows)
                .filter_map(crate::model::place::Place::of)
                .filter_map(|place| place.origin.index_key(event.as_ref())),
        );
        index_keys.extend(
            record_state.published.as_deref().filter(|_| record_state.qualifies).and_then(Self::fed_by_stage_of),
        );
        index_keys.extend(record_state.hidden.is_some().then(Self::hidden));
        index_keys.extend(record_state.is_merged().then(Self::merged));
        index_keys.extend(record_state.review_state(kind).map(|_| Self::to_review()));
        index_keys.extend((!record_state.overrides.is_empty()).then(Self::overridden));
        index_keys.extend((!record_state.official_state.corrections.is_empty()).then(Self::corrected));
        index_keys.extend(record_state.official_state.waiting.is_some().then(Self::awaiting_approval));
        index_keys
    }
}

fn of_published(published: &Published, zone: &TimeZone) -> BTreeSet<IndexKey> {
    let (mut index_keys, field) = (BTreeSet::new(), |field| published.get(field));
    let mut name = |kind: Kind, id: &Value| index_keys.extend(id.as_str().map(|id| IndexKey::naming_id(kind, id)));
    for row in published.competitor_rows().chain(published.rows(BuiltinField::Actions)) {
        keyed_list::rows(&row["members"]).iter().chain([&row["competitor"]]).for_each(|id| name(Kind::Participant, id));
    }
    published.rows(BuiltinField::Members).iter().for_each(|id| name(Kind::Participant, id));
    name(Kind::Event, field(BuiltinField::Event));
    name(Kind::Org, field(BuiltinField::Org));
    name(Kind::Fixture, field(BuiltinField::Parent));
    index_keys.extend(published.frozen_affiliations.named().map(|record| IndexKey::naming(&record)));
    index_keys.extend(published.day(zone).map(IndexKey::day));
    index_keys.extend(published.text(BuiltinField::Sport).map(IndexKey::sport));
    index_keys.extend(published.status().map(IndexKey::status));
    index_keys.extend(derive::award(published).map(|(event, _)| IndexKey::awarding(&event)));
    index_keys.extend(field(BuiltinField::Medals).is_array().then(IndexKey::with_medals));
    index_keys.extend(field(BuiltinField::Tally).is_object().then(IndexKey::with_tally));
    index_keys
}
