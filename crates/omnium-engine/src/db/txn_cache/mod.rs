//! The cache of a writer's transaction, which spares the jobs that share it a round trip to the database for each row.
//!
//! A statement that names its rows by a [`TableKey`] can use the cache: [`Db::query_cached`] keeps its answer, and
//! [`WriteDb::write_buffered`] holds it back to be sent with others. Every other statement first sends all that is held
//! back, and if it writes, drops all answers. So no statement can tell that there is a cache. The answers stay true
//! because the competition is locked.

mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use omnium_core::base::error::StoreResult;

use self::table::TableCache;
use super::pipeline::{Connection, ReadConnection};
use super::{Calls, Db, Row, SqlValue, WriteDb};

/// The most keys of one cached query. A query for more bypasses the cache.
const MAX_KEYS: usize = 4_096;
/// Roughly the most memory that the cached answers may take.
const MAX_BYTES: usize = 8 * 1024 * 1024;
/// The memory that one cached answer takes beside its text.
const BYTES_PER_ANSWER: usize = 256;

/// A table whose rows the cache can hold by key.
#[derive(Clone, Copy)]
pub(crate) struct Table {
    pub name: &'static str,
    /// Whether a buffered write sets all that an earlier one with its key has set, so that only the last is sent.
    pub last_write_wins: bool,
}

/// The key of some rows of one table. A statement that is run with it gets its values as the first parameters, and
/// must touch no other rows.
pub(crate) trait TableKey {
    const TABLE: Table;

    fn params(&self) -> Vec<SqlValue>;
}

#[derive(Default)]
pub(super) struct TxnCache {
    /// The cache of each table that the transaction has used by key, by the table's name.
    tables: BTreeMap<&'static str, TableCache>,
    /// Roughly how much memory the answers take.
    bytes: usize,
    /// Whether this transaction has run a write without a key, which may have touched any row.
    has_written_anywhere: bool,
    /// Whether the transaction that the pipeline is committing has run a write without a key.
    commit_has_written_anywhere: bool,
}

impl TxnCache {
    fn table<K: TableKey>(&mut self, sql: &str) -> &mut TableCache {
        debug_assert!(sql.contains(K::TABLE.name), "the key is of another table: {sql}");
        self.tables.entry(K::TABLE.name).or_default()
    }

    fn forget_answers(&mut self) {
        self.tables.values_mut().for_each(TableCache::forget_answers);
        self.bytes = 0;
    }

    /// Gives the buffered writes to the pipeline's commit. The answers stay for the next transaction, unless they fill
    /// half of the cache.
    pub fn hand_off(&mut self) -> Vec<Calls> {
        if self.bytes >= MAX_BYTES / 2 {
            self.forget_answers();
        }
        self.commit_has_written_anywhere = std::mem::take(&mut self.has_written_anywhere);
        self.tables.values_mut().filter_map(TableCache::hand_off).collect()
    }
}

impl Db {
    /// Sends all buffered writes, ahead of a statement that may read any row.
    pub(super) fn flush(&mut self) -> StoreResult<()> {
        let Some(cache) = &mut self.cache else { return Ok(()) };
        let buffered: Vec<Calls> = cache.tables.values_mut().filter_map(TableCache::take_buffered).collect();
        if buffered.is_empty() {
            return Ok(());
        }
        self.connection.driver()?.write_all(&buffered)
    }

    /// Sends all buffered writes and drops all answers, ahead of a statement that may write any row.
    pub(super) fn flush_and_forget(&mut self) -> StoreResult<()> {
        if let Some(cache) = &mut self.cache {
            cache.forget_answers();
            cache.has_written_anywhere = true;
        }
        self.flush()
    }

    /// Runs a query once for each key, and gives each key's rows. Only the keys that the cache lacks reach the
    /// database.
    pub fn query_cached<K: TableKey>(
        &mut self,
        sql: &'static str,
        keys: impl IntoIterator<Item = K>,
    ) -> StoreResult<Vec<Vec<Row>>> {
        let keys: Vec<Vec<SqlValue>> = keys.into_iter().map(|key| key.params()).collect();
        let cache = match &mut self.cache {
            Some(cache) if keys.len() <= MAX_KEYS => cache,
            _ => return self.query_each(sql, keys),
        };
        let commit_has_written_anywhere = cache.commit_has_written_anywhere;
        let mut bytes = cache.bytes;
        let table = cache.table::<K>(sql);

        let mut answers = Vec::with_capacity(keys.len());
        let mut missing_keys = Vec::new();
        let mut missing_indexes = Vec::new();
        for key in keys {
            if let Some(rows) = table.answer(sql, &key) {
                answers.push(rows.to_vec());
            } else {
                missing_indexes.push(answers.len());
                missing_keys.push(key);
                answers.push(Vec::new());
            }
        }
        if missing_keys.is_empty() {
            return Ok(answers);
        }

        if missing_keys.iter().any(|key| table.has_buffered(key)) {
            self.connection.driver()?.write_all(table.take_buffered().as_slice())?;
        }
        // While the pipeline has the writer's connection, the read connection can answer for rows that the commit
        // does not change.
        let is_being_committed = commit_has_written_anywhere || missing_keys.iter().any(|key| table.is_in_commit(key));
        let fetched = match (&mut self.connection, &mut self.read_connection) {
            (Connection::Committing { .. }, ReadConnection::Ready(reader)) if !is_being_committed => {
                reader.look_up(sql, &missing_keys)?
            }
            (connection, _) => connection.driver()?.look_up(sql, &missing_keys)?,
        };
        for ((index, key), rows) in missing_indexes.into_iter().zip(missing_keys).zip(fetched) {
            bytes += BYTES_PER_ANSWER + rows.iter().map(Row::text_bytes).sum::<usize>();
            if bytes <= MAX_BYTES {
                table.add_answer(sql, key, rows.clone());
            }
            answers[index] = rows;
        }
        cache.bytes = bytes;
        Ok(answers)
    }
}

impl WriteDb<'_> {
    /// Holds a write back until something needs it to have been made. Its parameters are the key's, and then `values`.
    /// An error in it can therefore come from a later call.
    pub fn write_buffered<K: TableKey>(&mut self, sql: &'static str, key: K, values: Vec<SqlValue>) -> StoreResult<()> {
        let mut params = key.params();
        let key_length = params.len();
        params.extend(values);
        let db = &mut *self.0;
        let Some(cache) = &mut db.cache else { return self.write(sql, params) };
        let table = cache.table::<K>(sql);
        // A table buffers one statement at a time, which keeps its writes in order.
        if table.buffers_other_than(sql) {
            db.connection.driver()?.write_all(table.take_buffered().as_slice())?;
        }
        table.buffer(sql, params, key_length, K::TABLE.last_write_wins);
        db.write_count += 1;
        Ok(())
    }

    /// Tells the cache that a query now gives `row` for `key`, so that asking does not force a buffered write out.
    pub fn prime_cache<K: TableKey>(&mut self, sql: &'static str, key: K, row: Vec<SqlValue>) {
        let Some(cache) = &mut self.0.cache else { return };
        if cache.bytes < MAX_BYTES {
            let row = Row(row);
            cache.bytes += BYTES_PER_ANSWER + row.text_bytes();
            cache.table::<K>(sql).add_answer(sql, key.params(), vec![row]);
        }
    }
}
