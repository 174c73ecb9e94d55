//! The formats in which a client's own feed is written.

mod csv;
mod ical;
mod json;
mod markup;
mod sportsml;
mod xml;

use omnium_core::base::document::SettingsError;
use omnium_core::base::error::InputError;
use omnium_core::feed::Contents;
use omnium_core::settings::{Feed, Output};

use super::body::Body;
use super::fill::Filler;
use super::read::Reader;

type Read = for<'a> fn(&'a Feed, &mut Reader<'a, '_>) -> Result<Box<dyn Writer + 'a>, SettingsError>;

pub(super) struct Format {
    /// The keys of `[[feed]]` that this format adds.
    keys: &'static [&'static str],
    pub read: Read,
}

pub(super) trait Writer {
    /// Gives the number of items written.
    fn write(&self, contents: Contents<'_>, filler: &mut Filler<'_>, body: &mut Body) -> Result<usize, InputError>;
}

fn registered(output: Output) -> Format {
    match output {
        Output::Json => json::FORMAT,
        Output::Xml => xml::FORMAT,
        Output::Csv => csv::FORMAT,
        Output::SportsMl => sportsml::FORMAT,
        Output::ICal => ical::FORMAT,
    }
}

/// The feed's format, if the feed has no key that is foreign to it.
pub(super) fn of(feed: &Feed) -> Result<Format, SettingsError> {
    let top = feed.node();
    let format = registered(feed.format);
    for (key, node) in top.entries()?.into_iter().filter(|(key, _)| !format.keys.contains(key)) {
        let takers = Output::ALL.iter().filter(|output| registered(**output).keys.contains(&key));
        let takers: Vec<&str> = takers.map(|output| output.name()).collect();
        if !takers.is_empty() {
            let hint = format!("remove it, or change format: it is for {}", takers.join(", "));
            return Err(node.wrong(format!("the format {} takes no {key}", feed.format), hint));
        }
        if key == "each" {
            return Err(node.wrong("each belongs to a table of the layout", "move it under [feed.layout]"));
        }
    }
    top.allow(&[Feed::KEYS, super::KEYS, format.keys].concat())?;
    Ok(format)
}
