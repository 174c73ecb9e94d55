//! Reads a `[[feed]]`, which is a client's custom feed. Which items go in which file is read here. The layout is read
//! by the code that writes the files.

use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::facet::{Facet, Facets};
use super::name_template::NameTemplate;
use super::{file_name, merge, read};
use crate::base::document::{KeyPath, Node, SettingsError};
use crate::base::error::InputError;
use crate::named_enum;

/// The names of the standard files for group tables and brackets, which no custom feed may take.
const RESERVED_GLOB: &str = "standings/*.json";

named_enum! {
    /// The kind of item that a custom feed lists.
    pub enum Items {
        Fixtures = "fixtures",
        Medals = "medals",
        MedalTable = "medal_table",
    }
}

named_enum! {
    /// The format in which a custom feed's files are written.
    pub enum Output {
        Json = "json",
        Xml = "xml",
        Csv = "csv",
        SportsMl = "sportsml",
        ICal = "ical",
    }
}

/// A client's custom feed.
#[derive(Clone, Debug)]
pub struct Feed {
    pub code: String,
    pub items: Items,
    pub format: Output,
    pub timezone: Option<TimeZone>,
    /// The `[[feed]]` table as it was written, which holds the layout.
    pub table: Value,
    pub place: KeyPath,
    pub(crate) name_template: NameTemplate,
    /// The feed's filter, sorted. For each facet that is listed here, an item must have one of the listed values.
    pub(crate) filter: Facets,
}

/// Feeds are compared by their tables, from which all the rest is read. The order of a layout's keys counts.
impl PartialEq for Feed {
    fn eq(&self, other: &Self) -> bool {
        merge::is_same(&self.table, &other.table)
    }
}

impl Items {
    /// The facets by which items of this kind can be filtered, and divided into files.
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

    /// The format that a file name's extension stands for.
    fn of_name(name: &str) -> Result<Self, InputError> {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase();
        let hint =
            format!("end it with .json, .xml, .csv or .ics, or set format to one of: {}", Self::NAMES.join(", "));
        Self::parse(if extension == "ics" { "ical" } else { &extension })
            .ok_or_else(|| InputError::new("the name does not say what format the file has", hint))
    }
}

fn filter(node: &Node<'_>, allowed: &[Facet]) -> Result<Facets, SettingsError> {
    node.allow_only(&allowed.iter().map(|facet| facet.name()).collect::<Vec<_>>())?;
    let mut filter = Facets::new();
    for (facet, given) in allowed.iter().filter_map(|facet| Some((*facet, node.get(facet.name())?))) {
        let values = given.one_or_more()?;
        if values.is_empty() {
            return Err(given.invalid("the list is empty", "name a value, or leave the key out to take all"));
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
    /// The keys of a `[[feed]]` that are read here. The others belong to the layout.
    pub const KEYS: &[&str] = &["code", "file", "items", "filter", "timezone", "format"];

    pub(crate) fn read_all(top: &Node<'_>) -> Result<Vec<Arc<Self>>, SettingsError> {
        let mut feeds = Vec::new();
        for (code, node) in top.coded_tables("feed")? {
            feeds.push(Arc::new(Self::read(code, &node, &feeds)?));
        }
        Ok(feeds)
    }

    fn read(code: &str, node: &Node<'_>, earlier: &[Arc<Self>]) -> Result<Self, SettingsError> {
        let items = node.maybe("items", |items| items.parsed(|name| Items::read("kind of item", name)))?;
        let items = items.unwrap_or(Items::Fixtures);
        let file = node.need("file", "file = \"herald/results-{day}.csv\"")?;
        let naming = file.parsed(|text| NameTemplate::parse(text, items.facets()))?;
        let mut taken = file_name::standard_globs()
            .chain([RESERVED_GLOB.to_owned()])
            .chain(earlier.iter().map(|feed| feed.name_template.glob()));
        if let Some(glob) = taken.find(|glob| naming.overlaps(glob)) {
            let hint = "give it a folder of its own, or another start or ending";
            return Err(file.invalid(format!("a file of this feed could have the same name as {glob}"), hint));
        }
        let format =
            node.maybe("format", |format| format.parsed(|name| Output::read("format", &name.to_lowercase())))?;
        Ok(Self {
            code: code.to_owned(),
            items,
            format: match format {
                Some(format) => format,
                None => file.parsed(Output::of_name)?,
            },
            timezone: node.maybe("timezone", read::timezone)?,
            table: node.value.clone(),
            place: node.place.clone(),
            name_template: naming,
            filter: node.maybe("filter", |given| filter(given, items.facets()))?.unwrap_or_default(),
        })
    }

    pub fn node(&self) -> Node<'_> {
        Node { value: &self.table, place: self.place.clone() }
    }

    /// The template of the feed's file names, as it was written.
    pub fn file(&self) -> &str {
        self.table["file"].as_str().unwrap_or_default()
    }

    /// Whether an item passes the filter.
    pub(crate) fn takes(&self, item: &Facets) -> bool {
        self.filter.chunk_by(|a, b| a.0 == b.0).all(|choice| choice.iter().any(|value| item.contains(value)))
    }

    /// Whether the filter lets one value through: it lists that value, or no value of that facet.
    pub(crate) fn allows(&self, value: &(Facet, String)) -> bool {
        self.filter.contains(value) || self.filter.iter().all(|(facet, _)| *facet != value.0)
    }
}
