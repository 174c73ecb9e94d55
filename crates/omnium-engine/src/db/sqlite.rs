//! SQLite: a write-ahead log, synced at every commit.

use std::path::Path;
use std::time::Duration;

use omnium_core::base::error::{StoreError, StoreResult};
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, OpenFlags, ToSql, params_from_iter};

use super::{Dialect, Driver, Row, SqlValue};

/// SQLite's own back-off sleeps up to 100 ms, and would miss the short gaps that a long import leaves.
const BUSY_POLL: Duration = Duration::from_millis(1);
const MAX_BUSY_POLLS: i32 = 30_000;

const DIALECT: Dialect = Dialect {
    begin_read: "BEGIN",
    begin_write: "BEGIN IMMEDIATE",
    lock_competition: None,
    change_tokens: ["SELECT data_version, ?1 FROM pragma_data_version"; 2],
    lock_the_rest: "",
    end_stalled: None,
    describe: "SELECT 'sqlite', sqlite_version(), 0",
    list_tables: "SELECT name FROM sqlite_schema WHERE type = 'table'",
    ddl: &[("{KEY}", "TEXT"), ("{BYTES}", "BLOB"), ("{ONLY_KEYS}", "WITHOUT ROWID"), ("{OFTEN_UPDATED}", "")],
};

/// In KiB. Each commit empties the caches of the many readers. Most go through the whole of the writer's, which
/// therefore shrinks while they are small.
const READERS_CACHE: &str = "PRAGMA cache_size = -2048";
const WRITERS_CACHE: &str = "PRAGMA cache_size = -16384";
const CACHE_FOR_SMALL_COMMITS: &str = "PRAGMA cache_size = -4096";

pub(super) struct Sqlite {
    connection: Connection,
    expects_small_commits: bool,
}

fn failed(error: rusqlite::Error) -> StoreError {
    StoreError(format!("SQLite: {error}"))
}

pub(super) fn connect(path: &Path, to_write: bool) -> StoreResult<Sqlite> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags).map_err(failed)?;
    let wait = |polls: i32| {
        std::thread::sleep(BUSY_POLL);
        polls < MAX_BUSY_POLLS
    };
    connection.busy_handler(Some(wait)).map_err(failed)?;
    // Or SQLite plans some statements afresh for each value that is bound to them.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(failed)?;
    connection.set_prepared_statement_cache_capacity(128);
    let settings = "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 10000";
    connection.execute_batch(settings).map_err(failed)?;
    connection.execute_batch(if to_write { WRITERS_CACHE } else { READERS_CACHE }).map_err(failed)?;
    Ok(Sqlite { connection, expects_small_commits: false })
}

impl ToSql for SqlValue {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Int(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(assign)
    }
}

fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let cell = |column| match row.get_ref(column)? {
        ValueRef::Null => Ok(SqlValue::Null),
        ValueRef::Integer(number) => Ok(SqlValue::Int(number)),
        ValueRef::Blob(bytes) => Ok(SqlValue::Bytes(bytes.to_vec())),
        other => Ok(SqlValue::Text(other.as_str()?.into())),
    };
    (0..row.as_ref().column_count()).map(cell).collect::<Result<_, _>>().map(Row)
}

impl Driver for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn script(&mut self, sql: &str) -> StoreResult<()> {
        self.connection.execute_batch(sql).map_err(failed)
    }

    fn each(&mut self, sql: &str, calls: &[Vec<SqlValue>]) -> StoreResult<Vec<Vec<Row>>> {
        let mut statement = self.connection.prepare_cached(sql).map_err(failed)?;
        let call = |params: &Vec<SqlValue>| statement.query_map(params_from_iter(params), read)?.collect();
        calls.iter().map(call).collect::<Result<_, _>>().map_err(failed)
    }

    /// Outside a transaction, each call would take and release the log's lock.
    fn look_up(&mut self, sql: &str, calls: &[Vec<SqlValue>]) -> StoreResult<Vec<Vec<Row>>> {
        if !self.connection.is_autocommit() || calls.len() == 1 {
            return self.each(sql, calls);
        }
        self.each("BEGIN", &[Vec::new()])?;
        let found = self.each(sql, calls);
        self.each("COMMIT", &[Vec::new()]).and(found)
    }

    fn scan(&mut self, table: &str, sink: &mut dyn FnMut(Vec<SqlValue>) -> StoreResult<()>) -> StoreResult<()> {
        let mut statement = self.connection.prepare(&format!("SELECT * FROM {table}")).map_err(failed)?;
        statement.query_map([], read).map_err(failed)?.try_for_each(|row| sink(row.map_err(failed)?.0))
    }

    fn expect_small_commits(&mut self, are_small: bool) -> StoreResult<()> {
        if std::mem::replace(&mut self.expects_small_commits, are_small) == are_small {
            return Ok(());
        }
        self.script(if are_small { CACHE_FOR_SMALL_COMMITS } else { WRITERS_CACHE })
    }

    /// Switching to the write-ahead log does not call the busy handler, so two processes that start at once wait here.
    fn prepare(&mut self) -> StoreResult<()> {
        for _ in 0..MAX_BUSY_POLLS {
            match self.connection.execute_batch("PRAGMA journal_mode = WAL") {
                Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) => {
                    std::thread::sleep(BUSY_POLL)
                }
                done => return done.map_err(failed),
            }
        }
        Err(StoreError("SQLite: another process keeps the database locked".to_owned()))
    }
}
