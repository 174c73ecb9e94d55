//! A JSON array, JSON Lines, or a list inside a JSON document.

use std::collections::BTreeMap;

use omnium_core::fault::Fault;
use serde_json::value::RawValue;

use super::LineCounter;
use crate::import::cell;
use crate::import::line::{Body, Lines, Unreadable};

pub(in crate::import) fn fault(error: &serde_json::Error) -> Fault {
    let message = error.to_string();
    let what = message.rsplit_once(" at line ").map_or(message.as_str(), |(what, _)| what);
    let hint =
        if error.is_eof() { "it stops short: check that it is whole" } else { "check the quotes, commas and brackets" };
    Fault::new(format!("this is not JSON: {what} at column {}", error.column()), hint)
}

/// `rows_at` leads from the top of a document to its rows, through any lists on the way.
pub(in crate::import) fn lines<'a>(text: &'a str, rows_at: Option<&str>) -> Result<Lines<'a>, Unreadable> {
    let documents: Result<Vec<&RawValue>, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
    let mut items: Vec<&str> = match documents {
        Ok(documents) => documents.into_iter().flat_map(|document| unlisted(document.get())).collect(),
        Err(error) => json_lines(text).filter(|_| rows_at.is_none()).ok_or_else(|| {
            let Fault { cause, hint } = fault(&error);
            Unreadable::new(Some(error.line() as u64), cause, hint)
        })?,
    };
    for step in rows_at.into_iter().flat_map(|path| path.split('.')) {
        items = inside(&items, step)?;
    }
    let (mut lines, mut counter) = (Lines::default(), LineCounter::new(text));
    for item in items {
        lines.push(counter.at(item.as_ptr().addr() - text.as_ptr().addr()), Body::Json(item))?;
    }
    Ok(lines)
}

/// The items of a list, or else the value itself.
fn unlisted(value: &str) -> Vec<&str> {
    let items = value.starts_with('[').then(|| serde_json::from_str::<Vec<&RawValue>>(value).ok()).flatten();
    items.map_or_else(|| vec![value], |items| items.into_iter().map(RawValue::get).collect())
}

/// The lines of a text that is JSON Lines with some lines broken, and not a document that is broken as a whole.
fn json_lines(text: &str) -> Option<Vec<&str>> {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_row = |line: &str| line.starts_with('{') && serde_json::from_str::<&RawValue>(line).is_ok();
    let opens_a_document = |line: &str| line.starts_with('[') || line.ends_with(['{', '[', ',']);
    let first = lines.first()?;
    (is_row(first) || (!opens_a_document(first) && lines.iter().any(|line| is_row(line)))).then_some(lines)
}

fn inside<'a>(holders: &[&'a str], name: &str) -> Result<Vec<&'a str>, Unreadable> {
    let (mut found, mut others, mut is_there) = (Vec::new(), Vec::new(), holders.is_empty());
    for holder in holders {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(holder).unwrap_or_default();
        let alike =
            || members.iter().find(|(member, _)| cell::fold(member) == cell::fold(name)).map(|(_, value)| value);
        match members.get(name).or_else(alike) {
            Some(value) => {
                found.extend(unlisted(value.get()).into_iter().filter(|item| *item != "null"));
                is_there = true;
            }
            None => others = members.into_keys().collect(),
        }
    }
    if is_there {
        return Ok(found);
    }
    let Fault { hint, .. } = Fault::unknown("member", name, &others);
    Err(Unreadable::new(None, format!("it has no member {name}, which the mapping names in rows"), hint))
}
