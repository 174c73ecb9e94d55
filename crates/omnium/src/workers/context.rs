//! What a worker is given when it starts.

use std::sync::Arc;
use std::time::Duration;

use omnium_core::model::refusal::Refusal;
use omnium_engine::Engine;
use tokio::sync::watch;
use tokio::time::sleep;

use super::heartbeat::Heartbeat;
use super::lease_guard::LeaseGuard;
use crate::blocking::blocking;

/// A commit by another process shows only in the database, so it is looked for this often.
pub const POLL: Duration = Duration::from_millis(250);

/// What a worker is given.
#[derive(Clone)]
pub struct WorkerContext {
    pub engine: Arc<Engine>,
    pub competition: Arc<str>,
    pub lease_guard: LeaseGuard,
    pub heartbeat: Heartbeat,
    pub(crate) stopping: watch::Receiver<()>,
    /// Where this server's API is, for links.
    pub address: Arc<str>,
}

impl WorkerContext {
    /// When the server is stopping, or the lease has lapsed.
    pub async fn ended(&self) {
        let mut stopping = self.stopping.clone();
        tokio::select! {
            () = self.lease_guard.lapsed() => {}
            _ = stopping.changed() => {}
        }
    }

    /// Does one turn of work on a thread. If it succeeds, the worker has beaten; if not, it has rested.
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
                    tracing::warn!(competition = %self.competition, worker = %self.lease_guard.lease.worker, "a turn failed, and will be tried again: {refusal}");
                }
                sleep(REST_AFTER_FAILURE).await;
                None
            }
        }
    }

    /// For a task of the worker's that can get stuck on its own.
    pub fn beside(&self) -> Self {
        Self { heartbeat: self.heartbeat.beside(), ..self.clone() }
    }
}

pub(crate) const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);
