//! `[[feed]]`: a client's own files. Which items go in which file is read here, and their layout by whoever writes it.

use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::facet::{Facet, Facets};
use super::name_template::NameTemplate;
use super::{file_name, merge, read};
use crate::base::document::{KeyPath, Node, SettingsError};
use crate::base::error::InputError;
use crate::named_enum;

/// The standard files leave this folder free for group tables and brackets.
const RESERVED: &str = "standings/*.json";

named_enum! {
    pub enum Items {
        Fixtures = "fixtures",
        Medals = "medals",
        MedalTable = "medal_table",
    }
}

named_enum! {
    pub enum Output {
        Json = "json",
        Xml = "xml",
        Csv = "csv",
        SportsMl = "sportsml",
        ICal = "ical",
    }
}

#[derive(Clone, Debug)]
pub struct Feed {
    pub code: String,
    pub items: Items,
    pub format: Output,
    pub timezone: Option<TimeZone>,
    /// As written.
    pub table: Value,
    pub place: KeyPath,
    pub(crate) naming: NameTemplate,
    /// An item must have one of the values of each facet here.
    pub(crate) filter: Facets,
}

/// All the rest is read from the table, in which the order of a layout's keys counts.
impl PartialEq for Feed {
    fn eq(&self, other: &Self) -> bool {
        merge::is_same(&self.table, &other.table)
    }
}

impl Items {
    fn facets(self) -> &'static [Facet] {
        match self {
            Self::Fixtures => Facet::ALL,
            Self::Medals => &[Facet::Event, Facet::Org, Facet::Sport],
            Self::MedalTable => &[Facet::Org],
        }
    }
}

impl Output {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Xml | Self::SportsMl => "application/xml",
            Self::Csv => "text/csv; charset=utf-8",
            Self::ICal => "text/calendar; charset=utf-8",
        }
    }

    fn of_name(name: &str) -> Result<Self, InputError> {
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase();
        let hint =
            format!("end it with .json, .xml, .csv or .ics, or set format to one of: {}", Self::NAMES.join(", "));
        Self::parse(if ending == "ics" { "ical" } else { &ending })
            .ok_or_else(|| InputError::new("the name does not say what format the file has", hint))
    }
}

fn filter(node: &Node<'_>, allowed: &[Facet]) -> Result<Facets, SettingsError> {
    node.allow(&allowed.iter().map(|facet| facet.name()).collect::<Vec<_>>())?;
    let mut filter = Facets::new();
    for (facet, given) in allowed.iter().filter_map(|facet| Some((*facet, node.get(facet.name())?))) {
        let values = given.one_or_more()?;
        if values.is_empty() {
            return Err(given.wrong("the list is empty", "name a value, or leave the key out to take all"));
        }
        for value in values {
            filter.push((facet, value.parsed(|text| facet.value(text))?));
        }
    }
    filter.sort();
    filter.dedup();
    Ok(filter)
}

impl Feed {
    /// Those that are read here.
    pub const KEYS: &[&str] = &["code", "file", "items", "filter", "timezone", "format"];

    pub(crate) fn read_all(top: &Node<'_>) -> Result<Vec<Arc<Self>>, SettingsError> {
        let mut feeds = Vec::new();
        for (code, node) in top.coded("feed")? {
            feeds.push(Arc::new(Self::read(code, &node, &feeds)?));
        }
        Ok(feeds)
    }

    fn read(code: &str, node: &Node<'_>, earlier: &[Arc<Self>]) -> Result<Self, SettingsError> {
        let items = node.maybe("items", |items| items.parsed(|name| Items::read("kind of item", name)))?;
        let items = items.unwrap_or(Items::Fixtures);
        let file = node.need("file", "file = \"herald/results-{day}.csv\"")?;
        let naming = file.parsed(|text| NameTemplate::parse(text, items.facets()))?;
        let taken = file_name::standard_globs().chain([RESERVED.to_owned()]);
        if let Some(glob) =
            taken.chain(earlier.iter().map(|feed| feed.naming.glob())).find(|glob| naming.overlaps(glob))
        {
            let hint = "give it a folder of its own, or another start or ending";
            return Err(file.wrong(format!("a file of this feed could have the same name as {glob}"), hint));
        }
        let format =
            node.maybe("format", |format| format.parsed(|name| Output::read("format", &name.to_lowercase())))?;
        Ok(Self {
            code: code.to_owned(),
            items,
            format: format.map_or_else(|| file.parsed(Output::of_name), Ok)?,
            timezone: node.maybe("timezone", read::timezone)?,
            table: node.value.clone(),
            place: node.place.clone(),
            naming,
            filter: node.maybe("filter", |given| filter(given, items.facets()))?.unwrap_or_default(),
        })
    }

    pub fn node(&self) -> Node<'_> {
        Node { value: &self.table, place: self.place.clone() }
    }

    /// How its files are named, as written.
    pub fn file(&self) -> &str {
        self.table["file"].as_str().unwrap_or_default()
    }

    /// Whether an item passes the filter.
    pub(crate) fn takes(&self, item: &Facets) -> bool {
        self.filter.chunk_by(|a, b| a.0 == b.0).all(|choice| choice.iter().any(|one| item.contains(one)))
    }

    pub(crate) fn allows(&self, value: &(Facet, String)) -> bool {
        self.filter.contains(value) || self.filter.iter().all(|one| one.0 != value.0)
    }
}
