//! Saves each record that a decision changed, with its change and the step back to the sheet before.

use omnium_core::base::error::StoreResult;
use omnium_core::base::json::{to_json, to_long_json};
use omnium_core::decide::ChangedRecord;
use omnium_core::model::change::Change;
use omnium_core::model::id::RecordRef;
use omnium_core::state::record_state::RecordState;
use omnium_core::state::undo;

use super::MAX_OF_LIVE_PLAY;
use crate::db::params;
use crate::txn::WriteTxn;
use crate::txn::keys::{ChangeKey, RecordKey};
use crate::txn::record_cache::CachedRecord;

/// A whole sheet is saved once the steps since the last add up to this many sheets. A past read undoes no more.
const STEPS_BETWEEN_SNAPSHOTS: usize = 2;

const RECORD: &str =
    "INSERT INTO record (competition, record, undo_bytes, published, sheet, sealed, sealed_source, seal)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
     ON CONFLICT (competition, record) DO UPDATE
     SET undo_bytes = excluded.undo_bytes, published = excluded.published, sheet = excluded.sheet,
         sealed = excluded.sealed, sealed_source = excluded.sealed_source, seal = excluded.seal";
const CHANGE: &str = "INSERT INTO change (competition, record, seq, is_published, is_removed, changes, is_whole, undo)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";

/// Of a record as it is stored.
#[derive(Clone, Copy, Default)]
struct StoredSize {
    undo_bytes: usize,
    /// The count of its older actions.
    checkpointed: usize,
}

fn texts(record_state: &RecordState) -> (String, Option<String>) {
    (to_long_json(record_state), record_state.published.as_ref().map(to_long_json))
}

/// The step back, and what `undo_bytes` comes to with it. The new sheet has `size` bytes.
fn step_back(ChangedRecord { before, after, .. }: &ChangedRecord, undo_bytes: usize, size: usize) -> (String, usize) {
    if !before.exists() {
        return (undo::TO_NOTHING.to_owned(), 0);
    }
    let step = undo::between(before, after);
    let undo_bytes = undo_bytes + step.len();
    if before.checkpoint.is_none() && undo_bytes > STEPS_BETWEEN_SNAPSHOTS * size {
        return (to_long_json(&undo::snapshot_of(before)), 0);
    }
    (step, undo_bytes)
}

impl WriteTxn<'_> {
    /// `None` for a new record.
    fn counts_held(&mut self, all: &[ChangedRecord]) -> StoreResult<Vec<Option<StoredSize>>> {
        let recent: Vec<_> = all
            .iter()
            .map(|changed| self.writer.records.remove(&changed.record).map(|cached| cached.undo_bytes))
            .collect();
        let unknown = all.iter().zip(&recent).filter(|(changed, recent)| recent.is_none() && changed.before.exists());
        let unknown: Vec<RecordRef> = unknown.map(|(changed, _)| changed.record.clone()).collect();
        let mut rows = self.record_state_rows(&unknown)?.into_iter();
        let mut sizes = Vec::with_capacity(all.len());
        for (changed, cached_undo_bytes) in all.iter().zip(recent) {
            sizes.push(match cached_undo_bytes {
                Some(undo_bytes) => Some(StoredSize { undo_bytes, checkpointed: 0 }),
                None if changed.before.exists()
                    && let Some(Some(row)) = rows.next() =>
                {
                    Some(StoredSize { undo_bytes: row.int(4)? as usize, checkpointed: row.int(3)? as usize })
                }
                None => None,
            });
        }
        Ok(sizes)
    }

    pub(super) fn save_records(&mut self, all: &[ChangedRecord]) -> StoreResult<()> {
        let position = self.log_position();
        self.writer.records.advance_to(position);
        for (changed @ ChangedRecord { record, after, changes, .. }, held) in all.iter().zip(self.counts_held(all)?) {
            let StoredSize { undo_bytes, checkpointed } = held.unwrap_or_default();
            let (record_state, published) = texts(after);
            let size = record_state.len() + published.as_ref().map_or(0, String::len);
            let (step, undo_bytes) = step_back(changed, undo_bytes, size);
            let stored = self.checkpoint(changed, checkpointed)?;
            let checkpoint = stored.checkpoint.as_deref();
            if held.is_some() && checkpoint.is_none() && all.len() <= MAX_OF_LIVE_PLAY {
                self.writer
                    .records
                    .insert(record, CachedRecord { record_state: after.clone(), bytes: size, undo_bytes });
            }
            let (record_state, published) =
                if checkpoint.is_some() { texts(&stored) } else { (record_state, published) };
            let count = checkpoint.map_or(0, |checkpoint| checkpoint.count);
            let source = checkpoint.map(|checkpoint| &checkpoint.source);
            self.write_buffered(
                RECORD,
                RecordKey { competition: self.id, record },
                params![undo_bytes, published, record_state, count, source, checkpoint.map(to_json)],
            )?;
            let is_published = !changes.is_empty();
            let is_removed = changes.iter().any(Change::removes_record);

            self.write_buffered(
                CHANGE,
                ChangeKey { competition: self.id, record, seq: self.seq },
                params![is_published, is_removed, to_json(changes), undo_bytes == 0, step],
            )?;
        }
        Ok(())
    }
}
