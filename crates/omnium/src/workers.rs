//! What a server does by itself for each competition: build files, watch for silence, and resume runs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use omnium_core::refusal::Refusal;
use omnium_core::state::Unavailable;
use omnium_engine::Engine;

use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::sleep;

/// A commit by another process shows only in the database, so it is looked for this often.
pub const POLL: Duration = Duration::from_millis(250);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Job {
    Build,
    Watch,
    Resume,
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    spawn_blocking(work).await.unwrap_or_else(|_| Err(Unavailable("omnium met a fault of its own".to_owned()).into()))
}

/// A lock whose holder panicked still guards a usable value here: each is a cache or a queue.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub async fn run(engine: Arc<Engine>) {
    let mut running: HashMap<(String, Job), JoinHandle<()>> = HashMap::new();
    loop {
        let reader = engine.clone();
        running.retain(|_, task| !task.is_finished());
        for competition in blocking(move || reader.competitions()).await.unwrap_or_default() {
            for job in [Job::Build, Job::Watch, Job::Resume] {
                running
                    .entry((competition.clone(), job))
                    .or_insert_with(|| start(engine.clone(), competition.clone(), job));
            }
        }
        sleep(POLL).await;
    }
}

fn start(engine: Arc<Engine>, competition: String, job: Job) -> JoinHandle<()> {
    match job {
        Job::Build => tokio::spawn(crate::building::run(engine, competition)),
        Job::Watch => tokio::spawn(poll(engine, competition, "the watcher", |engine, code| engine.watch(code))),
        Job::Resume => {
            tokio::spawn(poll(engine, competition, "resuming a run", |engine, code| engine.resume_runs(code).map(drop)))
        }
    }
}

pub async fn rest_after(refusal: Refusal, competition: &str, worker: &str) {
    tracing::warn!("{competition}: {worker} failed, and will try again: {refusal}");
    sleep(REST_AFTER_FAILURE).await;
}

async fn poll(
    engine: Arc<Engine>,
    competition: String,
    worker: &str,
    turn: fn(&Arc<Engine>, &str) -> Result<(), Refusal>,
) {
    loop {
        let (engine, code) = (engine.clone(), competition.clone());
        match blocking(move || turn(&engine, &code)).await {
            Ok(()) => sleep(POLL).await,
            Err(refusal) => rest_after(refusal, &competition, worker).await,
        }
    }
}
