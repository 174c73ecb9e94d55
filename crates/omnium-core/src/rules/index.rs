//! Works out the keys under which a record is indexed.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::derive;
use super::identity::source_references;
use crate::model::field::BuiltinField;
use crate::model::id::{Kind, RecordRef};
use crate::model::keyed_list;
use crate::model::place::{Origin, Place};
use crate::model::record::Published;
use crate::settings::Settings;
use crate::state::claim::SourceValues;
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;

impl IndexKey {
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
        let used =
            record_state.own_sources.iter().flat_map(|all| all.values()).flat_map(source_references::in_source_values);
        index_keys.extend(used.map(|record| Self::using(&record)));
        let field = BuiltinField::Sides.into();
        let event = record_state.published.as_ref().and_then(|one| one.event());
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
                .filter_map(Place::of)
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

    pub(crate) fn fed_by_stage_of(fixture: &Published) -> Option<Self> {
        Some(Self::fed_by_stage(&fixture.event()?, &derive::stage_of(fixture)?))
    }
}

fn of_published(published: &Published, zone: &TimeZone) -> BTreeSet<IndexKey> {
    let mut index_keys = BTreeSet::new();
    let field = |field| published.get(field);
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

impl Origin {
    /// Of the fixtures that take a side from here.
    pub fn index_key(&self, event: Option<&RecordRef>) -> Option<IndexKey> {
        match self {
            Self::Fixture(fixture) => Some(IndexKey::fed_by(fixture)),
            Self::Stage(stage) => Some(IndexKey::fed_by_stage(event?, stage)),
        }
    }
}
