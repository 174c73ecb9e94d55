//! The sheets that a writer has lately saved. A sheet changes only with a log entry, so they hold while the log's
//! number is the one that this writer left.

use std::sync::Arc;

use hashbrown::HashMap;
use omnium_core::Seq;
use omnium_core::model::id::RecordRef;
use omnium_core::state::record_state::RecordState;

/// As JSON. In memory they take several times that.
const MAX_BYTES: usize = 2 * 1024 * 1024;

pub(crate) struct CachedRecord {
    pub record_state: Arc<RecordState>,
    pub bytes: usize,
    pub undo_bytes: usize,
}

#[derive(Default)]
pub(crate) struct RecordCache {
    /// A competition's id, and its log's number.
    at: (i64, Seq),
    saved: HashMap<RecordRef, CachedRecord>,
    bytes: usize,
}

impl RecordCache {
    pub fn record_state(&self, at: (i64, Seq), record: &RecordRef) -> Option<Arc<RecordState>> {
        self.saved.get(record).filter(|_| at == self.at).map(|saved| saved.record_state.clone())
    }

    /// For a new log entry, each of whose records must then be taken out.
    pub fn move_to(&mut self, (competition, seq): (i64, Seq)) {
        if self.at != (competition, seq - 1) || self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        self.at = (competition, seq);
    }

    /// Gives the record's `undo_bytes`.
    pub fn take(&mut self, record: &RecordRef) -> Option<usize> {
        let saved = self.saved.remove(record)?;
        self.bytes -= saved.bytes;
        Some(saved.undo_bytes)
    }

    pub fn keep(&mut self, record: &RecordRef, saved: CachedRecord) {
        self.bytes += saved.bytes;
        self.saved.insert(record.clone(), saved);
    }
}
