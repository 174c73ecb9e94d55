//! The two errors below all others: an input that is wrong, and a store that cannot answer.

use super::text::{quote, shorten};

/// How alike two names must be, from 0 to 1, for one to be suggested in place of the other.
const MIN_SIMILARITY: f64 = 0.6;

/// An error in something that a person or a source gave to omnium.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct InputError {
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub hint: String,
}

impl InputError {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }

    /// Makes the error for a name that is not one of `known`. The hint suggests the nearest name, or else lists them
    /// all.
    pub fn unknown(what: &str, given: &str, known: &[impl AsRef<str>]) -> Self {
        let hint = match nearest(given, known) {
            Some(name) => format!("did you mean {}?", quote(name)),
            None if known.is_empty() => "there are none yet".to_owned(),
            None => {
                let choices = known.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
                format!("use one of: {}", shorten(&choices, 500))
            }
        };
        Self::new(format!("unknown {what} {}", quote(given)), hint)
    }

    /// Puts `subject` in front of the cause: `start` + `"soon" is not a time`.
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        let separator = if self.cause.starts_with("unknown ") { ": " } else { " " };
        Self { cause: format!("{subject}{separator}{}", self.cause), hint: self.hint }
    }
}

/// The known name of which `given` is most likely a misspelling, if any is close enough.
pub fn nearest<'a>(given: &str, known: &'a [impl AsRef<str>]) -> Option<&'a str> {
    let given = shorten(given, 64).to_lowercase();
    let score_of = |name: &str| {
        let name = name.to_lowercase();
        let similarity = strsim::normalized_damerau_levenshtein(&given, &name);
        let shares_stem = given.len().min(name.len()) >= 3 && (name.starts_with(&given) || given.starts_with(&name));
        if shares_stem { similarity.max(MIN_SIMILARITY) } else { similarity }
    };
    let scored = known.iter().map(|name| (score_of(name.as_ref()), name.as_ref()));
    scored.filter(|(score, _)| *score >= MIN_SIMILARITY).rev().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// An error that means that the store could not answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

pub type StoreResult<T> = Result<T, StoreError>;
