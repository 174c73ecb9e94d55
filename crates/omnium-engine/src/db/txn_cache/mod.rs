//! What a writer's transaction remembers, so that the jobs which share it do not each wait for the database.
//!
//! `recall` keeps a query's answer and `defer` holds a write back, each under its key: its first cells, which name all
//! the rows that it can touch. Any other statement first sends what is held back for its tables, and if it writes,
//! forgets their answers. So no statement can tell the difference. It holds while the competition is locked.
//!
//! While the last transaction is being committed, a spare connection answers for the keys that it has not written.

mod table;

use hashbrown::HashMap;
use omnium_core::base::error::StoreResult;

use self::table::{Table, TableCache};
use super::{Calls, Connection, Db, ReadConnection, Row, SqlValue};

const MAX_CALLS_RECALLED: usize = 4_096;
const MAX_BYTES_RECALLED: usize = 8 * 1024 * 1024;
/// What an answer costs beside its text.
const ANSWER_BYTES: usize = 256;

const fn table(name: &'static str, key: usize, is_replaced: bool) -> Table {
    Table { name, key, is_replaced }
}

const TABLE_COUNT: usize = 13;
static TABLES: [Table; TABLE_COUNT] = [
    table("competition", 1, true),
    table("log", 0, false),
    table("record", 2, true),
    table("claim", 3, false),
    table("change", 0, false),
    table("tag", 2, false),
    table("run", 2, true),
    table("piece", 0, false),
    table("pulse", 4, true),
    table("file", 0, false),
    table("alert", 0, false),
    table("idempotency", 3, true),
    table("receipt", 0, false),
];

const ALL_TABLES: u32 = u32::MAX;

pub(super) struct TxnCache {
    tables: [TableCache; TABLE_COUNT],
    bytes: usize,
    /// By a statement's address, a bit for each of the tables that it names.
    named: HashMap<usize, u32>,
}

fn tables_named(sql: &str) -> u32 {
    let (mut bits, mut is_table) = (0, false);
    for word in sql.split(|c: char| c.is_whitespace() || "()".contains(c)).filter(|word| !word.is_empty()) {
        let known = TABLES.iter().position(|table| is_table && table.name == word.trim_end_matches(','));
        bits |= known.map_or(0, |index| 1 << index);
        is_table = ["FROM", "JOIN", "INTO", "UPDATE"].contains(&word) || is_table && word.ends_with(',');
    }
    bits
}

impl TxnCache {
    fn named(&mut self, sql: &'static str) -> u32 {
        *self.named.entry(sql.as_ptr().addr()).or_insert_with(|| tables_named(sql))
    }

    fn only_table(&mut self, sql: &'static str) -> usize {
        let named = self.named(sql);
        assert!(named.is_power_of_two(), "a keyed statement names one of the tables");
        named.trailing_zeros() as usize
    }

    fn hold(&mut self, sql: &'static str, params: Vec<SqlValue>, connection: &mut Connection) -> StoreResult<()> {
        let index = self.only_table(sql);
        let kept = &mut self.tables[index];
        if kept.holds_other_than(sql) {
            connection.driver()?.write_all(kept.take_deferred().as_slice())?;
        }
        kept.hold(sql, params);
        Ok(())
    }

    fn send(&mut self, tables: u32, connection: &mut Connection) -> StoreResult<()> {
        let these = self.tables.iter_mut().enumerate().filter(|(index, _)| tables & 1 << index != 0);
        let deferred: Vec<Calls> = these.filter_map(|(_, kept)| kept.take_deferred()).collect();
        if deferred.is_empty() { Ok(()) } else { connection.driver()?.write_all(&deferred) }
    }

    /// Gives away all that is held back, and keeps the answers unless they are many.
    pub fn take_unsent(&mut self) -> Vec<Calls> {
        if self.bytes >= MAX_BYTES_RECALLED / 2 {
            self.tables.iter_mut().for_each(TableCache::forget_answers);
            self.bytes = 0;
        }
        self.tables.iter_mut().filter_map(TableCache::take_unsent).collect()
    }
}

impl Db {
    /// For a new transaction.
    pub(super) fn start_afresh(&mut self, to_write: bool) {
        let named = self.memory.take().map(|memory| memory.named).unwrap_or_default();
        (self.memory, self.locked) =
            (to_write.then(|| TxnCache { tables: TABLES.each_ref().map(TableCache::new), bytes: 0, named }), None);
    }

    /// Sends all that is held back, ahead of a statement that may write anything.
    pub(super) fn catch_up(&mut self) -> StoreResult<()> {
        self.memory.iter_mut().flat_map(|memory| &mut memory.tables).for_each(TableCache::note_any_written);
        self.memory.iter_mut().try_for_each(|memory| memory.send(ALL_TABLES, &mut self.connection))
    }

