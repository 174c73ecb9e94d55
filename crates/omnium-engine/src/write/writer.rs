//! A writer's thread: it takes the jobs that are waiting, runs them in one transaction, and answers after the commit.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use omnium_core::decide;
use omnium_core::refusal::Refusal;
use omnium_core::sender::Sender;
use omnium_core::state::{Read, Unavailable};

use super::receipt::Receipts;
use super::{Foresight, Job};
use crate::Shared;
use crate::store::Db;
use crate::view::View;

const MOST_JOBS_A_COMMIT: usize = 256;
const LONGEST_IDLE: Duration = Duration::from_secs(60);

struct Writer<'a> {
    shared: &'a Shared,
    kept: Option<Db>,
    /// For a database that is reached over a connection which can break.
    receipts: Option<Receipts>,
}

pub(super) fn serve(shared: &Shared, queue: &Receiver<Box<dyn Job>>) {
    let is_remote = shared.location.locks_rows();
    let mut writer = Writer { shared, kept: None, receipts: is_remote.then(Receipts::new) };
    loop {
        match queue.recv_timeout(LONGEST_IDLE) {
            Ok(first) => {
                writer.commit(std::iter::once(first).chain(queue.try_iter()).take(MOST_JOBS_A_COMMIT).collect())
            }
            // On PostgreSQL each competition has a writer, and those of past seasons must not use up its connections.
            Err(RecvTimeoutError::Timeout) if is_remote => writer.hang_up(),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return writer.hang_up(),
        }
    }
}

/// What is read here is recalled when each job comes to it.
fn read_ahead(db: &mut Db, shared: &Shared, all: &[Foresight]) -> Result<(), Refusal> {
    let [first, _, ..] = all else { return Ok(()) };
    let mut view = View::locked(db, shared, &first.competition)?;
    let keyed =
        all.iter().filter_map(|one| Some((Sender::Source(one.batch.source.clone()), one.idempotency.as_ref()?)));
    view.uses_of(keyed.collect::<Vec<_>>().iter().map(|(sender, key)| (sender, *key)))?;
    Ok(decide::read_ahead(&mut view, &all.iter().map(|one| &one.batch).collect::<Vec<_>>())?)
}

impl Writer<'_> {
    fn hang_up(&mut self) {
        if let (Some(receipts), Some(mut db)) = (&mut self.receipts, self.kept.take()) {
            receipts.tear_up(&mut db);
        }
    }

    /// Tells whether they have written anything.
    fn run(&mut self, db: &mut Db, jobs: &mut [Box<dyn Job>]) -> Read<bool> {
        let (writes, foreseen) = (db.writes, jobs.iter_mut().filter_map(|job| job.foresight()).collect::<Vec<_>>());
        read_ahead(db, self.shared, &foreseen).map_err(|refusal| Unavailable(refusal.cause))?;
        jobs.iter_mut().try_for_each(|job| job.run(db, self.shared))?;
        let has_written = db.writes != writes;
        self.receipts.iter_mut().filter(|_| has_written).try_for_each(|receipts| receipts.sign(db))?;
        db.catch_up().map(|()| has_written)
    }

    /// A connection that failed is dropped, which undoes its transaction.
    fn commit(&mut self, mut jobs: Vec<Box<dyn Job>>) {
        let shared = self.shared;
        let begun = Db::begin(self.kept.take(), &shared.location, true);
        let is_begun = begun.is_ok();
        let committed = match begun.and_then(|mut db| Ok((self.run(&mut db, &mut jobs)?, db))) {
            Err(_) if is_begun && jobs.len() > 1 => return jobs.into_iter().for_each(|job| self.commit(vec![job])),
            Err(error) => Err(error.into()),
            Ok((has_written, mut db)) => match (db.script("COMMIT"), &self.receipts) {
                (Ok(()), _) => {
                    self.kept = Some(db);
                    Ok(has_written)
                }
                (Err(error), Some(receipts)) if has_written => {
                    drop(db);
                    receipts.find_out(&shared.location, error).map(|()| true)
                }
                (Err(error), _) => Err(error.into()),
            },
        };
        shared.health.note(&committed);
        if committed == Ok(true) {
            shared.commits.send_replace(());
            shared.own_commits.send_replace(());
        }
        jobs.into_iter().for_each(|job| job.finish(committed.clone().map(drop)));
    }
}
