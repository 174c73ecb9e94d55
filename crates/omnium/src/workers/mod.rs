//! Runs what a server does by itself. Each competition has one task for each worker whose lease this server holds. A
//! task that panics is started again.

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

use self::context::{FAILURE_RETRY_DELAY, POLL_INTERVAL};
pub use self::heartbeat::Heartbeat;
pub use self::lease_guard::LeaseGuard;
use self::supervisor::Supervisor;
use crate::blocking::blocking;

const COPY_WARNING_INTERVAL: Duration = Duration::from_secs(60);
const STALLED_WRITES_INTERVAL: Duration = Duration::from_secs(2);
/// How many heartbeats fit in a lease, and in the time after which a worker counts as silent.
const BEATS_PER_TIME_LIMIT: u32 = 3;

/// What the competitions on one server share.
#[derive(Clone)]
struct ServerContext {
    engine: Arc<Engine>,
    node: Node,
    /// The workers that this server may run.
    workers: Arc<[Worker]>,
    /// The address of this server's API, for links in messages.
    address: Arc<str>,
    /// A signal that changes when the server begins to stop.
    stopping: watch::Receiver<()>,
}

/// Returns how often a server renews its leases and records its heartbeats.
fn beat_interval(Settings { alerting, lease, .. }: &Settings) -> Duration {
    (alerting.worker_after.min(*lease).unsigned_abs() / BEATS_PER_TIME_LIMIT)
        .min(alerting.dead_man_every.unsigned_abs())
}

/// Runs `work` until it ends by itself, and again whenever it panics.
async fn restart_on_panic<F: Future<Output = ()> + Send + 'static>(
    heartbeat: Heartbeat,
    restart_delay: Duration,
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
        sleep(restart_delay).await;
    }
}

/// Supervises the workers of every competition, including any that is created later. It returns once `stopping` has
/// changed, and the work that was under way is recorded.
pub async fn run(engine: Arc<Engine>, workers: Vec<Worker>, address: Arc<str>, mut stopping: watch::Receiver<()>) {
    let name = format!("{}/{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id());
    let server = ServerContext {
        node: engine.operations().join(name),
        engine: engine.clone(),
        workers: workers.into(),
        address,
        stopping: stopping.clone(),
    };
    let mut supervisors = JoinSet::new();
    let mut supervised = HashSet::new();
    let mut last_warning = None::<Instant>;
    let mut background = JoinSet::new();
    background.spawn(engine.clone().share_commits());
    background.spawn(end_stalled_writes(engine.clone()));
    loop {
        let reader = engine.clone();
        if let Ok((competitions, site)) =
            blocking(move || Ok((reader.competitions()?, reader.operations().site()?))).await
        {
            warn_if_not_adopted(&site, &mut last_warning);
            for competition in competitions.into_iter().filter(|code| supervised.insert(code.clone())) {
                let server = server.clone();
                let competition = Arc::<str>::from(competition);
                supervisors.spawn(restart_on_panic(Heartbeat::new(), FAILURE_RETRY_DELAY, move || {
                    Supervisor::run(server.clone(), competition.clone())
                }));
            }
        }
        tokio::select! {
            () = sleep(POLL_INTERVAL) => while supervisors.try_join_next().is_some() {},
            _ = stopping.changed() => break,
        }
    }
    while supervisors.join_next().await.is_some() {}
}

/// Keeps freeing the locks of any server that has stalled in the middle of a write.
async fn end_stalled_writes(engine: Arc<Engine>) {
    loop {
        sleep(STALLED_WRITES_INTERVAL).await;
        let engine = engine.clone();
        // The watchdogs report a database that cannot be reached.
        drop(blocking(move || engine.operations().end_stalled_writes()).await);
    }
}

/// Logs an error now and then while the database is a copy, and one line when it has been adopted.
fn warn_if_not_adopted(site: &Site, last_warning: &mut Option<Instant>) {
    match site.require_adopted() {
        Err(Refusal { cause, hint, .. }) if last_warning.is_none_or(|last| last.elapsed() >= COPY_WARNING_INTERVAL) => {
            tracing::error!("NOT ADOPTED: {cause}; {hint}");
            *last_warning = Some(Instant::now());
        }
        Ok(()) if last_warning.take().is_some() => {
            tracing::info!("the database has been adopted, and every worker starts")
        }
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
        restart_on_panic(heartbeat.clone(), Duration::ZERO, work).await;
        assert_eq!((starts, heartbeat.read().restarts), (3, 2));
    }
}
