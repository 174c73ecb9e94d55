//! A writer's thread: it takes the jobs that are waiting, runs them in one transaction, and answers after the commit.
//! While pushes keep coming, a second thread makes each commit, while this one decides the jobs that come meanwhile.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use omnium_core::base::error::{StoreError, StoreResult};
use omnium_core::decide;
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender;

use super::commit_marker::CommitMarker;
use super::{Job, Prefetch, WriterConnection};
use crate::Shared;
use crate::db::{CommitError, PendingCommit};

const MAX_JOBS_A_COMMIT: usize = 256;
/// A commit that could start waits for no more jobs than this to be run.
const JOBS_WORTH_A_COMMIT: usize = 16;
/// Beside a commit. Far more would gather all the clients in one commit, and leave nothing to decide beside it.
const JOBS_AT_A_TIME: usize = 8;
const LOOK_FOR_JOBS_EVERY: Duration = Duration::from_micros(300);
/// With fewer, running or waiting, the writer commits by itself.
const MIN_PUSHES_TO_DEPART: usize = 3;
const MAX_IDLE: Duration = Duration::from_secs(60);

type Jobs = Vec<Box<dyn Job>>;

/// Jobs that have run, and wait for their commit.
struct Decided {
    jobs: Jobs,
    has_written: bool,
    has_marked: bool,
    /// As they were signed for it.
    commit_marker: Option<CommitMarker>,
}

/// Jobs whose transaction has ended, and how. Dropping it answers them, so a runtime that stops loses no answer.
struct Ended(Jobs, Result<(), Refusal>);

struct Writer<'a> {
    shared: &'a Shared,
    queue: &'a Receiver<Box<dyn Job>>,
    /// Taken from the queue, and not run yet.
    waiting: VecDeque<Box<dyn Job>>,
    kept: Option<WriterConnection>,
    /// For a database that is reached over a connection which can break.
    commit_marker: Option<CommitMarker>,
    pending_commits: Sender<(PendingCommit, Decided)>,
    /// For each departure, the jobs that are to be run again.
    returns: Receiver<Jobs>,
}

pub(crate) fn serve(shared: &Shared, queue: &Receiver<Box<dyn Job>>) {
    let (pending_commits, departed) = mpsc::channel::<(PendingCommit, Decided)>();
    let (returned, returns) = mpsc::channel();
    let is_remote = shared.location.is_remote();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for (pending_commit, decided) in departed {
                let committed =
                    guarded(|| Ok(pending_commit.commit())).unwrap_or_else(|fault| Err(CommitError::InCommit(fault)));
                let (ended, again) = decided.end(shared, committed);
                drop(returned.send(again));
                ended.answer_together();
            }
        });
        let mut writer = Writer {
            shared,
            queue,
            waiting: VecDeque::new(),
            kept: None,
            commit_marker: is_remote.then(CommitMarker::new),
            pending_commits,
            returns,
        };
        loop {
            match queue.recv_timeout(MAX_IDLE) {
                Ok(first) => writer.commit_all(first),
                // On PostgreSQL each competition has a writer, and those of past seasons must not use up its
                // connections.
                Err(RecvTimeoutError::Timeout) if is_remote => writer.hang_up(),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return writer.hang_up(),
            }
        }
    });
}

/// A panic undoes the transaction, as any other failure does.
fn guarded<T>(work: impl FnOnce() -> StoreResult<T>) -> Result<T, Refusal> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(done) => Ok(done?),
        Err(_) => Err(Refusal::internal()),
    }
}

/// What is read here is recalled when each job comes to it.
fn read_ahead(connection: &mut WriterConnection, shared: &Shared, jobs: &[Box<dyn Job>]) -> StoreResult<()> {
    let mut all: Vec<&Prefetch> = jobs.iter().filter_map(|job| job.prefetch()).collect();
    let [first, _, ..] = all[..] else { return Ok(()) };
    all.retain(|one| one.competition == first.competition);
    let mut txn = connection.lock(shared, &first.competition).map_err(|refusal| StoreError(refusal.cause))?;
    let sender = |one: &Prefetch| sender::Sender::Source(one.source.clone());
    let keyed: Vec<_> = all.iter().filter_map(|one| Some((sender(one), one.idempotency.as_ref()?))).collect();
    txn.uses_of(keyed.iter().map(|(sender, key)| (sender, *key)))?;
    let claims = all.iter().flat_map(|one| &one.claims);
    decide::prefetch(&mut txn, &claims.collect::<Vec<_>>())
}

