//! Builds marked files while a server runs. Each folder of standard files and each client's feed is a lane with a task of
//! its own, so that neither a slow layout nor thousands of new files hold up the live scores.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use omnium_engine::{Engine, Workshop};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::workers::{POLL, blocking, lock, rest_after};

/// The first change is built at once. Those that follow within this time are taken together.
const BURST: Duration = Duration::from_millis(50);
/// Leaves connections, cores and memory for commands and for the standard files.
static OWN_FEEDS_AT_ONCE: Semaphore = Semaphore::const_new(3);

pub async fn run(engine: Arc<Engine>, competition: String) {
    let (mut commits, mut turns, mut busy) = (engine.commits(), JoinSet::new(), HashMap::new());
    let mut workshops: HashMap<String, Arc<Mutex<Workshop>>> = HashMap::new();
    loop {
        commits.mark_unchanged();
        let (reader, code) = (engine.clone(), competition.clone());
        let mut lanes = match blocking(move || reader.read(&code, |view| Ok(view.marked_lanes()?))).await {
            Ok(lanes) => lanes,
            Err(refusal) => {
                rest_after(refusal, &competition, "the builder").await;
                Vec::new()
            }
        };
        lanes.retain(|lane| !busy.values().any(|taken| taken == lane));
        for lane in lanes {
            let workshop = workshops.entry(lane.clone()).or_default().clone();
            let task = turns.spawn(turn(engine.clone(), competition.clone(), lane.clone(), workshop));
            busy.insert(task.id(), lane);
        }
        tokio::select! {
            _ = timeout(POLL, commits.changed()) => {}
            Some(ended) = turns.join_next_with_id() => drop(busy.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id))),
        }
    }
}

/// One build, and the rest after it.
async fn turn(engine: Arc<Engine>, competition: String, lane: String, workshop: Arc<Mutex<Workshop>>) {
    let is_own = omnium_core::feed::is_own_lane(&lane);
    let permit = if is_own { OWN_FEEDS_AT_ONCE.acquire().await.ok() } else { None };
    let (start, code) = (Instant::now(), competition.clone());
    let built = blocking(move || engine.build_files(&code, &lane, &mut lock(&workshop))).await;
    drop(permit);
    match built {
        Err(refusal) => rest_after(refusal, &competition, "the builder").await,
        // A client's feed takes no more than half a core.
        Ok(_) if is_own => sleep(start.elapsed().max(BURST)).await,
        Ok(_) => sleep(BURST.saturating_sub(start.elapsed())).await,
    }
}
