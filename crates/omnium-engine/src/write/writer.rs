//! A writer's thread: it takes the jobs that are waiting, runs them in one transaction, and answers after the commit.
//! While pushes keep coming, a second thread makes each commit and a third answers, while this one decides the next.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use omnium_core::decide;
use omnium_core::refusal::Refusal;
use omnium_core::state::{Read, Unavailable};

use super::receipt::Receipts;
use super::{Foresight, Job};
use crate::Shared;
use crate::store::{Db, Departure, Mishap};
use crate::view::View;

const MOST_JOBS_A_COMMIT: usize = 256;
const LEAST_SHARE: usize = 16;
const LONGEST_IDLE: Duration = Duration::from_secs(60);

type Jobs = Vec<Box<dyn Job>>;

/// Jobs that have run, and wait for their commit.
struct Decided {
    jobs: Jobs,
    has_written: bool,
    /// As they were signed for it.
    receipts: Option<Receipts>,
}

/// Jobs whose transaction has ended, and how.
struct Ended(Jobs, Result<(), Refusal>);

struct Writer<'a> {
    shared: &'a Shared,
    queue: &'a Receiver<Box<dyn Job>>,
    /// Taken from the queue, and not run yet.
    waiting: VecDeque<Box<dyn Job>>,
    kept: Option<Db>,
    /// For a database that is reached over a connection which can break.
    receipts: Option<Receipts>,
    departures: Sender<(Departure, Decided)>,
    /// For each departure, the jobs that are to be run again.
    returns: Receiver<Jobs>,
}

