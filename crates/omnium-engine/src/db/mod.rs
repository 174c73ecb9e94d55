//! The seam between omnium's SQL and the two databases. Both run the same statements, bar DDL and locks.

mod location;
pub(crate) mod migrate;
mod pipeline;
mod pool;
mod postgres;
mod row;
mod sqlite;
mod txn_cache;

use omnium_core::base::error::StoreResult;

pub(crate) use self::location::connect_first;
pub use self::location::{Location, TlsClient};
pub(crate) use self::pipeline::{CommitError, PendingCommit};
use self::pipeline::{Connection, ReadConnection};
pub(crate) use self::pool::Pool;
pub(crate) use self::row::{Row, SqlValue, params};
use self::txn_cache::TxnCache;
use crate::txn::lock_cache::LockCache;
use crate::txn::record_cache::RecordCache;

/// A statement, and the cells for each time that it is run.
type Calls = (&'static str, Vec<Vec<SqlValue>>);

/// What differs between the databases.
pub(crate) struct Dialect {
    pub begin_read: &'static str,
    pub begin_write: &'static str,
    /// Locks a competition's row, where beginning to write has not locked everything.
    pub lock_competition: Option<&'static str>,
    /// Of a competition: a query to end one transaction with, and one to begin the next, which takes its lock. They
    /// give the same row unless somebody else may have written in between.
    pub change_tokens: [&'static str; 2],
    /// Keeps other processes from the accounts and the format, likewise.
    pub lock_the_rest: &'static str,
    /// Ends the transactions of servers that have stalled while they hold locks.
    pub end_stalled: Option<&'static str>,
    /// Gives the database's kind and version, and 1 if this connection has TLS.
    pub describe: &'static str,
    pub list_tables: &'static str,
    /// The words in the migrations that stand for each database's own.
    pub ddl: &'static [(&'static str, &'static str)],
}

trait Driver: Send {
    fn dialect(&self) -> &'static Dialect;
    /// Statements without parameters.
    fn script(&mut self, sql: &str) -> StoreResult<()>;
    /// Runs a statement once for each list of cells, which stand for `?1`, `?2` and so on.
    fn each(&mut self, sql: &str, calls: &[Vec<SqlValue>]) -> StoreResult<Vec<Vec<Row>>>;
    /// As `each`, for a query by key.
    fn look_up(&mut self, sql: &str, calls: &[Vec<SqlValue>]) -> StoreResult<Vec<Vec<Row>>> {
        self.each(sql, calls)
    }
    /// An `INSERT` that takes its update from `excluded` alone must have no two calls for one row.
    fn write_all(&mut self, writes: &[Calls]) -> StoreResult<()> {
        writes.iter().try_for_each(|(sql, calls)| self.each(sql, calls).map(drop))
    }
    /// Hands over every row of a table, without holding them all.
    fn scan(&mut self, table: &str, sink: &mut dyn FnMut(Vec<SqlValue>) -> StoreResult<()>) -> StoreResult<()>;
    /// Says whether the commits to come are many and small.
    fn expect_small_commits(&mut self, _are_small: bool) -> StoreResult<()> {
        Ok(())
    }
    /// Sets what is stored with the database itself, once it is known to be omnium's.
    fn prepare(&mut self) -> StoreResult<()> {
        Ok(())
    }
}

/// One connection.
pub(crate) struct Db {
    dialect: &'static Dialect,
    connection: Connection,
    read_connection: ReadConnection,
    /// How many writes it has been asked for.
    pub writes: u64,
    /// Whether it has marked a file to be built, since the writer last looked.
    pub has_marked: bool,
    /// `None` unless it is a writer's.
    memory: Option<TxnCache>,
    /// The competition that this transaction locked last.
    pub locked: Option<LockCache>,
    pub recent: RecordCache,
}

impl Db {
    fn new(driver: impl Driver + 'static) -> Self {
        let (dialect, connection) = (driver.dialect(), Connection::Owned(Box::new(driver)));
        Self {
            dialect,
            connection,
            read_connection: ReadConnection::Unsought,
            writes: 0,
            has_marked: false,
            memory: None,
            locked: None,
            recent: RecordCache::default(),
        }
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.dialect
    }

    pub fn script(&mut self, sql: &str) -> StoreResult<()> {
        self.catch_up()?;
        self.connection.driver()?.script(sql)
    }

    pub fn query_each(
        &mut self,
        sql: &'static str,
        calls: impl IntoIterator<Item = Vec<SqlValue>>,
    ) -> StoreResult<Vec<Vec<Row>>> {
        let calls: Vec<_> = calls.into_iter().collect();
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        self.flush_for(sql)?;
        self.connection.driver()?.each(sql, &calls)
    }

    pub fn scan(&mut self, table: &str, sink: &mut dyn FnMut(Vec<SqlValue>) -> StoreResult<()>) -> StoreResult<()> {
        self.connection.driver()?.scan(table, sink)
    }

    /// For a restore, which alone makes its statements as it goes.
    pub fn insert_each(&mut self, sql: &str, rows: &[Vec<SqlValue>]) -> StoreResult<()> {
        self.connection.driver()?.each(sql, rows).map(drop)
    }

    pub fn query(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<Vec<Row>> {
        Ok(self.query_each(sql, [params])?.pop().unwrap_or_default())
    }

    pub fn one(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<Option<Row>> {
        Ok(self.query(sql, params)?.pop())
    }

    /// The one number that a statement gives; 0 for none.
    pub fn number(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<i64> {
        Ok(self.one(sql, params)?.map_or(0, |row| row.int(0)))
    }

    pub fn write_each(&mut self, sql: &'static str, calls: impl IntoIterator<Item = Vec<SqlValue>>) -> StoreResult<()> {
        self.writes += self.query_each(sql, calls)?.len() as u64;
        Ok(())
    }

    pub fn write(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<()> {
        self.write_each(sql, [params])
    }
}
