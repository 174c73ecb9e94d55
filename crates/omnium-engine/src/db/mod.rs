//! The seam between omnium's SQL and the two databases. Both run the same statements, bar DDL and locks.

mod location;
pub(crate) mod migrate;
mod pipeline;
mod pool;
mod postgres;
mod row;
mod sqlite;
mod txn_cache;
mod write;

use omnium_core::base::error::StoreResult;

pub(crate) use self::location::connect_first;
pub use self::location::{Location, TlsClient};
pub(crate) use self::pipeline::{CommitError, PendingCommit};
use self::pipeline::{Connection, ReadConnection};
pub(crate) use self::pool::Pool;
pub(crate) use self::row::{Row, SqlValue, params};
use self::txn_cache::TxnCache;
pub(crate) use self::txn_cache::{Table, TableKey};
pub(crate) use self::write::WriteDb;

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

/// One connection. It can only read; [`WriteDb`] adds the statements that write.
pub(crate) struct Db {
    dialect: &'static Dialect,
    connection: Connection,
    read_connection: ReadConnection,
    /// How many writes this connection has been asked for, from which a writer tells whether a job has written.
    write_count: u64,
    /// The cache of the open transaction. Only a transaction that writes has one.
    cache: Option<TxnCache>,
}

impl Db {
    fn new(driver: impl Driver + 'static) -> Self {
        Self {
            dialect: driver.dialect(),
            connection: Connection::Owned(Box::new(driver)),
            read_connection: ReadConnection::Unsought,
            write_count: 0,
            cache: None,
        }
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.dialect
    }

    pub fn write_count(&self) -> u64 {
        self.write_count
    }

    /// Begins a transaction that sees one unchanging picture of the database.
    pub fn begin_read(&mut self) -> StoreResult<()> {
        self.cache = None;
        self.connection.driver()?.script(self.dialect.begin_read)
    }

    /// Begins a transaction that writes, with an empty cache.
    pub fn begin_write(&mut self) -> StoreResult<()> {
        self.cache = Some(TxnCache::default());
        self.connection.driver()?.script(self.dialect.begin_write)
    }

    /// Runs a query once for each list of parameters, and gives each call's rows.
    pub fn query_each(
        &mut self,
        sql: &'static str,
        calls: impl IntoIterator<Item = Vec<SqlValue>>,
    ) -> StoreResult<Vec<Vec<Row>>> {
        debug_assert!(sql.starts_with("SELECT"), "a statement that writes goes through WriteDb: {sql}");
        let calls: Vec<_> = calls.into_iter().collect();
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        self.flush()?;
        self.connection.driver()?.each(sql, &calls)
    }

    pub fn query(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<Vec<Row>> {
        Ok(self.query_each(sql, [params])?.pop().unwrap_or_default())
    }

    /// Runs a query that gives at most one row.
    pub fn one(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<Option<Row>> {
        Ok(self.query(sql, params)?.pop())
    }

    /// Runs a query that gives one number. No row, or the `NULL` of a `max` over no rows, counts as 0.
    pub fn number(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<i64> {
        match self.one(sql, params)? {
            Some(row) => Ok(row.maybe_int(0)?.unwrap_or(0)),
            None => Ok(0),
        }
    }

    /// Runs a query that gives one text in each row.
    pub fn texts(&mut self, sql: &'static str, params: Vec<SqlValue>) -> StoreResult<Vec<String>> {
        self.query(sql, params)?.iter().map(|row| row.string(0)).collect()
    }

    /// Hands every row of a table to `sink`, without holding them all.
    pub fn scan(&mut self, table: &str, sink: &mut dyn FnMut(Vec<SqlValue>) -> StoreResult<()>) -> StoreResult<()> {
        self.connection.driver()?.scan(table, sink)
    }
}
