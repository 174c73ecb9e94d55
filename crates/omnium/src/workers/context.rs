//! Defines what a worker is given when it starts, and how it runs one step of its work.

use std::sync::Arc;
use std::time::Duration;

use omnium_core::model::refusal::Refusal;
use omnium_engine::Engine;
use tokio::sync::watch;
use tokio::time::sleep;

use super::heartbeat::Heartbeat;
use super::lease_guard::LeaseGuard;
use crate::blocking::blocking;

/// How often workers look for changes. A commit by another process shows only in the database, so it must be polled
/// for.
pub const POLL_INTERVAL: Duration = Duration::from_millis(250);
pub(crate) const FAILURE_RETRY_DELAY: Duration = Duration::from_secs(1);

/// All that one worker of one competition needs to run.
#[derive(Clone)]
pub struct WorkerContext {
    pub engine: Arc<Engine>,
    pub competition: Arc<str>,
    pub lease_guard: LeaseGuard,
    pub heartbeat: Heartbeat,
    pub(crate) stopping: watch::Receiver<()>,
    /// The address of this server's API, for links in messages.
    pub address: Arc<str>,
}

impl WorkerContext {
    /// Waits until the server is stopping, or the lease has lapsed.
    pub async fn ended(&self) {
        let mut stopping = self.stopping.clone();
        tokio::select! {
            () = self.lease_guard.lapsed() => {}
            _ = stopping.changed() => {}
        }
    }

    /// Runs one step of work on a blocking thread. A success counts as a heartbeat. A failure is noted in the
    /// heartbeat, and gives `None` after the retry delay.
    pub async fn step<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Engine>, &str) -> Result<T, Refusal> + Send + 'static,
    ) -> Option<T> {
        let engine = self.engine.clone();
        let competition = self.competition.clone();
        match blocking(move || work(&engine, &competition)).await {
            Ok(done) => {
                self.heartbeat.beat();
                Some(done)
            }
            Err(refusal) => {
                if self.heartbeat.fail(&refusal.cause) {
                    tracing::warn!(
                        competition = %self.competition,
                        worker = %self.lease_guard.lease.worker,
                        "a turn failed, and will be tried again: {refusal}"
                    );
                }
                sleep(FAILURE_RETRY_DELAY).await;
                None
            }
        }
    }

    /// Returns a context with a heartbeat of its own, for a task that can get stuck while the rest of the worker runs
    /// on.
    pub fn for_subtask(&self) -> Self {
        Self { heartbeat: self.heartbeat.for_subtask(), ..self.clone() }
    }
}
