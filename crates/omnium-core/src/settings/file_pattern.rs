//! The patterns by which destinations and commands choose files.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Feed;
use super::file_name::{FeedFile, files_hint, standard_globs};
use crate::base::error::InputError;
use crate::base::glob::{matches, overlaps};
use crate::base::text::quote;

const MAX_PATTERN_BYTES: usize = 500;

/// A file's name, or a name in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pattern(String);

impl Pattern {
    /// Parses a pattern, and refuses one that could match no standard file and no file of `feeds`.
    pub fn parse(text: &str, feeds: &[Arc<Feed>]) -> Result<Self, InputError> {
        if !text.contains('*') {
            let name = FeedFile::parse_among(text, feeds)?.to_string();
            if name != text {
                return Err(InputError::new(
                    format!("{} is not how that file is named", quote(text)),
                    format!("write {name}"),
                ));
            }
            return Ok(Self(name));
        }
        let mut globs = standard_globs().chain(feeds.iter().map(|feed| feed.name_template.glob()));
        if text.len() <= MAX_PATTERN_BYTES && globs.any(|glob| overlaps(&glob, text)) {
            return Ok(Self(text.to_owned()));
        }
        Err(InputError::new(format!("{} matches no feed file", quote(text)), files_hint(feeds)))
    }

    /// Whether some name matches both patterns.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        overlaps(&self.0, &other.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, name: &str) -> bool {
        matches(&self.0, name)
    }
}
