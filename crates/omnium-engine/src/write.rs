//! The one way to write. Jobs queue for a writer, and those that are waiting when it turns to them share one commit.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use omnium_core::refusal::{Code, Refusal};
use omnium_core::state::{Read, Unavailable};

use crate::store::Db;
use crate::view::View;
use crate::{Engine, Shared, lock};

const MOST_WAITING_JOBS: usize = 4_096;
const MOST_JOBS_A_COMMIT: usize = 256;
const LONGEST_IDLE: Duration = Duration::from_secs(60);

trait Job: Send {
    /// An error undoes the transaction. A refusal is an answer, and has written nothing.
    fn run(&mut self, db: &mut Db, shared: &Shared) -> Read<()>;
    fn finish(self: Box<Self>, committed: Read<()>);
}

struct Task<T, F> {
    work: F,
    answer: Option<Result<T, Refusal>>,
    reply: SyncSender<Result<T, Refusal>>,
}

impl<T: Send, F: FnMut(&mut Db, &Shared) -> Result<T, Refusal> + Send> Job for Task<T, F> {
    fn run(&mut self, db: &mut Db, shared: &Shared) -> Read<()> {
        let writes = db.writes;
        let answer = catch_unwind(AssertUnwindSafe(|| (self.work)(db, shared)));
        match answer.map_err(|_| Unavailable("omnium met a fault of its own, and saved nothing".to_owned()))? {
            Err(refusal) if refusal.code == Code::Unavailable || db.writes != writes => {
                return Err(Unavailable(refusal.cause));
            }
            answer => self.answer = Some(answer),
        }
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Read<()>) {
        let Self { answer, reply, .. } = *self;
        if let Some(answer) = committed.map_or_else(|error| Some(Err(error.into())), |()| answer) {
            // The caller waits for this, and is gone only if its thread is.
            let _ = reply.send(answer);
        }
    }
}

struct Writer {
    queue: SyncSender<Box<dyn Job>>,
    thread: JoinHandle<()>,
}

/// One writer for SQLite. For PostgreSQL, one for each competition and one for the rest.
#[derive(Default)]
pub(crate) struct Writers(Mutex<HashMap<String, Writer>>);

/// Waits for the writers to close their connections, so that SQLite folds its log into the file.
impl Drop for Writers {
    fn drop(&mut self) {
        for (_, Writer { queue, thread }) in lock(&self.0).drain() {
            drop(queue);
            let _ = thread.join();
        }
    }
}

fn serve(shared: &Shared, queue: &Receiver<Box<dyn Job>>) {
    let mut kept = None;
    loop {
        let first = match queue.recv_timeout(LONGEST_IDLE) {
            Ok(first) => first,
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                // On PostgreSQL each competition has a writer, and those of past seasons must not use up its connections.
                kept = kept.filter(|_| !shared.location.locks_rows());
                continue;
            }
        };
        let jobs = std::iter::once(first).chain(queue.try_iter()).take(MOST_JOBS_A_COMMIT).collect();
        commit(shared, &mut kept, jobs);
    }
}

/// A connection that failed is dropped, which undoes its transaction.
fn commit(shared: &Shared, kept: &mut Option<Db>, mut jobs: Vec<Box<dyn Job>>) {
    let committed = match Db::begin(kept.take(), &shared.location, true) {
        Err(error) => Err(error),
        Ok(mut db) => {
            let writes = db.writes;
            let ran = jobs.iter_mut().try_for_each(|job| job.run(&mut db, shared));
            if ran.is_err() && jobs.len() > 1 {
                drop(db);
                return jobs.into_iter().for_each(|job| commit(shared, kept, vec![job]));
            }
            ran.and_then(|()| db.script("COMMIT")).map(|()| kept.insert(db).writes != writes)
        }
    };
    shared.health.note(&committed);
    if committed == Ok(true) {
        shared.commits.send_replace(());
    }
    jobs.into_iter().for_each(|job| job.finish(committed.clone().map(drop)));
}

impl Engine {
    /// `work` runs again, alone, if a job that shares its transaction fails.
    fn submit<T: Send + 'static>(
        &self,
        lane: &str,
        work: impl FnMut(&mut Db, &Shared) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let lane = if self.shared.location.locks_rows() { lane } else { "" };
        let (reply, answer) = mpsc::sync_channel(1);
        let mut writers = lock(&self.writers.0);
        let writer = writers.entry(lane.to_owned()).or_insert_with(|| {
            let ((queue, jobs), shared) = (mpsc::sync_channel(MOST_WAITING_JOBS), Arc::clone(&self.shared));
            Writer { queue, thread: std::thread::spawn(move || serve(&shared, &jobs)) }
        });
        if let Err(TrySendError::Full(_)) = writer.queue.try_send(Box::new(Task { work, answer: None, reply })) {
            return Err(Unavailable("too many commands are waiting for the database".to_owned()).into());
        }
        drop(writers);
        answer.recv().unwrap_or_else(|_| Err(Unavailable("the writer has stopped".to_owned()).into()))
    }

    /// Writes what belongs to no competition.
    pub(crate) fn write_global<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut Db, &Shared) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.submit("", move |db, shared| {
            db.script(db.dialect().lock_the_rest)?;
            work(db, shared)
        })
    }

    /// Runs `work` with the competition locked. It must write nothing before it refuses.
    pub(crate) fn write<T: Send + 'static>(
        &self,
        competition: &str,
        mut work: impl FnMut(&mut View<'_>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        if self.shared.location.locks_rows() && !lock(&self.writers.0).contains_key(competition) {
            // Only a competition that exists gets a writer.
            self.read(competition, |_| Ok(()))?;
        }
        let code = competition.to_owned();
        self.submit(competition, move |db, shared| work(&mut View::locked(db, shared, &code)?))
    }
}
