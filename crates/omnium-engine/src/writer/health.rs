//! Tracks whether the database accepts writes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use omnium_core::base::error::StoreError;
use omnium_core::model::refusal::Refusal;

use crate::db::params;
use crate::{Engine, lock};

/// The size of a test write. It is large because a failed write can leave room in SQLite's log for a small one, which
/// would prove nothing.
const PROBE_BYTES: usize = 512 * 1024;

/// The outcomes of this process's commits.
#[derive(Default)]
pub(crate) struct Health {
    /// The cause of the last failed commit. It is cleared when a test write succeeds.
    last_failure: Mutex<Option<String>>,
    commits: AtomicU64,
    failures: AtomicU64,
}

impl Health {
    /// Counts a transaction that has ended. `outcome` is its error, or whether it wrote anything.
    pub fn note(&self, outcome: &Result<bool, Refusal>) {
        match outcome {
            Ok(has_written) => {
                self.commits.fetch_add(u64::from(*has_written), Ordering::Relaxed);
            }
            Err(Refusal { cause, .. }) => {
                self.failures.fetch_add(1, Ordering::Relaxed);
                *lock(&self.last_failure) = Some(cause.clone());
            }
        }
    }
}

impl Engine {
    /// Checks the database. It fails if the database cannot be read, or its disk is full, or a commit has failed and a
    /// test write fails too.
    pub fn check_health(&self) -> Result<(), Refusal> {
        if self.shared.location.free_bytes().is_some_and(|free| free < PROBE_BYTES as u64) {
            return Err(StoreError("the database's disk is full".to_owned()).into());
        }
        let failures = self.commit_counts().1;
        if lock(&self.shared.health.last_failure).is_some() {
            for length in [PROBE_BYTES, 0] {
                // The bytes are random, since PostgreSQL would compress regular ones to almost nothing.
                let mut probe = vec![0; length];
                getrandom::fill(&mut probe).map_err(|error| StoreError(error.to_string()))?;
                self.write_global(move |db, _| Ok(db.write("UPDATE probe SET bytes = ?1", params![probe.clone()])?))?;
            }
            let mut last_failure = lock(&self.shared.health.last_failure);
            // A commit that failed during the test writes must not be forgotten.
            if self.commit_counts().1 == failures {
                *last_failure = None;
            }
        }
        self.competitions().map(drop)
    }

    /// Returns how many of this process's commits have succeeded, and how many have failed.
    pub fn commit_counts(&self) -> (u64, u64) {
        let Health { commits, failures, .. } = &self.shared.health;
        (commits.load(Ordering::Relaxed), failures.load(Ordering::Relaxed))
    }
}
