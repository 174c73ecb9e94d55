//! How a custom feed names its files: `herald/{sport}/results-{day:%Y%m%d}.xml`. A name can be read back into the
//! values that made it, and no value can lead it out of its folder.

use jiff::civil::Date;
use jiff::fmt::strtime;

use super::facet::{Facet, Facets};
use super::format_day;
use crate::base::error::InputError;
use crate::base::glob::overlaps;

/// The longest template. With the longest id filled in, each segment still fits the 255 bytes that file systems allow.
const MAX_TEMPLATE_BYTES: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct NameTemplate(Vec<Segment>);

/// The part of a template between two slashes: at most one slot, and the text before and after it.
#[derive(Clone, Debug, PartialEq)]
struct Segment {
    before: String,
    /// The facet whose value is filled in, and the text between the slot's braces.
    slot: Option<(Facet, String)>,
    after: String,
}

/// Whether the text has only characters that every server allows in a file's name.
fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-'))
}

/// Parses a day that is written in the format of `slot`.
fn read_day(slot: &str, text: &str) -> Option<Date> {
    strtime::parse(slot.strip_prefix("day:").unwrap_or("%Y-%m-%d"), text).ok()?.to_date().ok()
}

impl Segment {
    fn parse(text: &str, allowed: &[Facet]) -> Result<Self, InputError> {
        let braces = text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
        let (before, (inside, after)) = braces.unwrap_or((text, ("", "")));
        if after.contains('{') {
            let hint = "put a slash between them, as in {sport}/{day}.json";
            return Err(InputError::new("two values in one part of a name cannot be told apart", hint));
        }
        if !is_plain(before) || !is_plain(after) || !text.starts_with(|c: char| c == '{' || c.is_ascii_alphanumeric()) {
            let hint = "use letters, digits, '.', '_' and '-' between single slashes, starting with a letter or digit";
            return Err(InputError::new("this is not a name that every server can hold", hint));
        }
        let slot = if braces.is_some() { Some(Self::slot(inside, allowed)?) } else { None };
        Ok(Self { before: before.to_owned(), slot, after: after.to_owned() })
    }

    /// Checks the text between a slot's braces. A day's format must give a name that reads back as the same day.
    fn slot(inside: &str, allowed: &[Facet]) -> Result<(Facet, String), InputError> {
        let names: Vec<&str> = allowed.iter().filter(|facet| **facet != Facet::Status).map(|f| f.name()).collect();
        let name = if inside.starts_with("day:") { "day" } else { inside };
        let facet = match Facet::parse(name) {
            Some(facet) if names.contains(&name) => facet,
            _ => return Err(InputError::unknown("value in braces", inside, &names)),
        };
        let round_trips = |day| {
            let text = format_day(inside, day).filter(|text| is_plain(text) && !text.starts_with(['.', '-']));
            text.and_then(|text| read_day(inside, &text)) == Some(day)
        };
        if facet == Facet::Day
            && ![Date::constant(2026, 1, 12), Date::constant(2031, 11, 2)].into_iter().all(round_trips)
        {
            let hint = "write {day}, or a format with year, month and day, such as {day:%Y%m%d}";
            return Err(InputError::new("this way to write a day cannot name its file", hint));
        }
        Ok((facet, inside.to_owned()))
    }

    fn glob(&self) -> String {
        format!("{}{}{}", self.before, if self.slot.is_some() { "*" } else { "" }, self.after)
    }
}

impl NameTemplate {
    pub(crate) fn parse(text: &str, allowed: &[Facet]) -> Result<Self, InputError> {
        if text.len() > MAX_TEMPLATE_BYTES {
            return Err(InputError::new(format!("the name is longer than {MAX_TEMPLATE_BYTES} bytes"), "shorten it"));
        }
        text.split('/').map(|segment| Segment::parse(segment, allowed)).collect::<Result<_, _>>().map(Self)
    }

    /// The facets that divide the feed into files, each once.
    pub(crate) fn facets(&self) -> Vec<Facet> {
        let mut facets: Vec<Facet> = self.0.iter().filter_map(|segment| Some(segment.slot.as_ref()?.0)).collect();
        facets.sort();
        facets.dedup();
        facets
    }

    /// The name of the file for these values. Returns `None` if a value is missing, or cannot stand in a name.
    pub(crate) fn name(&self, part: &Facets) -> Option<String> {
        let write_segment = |Segment { before, slot, after }: &Segment| {
            let Some((facet, inside)) = slot else { return Some(before.clone()) };
            let (_, value) = part.iter().find(|(candidate, _)| candidate == facet)?;
            let value = if *facet == Facet::Day { format_day(inside, value.parse().ok()?)? } else { value.clone() };
            if is_plain(&value) { Some(format!("{before}{value}{after}")) } else { None }
        };
        Some(self.0.iter().map(write_segment).collect::<Option<Vec<_>>>()?.join("/"))
    }

    /// Reads a file's name back into its values. Returns `None` if this template does not make that name.
    pub(crate) fn part(&self, name: &str) -> Option<Facets> {
        let mut part = Facets::new();
        for (segment, text) in self.0.iter().zip(name.split('/')) {
            let Some((facet, inside)) = &segment.slot else { continue };
            let text = text.strip_prefix(&segment.before)?.strip_suffix(&segment.after)?;
            let value =
                if *facet == Facet::Day { read_day(inside, text)?.to_string() } else { facet.value(text).ok()? };
            part.push((*facet, value));
        }
        part.sort();
        part.dedup_by_key(|(facet, _)| *facet);
        if self.name(&part)? == name { Some(part) } else { None }
    }

    /// The template as a pattern, with `*` for each value.
    pub(crate) fn glob(&self) -> String {
        self.0.iter().map(Segment::glob).collect::<Vec<_>>().join("/")
    }

    /// Whether this template could make a name that matches `glob`.
    pub(crate) fn overlaps(&self, glob: &str) -> bool {
        glob.split('/').count() == self.0.len()
            && self.0.iter().zip(glob.split('/')).all(|(segment, other)| overlaps(&segment.glob(), other))
    }
}