pub(super) fn serve(shared: &Shared, queue: &Receiver<Box<dyn Job>>) {
    let ((departures, departed), (returned, returns)) = (mpsc::channel::<(Departure, Decided)>(), mpsc::channel());
    let is_remote = shared.location.locks_rows();
    std::thread::scope(|scope| {
        // Each answer wakes a thread that can take the core, so the next commit must not wait for the one who answers.
        let (to_answer, unanswered) = mpsc::channel();
        scope.spawn(move || unanswered.into_iter().for_each(Ended::answer));
        scope.spawn(move || {
            for (departure, decided) in departed {
                let committed = guarded(|| Ok(departure.commit())).unwrap_or_else(|fault| Err(Mishap::InCommit(fault)));
                let (ended, again) = decided.end(shared, committed);
                drop(returned.send(again));
                drop(to_answer.send(ended));
            }
        });
        let mut writer = Writer {
            shared,
            queue,
            waiting: VecDeque::new(),
            kept: None,
            receipts: is_remote.then(Receipts::new),
            departures,
            returns,
        };
        loop {
            match queue.recv_timeout(LONGEST_IDLE) {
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
fn guarded<T>(work: impl FnOnce() -> Read<T>) -> Read<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Unavailable("omnium met a fault of its own".to_owned())))
}

/// What is read here is recalled when each job comes to it. Gives the competition, if there are pushes enough for that
/// to pay.
fn read_ahead(db: &mut Db, shared: &Shared, jobs: &Jobs) -> Read<Option<String>> {
    let mut all: Vec<&Foresight> = jobs.iter().filter_map(|job| job.foresight()).collect();
    let [first, _, ..] = all[..] else { return Ok(None) };
    all.retain(|one| one.competition == first.competition);
    let mut view = View::locked(db, shared, &first.competition).map_err(|refusal| Unavailable(refusal.cause))?;
    let sender = |one: &Foresight| omnium_core::sender::Sender::Source(one.source.clone());
    let keyed: Vec<_> = all.iter().filter_map(|one| Some((sender(one), one.idempotency.as_ref()?))).collect();
    view.uses_of(keyed.iter().map(|(sender, key)| (sender, *key)))?;
    let claims = all.iter().flat_map(|one| one.claims.iter().map(|key| (&one.source, key)));
    decide::read_ahead(&mut view, &claims.collect::<Vec<_>>()).map(|()| Some(first.competition.clone()))
}

impl Decided {
    /// Gives back the jobs of a shared transaction that failed before its commit, since the fault may be one's alone.
    fn end(self, shared: &Shared, committed: Result<(), Mishap>) -> (Ended, Jobs) {
        let committed: Result<(), Refusal> = match (committed, self.receipts.filter(|_| self.has_written)) {
            (Ok(()), _) => Ok(()),
            (Err(Mishap::BeforeCommit(_)), _) if self.jobs.len() > 1 => return (Ended(Vec::new(), Ok(())), self.jobs),
            (Err(Mishap::InCommit(error)), Some(receipts)) => receipts.find_out(&shared.location, error),
            (Err(Mishap::BeforeCommit(error) | Mishap::InCommit(error)), _) => Err(error.into()),
        };
        shared.health.note(&committed.clone().map(|()| self.has_written));
        if committed.is_ok() && self.has_written {
            shared.commits.send_replace(());
            shared.own_commits.send_replace(());
        }
        (Ended(self.jobs, committed), Vec::new())
    }
}

impl Ended {
    fn answer(self) {
        let Self(jobs, committed) = self;
        jobs.into_iter().for_each(|job| job.finish(committed.clone()));
    }
}

impl Writer<'_> {
    /// The jobs for the next commit, to be decided beside a commit of `beside`. Clients that each wait for an answer
    /// would gather in one batch, which leaves nothing to do beside it, so a batch of pushes takes only its share.
    fn take_waiting(&mut self, beside: usize) -> Jobs {
        self.waiting.extend(self.queue.try_iter().take(MOST_JOBS_A_COMMIT - self.waiting.len()));
        let are_pushes = self.waiting.iter().filter(|job| job.foresight().is_some()).count() >= LEAST_SHARE;
        let share = if are_pushes { LEAST_SHARE.max((self.waiting.len() + beside) / 2) } else { usize::MAX };
        self.waiting.drain(..share.min(self.waiting.len())).collect()
    }

    fn hang_up(&mut self) {
        if let (Some(receipts), Some(mut db)) = (&mut self.receipts, self.kept.take()) {
            receipts.tear_up(&mut db);
        }
    }

    /// Tells whether they have written anything.
    fn run(&mut self, db: &mut Db, jobs: &mut Jobs) -> Read<bool> {
        let writes = db.writes;
        jobs.iter_mut().try_for_each(|job| job.run(db, self.shared))?;
        let has_written = db.writes != writes;
        self.receipts.iter_mut().filter(|_| has_written).try_for_each(|receipts| receipts.sign(db))?;
        db.confirm().map(|()| has_written)
    }

    /// Begins a transaction, and runs the jobs in it. `None` if that has failed, and they have been dealt with.
    fn begin(&mut self, mut jobs: Jobs) -> Option<(Db, Decided)> {
        let shared = self.shared;
        // A connection that failed is dropped, which undoes its transaction.
        let ran = Db::begin(self.kept.take(), &shared.location, true).map_err(Mishap::InCommit).and_then(|mut db| {
            let ran = guarded(|| read_ahead(&mut db, shared, &jobs).and_then(|_| self.run(&mut db, &mut jobs)));
            ran.map(|has_written| (db, has_written)).map_err(Mishap::BeforeCommit)
        });
        match ran {
            Ok((db, has_written)) => return Some((db, Decided { jobs, has_written, receipts: self.receipts })),
            Err(mishap) => self.end(Decided { jobs, has_written: false, receipts: None }, Err(mishap)),
        }
        None
    }

    fn commit(&mut self, mut db: Db, decided: Decided) {
        let committed = guarded(|| Ok(db.commit())).unwrap_or_else(|fault| Err(Mishap::BeforeCommit(fault)));
        self.kept = committed.is_ok().then_some(db);
        self.end(decided, committed);
    }

    fn end(&mut self, decided: Decided, committed: Result<(), Mishap>) {
        let (ended, again) = decided.end(self.shared, committed);
        ended.answer();
        self.one_by_one(again);
    }

    fn one_by_one(&mut self, jobs: Jobs) {
        for job in jobs {
            if let Some((db, decided)) = self.begin(vec![job]) {
                self.commit(db, decided);
            }
        }
    }

    /// Goes on until no job is waiting.
    fn commit_all(&mut self, first: Box<dyn Job>) {
        self.waiting.push_back(first);
        while !self.waiting.is_empty() {
            let jobs = self.take_waiting(0);
            let mut open = self.begin(jobs);
            while let Some((db, decided)) = open {
                open = self.commit_and_go_on(db, decided);
            }
        }
    }

    /// Gives the next transaction, if that has begun beside this commit.
    fn commit_and_go_on(&mut self, mut db: Db, decided: Decided) -> Option<(Db, Decided)> {
        let mut next = self.take_waiting(decided.jobs.len());
        let depart =
            || match db.can_recall_more().then(|| read_ahead(&mut db, self.shared, &next)).transpose()?.flatten() {
                Some(competition) => db.depart(&competition).map(Some),
                None => Ok(None),
            };
        match guarded(depart) {
            Ok(Some(departure)) => {
                drop(self.departures.send((departure, decided)));
                let ran = guarded(|| self.run(&mut db, &mut next)).map(|has_written| (db, has_written));
                return self.go_on(ran.ok(), next);
            }
            Ok(None) => self.commit(db, decided),
            Err(error) => {
                drop(db);
                self.end(decided, Err(Mishap::BeforeCommit(error)));
            }
        }
        next.into_iter().rev().for_each(|job| self.waiting.push_front(job));
        None
    }

    /// After `jobs` were run beside a departure. If that was in vain, they are run again, after any that the departure
    /// failed.
    fn go_on(&mut self, ran: Option<(Db, bool)>, jobs: Jobs) -> Option<(Db, Decided)> {
        let failed = self.returns.recv().unwrap_or_default();
        match ran {
            Some((db, has_written)) => Some((db, Decided { jobs, has_written, receipts: self.receipts })),
            None => {
                self.one_by_one(failed);
                self.begin(jobs)
            }
        }
    }
}
