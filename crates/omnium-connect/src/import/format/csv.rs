//! Tables in text. The header is the line, under whichever separator, that names most of the columns that are wanted.

use std::collections::BTreeSet;

use csv::StringRecord;
use omnium_core::text::trim;

use super::LineCounter;
use crate::import::cell;
use crate::import::line::{Body, Header, Lines, Unreadable};

const SEPARATORS: [u8; 4] = *b",;\t|";
const MOST_LINES_ABOVE_HEADER: usize = 100;
const MOST_COLUMNS: usize = 2_000;

/// Each record that is not blank, with the offset at which it starts.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // A flexible reader of valid text in memory has no errors to give.
    let records = reader.into_records().map_while(Result::ok);
    records.filter(|record| record.iter().any(|cell| !cell::clean(cell).is_empty())).map(|record| {
        let after_last = record.position().and_then(|position| usize::try_from(position.byte()).ok()).unwrap_or(0);
        (text.len() - text[after_last..].trim_start_matches(['\r', '\n']).len(), record)
    })
}

/// The separator, and how many records stand above the header.
fn find_header(text: &str, separator: Option<u8>, wanted: &[String]) -> (u8, usize) {
    let wanted: BTreeSet<String> = wanted.iter().map(|name| cell::fold(name)).collect();
    let mut best = ((0, 0), (separator.unwrap_or(b','), 0));
    for separator in separator.as_ref().map_or(SEPARATORS.as_slice(), std::slice::from_ref) {
        for (above, (_, record)) in records(text, *separator).take(MOST_LINES_ABOVE_HEADER + 1).enumerate() {
            let names: BTreeSet<String> = record.iter().take(MOST_COLUMNS).map(cell::fold).collect();
            let named = names.intersection(&wanted).count();
            // Where no line names any, the widest is the best to complain about.
            let score = (named, if named == 0 { names.len() } else { 0 });
            if score > best.0 {
                best = (score, (*separator, above));
            }
        }
    }
    best.1
}

pub(in crate::import) fn lines<'a>(
    text: &'a str,
    separator: Option<u8>,
    wanted: &[String],
) -> Result<Lines<'a>, Unreadable> {
    let (separator, above) = find_header(text, separator, wanted);
    let (mut records, mut counter) = (records(text, separator).skip(above), LineCounter::new(text));
    let (mut last, header) =
        records.next().ok_or_else(|| Unreadable::new(None, "it has no header", "add a line that names the columns"))?;
    let mut names: Vec<String> = header.iter().map(|name| trim(name).to_owned()).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    if names.len() > MOST_COLUMNS {
        return Err(Unreadable::too_large(format!("it has more than {MOST_COLUMNS} columns")));
    }
    let mut lines = Lines { header: Some(Header { line: counter.at(last), names }), lines: Vec::new() };
    for (offset, record) in records {
        last = offset;
        let repeats_header = record.iter().map(trim).take(lines.names().len()).eq(lines.names());
        if !repeats_header {
            lines.push(counter.at(offset), Body::Cells(record))?;
        }
    }
    if leaves_a_quote_open(&text[last..], separator) {
        let hint = "close it, or write a quote inside a value twice; check too that the file is whole";
        return Err(Unreadable::new(Some(counter.at(last)), "a double quote opens here and never closes", hint));
    }
    Ok(lines)
}

/// The parser takes all that follows an open quote for one cell, as it would any line that was added after it.
fn leaves_a_quote_open(last_record: &str, separator: u8) -> bool {
    records(&format!("{last_record}\nend"), separator).last().is_none_or(|(_, record)| !record.iter().eq(["end"]))
}
