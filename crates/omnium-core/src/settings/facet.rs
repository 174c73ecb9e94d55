//! The facets by which a custom feed chooses its items, and divides them into files.

use jiff::civil::Date;

use crate::base::error::InputError;
use crate::base::text::quote;
use crate::model::field::Status;
use crate::model::id::Id;
use crate::model::parse;
use crate::named_enum;

named_enum! {
    /// A property of a feed's item. The facets that choose fewer records come first.
    pub enum Facet {
        Id = "id",
        Event = "event",
        Day = "day",
        Org = "org",
        Sport = "sport",
        Status = "status",
    }
}

/// The facet values that describe an item, a file or a filter. A facet can repeat, since a fixture can have several
/// orgs.
pub type Facets = Vec<(Facet, String)>;

impl Facet {
    /// Parses a value of this facet into the form in which records hold it. That form is fit for a file's name.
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
