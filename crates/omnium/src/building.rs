//! Builds marked files while a server runs. Each folder of standard files and each client's feed is a lane with a task
//! of its own, so that neither a slow layout nor thousands of new files hold up the live scores.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use omnium_engine::BuildCache;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::threads::lock;
use crate::workers::{POLL, WorkerContext};

/// The first change is built at once. Those that follow within this time are taken together.
const BURST: Duration = Duration::from_millis(50);
/// Leaves connections, cores and memory for commands and for the standard files.
static OWN_FEEDS_AT_ONCE: Semaphore = Semaphore::const_new(3);

pub async fn run(job: WorkerContext) {
    let (mut commits, mut turns, mut busy) = (job.engine.file_commits(), JoinSet::new(), HashMap::new());
    let mut workshops: HashMap<String, Arc<Mutex<BuildCache>>> = HashMap::new();
    loop {
        commits.mark_unchanged();
        let marked = job.step(|engine, competition| engine.read(competition, |view| Ok(view.marked_lanes()?)));
        let mut lanes = marked.await.unwrap_or_default();
        lanes.retain(|lane| !busy.values().any(|taken| taken == lane));
        for lane in lanes {
            let workshop = workshops.entry(lane.clone()).or_default().clone();
            let task = turns.spawn(turn(job.clone(), lane.clone(), workshop));
            busy.insert(task.id(), lane);
        }
        tokio::select! {
            _ = timeout(POLL, commits.changed()) => {}
            Some(ended) = turns.join_next_with_id() => drop(busy.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id))),
        }
    }
}

/// One build, tried until the store takes it, and the rest after it.
async fn turn(job: WorkerContext, lane: String, workshop: Arc<Mutex<BuildCache>>) {
    let is_own = omnium_core::feed::is_custom_group(&lane);
    let permit = if is_own { OWN_FEEDS_AT_ONCE.acquire().await.ok() } else { None };
    let job = job.beside();
    let took = loop {
        let (start, lane, workshop) = (Instant::now(), lane.clone(), workshop.clone());
        if job.step(move |engine, code| engine.build_files(code, &lane, &mut lock(&workshop))).await.is_some() {
            break start.elapsed();
        }
    };
    drop((permit, job));
    // A client's feed takes no more than half a core.
    sleep(if is_own { took.max(BURST) } else { BURST.saturating_sub(took) }).await;
}
