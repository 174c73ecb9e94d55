//! Finds one value in a JSON answer, without building the rest.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// Gives the JSON text at a dotted path, or `None` if nothing or `null` is there. An empty path means the whole
/// document.
pub(super) fn at<'a>(bytes: &'a [u8], path: &str) -> Result<Option<&'a str>, serde_json::Error> {
    let mut value: &RawValue = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))?;
    for step in path.split('.').filter(|step| !step.is_empty()) {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(value.get()).unwrap_or_default();
        let Some(member) = members.get(step) else { return Ok(None) };
        value = member;
    }
    Ok(match value.get() {
        "null" => None,
        text => Some(text),
    })
}

/// Reads JSON text as a string that is not empty, or as a number's digits. Anything else gives `None`.
pub(super) fn text(json: &str) -> Option<String> {
    let is_number = json.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    let text = if is_number { Some(json.to_owned()) } else { serde_json::from_str(json).ok() };
    text.filter(|text| !text.is_empty())
}
