//! Turns a payload into text, and says which format cuts it into lines.

pub(super) mod csv;
pub(super) mod json;

use std::borrow::Cow;

use encoding_rs::Encoding;
use omnium_core::fault::Fault;
use omnium_core::settings::{Flaw, Format, Input};
use omnium_core::text::{quote, trim};

use super::{Payload, Unreadable};

/// What a file's name says that it is.
pub fn format_of_name(name: &str) -> Option<Format> {
    match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "csv" | "tsv" => Some(Format::Csv),
        "json" | "jsonl" | "ndjson" => Some(Format::Json),
        _ => None,
    }
}

pub(super) fn encoding(input: &Input) -> Result<&'static Encoding, Flaw> {
    let Some((label, place)) = &input.spelling.encoding else { return Ok(encoding_rs::UTF_8) };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        let hint = "use a name such as \"utf-8\", \"windows-1252\" or \"shift_jis\"";
        Flaw { place: place.clone(), fault: Fault::new(format!("unknown encoding {}", quote(label)), hint) }
    })
}

pub(super) fn decode<'a>(payload: &Payload<'a>, input: &Input) -> Result<(Cow<'a, str>, Format), Unreadable> {
    if payload.bytes.len() > input.limits.bytes {
        return Err(Unreadable::too_many_bytes(input.limits.bytes, ""));
    }
    let (text, used, is_malformed) = encoding(input)?.decode(payload.bytes);
    if let Some(offset) = text.find('\0').or_else(|| text.find('\u{fffd}').filter(|_| is_malformed)) {
        let hint =
            format!("save it as CSV or JSON in UTF-8, or set encoding, such as \"windows-1252\", on {}", input.title);
        let line = LineCounter::new(&text).at(offset);
        return Err(Unreadable::new(Some(line), format!("this is not {} text", used.name()), hint));
    }
    let by_content = match trim(&text).bytes().next() {
        None => return Err(Unreadable::new(None, "it is empty", "check that it was saved or fetched whole")),
        Some(b'[' | b'{') => Format::Json,
        Some(_) => Format::Csv,
    };
    Ok((text, input.spelling.format.or(payload.format).unwrap_or(by_content)))
}

/// Gives the numbers, as an editor shows them, of the lines at offsets that never go back.
struct LineCounter<'a> {
    text: &'a [u8],
    offset: usize,
    line: u64,
}

impl<'a> LineCounter<'a> {
    fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), offset: 0, line: 1 }
    }

    fn at(&mut self, offset: usize) -> u64 {
        let ends_line =
            |at: &usize| self.text[*at] == b'\n' || (self.text[*at] == b'\r' && self.text.get(at + 1) != Some(&b'\n'));
        self.line += (self.offset..offset).filter(ends_line).count() as u64;
        self.offset = offset;
        self.line
    }
}
