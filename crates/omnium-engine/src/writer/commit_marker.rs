//! Finds out whether a commit was made when the connection broke before its answer came. Each commit writes a marker,
//! which the writer can look up afterwards on a new connection.

use std::time::{Duration, Instant};

use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::{Code, Refusal};

use super::WriterConnection;
use crate::db::{Location, SqlValue, Table, TableKey, WriteDb, params};

/// How long the marker is looked for. It is long enough for PostgreSQL to restart.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);
const LOOKUP_RETRY_DELAY: Duration = Duration::from_millis(200);

/// One writer's row in the table `receipt`.
#[derive(Clone, Copy)]
pub(crate) struct CommitMarker {
    /// The writer's random id.
    writer: i64,
    /// The number of the writer's last transaction that wrote anything.
    number: i64,
}

impl TableKey for CommitMarker {
    const TABLE: Table = Table { name: "receipt", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.writer]
    }
}

impl CommitMarker {
    pub fn new() -> Self {
        Self { writer: fastrand::i64(..), number: 0 }
    }

    /// Raises the marker's number, and writes it in the open transaction.
    pub fn write_next(&mut self, db: &mut WriteDb<'_>) -> StoreResult<()> {
        self.number += 1;
        let sql = "INSERT INTO receipt (writer, number) VALUES (?1, ?2) ON CONFLICT (writer) DO UPDATE SET number = ?2";
        db.write_buffered(sql, *self, params![self.number])
    }

    /// Reads the marker's committed number on a new connection. The statement is a write, so it waits for the row's
    /// lock until the transaction in doubt has ended one way or the other.
    fn last_committed(&self, location: &Location) -> StoreResult<i64> {
        let sql = "INSERT INTO receipt (writer, number) VALUES (?1, 0)
                   ON CONFLICT (writer) DO UPDATE SET number = receipt.number RETURNING number";
        let row = WriterConnection::begin(None, location)?.write_db().write_returning(sql, params![self.writer])?;
        row.map_or(Ok(0), |row| row.int(0))
    }

    /// Finds out whether the transaction that wrote this marker was committed, although its `COMMIT` gave `error`.
    /// Returns that error if it was not, and a refusal with `maybe_saved` if the database stays out of reach.
    pub fn check_committed(&self, location: &Location, error: Refusal) -> Result<(), Refusal> {
        let start = Instant::now();
        while start.elapsed() < LOOKUP_TIMEOUT {
            match self.last_committed(location) {
                Ok(number) if number == self.number => return Ok(()),
                Ok(_) => return Err(error),
                Err(_) => std::thread::sleep(LOOKUP_RETRY_DELAY),
            }
        }
        let cause = format!("the database went away during the commit, so this may have been saved: {error}");
        let hint = "look before you send it again, or send it again with the same Idempotency-Key";
        Err(Refusal::new(Code::Unavailable, cause, hint).with("maybe_saved", true))
    }

    /// Deletes this writer's marker. Call it only when no commit is in flight. A failure is ignored, since a marker
    /// that is left behind does no harm.
    pub fn delete(&self, db: &mut WriteDb<'_>) {
        if self.number > 0 {
            drop(db.write("DELETE FROM receipt WHERE writer = ?1", params![self.writer]));
        }
    }
}
