//! Builds marked files while a server runs. Each folder of standard files and each custom feed is a build group with a
//! task of its own, so that neither a slow layout nor thousands of new files hold up the live scores.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use omnium_core::settings::file_name;
use omnium_engine::lock;
use omnium_engine::publishing::BuildCache;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::context::{POLL_INTERVAL, WorkerContext};

/// The least time between the starts of a group's builds. The first change is built at once, and those that follow
/// within this time are built together.
const MIN_BUILD_INTERVAL: Duration = Duration::from_millis(50);
/// Limits how many custom feeds are built at once, to leave connections, cores and memory for commands and for the
/// standard files.
static CUSTOM_FEED_PERMITS: Semaphore = Semaphore::const_new(3);

pub async fn run(context: WorkerContext) {
    let mut commits = context.engine.file_commits();
    let mut builds = JoinSet::new();
    let mut groups_by_task = HashMap::new();
    let mut build_caches: HashMap<String, Arc<Mutex<BuildCache>>> = HashMap::new();
    loop {
        commits.mark_unchanged();
        let marked = context.step(|engine, competition| engine.read(competition, |txn| Ok(txn.marked_groups()?)));
        let mut groups = marked.await.unwrap_or_default();
        groups.retain(|group| !groups_by_task.values().any(|building| building == group));
        for group in groups {
            let build_cache = build_caches.entry(group.clone()).or_default().clone();
            let task = builds.spawn(build_group(context.clone(), group.clone(), build_cache));
            groups_by_task.insert(task.id(), group);
        }
        tokio::select! {
            _ = timeout(POLL_INTERVAL, commits.changed()) => {}
            Some(ended) = builds.join_next_with_id() => {
                let id = match ended {
                    Ok((id, ())) => id,
                    Err(error) => error.id(),
                };
                groups_by_task.remove(&id);
            }
        }
    }
}

/// Builds one group's marked files, retrying until the store saves them. It then pauses, which delays the group's next
/// build.
async fn build_group(context: WorkerContext, group: String, build_cache: Arc<Mutex<BuildCache>>) {
    let is_custom = file_name::is_custom_group(&group);
    let permit = if is_custom { CUSTOM_FEED_PERMITS.acquire().await.ok() } else { None };
    let context = context.for_subtask();
    let took = loop {
        let start = Instant::now();
        let group = group.clone();
        let build_cache = build_cache.clone();
        let build =
            context.step(move |engine, code| engine.publishing().build_files(code, &group, &mut lock(&build_cache)));
        if build.await.is_some() {
            break start.elapsed();
        }
    };
    drop((permit, context));
    // A custom feed pauses for as long as it took, so it uses no more than half a core.
    sleep(if is_custom { took.max(MIN_BUILD_INTERVAL) } else { MIN_BUILD_INTERVAL.saturating_sub(took) }).await;
}
