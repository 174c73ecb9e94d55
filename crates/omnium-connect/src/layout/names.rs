//! The names that expressions can read, and what each holds, so that a slip is found when the settings are applied.

use omnium_core::model::field::{BuiltinField, RESULT_ROW, SIDE};
use omnium_core::model::id::Kind;
use omnium_core::settings::Items;

pub(super) const ITEM: &str = "item";
pub(super) const ITEMS: &str = "items";
pub(super) const COMPETITION: &str = "competition";
pub(super) const FILE: &str = "file";
const MARKS: &[&str] = &["result_status", "version", "correction"];
const JOINED: &[&str] = &["name", "org", "org_name"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    /// What only the data can tell.
    Anything,
    /// Text, a number or a flag.
    Plain,
    One(Row),
    List(Row),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Row {
    Item(Items),
    Side,
    Result,
    /// A side together with its result.
    Competitor,
    Member,
    Competition,
    File,
    Loop,
}

pub(super) type Names = Vec<(&'static str, Holds)>;

/// In `layout`, `where` and `let`.
pub(super) fn of_item(items: Items) -> Names {
    let mut names = Row::Item(items).members();
    if items == Items::Fixtures {
        let one = Holds::One(Row::Competitor);
        names.extend([("competitors", Holds::List(Row::Competitor)), ("home", one), ("away", one)]);
        names.push(("title", Holds::Plain));
    }
    names.push((ITEM, Holds::One(Row::Item(items))));
    names.extend(around());
    names
}

/// In `document`.
pub(super) fn of_document() -> Names {
    [(ITEMS, Holds::Anything)].into_iter().chain(around()).collect()
}

fn around() -> [(&'static str, Holds); 2] {
    [(COMPETITION, Holds::One(Row::Competition)), (FILE, Holds::One(Row::File))]
}

impl Row {
    pub fn members(self) -> Names {
        let names = match self {
            Self::Item(Items::Fixtures) => {
                [&["id", "revision", "event_name", "extra"], &BuiltinField::names_of(Kind::Fixture)[..], MARKS].concat()
            }
            Self::Item(Items::Medals) => {
                [&["event", "event_name", "sport", "medal", "competitor", "members"], JOINED, MARKS].concat()
            }
            Self::Item(Items::MedalTable) => vec!["rank", "org", "name", "gold", "silver", "bronze", "total"],
            Self::Side => [&SIDE.member_names()[..], JOINED].concat(),
            Self::Result => [&RESULT_ROW.member_names()[..], JOINED].concat(),
            Self::Competitor => [&SIDE.member_names()[1..], &RESULT_ROW.member_names()[..], JOINED].concat(),
            Self::Member => vec!["id", "name"],
            Self::Competition => vec!["code", "name"],
            Self::File => vec!["name", "day", "sport", "org", "event", "id"],
            Self::Loop => vec!["index"],
        };
        let holds = |name| match name {
            "sides" => Holds::List(Self::Side),
            "result" => Holds::List(Self::Result),
            "members" => Holds::List(Self::Member),
            "actions" | "awards" | "extra" | "periods" | "record_marks" | "stats" => Holds::Anything,
            _ => Holds::Plain,
        };
        names.into_iter().map(|name| (name, holds(name))).collect()
    }
}
