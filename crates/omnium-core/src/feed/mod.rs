//! The files that clients get. Their bytes depend on the published records alone.

mod build;
mod names;
mod reach;

use std::fmt;

use jiff::civil::Date;

pub use self::build::{EMPTY, build};
pub use self::reach::{all_files, files_reached};
use crate::fault::Fault;
use crate::id::Id;
use crate::text::quote;
use crate::value;

/// How the names are written, for hints.
pub const NAMES: &[&str] = &[
    "live.json",
    "medal_table.json",
    "medallists.json",
    "corrections.json",
    "schedule/DAY.json",
    "results/SPORT.json",
    "fixture/ID.json",
    "team_medals/ORG.json",
    "team_results/ORG.json",
];

/// No name can leave its folder: an id starts with a letter or digit, and holds no `/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FeedFile {
    Corrections,
    Fixture(Id),
    Live,
    MedalTable,
    Medallists,
    Results(String),
    Schedule(Date),
    TeamMedals(Id),
    TeamResults(Id),
}

impl FeedFile {
    const SINGLE: [Self; 4] = [Self::Corrections, Self::Live, Self::MedalTable, Self::Medallists];

    pub fn parse(name: &str) -> Result<Self, Fault> {
        let stem = name.strip_suffix(".json").unwrap_or_default();
        let file = match stem.split_once('/') {
            None => Self::SINGLE.into_iter().find(|file| file.to_string() == name),
            Some(("fixture", id)) => Id::parse(id).ok().map(Self::Fixture),
            Some(("results", sport)) => {
                value::sport(sport).ok().filter(|_| !sport.contains(['/', '.'])).map(Self::Results)
            }
            Some(("schedule", day)) => {
                day.parse::<Date>().ok().filter(|date| date.to_string() == day).map(Self::Schedule)
            }
            Some(("team_medals", org)) => Id::parse(org).ok().map(Self::TeamMedals),
            Some(("team_results", org)) => Id::parse(org).ok().map(Self::TeamResults),
            Some(_) => None,
        };
        file.ok_or_else(|| {
            Fault::new(format!("there is no feed file {}", quote(name)), format!("the files are: {}", NAMES.join(", ")))
        })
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
            Self::TeamMedals(org) => write!(formatter, "team_medals/{org}.json"),
            Self::TeamResults(org) => write!(formatter, "team_results/{org}.json"),
        }
    }
}

/// A file's name, or a name in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(String);

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let Some((start, _)) = text.split_once('*') else {
            return FeedFile::parse(text).map(|file| Self(file.to_string()));
        };
        let could_match = |name: &&str| match name.split_inclusive('/').next() {
            Some(folder) if folder.ends_with('/') => folder.starts_with(start) || start.starts_with(folder),
            _ => name.starts_with(start),
        };
        if NAMES.iter().any(could_match) {
            return Ok(Self(text.to_owned()));
        }
        Err(Fault::new(format!("{} matches no feed file", quote(text)), format!("the files are: {}", NAMES.join(", "))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The one file that it names, which a destination gets even while it is empty.
    pub fn named_file(&self) -> Option<FeedFile> {
        FeedFile::parse(&self.0).ok().filter(|_| !self.0.contains('*'))
    }

    pub fn matches(&self, name: &str) -> bool {
        let Some((start, rest)) = self.0.split_once('*') else { return self.0 == name };
        let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
        let between = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        let found =
            |text| middle.split('*').try_fold(text, |text: &str, part| text.split_once(part).map(|(_, after)| after));
        between.and_then(found).is_some()
    }
}
