//! Which record a source means. Claims stay for ever under the id that their source used. A link or a merge only
//! changes where what they say is shown, so it can be undone, and so can the runs under it.

pub(crate) mod fixture;
pub(crate) mod named;
mod review;
pub(crate) mod source_references;

pub use self::review::{IdentityReview, ReviewState, Suggestion};
use crate::base::error::StoreResult;
use crate::model::id::{RecordRef, SourceCode};
use crate::state::identity::{Identity, OwnKey};
use crate::state::record_state::RecordState;
use crate::state::store::State;

impl RecordState {
    pub(crate) fn give_key(&mut self, key: OwnKey) {
        self.keep_own_sources();
        self.identity.get_or_insert(Identity::Undecided);
        self.key.get_or_insert(key);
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
        .map(self::source_references::in_source_values)
        .unwrap_or_default();
    Ok(record_state.is_unsettled() || state.record_states(&named)?.iter().any(|named| named.is_unsettled()))
}
