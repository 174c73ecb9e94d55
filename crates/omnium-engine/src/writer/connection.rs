//! A writer's connection, with what the writer remembers for as long as the connection lasts.

use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::Refusal;

use crate::Shared;
use crate::db::{Db, Location, WriteDb};
use crate::txn::{ReadTxn, WriteTxn, WriterState};

/// A writer's connection and caches. Dropping it undoes its open transaction, and forgets all that was cached.
pub(crate) struct WriterConnection {
    pub db: Db,
    pub state: WriterState,
}

impl WriterConnection {
    /// Begins a transaction on the idle connection, or on a new one if that has broken while it was idle.
    pub(super) fn begin(idle: Option<Self>, location: &Location) -> StoreResult<Self> {
        if let Some(mut connection) = idle {
            connection.state.locked = None;
            match connection.db.begin_write() {
                Ok(()) => return Ok(connection),
                Err(error) if !location.is_remote() => return Err(error),
                Err(_) => {}
            }
        }
        let mut db = location.connect(true)?;
        db.begin_write()?;
        Ok(Self { db, state: WriterState::default() })
    }

    /// Waits for the pipeline's commit when no transaction is to follow it. Returns `None` if that commit failed.
    pub(super) fn reclaim(self) -> Option<Self> {
        Some(Self { db: self.db.reclaim()?, state: self.state })
    }

    pub fn write_db(&mut self) -> WriteDb<'_> {
        WriteDb::new(&mut self.db)
    }

    pub fn lock<'a>(&'a mut self, shared: &'a Shared, competition: &str) -> Result<WriteTxn<'a>, Refusal> {
        WriteTxn::lock(&mut self.db, &mut self.state, shared, competition)
    }

    /// Opens a competition for writing without taking its lock.
    pub fn open_unlocked<'a>(&'a mut self, shared: &'a Shared, competition: &str) -> Result<WriteTxn<'a>, Refusal> {
        Ok(WriteTxn::without_lock(ReadTxn::open(&mut self.db, shared, competition)?, &mut self.state))
    }
}
