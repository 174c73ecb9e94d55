//! Writes a feed as CSV, as RFC 4180 has it. Each key of the layout is a column.

use std::borrow::Cow;
use std::sync::LazyLock;

use csv::{QuoteStyle, Terminator, WriterBuilder};
use omnium_core::base::document::{Node, SettingsError};
use omnium_core::base::error::InputError;
use omnium_core::base::text::trim;
use omnium_core::feed::Contents;
use omnium_core::settings::{Feed, Items};
use serde_json::{Value, json};

use super::{Format, Writer};
use crate::layout::body::{Body, serializer_error, text_of};
use crate::layout::fill::Filler;
use crate::layout::read::Reader;
use crate::layout::template::Table;

pub(super) const FORMAT: Format = Format { keys: &["layout", "separator", "header", "spreadsheet"], read };

/// The layout of a feed of fixtures that has none of its own. It makes one line for each competitor.
static FIXTURES_LAYOUT: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "each": "row in competitors or [{}]",
        "id": "id", "sport": "sport", "event": "event", "event_name": "event_name", "stage": "stage", "name": "name",
        "day": "day", "start": "start", "venue": "venue", "status": "status", "result_status": "result_status",
        "competitor": "row.competitor", "competitor_name": "row.name", "competitor_org": "row.org",
        "score": "row.score", "tiebreak": "row.tiebreak", "rank": "row.rank", "winner": "row.winner", "irm": "row.irm",
    })
});
static MEDALS_LAYOUT: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "sport": "sport", "event": "event", "event_name": "event_name", "medal": "medal",
        "competitor": "competitor", "competitor_name": "name", "competitor_org": "org",
        "members": "(members or []) | map(attribute='name')", "result_status": "result_status",
    })
});
static MEDAL_TABLE_LAYOUT: LazyLock<Value> = LazyLock::new(|| {
    ["rank", "org", "name", "gold", "silver", "bronze", "total"].into_iter().map(|name| (name, name)).collect()
});

struct Csv<'a> {
    columns: Table<'a>,
    separator: u8,
    has_header: bool,
    is_for_spreadsheet: bool,
}

fn read<'a>(feed: &'a Feed, reader: &mut Reader<'a, '_>) -> Result<Box<dyn Writer + 'a>, SettingsError> {
    let top = feed.node();
    let columns = match (top.get("layout"), feed.items) {
        (Some(layout), _) => {
            refuse_tables(&layout.entries()?.into_iter().map(|(_, column)| column).collect::<Vec<_>>())?;
            reader.table(&layout)?
        }
        (None, Items::Fixtures) => reader.built_in(&FIXTURES_LAYOUT)?,
        (None, Items::Medals) => reader.built_in(&MEDALS_LAYOUT)?,
        (None, Items::MedalTable) => reader.built_in(&MEDAL_TABLE_LAYOUT)?,
    };
    let separator = |node: &Node<'_>| match node.text()?.as_bytes() {
        [separator @ (b',' | b';' | b'|' | b'\t')] => Ok(*separator),
        _ => Err(node.invalid("this is not a separator", r#"use one of: ",", ";", "|", "\t""#)),
    };
    Ok(Box::new(Csv {
        columns,
        separator: top.maybe("separator", separator)?.unwrap_or(b','),
        has_header: top.maybe("header", Node::flag)?.unwrap_or(true),
        is_for_spreadsheet: top.maybe("spreadsheet", Node::flag)?.unwrap_or(false),
    }))
}

fn refuse_tables(cells: &[Node<'_>]) -> Result<(), SettingsError> {
    cells.iter().try_for_each(|cell| match cell.value {
        Value::Object(_) => Err(cell.invalid(
            "a column cannot hold a table",
            "for a line a row, put each directly under [feed.layout]; a header with a dot needs quotes",
        )),
        Value::Array(_) => refuse_tables(&cell.items()?),
        _ => Ok(()),
    })
}

impl Csv<'_> {
    /// Guards a cell against being run as a formula. Text that a spreadsheet could run gets a `'` in front. In a file
    /// for a spreadsheet, so does all that starts like a formula, since it would show `+0.23` as `0.23` and `-100 kg`
    /// as an error.
    fn guard_cell<'v>(&self, text: Cow<'v, str>) -> Cow<'v, str> {
        let starts_like_a_formula = text.starts_with(['\t', '\r']) || trim(&text).starts_with(['=', '+', '-', '@']);
        let mut starts = Vec::new();
        if starts_like_a_formula && (self.is_for_spreadsheet || !is_a_signed_value(trim(&text))) {
            starts.push(0);
        }
        // A spreadsheet that expects another separator cuts unquoted text there, and runs what follows the cut.
        let cuts = text.match_indices([',', ';', '\t']).map(|(index, _)| index + 1);
        let could_run = |rest: &str| rest.starts_with(['=', '+', '-', '@']) && !is_a_signed_value(rest);
        if !self.is_for_spreadsheet {
            starts.extend(cuts.filter(|index| could_run(&text[*index..])));
        }
        if starts.is_empty() {
            return text;
        }
        let mut guarded = text.into_owned();
        for index in starts.into_iter().rev() {
            guarded.insert(index, '\'');
        }
        guarded.into()
    }
}

/// Whether text that starts with a sign is a mark, a class or a dash, such as `+0.23`, `-100 kg` or `+1 Lap`. Such text
/// has none of the characters by which a formula calls a function, a program or another sheet.
fn is_a_signed_value(text: &str) -> bool {
    let Some(rest) = text.strip_prefix(['+', '-']) else { return false };
    let starts_with_a_number = rest.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '.');
    let is_plain = |c: char| c.is_alphanumeric() || " .,:;/%+-'".contains(c);
    rest.chars().all(|c| c == '-') || (starts_with_a_number && rest.chars().all(is_plain))
}

impl Writer for Csv<'_> {
    fn write(&self, contents: Contents<'_>, filler: &mut Filler<'_>, body: &mut Body) -> Result<usize, InputError> {
        if self.is_for_spreadsheet {
            // Without a byte order mark, Excel reads UTF-8 in the machine's own code page.
            body.push("\u{feff}");
        }
        // A spreadsheet that expects another separator would cut unquoted text, and run what follows the cut.
        let quotes = if self.is_for_spreadsheet { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary };
        let mut lines = WriterBuilder::new()
            .delimiter(self.separator)
            .terminator(Terminator::CRLF)
            .quote_style(quotes)
            .from_writer(body);
        let mut write = |cells: Vec<Cow<'_, str>>| {
            lines.write_record(cells.iter().map(|cell| cell.as_bytes())).map_err(serializer_error)
        };
        let names = || self.columns.members.iter().map(|column| column.name);
        if self.has_header {
            write(names().map(|name| self.guard_cell(name.into())).collect())?;
        }
        let mut count = 0;
        for item in &contents.items {
            for line in filler.tables(item, &self.columns)? {
                let cell = |name: &str| match &line[name] {
                    number @ Value::Number(_) => text_of(number),
                    other => self.guard_cell(text_of(other)),
                };
                write(names().map(cell).collect())?;
                count += 1;
            }
        }
        lines.flush().map_err(serializer_error)?;
        Ok(count)
    }
}
