//! Builds marked files while a server runs. Each folder of standard files and each client's feed is a lane with a task
//! of its own, so that neither a slow layout nor thousands of new files hold up the live scores.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use omnium_core::settings::file_name;
use omnium_engine::lock;
use omnium_engine::publishing::BuildCache;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::context::{POLL, WorkerContext};

/// The first change is built at once. Those that follow within this time are taken together.
const BURST: Duration = Duration::from_millis(50);
/// Leaves connections, cores and memory for commands and for the standard files.
static OWN_FEEDS_AT_ONCE: Semaphore = Semaphore::const_new(3);

pub async fn run(context: WorkerContext) {
    let mut commits = context.engine.file_commits();
    let mut turns = JoinSet::new();
    let mut busy = HashMap::new();
    let mut build_caches: HashMap<String, Arc<Mutex<BuildCache>>> = HashMap::new();
    loop {
        commits.mark_unchanged();
        let marked = context.step(|engine, competition| engine.read(competition, |txn| Ok(txn.marked_groups()?)));
        let mut groups = marked.await.unwrap_or_default();
        groups.retain(|group| !busy.values().any(|taken| taken == group));
        for group in groups {
            let build_cache = build_caches.entry(group.clone()).or_default().clone();
            let task = turns.spawn(turn(context.clone(), group.clone(), build_cache));
            busy.insert(task.id(), group);
        }
        tokio::select! {
            _ = timeout(POLL, commits.changed()) => {}
            Some(ended) = turns.join_next_with_id() => drop(busy.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id))),
        }
    }
}

/// One build, tried until the store takes it, and the rest after it.
async fn turn(context: WorkerContext, group: String, build_cache: Arc<Mutex<BuildCache>>) {
    let is_own = file_name::is_custom_group(&group);
    let permit = if is_own { OWN_FEEDS_AT_ONCE.acquire().await.ok() } else { None };
    let context = context.beside();
    let took = loop {
        let start = Instant::now();
        let group = group.clone();
        let build_cache = build_cache.clone();
        if context
            .step(move |engine, code| engine.publishing().build_files(code, &group, &mut lock(&build_cache)))
            .await
            .is_some()
        {
            break start.elapsed();
        }
    };
    drop((permit, context));
    // A client's feed takes no more than half a core.
    sleep(if is_own { took.max(BURST) } else { BURST.saturating_sub(took) }).await;
}
