//! From a payload's bytes to native rows: a format cuts it into lines, and a mapping or the headers say what they mean.

mod cell;
mod format;
mod group;
mod line;
mod mapping;
mod table;

use std::sync::Arc;

use omnium_core::fault::Fault;
use omnium_core::id::{RecordRef, SourceCode};
use omnium_core::row::{ReadRow, Rejected, Remarks, RowReader, Rows};
use omnium_core::settings::{Flaw, Format, Input};
use serde_json::Value;

pub use self::format::format_of_name;
use self::line::Lines;
pub use self::line::Unreadable;
use self::mapping::{Functions, Mapping};

pub const MOST_PAYLOAD_BYTES: usize = 256 * 1024 * 1024;

/// Whether the competition holds a record, or with a source, whether that source has spoken of it.
pub type Lookup = Arc<dyn Fn(&RecordRef, Option<&SourceCode>) -> bool + Send + Sync>;

type Sink<'a> = &'a mut dyn FnMut(ReadRow);

pub struct Payload<'a> {
    pub bytes: &'a [u8],
    /// What its name or content type says that it is. The input's own setting comes first.
    pub format: Option<Format>,
}

/// Refuses an input whose encoding or mapping cannot work.
pub fn check(input: &Input) -> Result<(), Flaw> {
    format::encoding(input)?;
    Mapping::read(input, &Functions::for_checking(input)?).map(drop)
}

/// Hands each row to `sink`, in order. After an error, the rows that it has had are void.
pub fn read_into(
    payload: &Payload<'_>,
    input: &Input,
    reader: &RowReader,
    lookup: Lookup,
    sink: &mut dyn FnMut(ReadRow),
) -> Result<Remarks, Unreadable> {
    let functions = Functions::new(input, reader.reading.clone(), lookup)?;
    let mapping = Mapping::read(input, &functions)?;
    let (text, format) = format::decode(payload, input)?;
    let lines = match format {
        Format::Json => format::json::lines(&text, mapping.as_ref().and_then(Mapping::rows_at), input.limits)?,
        Format::Csv => {
            let wanted = mapping.as_ref().map_or_else(table::headers, Mapping::columns);
            format::csv::lines(&text, input.spelling.separator, &wanted, input.limits)?
        }
    };
    match mapping {
        Some(mapping) => return mapping.rows(&lines, reader, sink),
        None if lines.header.is_some() => table::rows(&lines, reader, sink)?,
        None => native(&lines, reader, sink),
    }
    Ok(Remarks::default())
}

pub fn read(payload: &Payload<'_>, input: &Input, reader: &RowReader, lookup: Lookup) -> Result<Rows, Unreadable> {
    let (mut accepted, mut rejected, mut number) = (Vec::new(), Vec::new(), 0);
    let mut collect = |ReadRow { line, raw, row, .. }| {
        number += 1;
        match row {
            Ok(row) => accepted.push((number, row)),
            Err(Fault { cause, hint }) => rejected.push(Rejected { line, cause, hint, raw }),
        }
    };
    let Remarks { unknown_codes, warnings } = read_into(payload, input, reader, lookup, &mut collect)?;
    rejected.sort_by_key(|rejected| rejected.line);
    Ok(Rows { accepted, rejected, unknown_codes, warnings })
}

/// Native rows are not grouped: two with one key are two claims.
fn native(lines: &Lines<'_>, reader: &RowReader, sink: Sink<'_>) {
    for line in lines.iter() {
        let (row, raw) = match line.json() {
            Ok(value) => (reader.read(&value).map_err(|fault| fault.fault), value),
            Err(fault) => (Err(fault), line.raw(|| 1)),
        };
        sink(ReadRow { line: line.number, raw, mapped: Value::Null, row });
    }
}
