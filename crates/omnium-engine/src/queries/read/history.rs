//! The log for people, and the list of changes for programs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::base::error::StoreResult;
use omnium_core::base::schema::TimeSchema;
use omnium_core::model::change::Change;
use omnium_core::model::id::{RecordRef, SourceCode};
use omnium_core::model::refusal::Refusal;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::db::{Row, params};
use crate::txn::ReadTxn;
use crate::txn::paging::{Page, Paging};

/// A page ends early once its entries have touched this many records, since one entry can touch thousands.
const MAX_RECORDS_PER_PAGE: usize = 10_000;
const ENTRIES_PER_QUERY: usize = 50;

/// One log entry, with the records whose published values it changed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChangeEntry {
    pub seq: Seq,
    #[schemars(with = "TimeSchema")]
    pub time: Timestamp,
    pub records: Vec<TouchedRecord>,
}

/// A record whose published values a log entry changed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TouchedRecord {
    pub record: RecordRef,
    pub revision: Seq,
    pub removed: bool,
}

/// One log entry: who did what, and which published values that changed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LogEntry {
    pub seq: Seq,
    #[schemars(with = "TimeSchema")]
    pub time: Timestamp,
    pub by: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub reason: Option<String>,
    /// The command's members, or an import's source and run.
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub details: Value,
    pub changes: Vec<LoggedChange>,
}

/// A change that a log entry made to one published value of one record.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LoggedChange {
    pub record: RecordRef,
    pub path: String,
    pub old: Value,
    pub new: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceCode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

pub(super) fn logged_changes(record: &RecordRef, changes: Vec<Change>) -> impl Iterator<Item = LoggedChange> {
    changes.into_iter().map(|Change { path, old, new, source, win_reason }| LoggedChange {
        record: record.clone(),
        why: win_reason.map(|win_reason| win_reason.sentence(source.as_ref())),
        path,
        old,
        new,
        source,
    })
}

/// Reads a log entry from the columns `seq, time, sender, type, reason, details`.
pub(super) fn log_entry(row: &Row, changes: Vec<LoggedChange>) -> StoreResult<LogEntry> {
    let reason = row.maybe_string(4)?;
    Ok(LogEntry {
        seq: row.int(0)?,
        time: row.time(1)?,
        by: row.string(2)?,
        kind: row.string(3)?,
        reason,
        details: row.json(5)?,
        changes,
    })
}

impl ReadTxn<'_> {
    /// Lists log entries, oldest first. `make` makes each item from the entry's row, and the rows that `sql` gives for
    /// the entry's number.
    fn entries<T>(
        &mut self,
        paging: &Paging,
        sql: &'static str,
        make: impl Fn(&Row, &[Row]) -> StoreResult<T>,
    ) -> Result<Page<T>, Refusal> {
        let log = "SELECT seq, time, sender, type, reason, details FROM log WHERE competition = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3";
        let entries = self.db.query(log, params![self.id, paging.after_number()?, paging.limit])?;
        let mut items = Vec::new();
        let mut records = 0;
        let mut last = None;
        'filling: for entries in entries.chunks(ENTRIES_PER_QUERY) {
            let seqs = entries.iter().map(|entry| entry.int(0)).collect::<StoreResult<Vec<Seq>>>()?;
            let all_rows = self.db.query_each(sql, seqs.iter().map(|seq| params![self.id, *seq]))?;
            for (entry, rows) in entries.iter().zip(all_rows) {
                items.push(make(entry, &rows)?);
                records += rows.len();
                last = Some(entry.int(0)?);
                if records >= MAX_RECORDS_PER_PAGE && paging.limit < usize::MAX {
                    break 'filling;
                }
            }
        }
        Ok(Page { items, next: last.filter(|last| *last < self.seq).map(|last| last.to_string()) })
    }

    /// Lists every log entry, with the records that it published, oldest first.
    pub fn changes(&mut self, paging: &Paging) -> Result<Page<ChangeEntry>, Refusal> {
        let sql = "SELECT record, is_removed FROM change WHERE seq = ?2 AND competition = ?1 AND is_published = 1";
        self.entries(paging, sql, |entry, rows| {
            let touched = |row: &Row| {
                Ok(TouchedRecord { record: row.record(0)?, revision: entry.int(0)?, removed: row.flag(1)? })
            };
            let mut records = rows.iter().map(touched).collect::<StoreResult<Vec<_>>>()?;
            records.sort_by(|a, b| a.record.cmp(&b.record));
            Ok(ChangeEntry { seq: entry.int(0)?, time: entry.time(1)?, records })
        })
    }

    /// Lists the log, oldest first. With a record, it lists only the entries that touched that record, and only that
    /// record's changes.
    pub fn log(&mut self, record: Option<&RecordRef>, paging: &Paging) -> Result<Page<LogEntry>, Refusal> {
        let Some(record) = record else {
            let sql = "SELECT record, changes FROM change WHERE seq = ?2 AND competition = ?1 AND is_published = 1";
            return self.entries(paging, sql, |entry, rows| {
                let by_record = rows
                    .iter()
                    .map(|row| Ok((row.record(0)?, row.json(1)?)))
                    .collect::<StoreResult<BTreeMap<_, _>>>()?;
                let mut all_changes = Vec::new();
                for (record, changes) in by_record {
                    all_changes.extend(logged_changes(&record, changes));
                }
                log_entry(entry, all_changes)
            });
        };
        let sql = "SELECT log.seq, log.time, log.sender, log.type, log.reason, log.details, change.changes
                   FROM change CROSS JOIN log
                   WHERE change.competition = ?1 AND change.record = ?2 AND change.seq > ?3
                     AND log.competition = ?1 AND log.seq = change.seq
                   ORDER BY change.seq LIMIT ?4";
        let rows = self.db.query(sql, params![self.id, record, paging.after_number()?, paging.fetch_limit()])?;
        let entries = rows.iter().map(|row| log_entry(row, logged_changes(record, row.json(6)?).collect()));
        Ok(paging.page(entries.collect::<StoreResult<_>>()?, |entry| entry.seq.to_string()))
    }
}
