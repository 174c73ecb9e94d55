//! One table's part of the transaction cache: the answers that it has had, and the writes that it holds back.
//!
//! Keys are looked up by their hashes, so that none is copied. Two keys with one hash cost only a query or a wait.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashMap, HashSet, HashTable};

use crate::db::{Calls, Row, SqlValue};

/// The rows that one query gave for one key.
struct Answer {
    sql: &'static str,
    key: Vec<SqlValue>,
    rows: Vec<Row>,
}

#[derive(Default)]
pub(super) struct TableCache {
    /// The answers for each key, by the key's hash.
    answers: HashMap<u64, Vec<Answer>>,
    /// The statement that is held back, and its calls.
    buffered: Option<Calls>,
    /// For each key among the buffered calls, the index of its first call.
    buffered_keys: HashTable<usize>,
    /// The hashes of the keys that this transaction has written.
    written: HashSet<u64>,
    /// The hashes of the keys written by the transaction that is being committed.
    in_commit: HashSet<u64>,
}

fn hash(key: &[SqlValue]) -> u64 {
    static HASHER: LazyLock<DefaultHashBuilder> = LazyLock::new(DefaultHashBuilder::default);
    HASHER.hash_one(key)
}

impl TableCache {
    pub fn answer(&self, sql: &str, key: &[SqlValue]) -> Option<&[Row]> {
        let answers = self.answers.get(&hash(key))?;
        let newest = answers.iter().rfind(|answer| answer.sql == sql && answer.key == key)?;
        Some(&newest.rows)
    }

    pub fn add_answer(&mut self, sql: &'static str, key: Vec<SqlValue>, rows: Vec<Row>) {
        let answers = self.answers.entry(hash(&key)).or_insert_with(|| Vec::with_capacity(1));
        answers.push(Answer { sql, key, rows });
    }

    pub fn forget_answers(&mut self) {
        self.answers.clear();
    }

    pub fn is_in_commit(&self, key: &[SqlValue]) -> bool {
        self.in_commit.contains(&hash(key))
    }

    pub fn buffers_other_than(&self, sql: &str) -> bool {
        self.buffered.as_ref().is_some_and(|(buffered, _)| *buffered != sql)
    }

    pub fn has_buffered(&self, key: &[SqlValue]) -> bool {
        let Some((_, calls)) = &self.buffered else { return false };
        self.buffered_keys.find(hash(key), |index| calls[*index].starts_with(key)).is_some()
    }

    /// Adds a call whose first `key_length` parameters are its key. No other statement may be buffered.
    pub fn buffer(&mut self, sql: &'static str, params: Vec<SqlValue>, key_length: usize, last_write_wins: bool) {
        let key = &params[..key_length];
        let key_hash = hash(key);
        self.answers.remove(&key_hash);
        self.written.insert(key_hash);
        let (_, calls) = self.buffered.get_or_insert((sql, Vec::new()));
        let key_at = |index: &usize| &calls[*index][..key_length];
        match self.buffered_keys.entry(key_hash, |index| key_at(index) == key, |index| hash(key_at(index))) {
            Entry::Occupied(index) if last_write_wins => calls[*index.get()] = params,
            entry => {
                entry.or_insert(calls.len());
                calls.push(params);
            }
        }
    }

    pub fn take_buffered(&mut self) -> Option<Calls> {
        self.buffered_keys.clear();
        self.buffered.take()
    }

    /// Gives the buffered writes to the pipeline's commit, and remembers which keys that commit changes.
    pub fn hand_off(&mut self) -> Option<Calls> {
        self.in_commit = std::mem::take(&mut self.written);
        self.take_buffered()
    }
}
