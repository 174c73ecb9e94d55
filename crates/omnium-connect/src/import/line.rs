//! What every format gives: the payload's items, each with the number of the line on which it starts.

use csv::StringRecord;
use omnium_core::fault::Fault;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::row::Rejected;
use omnium_core::settings::Flaw;
use omnium_core::text::shorten;
use serde_json::Value;

use super::cell;

const MOST_LINES: usize = 2_000_000;
const MOST_RAW_CHARS: usize = 64 * 1024;

/// Why a whole payload cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub struct Unreadable {
    pub code: Code,
    pub line: Option<u64>,
    pub fault: Fault,
}

impl Unreadable {
    pub(super) fn new(line: Option<u64>, cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code: Code::Unreadable, line, fault: Fault::new(cause, hint) }
    }

    pub(super) fn too_large(cause: String) -> Self {
        Self { code: Code::TooLarge, line: None, fault: Fault::new(cause, "split it into several") }
    }

    /// `name` is what people call the payload.
    pub fn in_payload(self, name: &str) -> Refusal {
        let Self { code, line, fault: Fault { cause, hint } } = self;
        match line {
            Some(line) => Refusal::new(code, format!("{name} line {line}: {cause}"), hint).with("line", line),
            None => Refusal::new(code, format!("{name}: {cause}"), hint),
        }
    }
}

impl From<Flaw> for Unreadable {
    fn from(flaw: Flaw) -> Self {
        Self { code: Code::Invalid, line: None, fault: flaw.into() }
    }
}

#[derive(Default)]
pub(super) struct Lines<'a> {
    pub header: Option<Header>,
    pub lines: Vec<Line<'a>>,
}

/// A table's headers as written.
pub(super) struct Header {
    pub line: u64,
    pub names: Vec<String>,
}

pub(super) struct Line<'a> {
    pub number: u64,
    pub body: Body<'a>,
}

pub(super) enum Body<'a> {
    Cells(StringRecord),
    /// Parsed when it is used, so that a payload is never in memory as a tree.
    Json(&'a str),
}

impl<'a> Lines<'a> {
    pub fn push(&mut self, number: u64, body: Body<'a>) -> Result<(), Unreadable> {
        if self.lines.len() == MOST_LINES {
            return Err(Unreadable::too_large(format!("it has more than {MOST_LINES} rows")));
        }
        self.lines.push(Line { number, body });
        Ok(())
    }

    pub fn names(&self) -> &[String] {
        self.header.as_ref().map_or(&[], |header| &header.names)
    }
}

impl Header {
    /// The one column that a name means, if there is one.
    pub fn find(&self, name: &str) -> Result<Option<usize>, Unreadable> {
        let name = cell::fold(name);
        let mut alike = self.names.iter().enumerate().filter(|(_, header)| cell::fold(header) == name);
        match (alike.next(), alike.next()) {
            (Some((first, header)), Some((second, _))) => {
                let cause = format!("columns {} and {} are both {header}", first + 1, second + 1);
                Err(self.fault(Fault::new(cause, "rename or remove one of them")))
            }
            (only, _) => Ok(only.map(|(index, _)| index)),
        }
    }

    pub fn fault(&self, fault: Fault) -> Unreadable {
        Unreadable { code: Code::Unreadable, line: Some(self.line), fault }
    }
}

impl Line<'_> {
    /// Trimmed, and empty if it only looks like a value.
    pub fn cell(&self, column: usize) -> &str {
        match &self.body {
            Body::Cells(cells) => cells.get(column).map_or("", cell::clean),
            Body::Json(_) => "",
        }
    }

    /// `Null` for a line of a table.
    pub fn json(&self) -> Result<Value, Fault> {
        let Body::Json(text) = self.body else { return Ok(Value::Null) };
        serde_json::from_str(text).map_err(|error| super::format::json::fault(&error))
    }

    /// A value past the last header means that a separator has shifted the columns. A note must not become a record.
    pub fn check_width(&self, names: &[String]) -> Result<(), Fault> {
        match &self.body {
            Body::Cells(cells) if (names.len()..cells.len()).any(|column| !self.cell(column).is_empty()) => {
                Err(Fault::new(
                    format!("the line has {} cells, and the header has {}", cells.len(), names.len()),
                    "put double quotes around a value that holds the separator",
                ))
            }
            Body::Cells(cells) if names.len() > 1 && is_a_note(cells) => {
                Err(Fault::new("the line is a note, and no row of the table", "remove it, or move it above the header"))
            }
            _ => Ok(()),
        }
    }

    /// As it came, for keeping.
    pub fn raw(&self, names: &[String]) -> Value {
        match &self.body {
            Body::Json(text) => {
                let whole = Some(text).filter(|text| text.len() <= MOST_RAW_CHARS && is_shallow(text));
                whole
                    .and_then(|text| serde_json::from_str(text).ok())
                    .unwrap_or_else(|| shorten(text, MOST_RAW_CHARS).into())
            }
            Body::Cells(cells) => {
                let name = |column: usize| names.get(column).filter(|name| !name.is_empty()).cloned();
                let named = |(column, cell)| {
                    (name(column).unwrap_or_else(|| format!("column {}", column + 1)), shorten(cell, MOST_RAW_CHARS))
                };
                cells.iter().enumerate().map(named).collect()
            }
        }
    }
}

/// Text in the first cell alone, such as `Printed at 10:42`.
fn is_a_note(cells: &StringRecord) -> bool {
    cells.len() == 1
        || (cell::clean(&cells[0]).contains(' ') && cells.iter().skip(1).all(|cell| cell::clean(cell).is_empty()))
}

/// Whether the value can be stored inside others and still be read back: the parser stops at 128 levels.
fn is_shallow(json: &str) -> bool {
    let depths = json.bytes().scan(0_i32, |depth, byte| {
        *depth += i32::from(matches!(byte, b'[' | b'{')) - i32::from(matches!(byte, b']' | b'}'));
        Some(*depth)
    });
    depths.max().is_none_or(|depth| depth <= 64)
}

pub(super) fn rejected(line: u64, Fault { cause, hint }: Fault, raw: Value) -> Rejected {
    Rejected { line, cause, hint, raw }
}
