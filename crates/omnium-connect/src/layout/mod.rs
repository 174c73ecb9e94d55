//! Writes a client's own files.

use omnium_core::fault::Fault;
use omnium_core::feed::{Contents, Rendered};
use omnium_core::settings::{Feed, Flaw};
use serde_json::json;

pub fn check(feed: &Feed) -> Result<(), Flaw> {
    feed.node().allow(Feed::KEYS)
}

pub fn render(contents: Contents<'_>) -> Result<Rendered, Fault> {
    Ok(Rendered { is_empty: contents.items.is_empty(), body: format!("{}\n", json!({"items": contents.items})) })
}
