//! A fixture that does not show its own format may be in an event whose name does, such as "Long Jump".

use serde_json::Value;

use crate::model::field::BuiltinField;
use crate::model::id::{Kind, RecordRef};
use crate::rules::resolve;
use crate::rules::resolve::Resolution;
use crate::settings::Settings;
use crate::state::record_state::RecordState;

/// The event whose name is to be looked at.
pub(crate) fn event_to_ask(settings: &Settings, resolution: &Resolution) -> Option<RecordRef> {
    settings.sports.get(resolution.value(&BuiltinField::Sport.into()).as_str()?).filter(|sport| sport.has_words())?;
    RecordRef::in_value(Kind::Event, resolution.value(&BuiltinField::Event.into()))
}

pub(crate) fn of_event(
    settings: &Settings,
    record_state: &RecordState,
    resolution: &Resolution,
    event_name: &Value,
) -> Option<Value> {
    let sport = settings
        .sports
        .get(resolution.value(&BuiltinField::Sport.into()).as_str()?)
        .filter(|_| event_name.is_string())?;
    let [format, result] = [BuiltinField::Format, BuiltinField::Result]
        .map(|field| resolve::stated_value(record_state, resolution, field));
    let name_with = |event: &Value| {
        let choice = sport.choice(&|field| match field {
            BuiltinField::Format => &format,
            BuiltinField::Result => &result,
            BuiltinField::Event => event,
            _ => resolution.value(&field.into()),
        });
        choice.ok()?.name
    };
    let is_unshown = format.is_null() && name_with(resolution.value(&BuiltinField::Event.into())).is_none();
    name_with(event_name).filter(|_| is_unshown).map(Value::from)
}
