//! Stores a scored fixture's older actions in rows of their own, so that the next one does not write them all again.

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

/// From the columns `sheet, published, seal`.
fn as_stored(row: &Row) -> StoreResult<RecordState> {
    Ok(RecordState { published: row.json(1)?, checkpoint: row.json(2)?, ..row.json(0)? })
}

impl ReadTxn<'_> {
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

    /// From the columns `sheet, published, sealed_source, sealed`.
    pub(crate) fn snapshot_of(&mut self, record: &RecordRef, row: &Row) -> StoreResult<RecordState> {
        let mut record_state = RecordState { published: row.json(1)?, ..row.json(0)? };
        if let Some(source) = row.maybe_text(2)? {
            let older = self.older_actions(record, row.int(3)? as usize)?;
            ActionCheckpoint::join(&mut record_state, &SourceCode::new(source), &older);
        }
        Ok(record_state)
    }

    /// From the columns `published, sealed`.
    pub(crate) fn whole_published(&mut self, record: &RecordRef, row: &Row) -> StoreResult<Option<Arc<Published>>> {
        let mut published: Option<Published> = row.json(0)?;
        if let (Some(published), count @ 1..) = (&mut published, row.int(1)? as usize) {
            ActionCheckpoint::join_published(published, self.older_actions(record, count)?);
        }
        Ok(published.map(Arc::new))
    }

    /// A fold that another version stored may not be readable. The whole sheet is then used, which stores a new one.
    pub(crate) fn stored_record_state(
        &mut self,
        record: &RecordRef,
        ids: &[&str],
    ) -> StoreResult<Option<Arc<RecordState>>> {
        let sql = "SELECT sheet, published, seal FROM record WHERE competition = ?1 AND record = ?2 AND sealed > 0";
        let Some(Ok(record_state)) = self.db.one(sql, params![self.id, record])?.as_ref().map(as_stored) else {
            return Ok(None);
        };
        let sql = "SELECT place FROM action WHERE competition = ?1 AND record = ?2 AND id = ?3";
        let found = self.db.query_each(sql, ids.iter().map(|id| params![self.id, record, *id]))?;
        Ok(found.iter().all(Vec::is_empty).then(|| Arc::new(record_state)))
    }
}

impl WriteTxn<'_> {
    /// Brings the rows of older actions, of which there are `stored`, in line. Returns the sheet to store beside them.
    pub(crate) fn checkpoint(&mut self, changed: &ChangedRecord, stored: usize) -> StoreResult<Arc<RecordState>> {
        let ChangedRecord { record, before, after, .. } = changed;
        let cut = ActionCheckpoint::cut(&self.settings, after);
        let (record_state, older) = cut.map_or((after.clone(), Vec::new()), |(short, older)| (Arc::new(short), older));
        let first = after.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.count);
        let same = published_actions(before).iter().zip(&older).take_while(|(was, is)| was == is).count();
        let kept = stored.min(first + same);
        if kept < stored {
            let sql = "DELETE FROM action WHERE competition = ?1 AND record = ?2 AND place >= ?3";
            self.write(sql, params![self.id, record, kept])?;
        }
        let new = (first..).zip(&older).skip_while(|(place, _)| *place < kept);
        self.write_each(
            "INSERT INTO action (competition, record, place, id, body) VALUES (?1, ?2, ?3, ?4, ?5)",
            new.map(|(place, action)| params![self.id, record, place, Action(action).id(), to_json(action)]).collect(),
        )?;
        Ok(record_state)
    }
}
