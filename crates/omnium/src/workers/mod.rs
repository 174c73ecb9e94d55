//! What a server does by itself. Each competition has one task for each worker whose lease this server holds, which is
//! started again if it panics.

pub(crate) mod alerts;
mod builder;
pub(crate) mod context;
pub(crate) mod delivery;
mod heartbeat;
mod lease_guard;
pub(crate) mod pulls;
mod supervisor;
mod watcher;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use omnium_core::model::refusal::Refusal;
use omnium_core::operations::watch::worker::Worker;
use omnium_core::settings::Settings;
use omnium_engine::Engine;
use omnium_engine::operations::{Node, Site};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use self::context::{POLL, REST_AFTER_FAILURE};
pub use self::heartbeat::Heartbeat;
pub use self::lease_guard::LeaseGuard;
use self::supervisor::Supervisor;
use crate::blocking::blocking;

const COPY_WARNING_EVERY: Duration = Duration::from_secs(60);
const STALLED_WRITES_EVERY: Duration = Duration::from_secs(2);
/// So many beats fit in a lease, and in the time after which a worker counts as silent.
const BEATS_TO_A_LIMIT: u32 = 3;

/// What the competitions on one server share.
#[derive(Clone)]
struct ServerContext {
    engine: Arc<Engine>,
    node: Node,
    /// Those that it may run.
    workers: Arc<[Worker]>,
    address: Arc<str>,
    stopping: watch::Receiver<()>,
}

fn beat_every(Settings { alerting, lease, .. }: &Settings) -> Duration {
    (alerting.worker_after.min(*lease).unsigned_abs() / BEATS_TO_A_LIMIT).min(alerting.dead_man_every.unsigned_abs())
}

/// Runs `work` until it ends by itself, and again whenever it panics.
async fn keep_up<F: Future<Output = ()> + Send + 'static>(
    heartbeat: Heartbeat,
    rest: Duration,
    mut work: impl FnMut() -> F,
) {
    loop {
        let mut task = JoinSet::new();
        task.spawn(work());
        if task.join_next().await.is_none_or(|ended| ended.is_ok()) {
            return;
        }
        tracing::error!("a worker met a fault of omnium's own, and is started again");
        heartbeat.note_restart();
        sleep(rest).await;
    }
}

/// Ends once `stopping` has changed, and what was under way is recorded.
pub async fn run(engine: Arc<Engine>, workers: Vec<Worker>, address: Arc<str>, mut stopping: watch::Receiver<()>) {
    let name = format!("{}/{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id());
    let base = ServerContext {
        node: engine.operations().join(name),
        engine: engine.clone(),
        workers: workers.into(),
        address,
        stopping: stopping.clone(),
    };
    let mut tasks = JoinSet::new();
    let mut known = HashSet::new();
    let mut warned = None::<Instant>;
    let mut beside = JoinSet::new();
    beside.spawn(engine.clone().share_commits());
    beside.spawn(end_stalled_writes(engine.clone()));
    loop {
        let reader = engine.clone();
        if let Ok((competitions, site)) =
            blocking(move || Ok((reader.competitions()?, reader.operations().site()?))).await
        {
            warn_of_a_copy(&site, &mut warned);
            for competition in competitions.into_iter().filter(|code| known.insert(code.clone())) {
                let base = base.clone();
                let competition = Arc::<str>::from(competition);
                tasks.spawn(keep_up(Heartbeat::new(), REST_AFTER_FAILURE, move || {
                    Supervisor::run(base.clone(), competition.clone())
                }));
            }
        }
        tokio::select! {
            () = sleep(POLL) => while tasks.try_join_next().is_some() {},
            _ = stopping.changed() => break,
        }
    }
    while tasks.join_next().await.is_some() {}
}

async fn end_stalled_writes(engine: Arc<Engine>) {
    loop {
        sleep(STALLED_WRITES_EVERY).await;
        let engine = engine.clone();
        // A database that cannot be reached is reported by the keepers.
        drop(blocking(move || engine.operations().end_stalled_writes()).await);
    }
}

fn warn_of_a_copy(site: &Site, warned: &mut Option<Instant>) {
    match site.require() {
        Err(Refusal { cause, hint, .. }) if warned.is_none_or(|last| last.elapsed() >= COPY_WARNING_EVERY) => {
            tracing::error!("NOT ADOPTED: {cause}; {hint}");
            *warned = Some(Instant::now());
        }
        Ok(()) if warned.take().is_some() => tracing::info!("the database has been adopted, and every worker starts"),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_worker_that_panics_is_started_again_and_counted() {
        let heartbeat = Heartbeat::new();
        let mut starts = 0;
        let work = || {
            starts += 1;
            let is_third = starts == 3;
            async move { assert!(is_third) }
        };
        keep_up(heartbeat.clone(), Duration::ZERO, work).await;
        assert_eq!((starts, heartbeat.read().restarts), (3, 2));
    }
}
