//! A commit whose answer is lost may have been made. Each leaves a receipt, so that its senders can be told which.

use std::time::{Duration, Instant};

use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::{Code, Refusal};

use super::WriterConnection;
use crate::db::{Location, SqlValue, Table, TableKey, WriteDb, params};

/// Long enough for PostgreSQL to restart.
const PATIENCE: Duration = Duration::from_secs(20);
const REST: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub(crate) struct CommitMarker {
    writer: i64,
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

    pub fn sign(&mut self, db: &mut WriteDb<'_>) -> StoreResult<()> {
        self.number += 1;
        let sql = "INSERT INTO receipt (writer, number) VALUES (?1, ?2) ON CONFLICT (writer) DO UPDATE SET number = ?2";
        db.write_buffered(sql, *self, params![self.number])
    }

    /// The transaction in doubt holds the row, so this waits until that has ended one way or the other.
    fn last_committed(&self, location: &Location) -> StoreResult<i64> {
        let sql = "INSERT INTO receipt (writer, number) VALUES (?1, 0)
                   ON CONFLICT (writer) DO UPDATE SET number = receipt.number RETURNING number";
        let row = WriterConnection::begin(None, location)?.write_db().write_returning(sql, params![self.writer])?;
        row.map_or(Ok(0), |row| row.int(0))
    }

    /// Whether the last that was signed is committed, after `error` in place of its answer.
    pub fn find_out(&self, location: &Location, error: Refusal) -> Result<(), Refusal> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            match self.last_committed(location) {
                Ok(number) if number == self.number => return Ok(()),
                Ok(_) => return Err(error),
                Err(_) => std::thread::sleep(REST),
            }
        }
        let cause = format!("the database went away during the commit, so this may have been saved: {error}");
        let hint = "look before you send it again, or send it again with the same Idempotency-Key";
        Err(Refusal::new(Code::Unavailable, cause, hint).with("maybe_saved", true))
    }

    /// With no commit in doubt. One that is left behind does no harm.
    pub fn delete(&self, db: &mut WriteDb<'_>) {
        if self.number > 0 {
            drop(db.write("DELETE FROM receipt WHERE writer = ?1", params![self.writer]));
        }
    }
}
