//! Where a destination's files go.

use std::path::PathBuf;

use super::{Flaw, Node};

#[derive(Clone, Debug, PartialEq)]
pub struct Transport {
    url: String,
    pub folder: Option<PathBuf>,
}

impl Transport {
    pub(super) const KEYS: &[&str] = &["url"];

    pub(super) fn read(destination: &Node<'_>) -> Result<Self, Flaw> {
        let url = destination.need("url", "url = \"file:///srv/feeds\"")?.text()?.to_owned();
        Ok(Self { folder: url.strip_prefix("file://").map(PathBuf::from), url })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn place(&self) -> String {
        self.url.clone()
    }
}
