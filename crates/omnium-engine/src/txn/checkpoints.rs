//! Stores a scored fixture's older actions in rows of their own, so that saving a new action does not write them all
//! again.

use std::sync::Arc;

use omnium_core::base::error::{StoreError, StoreResult};
use omnium_core::base::json::to_json;
use omnium_core::decide::ChangedRecord;
use omnium_core::model::field::BuiltinField;
use omnium_core::model::id::{RecordRef, SourceCode};
use omnium_core::model::record::Published;
use omnium_core::sport::Action;
use omnium_core::state::record_state::{ActionCheckpoint, RecordState};
use serde_json::Value;

use super::{ReadTxn, WriteTxn};
use crate::db::{Row, params};

fn published_actions(record_state: &RecordState) -> &[Value] {
    record_state.published.as_ref().map(|published| published.rows(BuiltinField::Actions)).unwrap_or_default()
}

/// Reads a record state as it is stored, without its older actions, from the columns `sheet, published, seal`.
fn read_truncated_state(row: &Row) -> StoreResult<RecordState> {
    Ok(RecordState { published: row.json(1)?, checkpoint: row.json(2)?, ..row.json(0)? })
}

impl ReadTxn<'_> {
    /// Reads the actions that a record's checkpoint covers, of which there must be `count`.
    fn older_actions(&mut self, record: &RecordRef, count: usize) -> StoreResult<Vec<Value>> {
        let sql = "SELECT body FROM action WHERE competition = ?1 AND record = ?2 ORDER BY place";
        let rows = self.db.query(sql, params![self.id, record])?;
        if rows.len() != count {
            return Err(StoreError(format!(
                "{record} is damaged: {} of its {count} older actions are there",
                rows.len()
            )));
        }
        rows.iter().map(|row| row.json(0)).collect()
    }

    /// Reads a record state from the columns `sheet, published, sealed_source, sealed`, and puts its older actions back
    /// in.
    pub(crate) fn whole_record_state(&mut self, record: &RecordRef, row: &Row) -> StoreResult<RecordState> {
        let mut record_state = RecordState { published: row.json(1)?, ..row.json(0)? };
        if let Some(source) = row.maybe_text(2)? {
            let older = self.older_actions(record, row.int(3)? as usize)?;
            ActionCheckpoint::join(&mut record_state, &SourceCode::new(source), &older);
        }
        Ok(record_state)
    }

    /// Reads a published record from the columns `published, sealed`, and puts its older actions back in.
    pub(crate) fn whole_published(&mut self, record: &RecordRef, row: &Row) -> StoreResult<Option<Arc<Published>>> {
        let mut published: Option<Published> = row.json(0)?;
        if let (Some(published), count @ 1..) = (&mut published, row.int(1)? as usize) {
            ActionCheckpoint::join_published(published, self.older_actions(record, count)?);
        }
        Ok(published.map(Arc::new))
    }

    /// Reads a record's truncated state. Returns `None` if the record has no checkpoint, or an older action has one of
    /// the `ids`. It also does so if another version of omnium stored a checkpoint that cannot be read. The caller then
    /// uses the whole state, which stores a new checkpoint.
    pub(crate) fn stored_truncated_state(
        &mut self,
        record: &RecordRef,
        ids: &[&str],
    ) -> StoreResult<Option<Arc<RecordState>>> {
        let sql = "SELECT sheet, published, seal FROM record WHERE competition = ?1 AND record = ?2 AND sealed > 0";
        let Some(Ok(record_state)) = self.db.one(sql, params![self.id, record])?.as_ref().map(read_truncated_state)
        else {
            return Ok(None);
        };
        let sql = "SELECT place FROM action WHERE competition = ?1 AND record = ?2 AND id = ?3";
        let found = self.db.query_each(sql, ids.iter().map(|id| params![self.id, record, *id]))?;
        if found.iter().any(|rows| !rows.is_empty()) {
            return Ok(None);
        }
        Ok(Some(Arc::new(record_state)))
    }
}

impl WriteTxn<'_> {
    /// Updates the rows of a record's older actions, of which there are `stored_count` now. Returns the record state to
    /// store beside them, which is truncated if it has a checkpoint.
    pub(crate) fn checkpoint(&mut self, changed: &ChangedRecord, stored_count: usize) -> StoreResult<Arc<RecordState>> {
        let ChangedRecord { record, before, after, .. } = changed;
        let (record_state, older) = match ActionCheckpoint::cut(&self.settings, after) {
            Some((truncated, older)) => (Arc::new(truncated), older),
            None => (after.clone(), Vec::new()),
        };
        let first_place = after.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.count);
        let unchanged_count = published_actions(before).iter().zip(&older).take_while(|(was, is)| was == is).count();
        let kept_count = stored_count.min(first_place + unchanged_count);
        if kept_count < stored_count {
            let sql = "DELETE FROM action WHERE competition = ?1 AND record = ?2 AND place >= ?3";
            self.write(sql, params![self.id, record, kept_count])?;
        }
        let new = (first_place..).zip(&older).skip_while(|(place, _)| *place < kept_count);
        self.write_each(
            "INSERT INTO action (competition, record, place, id, body) VALUES (?1, ?2, ?3, ?4, ?5)",
            new.map(|(place, action)| params![self.id, record, place, Action(action).id(), to_json(action)]).collect(),
        )?;
        Ok(record_state)
    }
}
