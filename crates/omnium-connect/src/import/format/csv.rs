//! Reads tables in text. The header is the line, under whichever separator, that names most of the columns that are
//! wanted.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::Cursor;

use csv::{Position, StringRecord};
use omnium_core::base::text::trim;
use omnium_core::settings::Limits;

use super::LineCounter;
use crate::import::cell;
use crate::import::line::{Body, Header, Lines, Unreadable};

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_LINES_ABOVE_HEADER: usize = 100;
pub(super) const MAX_COLUMNS: usize = 2_000;

fn reader(text: &str, separator: u8) -> csv::Reader<Cursor<&str>> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(Cursor::new(text))
}

/// Gives each record that is not blank. A flexible reader of valid text in memory has no errors to give.
fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let records = reader(text, separator).into_records().map_while(Result::ok);
    records.filter(|record| record.iter().any(|cell| !cell::clean(cell).is_empty()))
}

/// Gives the byte offset from which a record is read, which is where the record before it ends.
fn offset(record: &StringRecord) -> usize {
    record.position().and_then(|position| usize::try_from(position.byte()).ok()).unwrap_or(0)
}

/// Makes a function that reads the record at a byte offset again.
fn record_at(text: &str, separator: u8) -> impl Fn(usize) -> StringRecord {
    let reader = RefCell::new(reader(text, separator));
    move |offset| {
        let mut reader = reader.borrow_mut();
        let mut position = Position::new();
        let mut record = StringRecord::with_capacity(256, 16);
        position.set_byte(offset as u64);
        let read = reader.seek(position).and_then(|()| reader.read_record(&mut record));
        read.map(|_| record).unwrap_or_default()
    }
}

/// Finds the separator, and how many records stand above the header. Where no line names a wanted column, the header is
/// the first with several cells, since a title has one.
fn find_header(text: &str, separator: Option<u8>, wanted: &[String]) -> (u8, usize) {
    let wanted: BTreeSet<String> = wanted.iter().map(|name| cell::fold(name)).collect();
    let mut best_named_count = 0;
    let mut best = None;
    let mut fallback_score = (0, 0);
    let mut fallback = (separator.unwrap_or(b','), 0);
    for separator in separator.as_ref().map_or(SEPARATORS.as_slice(), std::slice::from_ref) {
        let mut widths = Vec::new();
        for (above, record) in records(text, *separator).take(MAX_LINES_ABOVE_HEADER + 1).enumerate() {
            let names: BTreeSet<String> = record.iter().take(MAX_COLUMNS).map(cell::fold).collect();
            let named_count = names.intersection(&wanted).count();
            if named_count > best_named_count {
                best_named_count = named_count;
                best = Some((*separator, above));
            }
            widths.push((record.len(), names.iter().filter(|name| !name.is_empty()).count()));
        }
        let alike = |width: usize| widths.iter().filter(|(other, _)| *other == width).count();
        // The fallback's separator is the one that cuts most lines as it cuts the header.
        let header = widths.iter().enumerate().find(|(_, (_, names))| *names > 1);
        if let Some((above, (width, _))) = header
            && (alike(*width), *width) > fallback_score
        {
            fallback_score = (alike(*width), *width);
            fallback = (*separator, above);
        }
    }
    best.unwrap_or(fallback)
}

pub(in crate::import) fn lines<'a>(
    text: &'a str,
    separator: Option<u8>,
    wanted: &[String],
    limits: Limits,
) -> Result<Lines<'a>, Unreadable> {
    let mut counter = LineCounter::new(text);
    numbered_lines(text, separator, wanted, limits, |offset| counter.at(offset))
}

/// Finds a table's header and lines. `number_at` gives the number of the line that starts at an offset.
pub(super) fn numbered_lines<'a>(
    text: &'a str,
    separator: Option<u8>,
    wanted: &[String],
    limits: Limits,
    mut number_at: impl FnMut(usize) -> u64,
) -> Result<Lines<'a>, Unreadable> {
    let (separator, above) = find_header(text, separator, wanted);
    let start = |record: &StringRecord| text.len() - text[offset(record)..].trim_start_matches(['\r', '\n']).len();
    let mut records = records(text, separator).skip(above);
    let mut last =
        records.next().ok_or_else(|| Unreadable::new(None, "it has no header", "add a line that names the columns"))?;
    let mut names: Vec<String> = last.iter().map(|name| trim(name).to_owned()).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    if names.len() > MAX_COLUMNS {
        return Err(too_wide());
    }
    let record_at = record_at(text, separator);
    let mut lines = Lines::new(limits, move |offset| Body::Cells(record_at(offset)));
    let mut fewest_cells = names.len();
    lines.header = Some(Header { line: number_at(start(&last)), names });
    for record in records {
        let repeats_header = record.iter().map(trim).take(lines.names().len()).eq(lines.names());
        if !repeats_header {
            lines.push(number_at(start(&record)), offset(&record))?;
            lines.is_cut_off = record.len() < fewest_cells;
            fewest_cells = fewest_cells.min(record.len());
        }
        last = record;
    }
    let tail = &text[start(&last)..];
    // A short last line is cut off only if no line break ends it.
    lines.is_cut_off &=
        last.len() < lines.names().len() && reader(&format!("{tail}end"), separator).records().count() == 1;
    if leaves_a_quote_open(tail, separator) {
        let hint = "close it, or write a quote inside a value twice; check too that the file is whole";
        return Err(Unreadable::new(Some(number_at(start(&last))), "a double quote opens here and never closes", hint));
    }
    Ok(lines)
}

pub(super) fn too_wide() -> Unreadable {
    Unreadable::too_large(format!("it has more than {MAX_COLUMNS} columns"), "leave out those that are not read")
}

/// Whether the last record opens a quote that never closes. The parser takes all that follows an open quote for one
/// cell, as it would any line that was added after it.
fn leaves_a_quote_open(last_record: &str, separator: u8) -> bool {
    records(&format!("{last_record}\nend"), separator).last().is_none_or(|record| !record.iter().eq(["end"]))
}
