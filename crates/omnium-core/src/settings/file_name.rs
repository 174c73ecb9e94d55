//! The names of the files that clients get: the standard files, and those of each client's custom feed.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use jiff::civil::Date;

use super::Feed;
use super::facet::Facets;
use crate::base::error::InputError;
use crate::base::text::{quote, shorten};
use crate::model::id::Id;
use crate::model::parse;

/// How the standard names are written. A word in capitals stands for a value.
pub const NAMES: &[&str] = &[
    "live.json",
    "medal_table.json",
    "medallists.json",
    "corrections.json",
    "schedule/DAY.json",
    "results/SPORT.json",
    "fixture/ID.json",
    "standings/EVENT.json",
    "team_medals/ORG.json",
    "team_results/ORG.json",
];

/// The standard names as patterns, with `*` for each value.
pub(crate) fn standard_globs() -> impl Iterator<Item = String> {
    NAMES.iter().map(|name| name.split_once('/').map_or((*name).to_owned(), |(folder, _)| format!("{folder}/*.json")))
}

/// The hint that lists how all the files are named, for an error about an unknown file.
pub(crate) fn files_hint(feeds: &[Arc<Feed>]) -> String {
    let names: Vec<&str> = NAMES.iter().copied().chain(feeds.iter().map(|feed| feed.file())).collect();
    format!("the files are: {}", shorten(&names.join(", "), 1_000))
}

/// One file that clients get. No name can leave its folder: an id starts with a letter or digit, and holds no `/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FeedFile {
    Corrections,
    Fixture(Id),
    Live,
    MedalTable,
    Medallists,
    Results(String),
    Schedule(Date),
    Standings(Id),
    TeamMedals(Id),
    TeamResults(Id),
    /// A file of a custom feed.
    Custom(CustomFile),
}

impl FeedFile {
    /// The standard files whose names hold no value.
    pub(crate) const SINGLE: [Self; 4] = [Self::Corrections, Self::Live, Self::MedalTable, Self::Medallists];

    /// Parses the name of a standard file.
    pub fn parse(name: &str) -> Result<Self, InputError> {
        Self::parse_among(name, &[])
    }

    /// Parses the name of a standard file, or of a file of one of `feeds`.
    pub fn parse_among(name: &str, feeds: &[Arc<Feed>]) -> Result<Self, InputError> {
        let file = Self::standard(name)
            .or_else(|| feeds.iter().find_map(|feed| CustomFile::named(feed, name)).map(Self::Custom));
        file.ok_or_else(|| InputError::new(format!("there is no feed file {}", quote(name)), files_hint(feeds)))
    }

    fn standard(name: &str) -> Option<Self> {
        match name.strip_suffix(".json")?.split_once('/') {
            None => Self::SINGLE.into_iter().find(|file| file.to_string() == name),
            Some(("fixture", id)) => Id::parse(id).ok().map(Self::Fixture),
            Some(("results", sport)) if !sport.contains(['/', '.']) => parse::sport(sport).ok().map(Self::Results),
            Some(("schedule", day)) => {
                day.parse::<Date>().ok().filter(|date| date.to_string() == day).map(Self::Schedule)
            }
            Some(("standings", event)) => Id::parse(event).ok().map(Self::Standings),
            Some(("team_medals", org)) => Id::parse(org).ok().map(Self::TeamMedals),
            Some(("team_results", org)) => Id::parse(org).ok().map(Self::TeamResults),
            Some(_) => None,
        }
    }

    /// The code of the custom feed that the file belongs to. It is empty for a standard file.
    pub fn feed(&self) -> &str {
        if let Self::Custom(custom) = self { &custom.feed.code } else { "" }
    }

    /// The file's build group: a custom feed's code, or a standard folder with its slash. The files of one group are
    /// built in turn, and groups side by side.
    pub fn group(&self) -> String {
        match self {
            Self::Custom(custom) => custom.feed.code.clone(),
            _ => format!("{}/", self.to_string().split_once('/').map_or("", |(folder, _)| folder)),
        }
    }

    /// Whether the file's name holds no value, so that the file exists before it has items.
    pub fn always_exists(&self) -> bool {
        Self::SINGLE.contains(self) || matches!(self, Self::Custom(custom) if custom.part.is_empty())
    }

    pub fn content_type(&self) -> &'static str {
        if let Self::Custom(custom) = self { custom.feed.format.content_type() } else { "application/json" }
    }
}

impl fmt::Display for FeedFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Corrections => write!(formatter, "corrections.json"),
            Self::Fixture(id) => write!(formatter, "fixture/{id}.json"),
            Self::Live => write!(formatter, "live.json"),
            Self::MedalTable => write!(formatter, "medal_table.json"),
            Self::Medallists => write!(formatter, "medallists.json"),
            Self::Results(sport) => write!(formatter, "results/{sport}.json"),
            Self::Schedule(day) => write!(formatter, "schedule/{day}.json"),
            Self::Standings(event) => write!(formatter, "standings/{event}.json"),
            Self::TeamMedals(org) => write!(formatter, "team_medals/{org}.json"),
            Self::TeamResults(org) => write!(formatter, "team_results/{org}.json"),
            Self::Custom(custom) => formatter.write_str(&custom.name),
        }
    }
}

/// Whether a build group is that of a custom feed. See [`FeedFile::group`].
pub fn is_custom_group(group: &str) -> bool {
    !group.ends_with('/')
}

/// One file of a custom feed. Its name alone tells it from every other file.
#[derive(Clone, Debug)]
pub struct CustomFile {
    pub(crate) name: String,
    pub(crate) feed: Arc<Feed>,
    /// The values in the file's name, which choose its share of the feed's items.
    pub(crate) part: Facets,
}

impl CustomFile {
    /// The feed's file with this name, if the name fits the feed's template.
    pub(crate) fn named(feed: &Arc<Feed>, name: &str) -> Option<Self> {
        Some(Self { part: feed.name_template.part(name)?, name: name.to_owned(), feed: feed.clone() })
    }

    /// The feed's file for these values, if they make a name that reads back as the same values.
    fn of_part(feed: &Arc<Feed>, part: Facets) -> Option<Self> {
        let name = feed.name_template.name(&part)?;
        Self::named(feed, &name).filter(|file| file.part == part)
    }

    /// The only file of a feed whose file name holds no value. Returns `None` for any other feed.
    pub(crate) fn single(feed: &Arc<Feed>) -> Option<Self> {
        Self::of_part(feed, Facets::new())
    }

    /// The feed's files that an item with these facets belongs in.
    pub(crate) fn all_for_item(feed: &Arc<Feed>, item: &Facets) -> Vec<Self> {
        if !feed.takes(item) {
            return Vec::new();
        }
        let mut parts = vec![Facets::new()];
        for facet in feed.name_template.facets() {
            let values = || item.iter().filter(move |value| value.0 == facet && feed.allows(value));
            parts = parts
                .iter()
                .flat_map(|part| values().map(|value| [&part[..], std::slice::from_ref(value)].concat()))
                .collect();
        }
        parts.into_iter().filter_map(|part| Self::of_part(feed, part)).collect()
    }
}
