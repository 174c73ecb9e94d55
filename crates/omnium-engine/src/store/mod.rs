//! The seam between omnium's SQL and the two databases. Both run the same statements, bar DDL and locks.

pub(crate) mod migrate;
mod pool;
mod postgres;
mod row;
mod sqlite;

use std::fmt;
use std::path::PathBuf;

use omnium_core::fault::Fault;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::state::{Read, Unavailable};

pub(crate) use self::pool::Pool;
pub(crate) use self::row::{Cell, Row, cells};

#[derive(Clone)]
pub struct Location(Place);

#[derive(Clone)]
enum Place {
    File(PathBuf),
    Postgres(Box<tokio_postgres::Config>),
}

impl Location {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        const HINT: &str = "give a file's path, or postgres://USER:PASSWORD@HOST:PORT/DATABASE";
        match text.split_once("://") {
            // The URL may hold a password, and so may the parser's complaint.
            Some(("postgres" | "postgresql", _)) => match text.parse() {
                Ok(config) => Ok(Self(Place::Postgres(Box::new(config)))),
                Err(_) => Err(Fault::new("the database URL cannot be read", HINT)),
            },
            Some(_) => Err(Fault::new("the database URL is not one for PostgreSQL", HINT)),
            None => match std::path::absolute(text) {
                Ok(path) => Ok(Self(Place::File(path))),
                Err(error) => Err(Fault::new(format!("the database path cannot be used: {error}"), HINT)),
            },
        }
    }

    pub(crate) fn connect(&self, to_write: bool) -> Read<Db> {
        match &self.0 {
            Place::File(path) => sqlite::connect(path, false, to_write).map(Db::new),
            Place::Postgres(config) => {
                postgres::connect(config, false)?.map(Db::new).ok_or_else(|| Unavailable(format!("{self} is gone")))
            }
        }
    }

    /// Where the database is, whichever way it is reached: its real path, or its host, port and name.
    pub(crate) fn site(&self) -> String {
        match &self.0 {
            Place::File(path) => path.canonicalize().as_ref().unwrap_or(path).display().to_string(),
            Place::Postgres(config) => postgres::site(config),
        }
    }

    /// On the disk of a file. PostgreSQL's disk is its own to watch.
    pub(crate) fn free_bytes(&self) -> Option<u64> {
        let Place::File(path) = &self.0 else { return None };
        rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    /// Whether competitions can be written side by side.
    pub(crate) fn locks_rows(&self) -> bool {
        matches!(self.0, Place::Postgres(_))
    }
}

/// Without any password.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::File(path) => path.display().fmt(formatter),
            Place::Postgres(config) => write!(formatter, "PostgreSQL database {}", postgres::name(config)),
        }
    }
}

/// Whatever its format.
pub(crate) fn connect_first(location: &Location, create: bool) -> Result<Db, Refusal> {
    let connected = match &location.0 {
        Place::File(path) if !create && !path.exists() => return Err(migrate::no_database(location)),
        Place::File(path) => sqlite::connect(path, create, false).map(Db::new),
        Place::Postgres(config) => {
            postgres::connect(config, create).transpose().ok_or_else(|| migrate::no_database(location))?.map(Db::new)
        }
    };
    let hint = "check --db or OMNIUM_DB, and that the folder or server can be reached";
    connected.map_err(|error| Refusal::new(Code::Unavailable, format!("cannot open {location}: {error}"), hint))
}

/// What differs between the databases.
pub(crate) struct Dialect {
    pub begin_read: &'static str,
    pub begin_write: &'static str,
    /// Locks a competition's row, where beginning to write has not locked everything.
    pub lock_competition: Option<&'static str>,
    /// Keeps other processes from the accounts and the format, likewise.
    pub lock_the_rest: &'static str,
    pub list_tables: &'static str,
    /// The words in the migrations that stand for each database's own.
    pub ddl: &'static [(&'static str, &'static str)],
}

trait Driver: Send {
    fn dialect(&self) -> &'static Dialect;
    /// Statements without parameters.
    fn script(&mut self, sql: &str) -> Read<()>;
    /// Runs a statement once for each list of cells, which stand for `?1`, `?2` and so on.
    fn each(&mut self, sql: &str, calls: &[Vec<Cell>]) -> Read<Vec<Vec<Row>>>;
    /// Hands over every row of a table, without holding them all.
    fn scan(&mut self, table: &str, sink: &mut dyn FnMut(Vec<Cell>) -> Read<()>) -> Read<()>;
    /// Sets what is stored with the database itself, once it is known to be omnium's.
    fn prepare(&mut self) -> Read<()> {
        Ok(())
    }
}

/// One connection.
pub(crate) struct Db {
    driver: Box<dyn Driver>,
    /// How many writes it has been asked for.
    pub writes: u64,
}

impl Db {
    fn new(driver: impl Driver + 'static) -> Self {
        Self { driver: Box::new(driver), writes: 0 }
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.driver.dialect()
    }

    pub fn script(&mut self, sql: &str) -> Read<()> {
        self.driver.script(sql)
    }

    pub fn query_each(&mut self, sql: &'static str, calls: impl IntoIterator<Item = Vec<Cell>>) -> Read<Vec<Vec<Row>>> {
        let calls: Vec<_> = calls.into_iter().collect();
        if calls.is_empty() { Ok(Vec::new()) } else { self.driver.each(sql, &calls) }
    }

    pub fn scan(&mut self, table: &str, sink: &mut dyn FnMut(Vec<Cell>) -> Read<()>) -> Read<()> {
        self.driver.scan(table, sink)
    }

    /// For a restore, which alone makes its statements as it goes.
    pub fn insert_each(&mut self, sql: &str, rows: &[Vec<Cell>]) -> Read<()> {
        self.driver.each(sql, rows).map(drop)
    }

    pub fn query(&mut self, sql: &'static str, cells: Vec<Cell>) -> Read<Vec<Row>> {
        Ok(self.query_each(sql, [cells])?.pop().unwrap_or_default())
    }

    pub fn one(&mut self, sql: &'static str, cells: Vec<Cell>) -> Read<Option<Row>> {
        Ok(self.query(sql, cells)?.pop())
    }

    /// The one number that a statement gives; 0 for none.
    pub fn number(&mut self, sql: &'static str, cells: Vec<Cell>) -> Read<i64> {
        Ok(self.one(sql, cells)?.map_or(0, |row| row.int(0)))
    }

    pub fn write_each(&mut self, sql: &'static str, calls: impl IntoIterator<Item = Vec<Cell>>) -> Read<()> {
        self.writes += self.query_each(sql, calls)?.len() as u64;
        Ok(())
    }

    pub fn write(&mut self, sql: &'static str, cells: Vec<Cell>) -> Read<()> {
        self.write_each(sql, [cells])
    }
}
