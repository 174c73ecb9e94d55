//! Where a side of a knock-out fixture comes from: a place in another fixture, or in a stage of the same event.

use serde_json::Value;

use super::id::{Id, Kind, RecordRef};
use super::keyed_list;
use crate::base::text::slug;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    Fixture(RecordRef),
    /// As a slug.
    Stage(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub origin: Origin,
    /// From 1. The loser of a match is second in it.
    pub number: usize,
}

impl Place {
    /// What a side's `from` or `from_stage` and `take` say, or else a label such as `Winner QF1`.
    pub fn of(side: &Value) -> Option<Self> {
        let origin = match (RecordRef::in_value(Kind::Fixture, &side["from"]), side["from_stage"].as_str()) {
            (Some(fixture), _) => Origin::Fixture(fixture),
            (None, Some(stage)) => Origin::Stage(slug(stage)),
            (None, None) => return Self::of_label(side["label"].as_str().filter(|_| side["competitor"].is_null())?),
        };
        Some(Self { origin, number: side["take"].as_str().map_or(Some(1), Self::number)? })
    }

    fn of_label(label: &str) -> Option<Self> {
        let words: Vec<&str> = label.split_whitespace().filter(|word| !word.eq_ignore_ascii_case("of")).collect();
        let [take, id] = words[..] else { return None };
        let number = Self::number(&take.to_lowercase()).filter(|_| take.starts_with(char::is_alphabetic))?;
        Some(Self { origin: Origin::Fixture(RecordRef::new(Kind::Fixture, Id::parse(id).ok()?)), number })
    }

    /// `winner`, `loser`, or a place.
    pub fn number(take: &str) -> Option<usize> {
        match take {
            "winner" => Some(1),
            "loser" => Some(2),
            number => number.parse().ok().filter(|number| *number > 0),
        }
    }

    /// Whether any side still waits for its competitor.
    pub fn any_open(sides: &Value) -> bool {
        keyed_list::rows(sides).iter().any(|side| side["competitor"].is_null() && Self::of(side).is_some())
    }
}
