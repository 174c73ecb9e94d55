//! The index over records. A record's tags follow from its sheet, and every query is "the records with this tag".

use std::collections::BTreeSet;

use compact_str::{CompactString, format_compact};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::claim::SourceValues;
use crate::field::{BuiltinField, Status};
use crate::id::{Kind, RecordRef};
use crate::identity::name::FoldedName;
use crate::identity::references;
use crate::record::Published;
use crate::settings::Settings;
use crate::sheet::RecordState;
use crate::text::joined;
use crate::{derive, list};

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

    pub fn all_of(kind: Kind, sheet: &RecordState, settings: &Settings) -> BTreeSet<Self> {
        let mut tags =
            sheet.published.as_deref().map(|published| of_published(published, &settings.timezone)).unwrap_or_default();
        if kind != Kind::Fixture && sheet.published.is_some() && settings.has_own_keys() {
            for name in sheet.names() {
                tags.extend(name.stems().map(Self::with_stem).chain([Self::named(&name)]));
            }
        }
        let used = sheet.as_said.iter().flat_map(|all| all.values()).flat_map(references::in_said);
        tags.extend(used.map(|record| Self::using(&record)));
        let (field, event) = (BuiltinField::Sides.into(), sheet.published.as_ref().and_then(|one| one.event()));
        let sides = sheet.sources.values().flat_map(SourceValues::with_siblings).filter_map(|said| said.get(&field));
        let sides = sides
            .chain(sheet.overrides.get(&field.clone().into()).map(|edit| &edit.value))
            .chain(sheet.published.iter().map(|one| one.value(&field)));
        tags.extend(
            sides
                .flat_map(list::rows)
                .filter_map(derive::Place::of)
                .filter_map(|place| place.origin.tag(event.as_ref())),
        );
        tags.extend(sheet.published.as_deref().filter(|_| sheet.qualifies).and_then(Self::fed_by_stage_of));
        tags.extend(sheet.hidden.is_some().then(Self::hidden));
        tags.extend(sheet.is_merged().then(Self::merged));
        tags.extend(sheet.review_state(kind).map(|_| Self::to_review()));
        tags.extend((!sheet.overrides.is_empty()).then(Self::overridden));
        tags.extend((!sheet.standing.corrections.is_empty()).then(Self::corrected));
        tags.extend(sheet.standing.waiting.is_some().then(Self::awaiting_approval));
        tags
    }
}

fn of_published(published: &Published, zone: &TimeZone) -> BTreeSet<IndexKey> {
    let (mut tags, field) = (BTreeSet::new(), |field| published.get(field));
    let mut name = |kind: Kind, id: &Value| tags.extend(id.as_str().map(|id| IndexKey::naming_id(kind, id)));
    for row in published.competitor_rows().chain(published.rows(BuiltinField::Actions)) {
        list::rows(&row["members"]).iter().chain([&row["competitor"]]).for_each(|id| name(Kind::Participant, id));
    }
    published.rows(BuiltinField::Members).iter().for_each(|id| name(Kind::Participant, id));
    name(Kind::Event, field(BuiltinField::Event));
    name(Kind::Org, field(BuiltinField::Org));
    name(Kind::Fixture, field(BuiltinField::Parent));
    tags.extend(published.frozen_affiliations.named().map(|record| IndexKey::naming(&record)));
    tags.extend(published.day(zone).map(IndexKey::day));
    tags.extend(published.text(BuiltinField::Sport).map(IndexKey::sport));
    tags.extend(published.status().map(IndexKey::status));
    tags.extend(derive::award(published).map(|(event, _)| IndexKey::awarding(&event)));
    tags.extend(field(BuiltinField::Medals).is_array().then(IndexKey::with_medals));
    tags.extend(field(BuiltinField::Tally).is_object().then(IndexKey::with_tally));
    tags
}
