//! How a client's feed names its files: `herald/{sport}/results-{day:%Y%m%d}.xml`. A name can be read back into what it
//! is for, and no value can lead it out of its folder.

use jiff::civil::Date;
use jiff::fmt::strtime;

use super::facet::{Facet, Facets};
use super::written_day;
use crate::base::error::InputError;
use crate::base::glob::can_meet;

/// With the longest id, each step still fits the 255 bytes that file systems allow.
const MAX_BYTES: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct NameTemplate(Vec<Segment>);

/// What stands between two slashes.
#[derive(Clone, Debug, PartialEq)]
struct Segment {
    before: String,
    /// With what stands between its braces.
    slot: Option<(Facet, String)>,
    after: String,
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-'))
}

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
        let slot = braces.map(|_| Self::slot(inside, allowed)).transpose()?;
        Ok(Self { before: before.to_owned(), slot, after: after.to_owned() })
    }

    fn slot(inside: &str, allowed: &[Facet]) -> Result<(Facet, String), InputError> {
        let names: Vec<&str> = allowed.iter().filter(|facet| **facet != Facet::Status).map(|f| f.name()).collect();
        let name = if inside.starts_with("day:") { "day" } else { inside };
        let facet = Facet::parse(name).filter(|_| names.contains(&name));
        let facet = facet.ok_or_else(|| InputError::unknown("value in braces", inside, &names))?;
        let comes_back = |day| {
            let text = written_day(inside, day).filter(|text| is_plain(text) && !text.starts_with(['.', '-']));
            text.and_then(|text| read_day(inside, &text)) == Some(day)
        };
        if facet == Facet::Day
            && ![Date::constant(2026, 1, 12), Date::constant(2031, 11, 2)].into_iter().all(comes_back)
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
        if text.len() > MAX_BYTES {
            return Err(InputError::new(format!("the name is longer than {MAX_BYTES} bytes"), "shorten it"));
        }
        text.split('/').map(|step| Segment::parse(step, allowed)).collect::<Result<_, _>>().map(Self)
    }

    /// Those that it is divided by, each once.
    pub(crate) fn facets(&self) -> Vec<Facet> {
        let mut facets: Vec<Facet> = self.0.iter().filter_map(|step| Some(step.slot.as_ref()?.0)).collect();
        facets.sort();
        facets.dedup();
        facets
    }

    pub(crate) fn name(&self, part: &Facets) -> Option<String> {
        let written = |Segment { before, slot, after }: &Segment| {
            let Some((facet, inside)) = slot else { return Some(before.clone()) };
            let (_, value) = part.iter().find(|(held, _)| held == facet)?;
            let value = if *facet == Facet::Day { written_day(inside, value.parse().ok()?)? } else { value.clone() };
            is_plain(&value).then(|| format!("{before}{value}{after}"))
        };
        Some(self.0.iter().map(written).collect::<Option<Vec<_>>>()?.join("/"))
    }

    /// What the file with this name is for, if it is one of these.
    pub(crate) fn part(&self, name: &str) -> Option<Facets> {
        let mut part = Facets::new();
        for (step, text) in self.0.iter().zip(name.split('/')) {
            let Some((facet, inside)) = &step.slot else { continue };
            let text = text.strip_prefix(&step.before)?.strip_suffix(&step.after)?;
            let value =
                if *facet == Facet::Day { read_day(inside, text)?.to_string() } else { facet.value(text).ok()? };
            part.push((*facet, value));
        }
        part.sort();
        part.dedup_by_key(|(facet, _)| *facet);
        (self.name(&part)? == name).then_some(part)
    }

    /// With `*` for each value.
    pub(crate) fn glob(&self) -> String {
        self.0.iter().map(Segment::glob).collect::<Vec<_>>().join("/")
    }

    /// Whether a name could be one of these, and fit `glob` too.
    pub(crate) fn overlaps(&self, glob: &str) -> bool {
        glob.split('/').count() == self.0.len()
            && self.0.iter().zip(glob.split('/')).all(|(step, other)| can_meet(&step.glob(), other))
    }
}
