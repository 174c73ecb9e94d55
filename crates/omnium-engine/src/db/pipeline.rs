//! Lets another thread finish a transaction while the next is already being decided, from memory and from a spare
//! connection. That is a guess that the commit succeeds, and that nobody else writes before the next begins. The first
//! statement that needs the writer's own connection waits for it, and fails if the guess was wrong, before anything
//! that rests on it is saved or answered.

use std::sync::mpsc;
use std::sync::mpsc::{Receiver, SyncSender};
use std::thread::JoinHandle;

use omnium_core::base::error::{StoreError, StoreResult};
use omnium_core::model::refusal::Refusal;

use super::{Calls, Db, Driver, Location, Row, params};

pub(super) enum Connection {
    Owned(Box<dyn Driver>),
    Committing { back: Receiver<Box<dyn Driver>>, competition: String, change_token: Vec<Vec<Row>> },
}

/// For looking rows up while the writer's connection is away. Without one, a look-up waits for the commit.
pub(super) enum ReadConnection {
    Unsought,
    /// On a thread, since a server that keeps it waiting must not hold up the writer.
    Dialling(JoinHandle<StoreResult<Db>>),
    Here(Box<dyn Driver>),
    Lacking,
}

/// All that is left to do of a transaction.
pub(crate) struct PendingCommit {
    driver: Box<dyn Driver>,
    unsent: Vec<Calls>,
    back: SyncSender<Box<dyn Driver>>,
}

pub(crate) enum CommitError {
    /// Nothing has been saved.
    BeforeCommit(Refusal),
    /// The commit itself failed, and may yet have been made.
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
    pub fn driver(&mut self) -> StoreResult<&mut dyn Driver> {
        let overtaken = || StoreError("another write came in between".to_owned());
        if let Self::Committing { back, competition, change_token } = self {
            let mut driver = back.recv().map_err(|_| overtaken())?;
            let dialect = driver.dialect();
            driver.script(dialect.begin_write)?;
            if driver.each(dialect.change_tokens[1], &[params![&*competition]])? == *change_token {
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
    /// Fails if what has been decided since a departure rests on a wrong guess.
    pub fn confirm(&mut self) -> StoreResult<()> {
        self.connection.driver().map(drop)
    }

    pub fn is_away(&self) -> bool {
        matches!(self.connection, Connection::Committing { .. })
    }

    /// Does not wait, and dials only once.
    pub fn seek_read_connection(&mut self, location: &Location) {
        self.read_connection = match std::mem::replace(&mut self.read_connection, ReadConnection::Lacking) {
            ReadConnection::Unsought => {
                let location = location.clone();
                ReadConnection::Dialling(std::thread::spawn(move || location.connect(false)))
            }
            ReadConnection::Dialling(thread) if thread.is_finished() => match thread.join() {
                Ok(Ok(Self { connection: Connection::Owned(driver), .. })) => ReadConnection::Here(driver),
                _ => ReadConnection::Lacking,
            },
            unchanged => unchanged,
        };
    }

    /// After a departure, when no transaction is to follow. `None` if the connection has failed.
    pub fn reclaim(mut self) -> Option<Self> {
        if let Connection::Committing { back, .. } = &self.connection {
            self.connection = Connection::Owned(back.recv().ok()?);
        }
        Some(self)
    }

    pub fn commit(&mut self) -> Result<(), CommitError> {
        let driver = self.connection.driver();
        driver.and_then(|driver| driver.expect_small_commits(false)).map_err(CommitError::before)?;
        self.flush().map_err(CommitError::before)?;
        self.connection.driver().and_then(|driver| driver.script("COMMIT")).map_err(CommitError::during)
    }

    /// In place of `commit`. What is known of the competition, which must be locked, goes on into the next transaction.
    pub fn hand_off_commit(&mut self, competition: &str) -> StoreResult<PendingCommit> {
        let change_token = self.connection.driver()?.each(self.dialect.change_tokens[0], &[params![competition]])?;
        let (back, coming) = mpsc::sync_channel(1);
        let away = Connection::Committing { back: coming, competition: competition.to_owned(), change_token };
        match (std::mem::replace(&mut self.connection, away), &mut self.cache) {
            (Connection::Owned(driver), Some(cache)) => Ok(PendingCommit { driver, unsent: cache.hand_off(), back }),
            _ => Err(StoreError("there is no transaction to commit".to_owned())),
        }
    }
}

impl PendingCommit {
    /// A connection that has failed does not come back.
    pub fn commit(mut self) -> Result<(), CommitError> {
        self.driver.expect_small_commits(true).map_err(CommitError::before)?;
        if !self.unsent.is_empty() {
            self.driver.write_all(&self.unsent).map_err(CommitError::before)?;
        }
        self.driver.script("COMMIT").map_err(CommitError::during)?;
        drop(self.back.send(self.driver));
        Ok(())
    }
}
