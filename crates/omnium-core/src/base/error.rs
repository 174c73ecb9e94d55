//! The two errors below all others: an input that is wrong, and a store that cannot answer.

use super::text::{quote, shorten};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct InputError {
    pub cause: String,
    pub hint: String,
}

impl InputError {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }

    /// A name that is not one of `known`. The hint gives the nearest, or else the choice.
    pub fn unknown(what: &str, given: &str, known: &[impl AsRef<str>]) -> Self {
        let hint = match nearest(given, known) {
            Some(name) => format!("did you mean {}?", quote(name)),
            None if known.is_empty() => "there are none yet".to_owned(),
            None => {
                let choice = known.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
                format!("use one of: {}", shorten(&choice, 500))
            }
        };
        Self::new(format!("unknown {what} {}", quote(given)), hint)
    }

    /// Puts `subject` in front of the cause: `start` + `"soon" is not a time`.
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        let joint = if self.cause.starts_with("unknown ") { ": " } else { " " };
        Self { cause: format!("{subject}{joint}{}", self.cause), hint: self.hint }
    }
}

/// The known name that `given` is most likely a slip for.
pub fn nearest<'a>(given: &str, known: &'a [impl AsRef<str>]) -> Option<&'a str> {
    let given = shorten(given, 64).to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let alike = strsim::normalized_damerau_levenshtein(&given, &name);
        let shares_stem = given.len().min(name.len()) >= 3 && (name.starts_with(&given) || given.starts_with(&name));
        if shares_stem { alike.max(0.6) } else { alike }
    };
    let scored = known.iter().map(|name| (likeness(name.as_ref()), name.as_ref()));
    scored.filter(|(score, _)| *score >= 0.6).rev().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// The store could not answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

pub type StoreResult<T> = Result<T, StoreError>;
