//! Alerts on a key that is used again: a source that numbers its matches afresh each day writes today's over
//! yesterday's result. The alert lasts until the old competitors are back, or a person dismisses it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Trigger, brief};
use crate::base::digest::Digest;
use crate::model::alert::{Alert, AlertKind, RecordAlert};
use crate::model::compare;
use crate::model::field::{BuiltinField, Status};
use crate::model::id::{RecordRef, SourceCode};
use crate::state::claim::SourceValues;
use crate::state::record_state::RecordState;

const CAUSE: &str = "reused_key";

fn stated(source_values: &SourceValues, field: BuiltinField) -> &Value {
    source_values.get(&field.into()).unwrap_or(&Value::Null)
}

/// The competitors that a source gives a fixture. Its old result stays in place until it states another, so its sides
/// count first.
fn competitors(source_values: &SourceValues) -> BTreeSet<&str> {
    let sides = compare::competitors(stated(source_values, BuiltinField::Sides));
    if sides.is_empty() { compare::competitors(stated(source_values, BuiltinField::Result)) } else { sides }
}

/// The old competitors of a finished fixture, if the source now gives it other competitors and another time.
fn replaced_competitors(before: &SourceValues, after: &SourceValues) -> Option<Value> {
    let has_moved = [BuiltinField::Day, BuiltinField::Start]
        .into_iter()
        .any(|field| !stated(before, field).is_null() && stated(before, field) != stated(after, field));
    if !has_moved || stated(before, BuiltinField::Status) != Status::Finished.name() {
        return None;
    }
    let old = competitors(before);
    let new = competitors(after);
    if old.is_empty() || new.is_empty() || old.is_subset(&new) || new.is_subset(&old) { None } else { Some(json!(old)) }
}

pub(super) fn record_alert(
    record: &RecordRef,
    record_state: &RecordState,
    trigger: Trigger<'_>,
) -> Option<(String, RecordAlert)> {
    if let Some(open) = record_state.record_alerts.get(CAUSE) {
        let source = SourceCode::new(open.alert.details.get("source")?.as_str()?);
        let are_back =
            json!(competitors(record_state.own_sources().get(&source)?)) == *open.alert.details.get("was")?;
        return if are_back { None } else { Some((CAUSE.to_owned(), open.clone())) };
    }
    let source = trigger.source?;
    let old_competitors =
        replaced_competitors(trigger.before.own_sources().get(source)?, record_state.own_sources().get(source)?)?;
    let text = format!(
        "{source} has given the finished {record} another time and other competitors than {}. If it uses one key for several \
         fixtures, put the day in the key, and retract that run",
        brief(&old_competitors)
    );
    let about = Digest::of(&old_competitors);
    let alert = Alert::new(AlertKind::SidesChanged, text, trigger.now)
        .with("source", source.as_str())
        .with("was", old_competitors);
    Some((CAUSE.to_owned(), RecordAlert { alert, about }))
}
