//! The record states that a writer has lately saved, which spares a live score from being read and parsed again.
//!
//! A record changes only with a log entry. So the cache is true while the log is where this writer left it.

use std::sync::Arc;

use hashbrown::HashMap;
use omnium_core::Seq;
use omnium_core::model::id::RecordRef;
use omnium_core::state::record_state::RecordState;

use super::ReadTxn;

/// The most that the cached states may measure as JSON. In memory they take several times that.
const MAX_BYTES: usize = 2 * 1024 * 1024;

/// A place in one competition's log.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LogPosition {
    competition: i64,
    seq: Seq,
}

/// A record's state as the writer last saved it.
pub(crate) struct CachedRecord {
    pub record_state: Arc<RecordState>,
    /// The size of the state as JSON.
    pub bytes: usize,
    /// The size of the record's undo steps since its last snapshot.
    pub undo_bytes: usize,
}

/// The record states that one writer has saved, which are valid at one place in one competition's log.
#[derive(Default)]
pub(crate) struct RecordCache {
    /// Where the log stood when the writer last saved.
    position: LogPosition,
    records: HashMap<RecordRef, CachedRecord>,
    /// The sum of the cached states' sizes as JSON.
    bytes: usize,
}

impl ReadTxn<'_> {
    pub(crate) fn log_position(&self) -> LogPosition {
        LogPosition { competition: self.id, seq: self.seq }
    }
}

impl RecordCache {
    pub fn get(&self, position: LogPosition, record: &RecordRef) -> Option<Arc<RecordState>> {
        if position != self.position {
            return None;
        }
        self.records.get(record).map(|cached| cached.record_state.clone())
    }

    /// Follows the log to a new entry. The caller must then remove each record that the entry changes. The cache is
    /// emptied if it has missed an entry, or is full.
    pub fn advance_to(&mut self, position: LogPosition) {
        let previous = LogPosition { seq: position.seq - 1, ..position };
        if self.position != previous || self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        self.position = position;
    }

    pub fn remove(&mut self, record: &RecordRef) -> Option<CachedRecord> {
        let cached = self.records.remove(record)?;
        self.bytes -= cached.bytes;
        Some(cached)
    }

    pub fn insert(&mut self, record: &RecordRef, cached: CachedRecord) {
        self.bytes += cached.bytes;
        self.records.insert(record.clone(), cached);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: LogPosition = LogPosition { competition: 1, seq: 1 };

    fn cache_with(record: &RecordRef, bytes: usize) -> RecordCache {
        let mut cache = RecordCache::default();
        cache.advance_to(FIRST);
        cache.insert(record, CachedRecord { record_state: Arc::default(), bytes, undo_bytes: 0 });
        cache
    }

    #[test]
    fn a_state_is_given_only_where_the_log_is_as_the_writer_left_it() {
        let record = RecordRef::parse("fixture/M1").unwrap();
        let cache = cache_with(&record, 10);
        assert!(cache.get(FIRST, &record).is_some());
        assert!(cache.get(LogPosition { seq: 2, ..FIRST }, &record).is_none());
        assert!(cache.get(LogPosition { competition: 2, ..FIRST }, &record).is_none());
    }

    #[test]
    fn a_state_outlives_the_writers_own_next_entry_and_nothing_else() {
        let record = RecordRef::parse("fixture/M1").unwrap();
        for (what, bytes, next, is_kept) in [
            ("its own next entry", 10, LogPosition { seq: 2, ..FIRST }, true),
            ("another process's entry in between", 10, LogPosition { seq: 3, ..FIRST }, false),
            ("another competition's entry", 10, LogPosition { competition: 2, seq: 2 }, false),
            ("a full cache", MAX_BYTES + 1, LogPosition { seq: 2, ..FIRST }, false),
        ] {
            let mut cache = cache_with(&record, bytes);
            cache.advance_to(next);
            assert_eq!(cache.get(next, &record).is_some(), is_kept, "{what}");
        }
    }
}
