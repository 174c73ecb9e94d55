//! Which rows look different because a record that they name has changed. It mirrors what `names` joins in.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::base::error::StoreResult;
use crate::decide::ChangedRecord;
use crate::model::field::BuiltinField;
use crate::model::id::{Kind, RecordRef};
use crate::model::{keyed_list, record};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

#[derive(Default)]
pub(crate) struct Renames {
    /// Participants, events and orgs with another name.
    named: BTreeSet<RecordRef>,
    /// Participants with another name, org or type, or an org with another name.
    competitors: BTreeSet<RecordRef>,
    /// Teams with other members, or a member with another name.
    teams: BTreeSet<RecordRef>,
}

pub(crate) fn differs(changed: &ChangedRecord, field: BuiltinField) -> bool {
    let [before, after] = [&changed.before, &changed.after].map(|record_state| record_state.published.as_ref());
    before.map_or(&Value::Null, |old| old.get(field)) != after.map_or(&Value::Null, |new| new.get(field))
}

fn index_keys<'a>(records: impl IntoIterator<Item = &'a RecordRef>) -> Vec<IndexKey> {
    records.into_iter().map(IndexKey::naming).collect()
}

impl Renames {
    pub fn of(state: &mut dyn State, changed: &[ChangedRecord]) -> StoreResult<Self> {
        let with_other = |kind: Kind, field: BuiltinField| -> BTreeSet<RecordRef> {
            let found = changed.iter().filter(|one| one.record.kind == kind && differs(one, field));
            found.map(|one| one.record.clone()).collect()
        };
        let people = with_other(Kind::Participant, BuiltinField::Name);
        let mut renames = Self {
            named: &(&people | &with_other(Kind::Event, BuiltinField::Name))
                | &with_other(Kind::Org, BuiltinField::Name),
            competitors: &people | &with_other(Kind::Participant, BuiltinField::Org),
            teams: with_other(Kind::Participant, BuiltinField::Members),
        };
        renames.competitors.extend(
            state.with_any_index_key(Kind::Participant, &index_keys(&with_other(Kind::Org, BuiltinField::Name)))?,
        );
        renames.competitors.extend(with_other(Kind::Participant, BuiltinField::Type));
        renames.teams.extend(state.with_any_index_key(Kind::Participant, &index_keys(&people))?);
        Ok(renames)
    }

    /// The fixtures and events that may show one of them.
    pub fn referrers(&self, state: &mut dyn State) -> StoreResult<Vec<RecordRef>> {
        let all: BTreeSet<&RecordRef> = self.named.iter().chain(&self.competitors).chain(&self.teams).collect();
        let found = state.indexed(&index_keys(all))?.into_iter().flatten();
        Ok(Vec::from_iter(found.filter(|record| record.kind != Kind::Participant).collect::<BTreeSet<_>>()))
    }

    pub fn has(&self, event: &RecordRef) -> bool {
        self.named.contains(event)
    }

    pub fn alter(&self, row: &Value) -> bool {
        record::competitor(row).is_some_and(|who| self.competitors.contains(&who))
            || record::members(&row["members"]).any(|member| self.named.contains(&member))
    }

    /// A medal that lists no members of its own shows the team's.
    pub fn alter_medal(&self, row: &Value) -> bool {
        self.alter(row)
            || row["members"].is_null() && record::competitor(row).is_some_and(|who| self.teams.contains(&who))
    }

    pub fn alter_corrections(&self, state: &mut dyn State) -> StoreResult<bool> {
        if self.competitors.is_empty() {
            return Ok(false);
        }
        let corrected = state.indexed(&[IndexKey::corrected()])?.concat();
        let record_states = state.record_states(&corrected)?;
        let corrections = record_states.iter().flat_map(|record_state| &record_state.official_state.corrections);
        let mut rows = corrections.flat_map(|one| one.old.values().chain(one.new.values())).flat_map(keyed_list::rows);
        Ok(rows.any(|row| self.alter(row)))
    }
}
