//! A sample as columns of values, whatever its format.

use std::collections::BTreeMap;

use omnium_core::base::text::{quote_value, snake_case};
use omnium_core::model::id::Kind;
use omnium_core::model::parse::is_silent;
use omnium_core::settings::{Format, Limits};
use serde_json::Value;

use super::names;
use crate::import::format::xml::{Element, TEXT};
use crate::import::format::{Decoded, csv, json};
use crate::import::line::{Lines, Unreadable};
use crate::import::{cell, table};

const MAX_ROWS: usize = 50_000;
const MAX_COLUMNS: usize = 300;
/// Of the places in a document that could be its rows.
const MAX_PLACES: usize = 100;
/// Words that mean something else in an expression.
const RESERVED: &[&str] =
    &["row", "loop", "true", "false", "none", "and", "or", "not", "in", "is", "if", "else", "self"];

#[derive(Default)]
pub(super) struct Sample {
    pub rows_at: Option<String>,
    pub rows: usize,
    pub columns: Vec<Column>,
    /// The lists inside a row, each with its expression and a sample of its items, which go by `item`.
    pub lists: Vec<(String, Self)>,
    /// For the items of such a list, the row that each is in.
    pub holders: Vec<usize>,
}

pub(super) struct Column {
    pub expression: String,
    /// Its whole path and its last step, folded.
    pub names: [String; 2],
    /// One for each row.
    pub values: Vec<Value>,
}

impl Column {
    pub fn example(&self) -> String {
        self.values.iter().find(|value| !is_silent(value)).map(quote_value).unwrap_or_default()
    }
}

/// Each list that could be the sample's rows. `None` if it is read without a mapping.
pub(super) fn candidates(
    decoded: &Decoded<'_>,
    format: Format,
    limits: Limits,
) -> Result<Option<Vec<Sample>>, Unreadable> {
    let names = Kind::ALL
        .iter()
        .flat_map(|kind| names::fields(*kind).iter().map(|(_, names)| *names).chain([names::key(*kind)]));
    let names = names.chain(names::DUEL.iter().flat_map(|(side, score)| [*side, *score]));
    let wanted: Vec<String> = names.flat_map(|names| names.split(' ')).map(str::to_owned).collect();
    let documents = match (decoded, format) {
        (_, Format::Odf | Format::Sportsml) => return Ok(None),
        (Decoded::Sheet(sheet), _) => return Ok(of_table(&sheet.lines(&wanted, limits)?)),
        (Decoded::Text(text, _), Format::Csv) => return Ok(of_table(&csv::lines(text, None, &wanted, limits)?)),
        (Decoded::Text(text, _), Format::Xml) => vec![Element::parse(text, limits.depth)?.to_value()],
        (Decoded::Text(text, _), _) => {
            json::lines(text, None, limits)?.iter().filter_map(|line| line.json().ok()).take(MAX_ROWS).collect()
        }
    };
    let is_native = |row: &Value| row["kind"].as_str().and_then(Kind::parse).is_some() && row.get("key").is_some();
    if format == Format::Json && documents.first().is_some_and(is_native) {
        return Ok(None);
    }
    // Breadth first, so that of two places that do equally well the outer comes first.
    let mut places = vec![(None, documents.iter().collect::<Vec<_>>())];
    let mut next = 0;
    while let Some((path, rows)) = places.get(next).filter(|_| places.len() < MAX_PLACES) {
        let mut inside = BTreeMap::<_, Vec<&Value>>::new();
        for (name, value) in
            rows.iter().filter_map(|row| row.as_object()).flatten().filter(|(name, _)| !name.contains('.'))
        {
            let path = path.as_ref().map_or_else(|| name.clone(), |path: &String| format!("{path}.{name}"));
            inside.entry(Some(path)).or_default().extend(objects(value));
        }
        places.extend(inside.into_iter().filter(|(_, rows)| !rows.is_empty()));
        next += 1;
    }
    let sample =
        |(rows_at, rows): (_, Vec<&Value>)| Sample { rows_at, ..of_objects(&rows[..rows.len().min(MAX_ROWS)], None) };
    Ok(Some(places.into_iter().take(MAX_PLACES).map(sample).collect()))
}