fn run(connection: &mut WriterConnection, shared: &Shared, jobs: &mut [Box<dyn Job>]) -> StoreResult<()> {
    read_ahead(connection, shared, jobs)?;
    jobs.iter_mut().try_for_each(|job| job.run(connection, shared))
}

impl Decided {
    /// Gives back the jobs of a shared transaction that failed before its commit, since the fault may be one's alone.
    fn end(self, shared: &Shared, committed: Result<(), CommitError>) -> (Ended, Jobs) {
        let committed: Result<(), Refusal> = match (committed, self.commit_marker.filter(|_| self.has_written)) {
            (Ok(()), _) => Ok(()),
            (Err(CommitError::BeforeCommit(_)), _) if self.jobs.len() > 1 => {
                return (Ended(Vec::new(), Ok(())), self.jobs);
            }
            (Err(CommitError::InCommit(error)), Some(commit_marker)) => commit_marker.find_out(&shared.location, error),
            (Err(CommitError::BeforeCommit(error) | CommitError::InCommit(error)), _) => Err(error),
        };
        shared.health.note(&committed.clone().map(|()| self.has_written));
        if committed.is_ok() && self.has_written {
            shared.commits.send_replace(());
            shared.own_commits.send_replace(());
            if self.has_marked || self.jobs.iter().any(|job| job.prefetch().is_none()) {
                shared.file_commits.send_replace(());
            }
        }
        (Ended(self.jobs, committed), Vec::new())
    }
}

impl Ended {
    /// Answers pushes from a task of their own runtime, which wakes one thread for them all.
    fn answer_together(mut self) {
        let Some(runtime) = self.0.iter().find_map(|job| Some(job.prefetch()?.runtime.clone())) else { return };
        let pushes = Self(self.0.extract_if(.., |job| job.prefetch().is_some()).collect(), self.1.clone());
        runtime.spawn(async { drop(pushes) });
    }
}

impl Drop for Ended {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|job| job.finish(self.1.clone()));
    }
}

