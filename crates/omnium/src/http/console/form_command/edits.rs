//! The editor's texts, and the `set` and `clear` that they amount to. Beside each text goes what it was when the page
//! was drawn, so that only what the person changed is sent.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use omnium_core::base::error::InputError;
use omnium_core::base::text::trim;
use omnium_core::model::field::{BuiltinField, Field, Medal, Shape};
use omnium_core::model::id::RecordRef;
use omnium_core::model::path::Path;
use omnium_core::model::refusal::Refusal;
use serde_json::{Map, Value, json};

use crate::http::console::components::result::items;
use crate::http::console::fields::Fields;

/// The members of a list's rows that have a column.
pub(in crate::http::console) fn columns(field: BuiltinField) -> &'static [&'static str] {
    match field {
        BuiltinField::Sides | BuiltinField::Entries => &["competitor", "label", "slot", "bib"],
        BuiltinField::Result => &["competitor", "score", "rank", "winner", "irm", "tiebreak", "qualified", "medal"],
        BuiltinField::Medals => &["competitor", "medal"],
        _ => &[],
    }
}

pub(in crate::http::console) fn was(field: &Field) -> String {
    format!("was:{field}")
}

pub(in crate::http::console) fn cell(field: BuiltinField, row: usize, member: &str) -> String {
    format!("{field}:{row}:{member}")
}

/// A text field holds one line.
pub(in crate::http::console) fn cell_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(is_so) => if *is_so { "yes" } else { "no" }.to_owned(),
        Value::String(text) => text.replace(['\r', '\n'], " "),
        other => other.to_string(),
    }
}

pub(in crate::http::console) fn to_text(shape: Shape, value: &Value, zone: &TimeZone) -> String {
    let list = |values: Vec<&Value>| values.into_iter().map(cell_text).collect::<Vec<_>>().join(", ");
    match (shape, value) {
        (Shape::Instant, Value::String(text)) if let Ok(time) = text.parse::<Timestamp>() => {
            zone.to_datetime(time).strftime(if time.as_second() % 60 == 0 { "%F %R" } else { "%F %T" }).to_string()
        }
        (Shape::Members | Shape::Awards, Value::Array(values)) => list(values.iter().collect()),
        (Shape::Tally, Value::Object(_)) => list(Medal::NAMES.iter().map(|medal| &value[medal]).collect()),
        _ => cell_text(value),
    }
}

fn from_text(field: &Field, text: &str) -> Result<Value, InputError> {
    let parts = || text.split(',').map(trim);
    Ok(match field.shape() {
        Shape::Members | Shape::Awards => parts().collect(),
        Shape::Tally => Medal::NAMES.iter().copied().zip(parts()).collect(),
        Shape::Any => super::json_or_text(text).map_err(|fault| fault.about(field))?,
        _ => text.into(),
    })
}

#[derive(Default)]
struct Edits {
    set: Map<String, Value>,
    clear: Vec<String>,
}

impl Edits {
    fn put(&mut self, path: &Path, value: Option<Value>) {
        match value {
            Some(value) => drop(self.set.insert(path.to_string(), value)),
            None => self.clear.push(path.to_string()),
        }
    }

    /// A changed cell is a part, so that the rest of the list goes on flowing. A row that comes, goes or changes its
    /// competitor sets the list whole.
    fn list(&mut self, field: BuiltinField, old: &[Value], typed: &Fields) {
        let mut rows = Vec::new();
        let mut parts = Vec::new();
        let mut is_whole = false;
        for place in (0..).take_while(|place| typed.raw(&cell(field, *place, "competitor")).is_some()) {
            let before = old.get(place).unwrap_or(&Value::Null);
            let mut row = before.as_object().cloned().unwrap_or_default();
            let text = |member| typed.text(&cell(field, place, member));
            let changed: Vec<&str> =
                columns(field).iter().copied().filter(|member| text(member) != cell_text(&before[member])).collect();
            // An empty result is offered with the sides' names in it.
            if before.is_null() && (changed.is_empty() || field == BuiltinField::Result && changed == ["competitor"]) {
                rows.extend((!changed.is_empty() && old.is_empty()).then(|| json!({"competitor": text("competitor")})));
                continue;
            }
            is_whole |= !changed.is_empty() && (before["competitor"].is_null() || changed.contains(&"competitor"));
            let is_removed = !before.is_null()
                && changed.contains(&"competitor")
                && text("competitor").is_empty()
                && text("label").is_empty();
            for member in changed {
                let value = Some(text(member)).filter(|text| !text.is_empty()).map(Value::from);
                row.insert(member.to_owned(), value.clone().unwrap_or_default());
                let key = before["competitor"].as_str().map(str::to_owned);
                parts.push((Path { field: field.into(), row: key, member: Some(member.to_owned()) }, value));
            }
            row.retain(|_, value| !value.is_null());
            rows.extend((!is_removed && !row.is_empty()).then(|| row.into()));
        }
        if is_whole {
            self.put(&Field::from(field).into(), (!rows.is_empty()).then(|| rows.into()));
        } else {
            parts.into_iter().for_each(|(path, value)| self.put(&path, value));
        }
    }
}

pub(super) fn lay_over(command: &mut Value, typed: &Fields) -> Result<(), Refusal> {
    let kind = RecordRef::parse(command["record"].as_str().unwrap_or_default())?.kind;
    let mut edits = Edits::default();
    for (name, before) in typed.iter().filter_map(|(name, before)| Some((name.strip_prefix("was:")?, before))) {
        match Field::parse_of(kind, name)? {
            Field::Known(list) if !columns(list).is_empty() => {
                edits.list(list, items(&serde_json::from_str(before).unwrap_or_default()), typed)
            }
            field if typed.text(name) != trim(before) => {
                let value = typed.get(name).map(|text| from_text(&field, text)).transpose()?;
                edits.put(&field.into(), value);
            }
            _ => {}
        }
    }
    if edits.set.is_empty() && edits.clear.is_empty() {
        return Err(InputError::new("nothing is changed", "change a value first").into());
    }
    command["set"] = edits.set.into();
    command["clear"] = edits.clear.into();
    Ok(())
}
