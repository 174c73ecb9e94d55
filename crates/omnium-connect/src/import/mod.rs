//! From a payload's bytes to native rows: a format cuts it into lines, and a mapping or the headers say what they mean.

mod cell;
mod format;
mod group;
mod line;
mod mapping;
mod table;

use std::sync::Arc;

use omnium_core::id::{RecordRef, SourceCode};
use omnium_core::row::{ReadRow, Remarks, RowReader, Rows};
use omnium_core::settings::{Flaw, Format, Input};

pub use self::format::format_of_name;
use self::line::Lines;
pub use self::line::Unreadable;
use self::mapping::{Functions, Mapping};

pub const MOST_PAYLOAD_BYTES: usize = 256 * 1024 * 1024;

/// Whether the competition holds a record, or with a source, whether that source has spoken of it.
pub type Lookup = Arc<dyn Fn(&RecordRef, Option<&SourceCode>) -> bool + Send + Sync>;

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
    let Rows { accepted, rejected, unknown_codes, warnings } = read(payload, input, reader, lookup)?;
    for (number, row) in accepted {
        sink(ReadRow {
            line: number.unsigned_abs(),
            raw: Default::default(),
            mapped: Default::default(),
            row: Ok(row),
        });
    }
    for omnium_core::row::Rejected { line, cause, hint, raw } in rejected {
        sink(ReadRow { line, raw, mapped: Default::default(), row: Err(omnium_core::fault::Fault { cause, hint }) });
    }
    Ok(Remarks { unknown_codes, warnings })
}

pub fn read(payload: &Payload<'_>, input: &Input, reader: &RowReader, lookup: Lookup) -> Result<Rows, Unreadable> {
    let functions = Functions::new(input, reader.reading.clone(), lookup)?;
    let (text, format) = format::decode(payload, input)?;
    let separator = input.spelling.separator;
    match (Mapping::read(input, &functions)?, format) {
        (None, Format::Json) => Ok(native(format::json::lines(&text, None)?, reader)),
        (None, Format::Csv) => table::rows(&format::csv::lines(&text, separator, &table::headers())?, reader),
        (Some(mapping), Format::Json) => mapping.rows(&format::json::lines(&text, mapping.rows_at())?, reader),
        (Some(mapping), Format::Csv) => {
            mapping.rows(&format::csv::lines(&text, separator, &mapping.columns())?, reader)
        }
    }
}

/// Native rows are not grouped: two with one key are two claims.
fn native(lines: Lines<'_>, reader: &RowReader) -> Rows {
    let mut rows = Rows::default();
    for (number, line) in (1..).zip(lines.lines) {
        let read = line.json().and_then(|value| reader.read(&value).map_err(|fault| fault.fault));
        match read {
            Ok(row) => rows.accepted.push((number, row)),
            Err(fault) => rows.rejected.push(line::rejected(line.number, fault, line.raw(&[]))),
        }
    }
    rows
}
