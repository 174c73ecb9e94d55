//! The commit pipeline, which lets a writer decide its next jobs while another thread commits its last transaction.
//!
//! The writer has one connection that writes, and lends it out in these steps:
//!
//! 1. [`Db::hand_off_commit`] reads the competition's change token, and moves the connection and the buffered writes
//!    into a [`PendingCommit`]. The `Db` is now in the state [`Connection::Committing`].
//! 2. The commit thread calls [`PendingCommit::commit`], which sends the connection back if the commit succeeds.
//! 3. Meanwhile the writer runs its next jobs with no transaction open. Their reads by key are answered by the
//!    transaction cache or by the [`ReadConnection`], and their writes by key are buffered.
//! 4. The first statement that needs the writer's own connection calls [`Connection::driver`]. That waits for the
//!    connection, begins the next transaction, and reads the change token again.
//!
//! Step 3 is speculation: it assumes that the commit succeeds, and that nobody else writes before the next transaction
//! begins. Step 4 fails if either was wrong. Nothing from step 3 has been saved or answered by then, so the writer can
//! drop the `Db` and run those jobs again.

use std::sync::mpsc;
use std::sync::mpsc::{Receiver, SyncSender};
use std::thread::JoinHandle;

use omnium_core::base::error::{StoreError, StoreResult};
use omnium_core::model::refusal::Refusal;

use super::{Calls, Db, Driver, Location, Row, params};

/// The connection of a [`Db`], which a writer may have lent to the commit thread.
pub(super) enum Connection {
    /// The connection is here, and ready for statements.
    Owned(Box<dyn Driver>),
    /// The connection has been handed off, and has not been taken back yet.
    Committing {
        /// The channel on which the connection returns. It closes empty if the commit fails.
        returned_driver: Receiver<Box<dyn Driver>>,
        /// The code of the competition that the handed-off transaction had locked.
        competition: String,
        /// The change token at the end of that transaction. The next transaction must begin with the same one.
        change_token: Vec<Vec<Row>>,
    },
}

/// A writer's second connection, which looks rows up while the first is committing. Without it, a look-up waits for the
/// commit.
pub(super) enum ReadConnection {
    /// The writer has not used the pipeline yet.
    NotOpened,
    /// A separate thread is connecting, so that a slow database server does not hold up the writer.
    Connecting(JoinHandle<StoreResult<Db>>),
    Ready(Box<dyn Driver>),
    /// Connecting failed, and is not tried again.
    Unavailable,
}

/// An open transaction that has been handed off, for another thread to send its last writes and commit it.
pub(crate) struct PendingCommit {
    driver: Box<dyn Driver>,
    /// The writes that the transaction cache had buffered.
    buffered_writes: Vec<Calls>,
    /// The channel that returns the connection to the writer.
    returned_driver: SyncSender<Box<dyn Driver>>,
}

/// The stage at which a transaction failed.
pub(crate) enum CommitError {
    /// The transaction could not begin, which is no job's fault.
    NotBegun(Refusal),
    /// The transaction failed before `COMMIT` was sent, so nothing has been saved.
    BeforeCommit(Refusal),
    /// `COMMIT` itself failed. The database may have committed all the same, and only its answer been lost.
    InCommit(Refusal),
}

impl CommitError {
    pub fn before(error: impl Into<Refusal>) -> Self {
        Self::BeforeCommit(error.into())
    }

    pub fn during(error: impl Into<Refusal>) -> Self {
        Self::InCommit(error.into())
    }
}

