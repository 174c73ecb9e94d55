//! Cuts JSON into lines: the items of an array, JSON Lines, or a list inside a document.

use std::collections::BTreeMap;

use omnium_core::base::error::InputError;
use omnium_core::settings::Limits;
use serde_json::value::RawValue;

use super::LineCounter;
use crate::import::cell;
use crate::import::line::{Body, LinePosition, Lines, Unreadable};

/// Puts an error of the JSON parser into words for a user.
pub(in crate::import) fn parse_error(error: &serde_json::Error) -> InputError {
    let message = error.to_string();
    let what = message.rsplit_once(" at line ").map_or(message.as_str(), |(what, _)| what);
    let hint =
        if error.is_eof() { "it stops short: check that it is whole" } else { "check the quotes, commas and brackets" };
    InputError::new(format!("this is not JSON: {what} at column {}", error.column()), hint)
}

/// Finds the rows of a JSON text. `rows_at` leads from the top of a document to its rows, through any lists on the way.
pub(in crate::import) fn lines<'a>(
    text: &'a str,
    rows_at: Option<&str>,
    limits: Limits,
) -> Result<Lines<'a>, Unreadable> {
    // One row more than the limit is enough to refuse the payload.
    let max_items = limits.rows + 1;
    let documents: Result<Vec<&RawValue>, _> =
        serde_json::Deserializer::from_str(text).into_iter().take(max_items).collect();
    let mut items: Vec<&str> = match documents {
        Ok(documents) => {
            documents.into_iter().flat_map(|document| items_or_self(document.get())).take(max_items).collect()
        }
        Err(error) => {
            let lines = if rows_at.is_none() { json_lines(text, max_items) } else { None };
            lines.ok_or_else(|| {
                let InputError { cause, hint } = parse_error(&error);
                Unreadable::new(Some(error.line() as u64), cause, hint)
            })?
        }
    };
    let mut steps = rows_at.into_iter().flat_map(|path| path.split('.'));
    while items.len() < max_items
        && let Some(step) = steps.next()
    {
        items = member_items(&items, step, max_items)?;
    }
    if items.len() == max_items {
        return Err(Unreadable::too_many_rows(limits.rows));
    }
    let mut counter = LineCounter::new(text);
    let position = |(at, item): (usize, &&str)| LinePosition {
        number: counter.at(item.as_ptr().addr() - text.as_ptr().addr()),
        at,
    };
    let positions = items.iter().enumerate().map(position).collect();
    Ok(Lines { positions, ..Lines::new(limits, move |at| Body::Json(items[at])) })
}

/// Gives the items of a list, or else the value itself. `value` must be valid JSON.
fn items_or_self(value: &str) -> impl Iterator<Item = &str> {
    let mut rest = value.strip_prefix('[');
    let items = std::iter::from_fn(move || {
        let mut values = serde_json::Deserializer::from_str(rest?).into_iter::<&RawValue>();
        let item = values.next()?.ok()?;
        rest = rest?.get(values.byte_offset()..)?.trim_start().strip_prefix(',');
        Some(item.get())
    });
    let single = if value.starts_with('[') { None } else { Some(value) };
    single.into_iter().chain(items)
}

/// Gives the lines of a text that is JSON Lines with some lines broken, or `None` for a document that is broken as a
/// whole.
fn json_lines(text: &str, max_items: usize) -> Option<Vec<&str>> {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).take(max_items).collect();
    let is_row = |line: &str| line.starts_with('{') && serde_json::from_str::<&RawValue>(line).is_ok();
    let opens_a_document = |line: &str| line.starts_with('[') || line.ends_with(['{', '[', ',']);
    let first = lines.first()?;
    let is_json_lines = is_row(first) || (!opens_a_document(first) && lines.iter().any(|line| is_row(line)));
    is_json_lines.then_some(lines)
}

/// Takes one step of `rows_at`: gives the items of the member `name` in each holder. It fails if there are holders and
/// none has that member.
fn member_items<'a>(holders: &[&'a str], name: &str, max_items: usize) -> Result<Vec<&'a str>, Unreadable> {
    let mut found = Vec::new();
    let mut others = Vec::new();
    let mut is_there = holders.is_empty();
    for holder in holders {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(holder).unwrap_or_default();
        let alike =
            || members.iter().find(|(member, _)| cell::fold(member) == cell::fold(name)).map(|(_, value)| value);
        match members.get(name).or_else(alike) {
            Some(value) => {
                found.extend(items_or_self(value.get()).filter(|item| *item != "null").take(max_items - found.len()));
                is_there = true;
            }
            None => others = members.into_keys().collect(),
        }
    }
    if is_there {
        return Ok(found);
    }
    let InputError { hint, .. } = InputError::unknown("member", name, &others);
    Err(Unreadable::new(None, format!("it has no member {name}, which the mapping names in rows"), hint))
}
