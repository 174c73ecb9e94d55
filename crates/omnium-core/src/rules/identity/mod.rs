//! Which record a source means. Claims stay for ever under the id that their source used. A link or a merge only
//! changes where what they say is shown, so it can be undone, and so can the runs under it.

pub(crate) mod fixture;
pub(crate) mod named;
mod review;

use serde::{Deserialize, Serialize};

pub use self::review::{IdentityReview, ReviewState, Suggestion};
use crate::model::id::{Id, RecordRef, SourceCode};
use crate::model::references;
use crate::state::record_state::RecordState;
use crate::state::store::{State, StoreResult};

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
    pub(crate) fn give_key(&mut self, key: OwnKey) {
        self.keep_own_sources();
        self.identity.get_or_insert(Identity::Undecided);
        self.key.get_or_insert(key);
    }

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

    pub(crate) fn is_unsettled(&self) -> bool {
        matches!(self.identity, Some(Identity::Undecided | Identity::Waiting))
    }
}

/// The record that an id stands for. A redirect never leads to another.
pub fn canonical_id(state: &mut dyn State, record: &RecordRef) -> StoreResult<RecordRef> {
    Ok(state
        .record_state(record)?
        .redirect()
        .map_or_else(|| record.clone(), |id| RecordRef::new(record.kind, id.clone())))
}

/// Whether what a source says under this id waits for a person, on its own account or for a record that it names.
pub(crate) fn waits(state: &mut dyn State, record: &RecordRef, source: &SourceCode) -> StoreResult<bool> {
    let record_state = state.record_state(record)?;
    let named = record_state
        .own_sources
        .as_ref()
        .and_then(|all| all.get(source))
        .map(references::in_source_values)
        .unwrap_or_default();
    Ok(record_state.is_unsettled() || state.record_states(&named)?.iter().any(|named| named.is_unsettled()))
}
