//! Saves each record that a decision changed, with its change and the step back to the sheet before.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use omnium_core::Seq;
use omnium_core::change::Change;
use omnium_core::decide::ChangedRecord;
use omnium_core::digest::{to_json, to_long_json};
use omnium_core::id::RecordRef;
use omnium_core::sheet::Sheet;
use omnium_core::state::Read;
use omnium_core::undo;

use super::MOST_OF_LIVE_PLAY;
use crate::recent::Sizes;
use crate::store::{Cell, Row, cells};
use crate::view::View;

/// A whole sheet is saved once the steps since the last add up to this many sheets. A past read undoes no more.
const SHEETS_BETWEEN_WHOLE_ONES: usize = 2;

const RECORD: &str =
    "INSERT INTO record (competition, record, undo_bytes, published, sheet, sealed, sealed_source, seal)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
     ON CONFLICT (competition, record) DO UPDATE
     SET undo_bytes = excluded.undo_bytes, published = excluded.published, sheet = excluded.sheet,
         sealed = excluded.sealed, sealed_source = excluded.sealed_source, seal = excluded.seal";
const CHANGE: &str = "INSERT INTO change (competition, record, seq, is_published, is_removed, changes, is_whole, undo)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";

struct Saving {
    /// The first cells of the record's row, and of its change's.
    key: [Cell; 2],
    seq: Seq,
    /// From `is_published` to `changes`.
    changes: [Cell; 3],
    before: Arc<Sheet>,
    after: Arc<Sheet>,
    /// `after`, without its older actions.
    stored: Arc<Sheet>,
    sizes: Arc<Sizes>,
}

fn texts(sheet: &Sheet) -> (String, Option<String>) {
    (to_long_json(sheet), sheet.published.as_ref().map(to_long_json))
}

impl Saving {
    fn rows(self) -> [(&'static str, Vec<Cell>); 2] {
        let Self { key: [id, record], seq, changes: [is_published, is_removed, changes], before, after, stored, sizes } =
            self;
        let (sheet, published) = texts(&after);
        let size = sheet.len() + published.as_ref().map_or(0, String::len);
        let (mut step, mut undo_bytes) = (undo::TO_NOTHING.to_owned(), 0);
        if before.exists() {
            step = undo::between(&before, &after);
            undo_bytes = sizes.undo_bytes.load(Relaxed) + step.len();
            if before.seal.is_none() && undo_bytes > SHEETS_BETWEEN_WHOLE_ONES * size {
                (step, undo_bytes) = (to_json(&undo::whole_sheet(&before)), 0);
            }
        }
        sizes.undo_bytes.store(undo_bytes, Relaxed);
        sizes.bytes.store(size, Relaxed);
        let change = cells![id.clone(), record.clone(), seq, is_published, is_removed, changes, undo_bytes == 0, step];
        let seal = stored.seal.as_deref();
        let (sheet, published) = if seal.is_some() { texts(&stored) } else { (sheet, published) };
        let (count, source) = (seal.map_or(0, |seal| seal.count), seal.map(|seal| seal.source.to_string()));
        let record = cells![id, record, undo_bytes, published, sheet, count, source, seal.map(to_json)];
        [(RECORD, record), (CHANGE, change)]
    }
}

/// From one of `sheet_rows`, with the count of its older actions.
fn sizes_of(row: &Row) -> (Arc<Sizes>, usize) {
    let sizes =
        Sizes { undo_bytes: (row.int(4) as usize).into(), bytes: (row.text(0).len() + row.text(1).len()).into() };
    (Arc::new(sizes), row.int(3) as usize)
}

impl View<'_> {
    pub(super) fn save_records(&mut self, all: &[ChangedRecord]) -> Read<()> {
        self.db.recent.move_to((self.id, self.seq));
        let recent: Vec<_> = all.iter().map(|changed| self.db.recent.take(&changed.record)).collect();
        let unknown = all.iter().zip(&recent).filter(|(changed, sizes)| sizes.is_none() && changed.before.exists());
        let mut rows = self
            .sheet_rows(&unknown.map(|(changed, _)| changed.record.clone()).collect::<Vec<RecordRef>>())?
            .into_iter();
        for (changed @ ChangedRecord { record, before, after, changes }, sizes) in all.iter().zip(recent) {
            let held = sizes
                .map(|sizes| (sizes, 0))
                .or_else(|| before.exists().then(|| rows.next()?.as_ref().map(sizes_of))?);
            let (is_held, (sizes, sealed)) = (held.is_some(), held.unwrap_or_default());
            let stored = self.seal(changed, sealed)?;
            if is_held && stored.seal.is_none() && all.len() <= MOST_OF_LIVE_PLAY {
                self.db.recent.keep(record, after, &sizes);
            }
            let key = [self.id.into(), record.into()];
            let is_removed = changes.iter().any(Change::removes_record);
            let saving = Saving {
                key: key.clone(),
                seq: self.seq,
                changes: [(!changes.is_empty()).into(), is_removed.into(), to_json(changes).into()],
                before: before.clone(),
                after: after.clone(),
                stored,
                sizes,
            };
            self.db.defer_making(&key, Box::new(|| saving.rows()))?;
        }
        Ok(())
    }
}
