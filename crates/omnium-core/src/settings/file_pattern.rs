//! Choosing files by name.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Feed;
use crate::base::error::InputError;
use crate::base::text::quote;
use crate::feed::{FeedFile, files_hint, standard_globs};

const MAX_BYTES: usize = 500;

/// A file's name, or a name in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pattern(String);

pub(crate) fn matches(glob: &str, name: &str) -> bool {
    let Some((start, rest)) = glob.split_once('*') else { return glob == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    let found =
        |text| middle.split('*').try_fold(text, |text: &str, part| text.split_once(part).map(|(_, after)| after));
    between.and_then(found).is_some()
}

/// Whether some name fits both.
pub(crate) fn can_meet(one: &str, other: &str) -> bool {
    fn ends(glob: &str) -> Option<(&str, &str)> {
        Some((glob.split_once('*')?.0, glob.rsplit_once('*')?.1))
    }
    match (ends(one), ends(other)) {
        (None, _) => matches(other, one),
        (_, None) => matches(one, other),
        (Some((a, y)), Some((b, z))) => (a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y)),
    }
}

impl Pattern {
    pub fn parse(text: &str, feeds: &[Arc<Feed>]) -> Result<Self, InputError> {
        if !text.contains('*') {
            return match FeedFile::parse_among(text, feeds)?.to_string() {
                name if name == text => Ok(Self(name)),
                name => Err(InputError::new(
                    format!("{} is not how that file is named", quote(text)),
                    format!("write {name}"),
                )),
            };
        }
        let mut globs = standard_globs().chain(feeds.iter().map(|feed| feed.naming.glob()));
        if text.len() <= MAX_BYTES && globs.any(|glob| can_meet(&glob, text)) {
            return Ok(Self(text.to_owned()));
        }
        Err(InputError::new(format!("{} matches no feed file", quote(text)), files_hint(feeds)))
    }

    /// Whether some name fits both.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        can_meet(&self.0, &other.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, name: &str) -> bool {
        matches(&self.0, name)
    }
}