impl Connection {
    /// Returns the connection. After a hand-off, it first waits for the commit and begins the next transaction. It
    /// fails if that commit failed or another connection may have written since, and the `Db` must then be dropped.
    pub fn driver(&mut self) -> StoreResult<&mut dyn Driver> {
        let overtaken = || StoreError("another write came in between".to_owned());
        if let Self::Committing { returned_driver, competition, change_token } = self {
            let mut driver = returned_driver.recv().map_err(|_| overtaken())?;
            let dialect = driver.dialect();
            driver.script(dialect.begin_write)?;
            if driver.run_each(dialect.change_tokens[1], &[params![&*competition]])? == *change_token {
                *self = Self::Owned(driver);
            }
        }
        match self {
            Self::Owned(driver) => Ok(driver.as_mut()),
            Self::Committing { .. } => Err(overtaken()),
        }
    }
}

impl Db {
    /// Checks that what has been decided since the last hand-off is valid, waiting for that commit if need be. Without
    /// a hand-off it does nothing.
    pub fn confirm(&mut self) -> StoreResult<()> {
        self.connection.driver().map(drop)
    }

    /// Whether the connection has been handed off, and has not been taken back yet.
    pub fn is_handed_off(&self) -> bool {
        matches!(self.connection, Connection::Committing { .. })
    }

    /// Starts to open the read connection, or picks it up if it has opened since the last call. It never waits, and
    /// connects only once.
    pub fn poll_read_connection(&mut self, location: &Location) {
        self.read_connection = match std::mem::replace(&mut self.read_connection, ReadConnection::Unavailable) {
            ReadConnection::NotOpened => {
                let location = location.clone();
                ReadConnection::Connecting(std::thread::spawn(move || location.connect(false)))
            }
            ReadConnection::Connecting(thread) if thread.is_finished() => match thread.join() {
                Ok(Ok(Self { connection: Connection::Owned(driver), .. })) => ReadConnection::Ready(driver),
                _ => ReadConnection::Unavailable,
            },
            unchanged => unchanged,
        };
    }

    /// Waits for a handed-off connection, and takes it back without beginning a transaction. Returns `None` if the
    /// commit failed.
    pub fn reclaim(mut self) -> Option<Self> {
        if let Connection::Committing { returned_driver, .. } = &self.connection {
            self.connection = Connection::Owned(returned_driver.recv().ok()?);
        }
        Some(self)
    }

    /// Sends the buffered writes and commits, on this thread.
    pub fn commit(&mut self) -> Result<(), CommitError> {
        let driver = self.connection.driver();
        driver.and_then(|driver| driver.expect_small_commits(false)).map_err(CommitError::before)?;
        self.flush().map_err(CommitError::before)?;
        self.connection.driver().and_then(|driver| driver.script("COMMIT")).map_err(CommitError::during)
    }

    /// Hands the open transaction off, in place of [`Self::commit`]. The competition must be locked. The cache's
    /// answers carry over into the next transaction.
    pub fn hand_off_commit(&mut self, competition: &str) -> StoreResult<PendingCommit> {
        let change_token =
            self.connection.driver()?.run_each(self.dialect.change_tokens[0], &[params![competition]])?;
        let (sender, receiver) = mpsc::sync_channel(1);
        let committing =
            Connection::Committing { returned_driver: receiver, competition: competition.to_owned(), change_token };
        match (std::mem::replace(&mut self.connection, committing), &mut self.cache) {
            (Connection::Owned(driver), Some(cache)) => {
                Ok(PendingCommit { driver, buffered_writes: cache.hand_off(), returned_driver: sender })
            }
            _ => Err(StoreError("there is no transaction to commit".to_owned())),
        }
    }
}

impl PendingCommit {
    /// Sends the buffered writes, commits, and returns the connection to the writer. On a failure it drops the
    /// connection, which is how the writer learns of the failure.
    pub fn commit(mut self) -> Result<(), CommitError> {
        self.driver.expect_small_commits(true).map_err(CommitError::before)?;
        if !self.buffered_writes.is_empty() {
            self.driver.write_all(&self.buffered_writes).map_err(CommitError::before)?;
        }
        self.driver.script("COMMIT").map_err(CommitError::during)?;
        drop(self.returned_driver.send(self.driver));
        Ok(())
    }
}
