//! Works out which rows look different because a record that they name has changed. It must mirror what `feed::names`
//! joins into a row.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::base::error::StoreResult;
use crate::decide::ChangedRecord;
use crate::model::field::BuiltinField;
use crate::model::id::{Kind, RecordRef};
use crate::model::{keyed_list, record};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// The records whose changes show in the rows of other records.
#[derive(Default)]
pub(crate) struct Renames {
    /// The participants, events and orgs whose name has changed.
    named: BTreeSet<RecordRef>,
    /// The participants whose name, org or type has changed, or whose org's name has.
    competitors: BTreeSet<RecordRef>,
    /// The teams whose members have changed, or one of whose members' names has.
    teams: BTreeSet<RecordRef>,
}

/// Whether a field's published value has changed.
pub(crate) fn differs(changed: &ChangedRecord, field: BuiltinField) -> bool {
    changed.before.published_value(field) != changed.after.published_value(field)
}

fn index_keys<'a>(records: impl IntoIterator<Item = &'a RecordRef>) -> Vec<IndexKey> {
    records.into_iter().map(IndexKey::naming).collect()
}

impl Renames {
    pub fn of(state: &mut dyn State, changed: &[ChangedRecord]) -> StoreResult<Self> {
        let with_changed = |kind: Kind, field: BuiltinField| -> BTreeSet<RecordRef> {
            let found = changed.iter().filter(|changed| changed.record.kind == kind && differs(changed, field));
            found.map(|changed| changed.record.clone()).collect()
        };
        let renamed_participants = with_changed(Kind::Participant, BuiltinField::Name);
        let renamed_orgs = with_changed(Kind::Org, BuiltinField::Name);

        let mut named = &renamed_participants | &renamed_orgs;
        named.extend(with_changed(Kind::Event, BuiltinField::Name));

        let mut competitors = &renamed_participants | &with_changed(Kind::Participant, BuiltinField::Org);
        competitors.extend(state.with_any_index_key(Kind::Participant, &index_keys(&renamed_orgs))?);
        competitors.extend(with_changed(Kind::Participant, BuiltinField::Type));

        let mut teams = with_changed(Kind::Participant, BuiltinField::Members);
        teams.extend(state.with_any_index_key(Kind::Participant, &index_keys(&renamed_participants))?);
        Ok(Self { named, competitors, teams })
    }

    /// Lists the fixtures and events that may show one of the changed records.
    pub fn referrers(&self, state: &mut dyn State) -> StoreResult<Vec<RecordRef>> {
        let all: BTreeSet<&RecordRef> = self.named.iter().chain(&self.competitors).chain(&self.teams).collect();
        let found = state.indexed(&index_keys(all))?.into_iter().flatten();
        Ok(Vec::from_iter(found.filter(|record| record.kind != Kind::Participant).collect::<BTreeSet<_>>()))
    }

    pub fn is_renamed(&self, event: &RecordRef) -> bool {
        self.named.contains(event)
    }

    /// Whether a row's competitor, or one of the members that it lists, is now shown differently.
    pub fn affect_row(&self, row: &Value) -> bool {
        record::competitor(row).is_some_and(|competitor| self.competitors.contains(&competitor))
            || record::members(&row["members"]).any(|member| self.named.contains(&member))
    }

    /// Whether a medal's row is now shown differently. A medal that lists no members of its own shows those of its
    /// team.
    pub fn affect_medal(&self, row: &Value) -> bool {
        self.affect_row(row)
            || row["members"].is_null()
                && record::competitor(row).is_some_and(|competitor| self.teams.contains(&competitor))
    }

    /// Whether any row of any correction is now shown differently.
    pub fn affect_corrections(&self, state: &mut dyn State) -> StoreResult<bool> {
        if self.competitors.is_empty() {
            return Ok(false);
        }
        let corrected = state.indexed(&[IndexKey::corrected()])?.concat();
        let record_states = state.record_states(&corrected)?;
        let corrections = record_states.iter().flat_map(|record_state| &record_state.official_state.corrections);
        let mut rows = corrections
            .flat_map(|correction| correction.old.values().chain(correction.new.values()))
            .flat_map(keyed_list::rows);
        Ok(rows.any(|row| self.affect_row(row)))
    }
}
