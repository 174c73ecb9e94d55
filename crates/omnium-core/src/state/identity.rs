//! What is stored about which record an id stands for.

use serde::{Deserialize, Serialize};

use super::record_state::RecordState;
use crate::model::id::{Id, SourceCode};

/// What has been decided about which record an id stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// The key has only just come. It is decided within the same command.
    Undecided,
    /// The key may mean a record that omnium already holds. Nothing that rests on it is published.
    Waiting,
    /// The key plainly means a new record, which is published.
    New,
    /// A person has said that the key means a record of its own.
    Own,
    /// The key is linked to the record with this id.
    Linked(Id),
    /// The record has been merged into the one with this id.
    Merged(Id),
}

/// A key as a source with keys of its own wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnKey {
    pub source: SourceCode,
    pub text: String,
    /// Whether a person has said what the key stands for. That decision then outlasts the key's claims.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_hand: bool,
}

impl RecordState {
    /// The id under which the record is shown, if it is linked or merged.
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
