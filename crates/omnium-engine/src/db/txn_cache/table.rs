//! What a writer's transaction keeps of one table: the answers that it has had, and the writes that it holds back.
//!
//! Keys are mostly known by their hashes, so that none is copied. Two keys with one hash cost only a look-up or a wait.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashMap, HashSet, HashTable};

use crate::db::{Calls, Row, SqlValue};

pub(crate) struct Table {
    pub name: &'static str,
    /// How many cells make a key.
    pub key: usize,
    /// Whether a deferred write leaves nothing of an earlier one with its key.
    pub is_replaced: bool,
}

struct Answer {
    sql: &'static str,
    params: Vec<SqlValue>,
    rows: Vec<Row>,
}

/// The rows that another connection may not yet see as this one does.
#[derive(Default)]
struct Written {
    keys: HashSet<u64>,
    /// Any other row may be among them.
    is_any: bool,
}

pub(crate) struct TableCache {
    table: &'static Table,
    /// By key, or by all their cells in a table that has none.
    answers: HashMap<u64, Vec<Answer>>,
    deferred: Option<Calls>,
    /// The place of each key's first call among the deferred.
    places: HashTable<usize>,
    /// By this transaction.
    written: Written,
    /// By the one that has departed.
    leaving: Written,
}

fn hash(params: &[SqlValue]) -> u64 {
    static HASHER: LazyLock<DefaultHashBuilder> = LazyLock::new(DefaultHashBuilder::default);
    HASHER.hash_one(params)
}

impl TableCache {
    pub fn new(table: &'static Table) -> Self {
        let (answers, places, written, leaving) = Default::default();
        Self { table, answers, deferred: None, places, written, leaving }
    }

    fn shelf(&self, params: &[SqlValue]) -> u64 {
        hash(if self.table.key == 0 { params } else { &params[..self.table.key] })
    }

    pub fn answer(&self, sql: &'static str, params: &[SqlValue]) -> Option<&[Row]> {
        let mut answers = self.answers.get(&self.shelf(params))?.iter();
        answers.rfind(|answer| std::ptr::eq(answer.sql, sql) && answer.params == params).map(|answer| &*answer.rows)
    }

    pub fn note_answer(&mut self, sql: &'static str, params: Vec<SqlValue>, rows: Vec<Row>) {
        let answers = self.answers.entry(self.shelf(&params)).or_insert_with(|| Vec::with_capacity(1));
        answers.push(Answer { sql, params, rows });
    }

    pub fn forget_answers(&mut self) {
        self.answers.clear();
    }

    pub fn note_any_written(&mut self) {
        self.written.is_any = true;
    }

    pub fn is_leaving(&self, params: &[SqlValue]) -> bool {
        self.leaving.is_any || self.leaving.keys.contains(&hash(&params[..self.table.key]))
    }

    pub fn holds_other_than(&self, sql: &'static str) -> bool {
        self.deferred.as_ref().is_some_and(|(other, _)| !std::ptr::eq(*other, sql))
    }

    pub fn holds_key_of(&self, params: &[SqlValue]) -> bool {
        let key = &params[..self.table.key];
        let mut deferred = self.deferred.iter();
        deferred.any(|(_, calls)| self.places.find(hash(key), |place| calls[*place].starts_with(key)).is_some())
    }

    /// It must hold no other statement.
    pub fn hold(&mut self, sql: &'static str, params: Vec<SqlValue>) {
        let (key, (_, calls)) = (&params[..self.table.key], self.deferred.get_or_insert((sql, Vec::new())));
        let hashed = hash(key);
        if key.is_empty() {
            self.answers.clear();
        }
        self.answers.remove(&hashed);
        self.written.keys.insert(hashed);
        let key_at = |place: &usize| &calls[*place][..key.len()];
        match self.places.entry(hashed, |place| key_at(place) == key, |place| hash(key_at(place))) {
            Entry::Occupied(place) if self.table.is_replaced => calls[*place.get()] = params,
            entry => {
                entry.or_insert(calls.len());
                calls.push(params);
            }
        }
    }

    pub fn take_deferred(&mut self) -> Option<Calls> {
        self.places.clear();
        self.deferred.take()
    }

    /// For a transaction that departs.
    pub fn take_unsent(&mut self) -> Option<Calls> {
        self.leaving = std::mem::take(&mut self.written);
        self.take_deferred()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::params;

    #[test]
    fn a_write_ends_the_answers_of_its_key_and_all_those_of_a_table_without_keys() {
        static TABLES: [Table; 2] =
            [Table { name: "keyed", key: 1, is_replaced: true }, Table { name: "log", key: 0, is_replaced: false }];
        let read = "SELECT";
        let left = TABLES.each_ref().map(|table| {
            let mut kept = TableCache::new(table);
            ["a", "b"].into_iter().for_each(|key| kept.note_answer(read, params![key, 1_i64], Vec::new()));
            assert_eq!(kept.answer(read, &["a".into(), SqlValue::Int(2)]), None);
            (0..2_i64).for_each(|value| kept.hold("INSERT", params!["a", value]));
            let answers = ["a", "b"].map(|key| kept.answer(read, &[key.into(), SqlValue::Int(1)]).is_some());
            (answers, kept.take_deferred().map(|(_, calls)| calls.len()))
        });
        assert_eq!(left, [([false, true], Some(1)), ([false, false], Some(2))]);
    }
}
