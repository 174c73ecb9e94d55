//! The one way to write. Jobs queue for a writer, and those that are waiting when it turns to them share one commit.

mod commit_marker;
mod connection;
pub(crate) mod health;
mod thread;

use std::collections::HashMap;
use std::sync::mpsc::{SyncSender, TrySendError};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;

use omnium_core::base::error::{StoreError, StoreResult};
use omnium_core::decide::ClaimPrefetch;
use omnium_core::model::id::SourceCode;
use omnium_core::model::refusal::{Code, Refusal};
use tokio::runtime::Handle;

pub(crate) use self::connection::WriterConnection;
use crate::db::WriteDb;
use crate::txn::WriteTxn;
use crate::txn::idempotency::Idempotency;
use crate::{Engine, Shared, lock};

const MAX_WAITING_JOBS: usize = 4_096;

/// What a job is about to read, so that the store can be asked once for all the jobs of a commit.
pub(crate) struct Prefetch {
    pub competition: String,
    pub source: SourceCode,
    pub claims: Vec<ClaimPrefetch>,
    pub idempotency: Option<Idempotency>,
    /// Where its sender waits.
    pub runtime: Handle,
}

trait Job: Send {
    fn prefetch(&self) -> Option<&Prefetch>;
    /// An error undoes the transaction. A refusal is an answer, and has written nothing.
    fn run(&mut self, connection: &mut WriterConnection, shared: &Shared) -> StoreResult<()>;
    fn finish(self: Box<Self>, committed: Result<(), Refusal>);
}

struct Task<T, F, R> {
    prefetch: Option<Prefetch>,
    work: F,
    answer: Option<Result<T, Refusal>>,
    reply: R,
}

impl<T: Send, F, R> Job for Task<T, F, R>
where
    F: FnMut(&mut WriterConnection, &Shared) -> Result<T, Refusal> + Send,
    R: FnOnce(Result<T, Refusal>) + Send,
{
    fn prefetch(&self) -> Option<&Prefetch> {
        self.prefetch.as_ref()
    }

    fn run(&mut self, connection: &mut WriterConnection, shared: &Shared) -> StoreResult<()> {
        let writes = connection.db.write_count();
        match (self.work)(connection, shared) {
            Err(refusal) if refusal.code == Code::Unavailable || connection.db.write_count() != writes => {
                return Err(StoreError(refusal.cause));
            }

            answer => self.answer = Some(answer),
        }
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<(), Refusal>) {
        let Self { answer, reply, .. } = *self;
        reply(committed.and_then(|()| answer.unwrap_or_else(|| Err(writer_has_stopped()))));
    }
}

pub(crate) fn writer_has_stopped() -> Refusal {
    StoreError("the writer has stopped".to_owned()).into()
}

struct WriterQueue {
    queue: SyncSender<Box<dyn Job>>,
    thread: JoinHandle<()>,
}

/// One writer for SQLite. For PostgreSQL, one for each competition, one for leases and one for the rest.
#[derive(Default)]
pub(crate) struct Writers(Mutex<HashMap<String, WriterQueue>>);

/// Waits for the writers to close their connections, so that SQLite folds its log into the file.
impl Drop for Writers {
    fn drop(&mut self) {
        for (_, WriterQueue { queue, thread }) in lock(&self.0).drain() {
            drop(queue);
            let _ = thread.join();
        }
    }
}

impl Engine {
    /// Does not wait. `work` runs again, alone, if a job that shares its transaction fails.
    pub(crate) fn enqueue<T: Send + 'static>(
        &self,
        lane: &str,
        prefetch: Option<Prefetch>,
        work: impl FnMut(&mut WriterConnection, &Shared) -> Result<T, Refusal> + Send + 'static,
        reply: impl FnOnce(Result<T, Refusal>) + Send + 'static,
    ) {
        let lane = if self.shared.location.is_remote() { lane } else { "" };
        let mut writers = lock(&self.writers.0);
        let writer = writers.entry(lane.to_owned()).or_insert_with(|| {
            let (queue, jobs) = mpsc::sync_channel(MAX_WAITING_JOBS);
            let shared = Arc::clone(&self.shared);
            WriterQueue { queue, thread: std::thread::spawn(move || thread::serve(&shared, &jobs)) }
        });
        if let Err(TrySendError::Full(job)) =
            writer.queue.try_send(Box::new(Task { prefetch, work, answer: None, reply }))
        {
            job.finish(Err(StoreError("too many commands are waiting for the database".to_owned()).into()));
        }
    }

    pub(crate) fn submit<T: Send + 'static>(
        &self,
        lane: &str,
        work: impl FnMut(&mut WriterConnection, &Shared) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = mpsc::sync_channel(1);
        // The caller waits for this, and is gone only if its thread is.
        self.enqueue(lane, None, work, move |answer| drop(reply.send(answer)));
        answer.recv().unwrap_or_else(|_| Err(writer_has_stopped()))
    }

    /// Writes what belongs to no competition: accounts, tokens and the like.
    pub(crate) fn write_global<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut WriteDb<'_>, &Shared) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.submit_global(move |connection, shared| work(&mut connection.write_db(), shared))
    }

    /// Runs `work` under the lock that keeps other processes from accounts, tokens and the list of competitions.
    pub(crate) fn submit_global<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut WriterConnection, &Shared) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.submit("", move |connection, shared| {
            let sql = connection.db.dialect().lock_the_rest;
            connection.write_db().script(sql)?;
            // The lock cache holds the counter of changes to access, which this work may raise.
            connection.state.locked = None;
            let answer = work(connection, shared);
            connection.state.locked = None;
            answer
        })
    }

    /// Runs `work` with the competition locked. It must write nothing before it refuses.
    pub(crate) fn write<T: Send + 'static>(
        &self,
        competition: &str,
        mut work: impl FnMut(&mut WriteTxn<'_>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        if self.shared.location.is_remote() && !lock(&self.writers.0).contains_key(competition) {
            // Only a competition that exists gets a writer.
            self.read(competition, |_| Ok(()))?;
        }
        let code = competition.to_owned();
        let lease = self.lease;
        self.submit(competition, move |connection, shared| {
            let mut txn = connection.lock(shared, &code)?;
            lease.iter().try_for_each(|lease| txn.require_lease(*lease))?;
            work(&mut txn)
        })
    }
}
