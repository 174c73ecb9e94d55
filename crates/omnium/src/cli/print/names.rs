//! Replaces the competitors' ids in a record with their names, for people to read.

use std::collections::BTreeMap;

use omnium_core::base::error::StoreResult;
use omnium_core::model::field::BuiltinField;
use omnium_core::model::id::{Kind, RecordRef};
use omnium_core::state::store::State;
use serde_json::Value;

/// Replaces the id of each competitor who has a name with `label(id, name)`, in those of `values` that are lists of
/// rows.
pub(crate) fn join<'a>(
    state: &mut dyn State,
    values: impl Iterator<Item = &'a mut Value>,
    label: fn(&str, &str) -> String,
) -> StoreResult<()> {
    let rows = values.filter_map(Value::as_array_mut).flatten();
    let competitors: Vec<&mut Value> = rows.filter_map(|row| row.get_mut("competitor")).collect();
    let participant = |id: &Value| RecordRef::in_value(Kind::Participant, id);
    let published = state.filter_published(competitors.iter().filter_map(|id| participant(id)).collect())?;
    let published: BTreeMap<_, _> = published.into_iter().collect();
    for competitor in competitors {
        if let Some((record, values)) = participant(competitor).and_then(|record| published.get_key_value(&record))
            && let Some(name) = values.text(BuiltinField::Name)
        {
            *competitor = label(record.id.as_str(), name).into();
        }
    }
    Ok(())
}

pub(crate) fn name_and_id(id: &str, name: &str) -> String {
    format!("{name} [{id}]")
}
