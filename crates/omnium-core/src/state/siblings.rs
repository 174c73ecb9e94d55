//! What each input or page of one source says about a record. `rules::siblings` combines them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::claim::SourceValues;
use super::record_state::is_default;
use crate::base::digest::Digest;
use crate::model::field::{Field, Medal};
use crate::model::id::SourceCode;

/// An input's code, and for a pulled page a slash and the page's label: `results`, or `results/M1`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SiblingName(String);

impl SiblingName {
    pub fn new(input: &str, page: &str) -> Self {
        if page.is_empty() { Self(input.to_owned()) } else { Self(format!("{input}/{page}")) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The input's code, which is empty for a source that declares no inputs.
    pub fn input(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(input, _)| input)
    }

    pub fn page(&self) -> Option<&str> {
        self.0.split_once('/').map(|(_, page)| page)
    }

    /// The name that people read: `site/results`, or `site/results (page M1)`.
    pub fn title(&self, source: &SourceCode) -> String {
        let input = source.with_input(self.input());
        match self.page() {
            Some(page) => format!("{input} (page {page})"),
            None => input.to_string(),
        }
    }
}

/// What one input or page says about a record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sibling {
    #[serde(rename = "said")]
    pub source_values: SourceValues,
    /// The keys of the rows that this sibling holds, for each list that it has only ever stated in part.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) partial_rows: BTreeMap<Field, BTreeSet<String>>,
    /// Whether the page's latest pull does not list the record. The page's values stay, and it no longer disagrees with
    /// anybody.
    #[serde(skip_serializing_if = "is_default")]
    pub is_unlisted: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) dropped_medals: Vec<DroppedMedal>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) withdrawn_marks: BTreeSet<WithdrawnMark>,
    /// Whether the settings no longer have this sibling's input. Its values stay until another sibling states those
    /// fields.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_removed: bool,
}

/// One place in the order of the siblings for a field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) name: SiblingName,
    /// The place, among the source's runs, of the run in which the sibling last changed the field.
    pub(crate) changed: i64,
}

/// All of one source's siblings for one record, and which of them holds each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Siblings {
    #[serde(skip_serializing_if = "is_default")]
    pub all: BTreeMap<SiblingName, Sibling>,
    /// The siblings that state each field. The first one holds it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) order: BTreeMap<Field, Vec<Position>>,
    /// The fingerprints of the last few values that the source has moved on from, by field.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) abandoned: BTreeMap<Field, Vec<Digest>>,
    /// Whether actions have come one by one, as from scorers' consoles, so that they form one list that belongs to no
    /// sibling.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) shares_actions: bool,
}

/// A medal that a sibling listed once, and no longer does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DroppedMedal {
    pub competitor: String,
    pub(crate) medal: Medal,
    /// Whether the sibling gave that colour to somebody new at the same moment. If not, the sibling may only be a list
    /// of the latest medals that has moved on.
    pub(crate) is_replaced: bool,
}

/// How many competitors can hold gold, silver and bronze in one event.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MedalPlaces(pub(crate) [usize; 3]);

/// A mark that a sibling gave a competitor once, and no longer does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct WithdrawnMark {
    pub competitor: String,
    /// The member of the result row that held the mark, such as `irm`.
    pub member: String,
}
