//! What is stored about which record an id stands for.

use serde::{Deserialize, Serialize};

use super::record_state::RecordState;
use crate::model::id::{Id, SourceCode};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// A key that has only just come. It is decided within the same command.
    Undecided,
    /// It may be a record that we hold. Nothing that rests on it is published.
    Waiting,
    /// Plainly new, and published.
    New,
    /// A person has said that it is a record of its own.
    Own,
    Linked(Id),
    Merged(Id),
}

/// A key as a source with keys of its own wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnKey {
    pub source: SourceCode,
    pub text: String,
    /// Whether a person has said what it stands for, which then outlasts its claims.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_hand: bool,
}

impl RecordState {
    /// The id under which it is shown, if that is not its own.
    pub fn redirect(&self) -> Option<&Id> {
        match &self.identity {
            Some(Identity::Linked(id) | Identity::Merged(id)) => Some(id),
            _ => None,
        }
    }

    pub(crate) fn is_merged(&self) -> bool {
        matches!(self.identity, Some(Identity::Merged(_)))
    }
}
