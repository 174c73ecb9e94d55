//! Writes the files of a client's custom feed. The feed's layout makes values of the items, and its format writes
//! those, so that no text of a record can become markup.

mod body;
mod fill;
mod filters;
mod fixture;
mod format;
mod names;
mod read;
mod template;

use jiff::tz::TimeZone;
use omnium_core::base::document::SettingsError;
use omnium_core::base::error::InputError;
use omnium_core::feed::{Contents, Rendered};
use omnium_core::settings::{Feed, Items};

use self::body::Body;
use self::fill::Filler;
use self::filters::Filters;
use self::format::Writer;
use self::read::Reader;
use self::template::Expression;

/// The keys of `[[feed]]` that every format takes.
const KEYS: &[&str] = &["where", "let", "codes"];

/// A custom feed's settings, compiled.
struct Layout<'a> {
    filters: Filters,
    lets: Vec<Expression<'a>>,
    /// The feed's `where`.
    filter: Option<Expression<'a>>,
    writer: Box<dyn Writer + 'a>,
}

impl<'a> Layout<'a> {
    fn read(feed: &'a Feed, zone: &TimeZone) -> Result<Self, SettingsError> {
        let top = feed.node();
        let format = format::of(feed)?;
        let filters = Filters::read(&top, zone)?;
        let mut reader = Reader::new(feed, &filters);
        let lets = top.maybe("let", |node| reader.read_lets(node))?.unwrap_or_default();
        let filter = top.maybe("where", |node| reader.expression(node))?;
        let writer = (format.read)(feed, &mut reader)?;
        Ok(Self { filters, lets, filter, writer })
    }
}

/// Refuses a feed whose layout cannot work, at the key that is wrong.
pub fn check(feed: &Feed) -> Result<(), SettingsError> {
    Layout::read(feed, &TimeZone::UTC).map(drop)
}

/// Writes one file of a custom feed.
pub fn render(mut contents: Contents<'_>) -> Result<Rendered, InputError> {
    let feed = contents.feed;
    let settings = contents.settings;
    let zone = feed.timezone.as_ref().unwrap_or(&settings.timezone);
    let layout = Layout::read(feed, zone)?;
    if feed.items == Items::Fixtures {
        for item in &mut contents.items {
            fixture::localise_times(item, zone);
        }
    }
    let mut filler = Filler::new(&layout.filters, &layout.lets, &contents);
    if let Some(filter) = &layout.filter {
        let kept = contents.items.iter().map(|item| filler.keeps(item, filter)).collect::<Result<Vec<_>, _>>()?;
        retain(&mut contents.items, &kept);
        retain(&mut contents.revision_times, &kept);
    }
    let mut body = Body::default();
    let count = layout.writer.write(contents, &mut filler, &mut body)?;
    Ok(Rendered { body: body.finish(&feed.place)?, is_empty: count == 0 })
}

/// Keeps the items of `list` whose flag in `kept` is set.
fn retain<T>(list: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    list.retain(|_| kept.next() == Some(&true));
}
