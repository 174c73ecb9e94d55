//! What a server does by itself for each competition: build files, watch for silence, and resume runs. Each job has a task
//! of its own, and so has each client's feed, so that a slow layout holds up no other file.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use omnium_core::refusal::Refusal;
use omnium_core::state::Unavailable;
use omnium_engine::{Engine, Workshop};
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep, sleep_until, timeout};

/// A commit by another process shows only in the database, so it is looked for this often.
pub const POLL: Duration = Duration::from_millis(250);
/// The first change is built at once. Those that follow within this time are taken together.
const BURST: Duration = Duration::from_millis(50);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// Leaves connections and cores for commands and for the standard files.
static OWN_FEEDS_AT_ONCE: Semaphore = Semaphore::const_new(4);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Job {
    /// A client's feed by its code, or with none the standard files.
    Build(String),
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
        if let Ok(wanted) = blocking(move || jobs(&reader)).await {
            running
                .extract_if(|key, task| task.is_finished() || !wanted.contains(key))
                .for_each(|(_, task)| task.abort());
            for key in wanted {
                running.entry(key).or_insert_with_key(|(competition, job)| {
                    let (engine, competition) = (engine.clone(), competition.clone());
                    match job.clone() {
                        Job::Build(feed) => tokio::spawn(build(engine, competition, feed)),
                        Job::Watch => tokio::spawn(poll(engine, competition, "the watcher", |e, c| e.watch(c))),
                        Job::Resume => {
                            tokio::spawn(poll(engine, competition, "resuming a run", |e, c| e.resume_runs(c).map(drop)))
                        }
                    }
                });
            }
        }
        sleep(POLL).await;
    }
}

fn jobs(engine: &Engine) -> Result<Vec<(String, Job)>, Refusal> {
    let mut jobs = Vec::new();
    for competition in engine.competitions()? {
        let feeds = engine.settings(&competition).map(|settings| settings.feeds.clone()).unwrap_or_default();
        let builds = feeds.iter().map(|feed| feed.code.clone()).chain([String::new()]).map(Job::Build);
        jobs.extend(builds.chain([Job::Watch, Job::Resume]).map(|job| (competition.clone(), job)));
    }
    Ok(jobs)
}

async fn rest_after(refusal: Refusal, competition: &str, worker: &str) {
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

async fn build(engine: Arc<Engine>, competition: String, feed: String) {
    let (mut commits, workshop) = (engine.commits(), Arc::<Mutex<Workshop>>::default());
    loop {
        let permit = if feed.is_empty() { None } else { OWN_FEEDS_AT_ONCE.acquire().await.ok() };
        commits.mark_unchanged();
        let (start, job) = (Instant::now(), (engine.clone(), competition.clone(), feed.clone(), workshop.clone()));
        let built = blocking(move || job.0.build_files(&job.1, &job.2, &mut lock(&job.3))).await;
        drop(permit);
        match built {
            Err(refusal) => rest_after(refusal, &competition, "the builder").await,
            Ok((_, true)) => {}
            Ok((names, false)) if names.is_empty() => {
                // Many feeds must not each look at every commit.
                sleep_until(if feed.is_empty() { start } else { start + BURST }).await;
                drop(timeout(POLL, commits.changed()).await);
            }
            // A client's feed that takes long to build takes no more than half a core.
            Ok(_) if !feed.is_empty() => sleep(start.elapsed().max(BURST)).await,
            Ok(_) => sleep_until(start + BURST).await,
        }
    }
}