impl Writer<'_> {
    fn fill_waiting(&mut self) {
        self.waiting.extend(self.queue.try_iter().take(MAX_JOBS_A_COMMIT.saturating_sub(self.waiting.len())));
    }

    fn hang_up(&mut self) {
        if let (Some(commit_marker), Some(mut connection)) = (&mut self.commit_marker, self.kept.take()) {
            commit_marker.delete(&mut connection.write_db());
        }
    }

    /// Tells whether anything has been written since there were `writes`.
    fn close(&mut self, connection: &mut WriterConnection, writes: u64) -> StoreResult<bool> {
        let has_written = connection.db.write_count() != writes;
        self.commit_marker
            .iter_mut()
            .filter(|_| has_written)
            .try_for_each(|commit_marker| commit_marker.sign(&mut connection.write_db()))?;
        connection.db.confirm().map(|()| has_written)
    }

    /// Begins a transaction, and runs the jobs in it. `None` if that has failed, and they have been dealt with.
    fn begin(&mut self, mut jobs: Jobs) -> Option<(WriterConnection, Decided)> {
        let shared = self.shared;
        // A connection that failed is dropped, which undoes its transaction.
        let ran = WriterConnection::begin(self.kept.take(), &shared.location).map_err(CommitError::during).and_then(
            |mut connection| {
                let writes = connection.db.write_count();
                let ran = guarded(|| {
                    run(&mut connection, shared, &mut jobs).and_then(|()| self.close(&mut connection, writes))
                });
                ran.map(|has_written| (connection, has_written)).map_err(CommitError::BeforeCommit)
            },
        );
        match ran {
            Ok((connection, has_written)) => return Some(self.decided(connection, jobs, has_written)),
            Err(commit_error) => self
                .end(Decided { jobs, has_written: false, has_marked: false, commit_marker: None }, Err(commit_error)),
        }
        None
    }

    fn decided(&self, mut connection: WriterConnection, jobs: Jobs, has_written: bool) -> (WriterConnection, Decided) {
        let has_marked = std::mem::take(&mut connection.state.has_marked_files);
        (connection, Decided { jobs, has_written, has_marked, commit_marker: self.commit_marker })
    }

    fn commit(&mut self, mut connection: WriterConnection, decided: Decided) {
        let committed =
            guarded(|| Ok(connection.db.commit())).unwrap_or_else(|fault| Err(CommitError::BeforeCommit(fault)));
        self.kept = committed.is_ok().then_some(connection);
        self.end(decided, committed);
    }

    fn end(&mut self, decided: Decided, committed: Result<(), CommitError>) {
        let (ended, again) = decided.end(self.shared, committed);
        drop(ended);
        self.one_by_one(again);
    }

    fn one_by_one(&mut self, jobs: Jobs) {
        for job in jobs {
            if let Some((connection, decided)) = self.begin(vec![job]) {
                self.commit(connection, decided);
            }
        }
    }

    /// Goes on until no job is waiting.
    fn commit_all(&mut self, first: Box<dyn Job>) {
        self.waiting.push_back(first);
        while !self.waiting.is_empty() {
            self.fill_waiting();
            let jobs = self.waiting.drain(..self.waiting.len().min(MAX_JOBS_A_COMMIT)).collect();
            let mut open = self.begin(jobs);
            while let Some((connection, decided)) = open {
                open = self.commit_and_go_on(connection, decided);
            }
        }
    }

    /// Gives the next transaction, if that has begun beside this commit.
    fn commit_and_go_on(
        &mut self,
        mut connection: WriterConnection,
        decided: Decided,
    ) -> Option<(WriterConnection, Decided)> {
        self.fill_waiting();
        let pushes: Vec<_> = decided.jobs.iter().filter_map(|job| job.prefetch()).collect();
        let is_busy =
            pushes.len() + self.waiting.iter().filter(|job| job.prefetch().is_some()).count() >= MIN_PUSHES_TO_DEPART;
        let Some(competition) = pushes.first().filter(|_| is_busy).map(|push| push.competition.clone()) else {
            self.commit(connection, decided);
            return None;
        };
        connection.db.seek_read_connection(&self.shared.location);
        match guarded(|| connection.db.hand_off_commit(&competition)) {
            Ok(pending_commit) => {
                drop(self.pending_commits.send((pending_commit, decided)));
                self.go_on(connection)
            }
            Err(error) => {
                drop(connection);
                self.end(decided, Err(CommitError::BeforeCommit(error)));
                None
            }
        }
    }

    /// After a departure. Gives the next transaction, unless no job has come or one of the two has failed.
    fn go_on(&mut self, mut connection: WriterConnection) -> Option<(WriterConnection, Decided)> {
        let mut jobs = Jobs::new();
        let mut failed = None;
        let ran = guarded(|| self.run_beside(&mut connection, &mut jobs, &mut failed));
        let connection = ran.is_ok().then_some(connection);
        let failed = failed.unwrap_or_else(|| self.returns.recv().unwrap_or_default());
        match (connection, ran) {
            (Some(connection), Ok(has_written)) if !jobs.is_empty() => {
                return Some(self.decided(connection, jobs, has_written));
            }
            (connection, _) => self.kept = connection.and_then(WriterConnection::reclaim),
        }
        self.one_by_one(failed);
        jobs.into_iter().rev().for_each(|job| self.waiting.push_front(job));
        None
    }

    fn returned_within(&self, wait: Duration) -> Option<Jobs> {
        match self.returns.recv_timeout(wait) {
            Err(RecvTimeoutError::Timeout) => None,
            returned => Some(returned.unwrap_or_default()),
        }
    }

    /// Runs jobs as they come, and adds them to `jobs`, until the departure has `returned`.
    fn run_beside(
        &mut self,
        connection: &mut WriterConnection,
        jobs: &mut Jobs,
        returned: &mut Option<Jobs>,
    ) -> StoreResult<bool> {
        let writes = connection.db.write_count();
        loop {
            *returned = returned.take().or_else(|| self.returned_within(Duration::ZERO));
            self.fill_waiting();
            let is_enough = jobs.len() >= if returned.is_some() { JOBS_WORTH_A_COMMIT } else { MAX_JOBS_A_COMMIT };
            if is_enough || self.waiting.is_empty() && (returned.is_some() || !connection.db.is_away()) {
                break;
            }
            if self.waiting.is_empty() {
                *returned = self.returned_within(LOOK_FOR_JOBS_EVERY);
                continue;
            }
            let first = jobs.len();
            jobs.extend(self.waiting.drain(..JOBS_AT_A_TIME.min(self.waiting.len())));
            run(connection, self.shared, &mut jobs[first..])?;
        }
        if jobs.is_empty() { Ok(false) } else { self.close(connection, writes) }
    }
}