    pub(super) fn flush_for(&mut self, sql: &'static str) -> StoreResult<()> {
        let Some(memory) = &mut self.memory else { return Ok(()) };
        let named = memory.named(sql);
        let written = memory
            .tables
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| named & 1 << index != 0 && !sql.starts_with("SELECT"));
        for (_, kept) in written {
            kept.forget_answers();
            kept.note_any_written();
        }
        memory.send(named, &mut self.connection)
    }

    /// As `query_each`, for a query of one table whose first cells are a key.
    pub fn recall_each(
        &mut self,
        sql: &'static str,
        calls: impl IntoIterator<Item = Vec<SqlValue>>,
    ) -> StoreResult<Vec<Vec<Row>>> {
        let calls: Vec<Vec<SqlValue>> = calls.into_iter().collect();
        let Some(memory) = self.memory.as_mut().filter(|_| (1..=MAX_CALLS_RECALLED).contains(&calls.len())) else {
            return self.query_each(sql, calls);
        };
        let index = memory.only_table(sql);
        let kept = &mut memory.tables[index];
        let (mut answers, mut gaps, mut missing) = (Vec::with_capacity(calls.len()), Vec::new(), Vec::new());
        for params in calls {
            let known = kept.answer(sql, &params);
            if known.is_none() {
                gaps.push(answers.len());
                missing.push(params);
            }
            answers.push(known.unwrap_or_default().to_vec());
        }
        if missing.iter().any(|params| kept.holds_key_of(params)) {
            self.connection.driver()?.write_all(kept.take_deferred().as_slice())?;
        }
        let fetched = match (&mut self.connection, &mut self.read_connection) {
            _ if missing.is_empty() => return Ok(answers),
            (Connection::Committing { .. }, ReadConnection::Here(read_connection))
                if !missing.iter().any(|params| kept.is_leaving(params)) =>
            {
                read_connection.look_up(sql, &missing)?
            }
            (connection, _) => connection.driver()?.look_up(sql, &missing)?,
        };
        for ((gap, params), rows) in gaps.into_iter().zip(missing).zip(fetched) {
            memory.bytes += ANSWER_BYTES + rows.iter().map(Row::text_bytes).sum::<usize>();
            if memory.bytes <= MAX_BYTES_RECALLED {
                kept.note_answer(sql, params, rows.clone());
            }
            answers[gap] = rows;
        }
        Ok(answers)
    }

    /// As `write_each`, for a statement on one table whose first cells are a key. An error can come with a later call.
    pub fn defer_each(&mut self, sql: &'static str, calls: impl IntoIterator<Item = Vec<SqlValue>>) -> StoreResult<()> {
        let Some(memory) = &mut self.memory else { return self.write_each(sql, calls) };
        calls.into_iter().try_for_each(|params| {
            self.writes += 1;
            memory.hold(sql, params, &mut self.connection)
        })
    }

    pub fn write_buffered(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<()> {
        self.defer_each(sql, [params])
    }

    /// Says what a query that is recalled gives after a write that has been deferred, so that it need not wait for
    /// that.
    pub fn prime_cache(&mut self, sql: &'static str, key: Vec<SqlValue>, row: Vec<SqlValue>) {
        let Some(memory) = self.memory.as_mut().filter(|memory| memory.bytes < MAX_BYTES_RECALLED) else { return };
        let (index, row) = (memory.only_table(sql), Row(row));
        memory.bytes += ANSWER_BYTES + row.text_bytes();
        memory.tables[index].note_answer(sql, key, vec![row]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::{params, sqlite};

    #[test]
    fn a_table_is_named_by_its_place_in_a_statement_and_a_column_is_no_table() {
        let names = |sql| {
            let named = TABLES.iter().enumerate().filter(move |(index, _)| tables_named(sql) & 1 << index != 0);
            named.map(|(_, table)| table.name).collect::<Vec<_>>()
        };
        assert_eq!(names("SELECT record, run FROM claim WHERE competition = ?1"), ["claim"]);
        assert_eq!(names("SELECT (SELECT 1 FROM log) FROM file_body, file CROSS JOIN run"), ["log", "run", "file"]);
        assert_eq!(names("SELECT 1 FROM record, change"), ["record", "change"]);
    }

    #[test]
    fn whatever_is_recalled_or_deferred_every_answer_is_that_of_a_plain_connection() {
        let (folder, mut random) = (tempfile::TempDir::new().expect("a folder"), fastrand::Rng::with_seed(1));
        let mut both = [true, false].map(|remembers| {
            let mut db = Db::new(connect(&folder.path().join(remembers.to_string())));
            db.start_afresh(remembers);
            db.script("BEGIN; CREATE TABLE record (competition, record, sheet, PRIMARY KEY (competition, record))")
                .expect("made");
            db
        });
        for step in 0..5_000_i64 {
            let (choice, key) = (random.u8(..12), || params![1_i64, step * 7 % 5]);
            let [one, other] = both.each_mut().map(|db| {
                let none = |()| Vec::new();
                let answers = match choice {
                    0..3 => db
                        .write_buffered(
                            "INSERT OR REPLACE INTO record VALUES (?1, ?2, ?3)",
                            [key(), params![step]].concat(),
                        )
                        .map(none),
                    3 => {
                        db.write_buffered("DELETE FROM record WHERE competition = ?1 AND record = ?2", key()).map(none)
                    }
                    4 => db.write("UPDATE record SET sheet = sheet + 1", Vec::new()).map(none),
                    5 => db.query_each("SELECT sum(sheet) FROM record", [Vec::new()]),
                    _ => db.recall_each(
                        "SELECT sheet FROM record WHERE competition = ?1 AND record = ?2",
                        [key(), params![1_i64, 0_i64]],
                    ),
                };
                format!("{:?}", answers.expect("it runs"))
            });
            assert_eq!(one, other, "step {step}");
        }
    }

    fn connect(path: &std::path::Path) -> sqlite::Sqlite {
        if !path.exists() {
            std::fs::write(path, "").expect("made");
        }
        sqlite::connect(path, true).expect("opens")
    }

    fn connections(folder: &tempfile::TempDir) -> [sqlite::Sqlite; 2] {
        [(); 2].map(|()| connect(&folder.path().join("db")))
    }

    #[test]
    fn the_spare_connection_answers_only_for_what_a_departure_has_not_written() {
        const READ: &str = "SELECT sheet FROM record WHERE competition = ?1 AND record = ?2";
        const WRITE: &str = "UPDATE record SET sheet = 'new' WHERE competition = ?1 AND record = ?2";
        let key = |record: &str| params![1_i64, record];
        for way in ["held back", "sent", "written", "scripted"] {
            let folder = tempfile::TempDir::new().expect("a folder");
            let [own, read_connection] = connections(&folder);
            let mut db = Db { read_connection: ReadConnection::Here(Box::new(read_connection)), ..Db::new(own) };
            let tables = "PRAGMA journal_mode = WAL; CREATE TABLE record (competition, record, sheet);
                          INSERT INTO record VALUES (1, 'a', 'old'), (1, 'b', 'old'); BEGIN IMMEDIATE";
            db.script(tables).expect("made");
            db.start_afresh(true);
            let written = match way {
                "held back" => db.write_buffered(WRITE, key("a")),
                "sent" => db.write_buffered(WRITE, key("a")).and_then(|()| db.query(READ, key("a")).map(drop)),
                "written" => db.write(WRITE, key("a")),
                _ => db.script("UPDATE record SET sheet = 'new' WHERE record = 'a'"),
            };
            written.expect("written");
            // It never commits, so whatever waits for it fails.
            drop(db.hand_off_commit("games").expect("departs"));
            let mut record_state = |record| db.recall_each(READ, [key(record)]).ok().map(|rows| rows[0][0].string(0));
            let is_by_key = !["written", "scripted"].contains(&way);
            assert_eq!((record_state("b"), record_state("a")), (is_by_key.then(|| "old".to_owned()), None), "{way}");
            assert!(db.confirm().is_err(), "{way}");
        }
    }

    #[test]
    fn what_is_decided_during_a_commit_stands_unless_somebody_else_writes_first() {
        const READ: &str = "SELECT record FROM tag WHERE competition = ?1 AND tag = ?2";
        const WRITE: &str = "INSERT INTO tag VALUES (?1, ?2, ?3)";
        for is_overtaken in [false, true] {
            let folder = tempfile::TempDir::new().expect("a folder");
            let [mut db, mut other] = connections(&folder).map(Db::new);
            db.start_afresh(true);
            db.script("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; CREATE TABLE tag (competition, tag, record)")
                .expect("made");
            db.write_buffered(WRITE, params![1_i64, "a", "first"]).expect("held");
            db.recall_each(READ, [params![1_i64, "b"]]).expect("read");
            let pending_commit = db.hand_off_commit("games").expect("departs");
            assert_eq!(db.recall_each(READ, [params![1_i64, "b"]]), Ok(vec![Vec::new()]));
            assert!(pending_commit.commit().is_ok());
            other.write_each(WRITE, is_overtaken.then(|| params![1_i64, "b", "other"])).expect("written");
            let found = db.recall_each(READ, [params![1_i64, "a"]]).map(|rows| rows[0].len());
            assert_eq!((found.ok(), db.confirm().is_ok()), ((!is_overtaken).then_some(1), !is_overtaken));
        }
    }
}
