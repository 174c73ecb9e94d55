//! Whether the database takes writes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use omnium_core::base::error::StoreError;
use omnium_core::model::refusal::Refusal;

use crate::db::params;
use crate::{Engine, lock};

/// A failed write can leave room in SQLite's log for a small one, which would prove nothing.
const PROBE_BYTES: usize = 512 * 1024;

#[derive(Default)]
pub(crate) struct Health {
    /// Why a commit failed, until a probe succeeds.
    trouble: Mutex<Option<String>>,
    commits: AtomicU64,
    failures: AtomicU64,
}

impl Health {
    pub fn note(&self, has_written: &Result<bool, Refusal>) {
        match has_written {
            Ok(has_written) => _ = self.commits.fetch_add(u64::from(*has_written), Ordering::Relaxed),
            Err(Refusal { cause, .. }) => {
                self.failures.fetch_add(1, Ordering::Relaxed);
                *lock(&self.trouble) = Some(cause.clone());
            }
        }
    }
}

impl Engine {
    /// Fails while the database cannot be read, or its disk is full, or a commit has failed and a new one still does.
    pub fn check_health(&self) -> Result<(), Refusal> {
        if self.shared.location.free_bytes().is_some_and(|free| free < PROBE_BYTES as u64) {
            return Err(StoreError("the database's disk is full".to_owned()).into());
        }
        let failures = self.commit_counts().1;
        if lock(&self.shared.health.trouble).is_some() {
            for length in [PROBE_BYTES, 0] {
                // PostgreSQL would pack anything regular into nothing.
                let mut probe = vec![0; length];
                getrandom::fill(&mut probe).map_err(|error| StoreError(error.to_string()))?;
                self.write_global(move |db, _| Ok(db.write("UPDATE probe SET bytes = ?1", params![probe.clone()])?))?;
            }
            lock(&self.shared.health.trouble).take_if(|_| self.commit_counts().1 == failures);
        }
        self.competitions().map(drop)
    }

    /// Of this process: those that succeeded, and those that failed.
    pub fn commit_counts(&self) -> (u64, u64) {
        let Health { commits, failures, .. } = &self.shared.health;
        (commits.load(Ordering::Relaxed), failures.load(Ordering::Relaxed))
    }
}