fn objects(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| item.is_object())
}

fn is_a_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED.contains(&text.to_lowercase().as_str())
}

fn indexed(holder: &str, name: &str) -> String {
    format!("{holder}['{}']", name.replace('\\', "\\\\").replace('\'', "\\'"))
}

/// How a mapping reads a column or a top-level member.
fn top(name: &str) -> String {
    Some(snake_case(name)).filter(|name| is_a_name(name)).unwrap_or_else(|| indexed("row", name))
}

fn of_table(lines: &Lines<'_>) -> Option<Vec<Sample>> {
    if lines.header.as_ref().is_some_and(table::is_plain) {
        return None;
    }
    let rows: Vec<_> = lines.iter().filter(|line| line.check_width().is_ok()).take(MAX_ROWS).collect();
    let is_alone = |name: &str| lines.header.as_ref().is_some_and(|header| header.find(name).is_ok());
    let named = lines.names().iter().enumerate().filter(|(_, name)| !cell::fold(name).is_empty() && is_alone(name));
    let column = |(at, name): (usize, &String)| Column {
        expression: top(name),
        names: [cell::fold(name), cell::fold(name.split('(').next().unwrap_or_default())],
        values: rows.iter().map(|line| line.cell(at).into()).collect(),
    };
    Some(vec![Sample { rows: rows.len(), columns: named.take(MAX_COLUMNS).map(column).collect(), ..Sample::default() }])
}

/// `item` is the name that the rows go by, if they are a list inside another row.
fn of_objects(rows: &[&Value], item: Option<&str>) -> Sample {
    let mut sample = Sample { rows: rows.len(), ..Sample::default() };
    sample.add_members(rows, item, "", item.is_none());
    sample
}

impl Sample {
    fn add_members(&mut self, holders: &[&Value], holder: Option<&str>, path: &str, takes_lists: bool) {
        let mut names = Vec::new();
        for name in holders.iter().filter_map(|holder| holder.as_object()).flat_map(|members| members.keys()) {
            if names.len() < MAX_COLUMNS && !names.contains(&name) {
                names.push(name);
            }
        }
        for name in names {
            let values: Vec<&Value> = holders.iter().map(|holder| &holder[name]).collect();
            let expression = match holder {
                None => top(name),
                Some(holder) if is_a_name(name) => format!("{holder}.{name}"),
                Some(holder) => indexed(holder, name),
            };
            let last = cell::fold(name);
            let whole = format!("{path}{}", cell::fold(name));
            if self.columns.len() + self.lists.len() >= MAX_COLUMNS {
                return;
            } else if takes_lists && values.iter().any(|value| value.is_array() && objects(value).next().is_some()) {
                let items =
                    values.iter().enumerate().flat_map(|(row, value)| objects(value).map(move |item| (row, item)));
                let (holders, items): (_, Vec<_>) = items.take(MAX_ROWS).unzip();
                self.lists.push((expression, Self { holders, ..of_objects(&items, Some("item")) }));
            } else if values.iter().any(|value| value.is_object()) {
                self.add_members(&values, Some(&expression), &whole, takes_lists);
            } else {
                // A venue's id is not the row's, though its start time may be.
                let is_its_holders = names::OWN_KEY.split(' ').any(|own| own == last);
                let names = match name.as_str() {
                    TEXT => [path.to_owned(), whole],
                    _ if is_its_holders => [whole.clone(), whole],
                    _ => [whole, last],
                };
                self.columns.push(Column { expression, names, values: values.into_iter().cloned().collect() });
            }
        }
    }

    /// The columns that go by any of these names, the likeliest first.
    pub fn named<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Column> {
        let with = move |at: usize| {
            names.split(' ').flat_map(move |name| self.columns.iter().filter(move |column| column.names[at] == name))
        };
        with(0).chain(with(1))
    }
}
