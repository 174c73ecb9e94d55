//! What a client's feed chooses its items by, and divides them into files by.

use jiff::civil::Date;

use crate::base::error::InputError;
use crate::base::text::quote;
use crate::model::field::Status;
use crate::model::id::Id;
use crate::model::parse;
use crate::named_enum;

named_enum! {
    /// Those that choose fewer records come first.
    pub enum Facet {
        Id = "id",
        Event = "event",
        Day = "day",
        Org = "org",
        Sport = "sport",
        Status = "status",
    }
}

/// What an item is, or what a file is for. A fixture can have several orgs.
pub type Facets = Vec<(Facet, String)>;

impl Facet {
    /// A value as records hold it. Each is fit for a file's name.
    pub(crate) fn value(self, text: &str) -> Result<String, InputError> {
        let not_a_day = |_| InputError::new(format!("{} is not a day", quote(text)), "write it like 2026-09-27");
        match self {
            Self::Id | Self::Event | Self::Org => Id::parse(text).map(|id| id.to_string()),
            Self::Day => text.parse::<Date>().map(|day| day.to_string()).map_err(not_a_day),
            Self::Sport => parse::sport(text),
            Self::Status => Status::read("status", text).map(|status| status.to_string()),
        }
    }
}
