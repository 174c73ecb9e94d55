//! Joins names into feed items. Records hold only each other's ids, so a rename shows everywhere at once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::base::error::StoreResult;
use crate::model::field::BuiltinField;
use crate::model::id::RecordRef;
use crate::model::record::{Affiliations, Published};
use crate::model::{keyed_list, record};
use crate::state::store::State;

#[derive(Default)]
pub(crate) struct Names(HashMap<RecordRef, Option<Arc<Published>>>);

impl Names {
    pub fn load(&mut self, state: &mut dyn State, records: impl IntoIterator<Item = RecordRef>) -> StoreResult<()> {
        let missing: BTreeSet<RecordRef> = records.into_iter().filter(|record| !self.0.contains_key(record)).collect();
        let missing = Vec::from_iter(missing);
        let published = state.published(&missing)?;
        self.0.extend(missing.into_iter().zip(published));
        Ok(())
    }

    /// Published or not.
    pub fn asked_for(self) -> impl Iterator<Item = RecordRef> {
        self.0.into_keys()
    }

    /// Loads the competitors and members of rows, and their orgs.
    pub fn load_rows<'a>(&mut self, state: &mut dyn State, rows: impl Iterator<Item = &'a Value>) -> StoreResult<()> {
        self.load(
            state,
            rows.flat_map(|row| record::competitor(row).into_iter().chain(record::members(&row["members"]))),
        )?;
        let orgs: Vec<RecordRef> = self.0.values().flatten().filter_map(|published| published.org()).collect();
        self.load(state, orgs)
    }

    /// Loads the orgs and members that official results hold.
    pub fn load_held<'a>(
        &mut self,
        state: &mut dyn State,
        results: impl Iterator<Item = &'a Published>,
    ) -> StoreResult<()> {
        self.load(state, results.flat_map(|result| result.frozen_affiliations.named()))
    }

    pub fn get(&self, record: &RecordRef, field: BuiltinField) -> &Value {
        self.0.get(record).and_then(Option::as_ref).map_or(&Value::Null, |published| published.get(field))
    }

    /// The org that a row counts for. `held` is that of the record which has the row.
    pub fn org_of(&self, row: &Value, held: &Affiliations) -> Option<RecordRef> {
        let competitor = record::competitor(row)?;
        held.org_of(&competitor).or_else(|| self.0.get(&competitor)?.as_ref()?.org())
    }

    /// The row with `name`, `org` and `org_name` after its competitor, and its members by name.
    pub fn row(&self, row: &Value, held: &Affiliations) -> Map<String, Value> {
        let mut joined = Map::new();
        for (member, value) in row.as_object().into_iter().flatten() {
            joined.insert(member.clone(), if member == "members" { self.members(value) } else { value.clone() });
            if let Some(competitor) = record::competitor(row).filter(|_| member == "competitor") {
                put(&mut joined, "name", self.get(&competitor, BuiltinField::Name));
                if let Some(org) = self.org_of(row, held) {
                    put(&mut joined, "org", &org.id.as_str().into());
                    put(&mut joined, "org_name", self.get(&org, BuiltinField::Name));
                }
            }
        }
        joined
    }

    pub fn rows<'a>(&self, rows: impl IntoIterator<Item = &'a Value>, held: &Affiliations) -> Value {
        rows.into_iter().map(|row| Value::Object(self.row(row, held))).collect()
    }

    pub fn members(&self, ids: &Value) -> Value {
        if !ids.is_array() || !keyed_list::rows(ids).iter().all(Value::is_string) {
            return ids.clone();
        }
        let member = |member: RecordRef| match self.get(&member, BuiltinField::Name) {
            Value::Null => json!({"id": member.id}),
            name => json!({"id": member.id, "name": name}),
        };
        record::members(ids).map(member).collect()
    }
}

/// Adds a member, unless it is empty.
pub(crate) fn put(item: &mut Map<String, Value>, name: &str, value: &Value) {
    if !value.is_null() {
        item.insert(name.to_owned(), value.clone());
    }
}
