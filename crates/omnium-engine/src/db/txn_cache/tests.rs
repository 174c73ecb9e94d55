//! Tests of the transaction cache, and of the commit pipeline that rests on it.

use tempfile::TempDir;

use crate::db::txn_cache::*;
use crate::db::{params, sqlite};

const READ: &str = "SELECT value FROM item WHERE name = ?1";
const WRITE: &str = "INSERT OR REPLACE INTO item (name, value) VALUES (?1, ?2)";
const DELETE: &str = "DELETE FROM item WHERE name = ?1";

struct ItemKey(&'static str);

impl TableKey for ItemKey {
    const TABLE: Table = Table { name: "item", last_write_wins: true };

    fn params(&self) -> Vec<SqlValue> {
        params![self.0]
    }
}

fn connect(folder: &TempDir) -> sqlite::Sqlite {
    let path = folder.path().join("db");
    std::fs::File::options().append(true).create(true).open(&path).unwrap();
    sqlite::connect(&path, true).unwrap()
}

/// Creates a database whose items `a` and `b` are both 0.
fn database(folder: &TempDir) -> Db {
    let mut db = Db::new(connect(folder));
    let tables = "PRAGMA journal_mode = WAL; CREATE TABLE item (name PRIMARY KEY, value);
                  INSERT INTO item VALUES ('a', 0), ('b', 0)";
    WriteDb::new(&mut db).script(tables).unwrap();
    db
}

fn value_of(db: &mut Db, name: &'static str) -> StoreResult<i64> {
    db.query_cached(READ, [ItemKey(name)])?[0][0].int(0)
}

#[test]
fn whatever_is_cached_or_buffered_every_answer_is_that_of_a_plain_connection() {
    let folders = [TempDir::new().unwrap(), TempDir::new().unwrap()];
    let mut both = folders.each_ref().map(database);
    both[0].begin_write().unwrap();
    WriteDb::new(&mut both[1]).script("BEGIN").unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for step in 0..5_000_i64 {
        let choice = random.u8(..12);
        let name = random.choice(["a", "b", "c", "d", "e"]).unwrap();
        let [cached, plain] = both.each_mut().map(|db| {
            let mut db = WriteDb::new(db);
            match choice {
                0..3 => db.write_buffered(WRITE, ItemKey(name), params![step]).unwrap(),
                3 => db.write_buffered(DELETE, ItemKey(name), Vec::new()).unwrap(),
                4 => db.write("UPDATE item SET value = value + 1", Vec::new()).unwrap(),
                5 => return db.query_each("SELECT sum(value) FROM item", [Vec::new()]).unwrap(),
                _ => return db.query_cached(READ, [ItemKey(name), ItemKey("a")]).unwrap(),
            }
            Vec::new()
        });
        assert_eq!(cached, plain, "step {step}");
    }
}

#[test]
fn of_several_buffered_writes_to_one_row_only_the_last_is_sent() {
    let folder = TempDir::new().unwrap();
    let mut db = database(&folder);
    db.begin_write().unwrap();
    let changes = |db: &mut Db| db.number("SELECT total_changes()", Vec::new()).unwrap();
    let before = changes(&mut db);
    for value in 1..=3_i64 {
        WriteDb::new(&mut db).write_buffered(WRITE, ItemKey("a"), params![value]).unwrap();
    }
    assert_eq!(changes(&mut db) - before, 1);
    assert_eq!(value_of(&mut db, "a"), Ok(3));
}

#[test]
fn during_a_commit_the_read_connection_answers_only_for_rows_that_the_commit_leaves_alone() {
    for way in ["buffered", "flushed", "without a key", "scripted"] {
        let folder = TempDir::new().unwrap();
        let mut db = database(&folder);
        db.read_connection = ReadConnection::Ready(Box::new(connect(&folder)));
        db.begin_write().unwrap();
        let mut writing = WriteDb::new(&mut db);
        match way {
            "without a key" => writing.write(WRITE, params!["a", 1_i64]).unwrap(),
            "scripted" => writing.script("UPDATE item SET value = 1 WHERE name = 'a'").unwrap(),
            _ => writing.write_buffered(WRITE, ItemKey("a"), params![1_i64]).unwrap(),
        }
        if way == "flushed" {
            db.query(READ, params!["a"]).unwrap();
        }
        // The commit is dropped, so a read that waits for it fails.
        drop(db.hand_off_commit("games").unwrap());
        let had_a_key = ["buffered", "flushed"].contains(&way);
        assert_eq!(value_of(&mut db, "b").is_ok(), had_a_key, "{way}");
        assert!(value_of(&mut db, "a").is_err(), "{way}");
        assert!(db.confirm().is_err(), "{way}");
    }
}

#[test]
fn what_is_decided_during_a_commit_stands_unless_another_process_writes_first() {
    for is_overtaken in [false, true] {
        let folder = TempDir::new().unwrap();
        let mut db = database(&folder);
        db.begin_write().unwrap();
        WriteDb::new(&mut db).write_buffered(WRITE, ItemKey("a"), params![1_i64]).unwrap();
        value_of(&mut db, "b").unwrap();
        let pending_commit = db.hand_off_commit("games").unwrap();
        assert_eq!(value_of(&mut db, "b"), Ok(0));
        assert!(pending_commit.commit().is_ok());
        if is_overtaken {
            WriteDb::new(&mut Db::new(connect(&folder))).write(WRITE, params!["b", 2_i64]).unwrap();
        }
        assert_eq!(value_of(&mut db, "a").ok(), if is_overtaken { None } else { Some(1) });
        assert_eq!(db.confirm().is_ok(), !is_overtaken);
    }
}
