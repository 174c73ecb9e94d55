//! Runs one competition's workers on this server. Each worker runs while the server holds its lease, and otherwise
//! stands by.

mod watchdog;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::watch::worker::{Beat, Worker};
use omnium_core::settings::Settings;
use omnium_engine::txn::lease::Lease;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use self::watchdog::Watchdog;
use super::context::{FAILURE_RETRY_DELAY, WorkerContext};
use super::heartbeat::{Heartbeat, HeartbeatStatus};
use super::lease_guard::LeaseGuard;
use super::{ServerContext, beat_interval, restart_on_panic};
use crate::blocking::blocking;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// A server stops work early by the lease's length divided by this, since another server's clock may see the lease end
/// sooner.
const LEASE_MARGIN_DIVISOR: u32 = 10;

struct RunningWorker {
    lease_guard: LeaseGuard,
    heartbeat: Heartbeat,
    task: JoinSet<()>,
}

/// Keeps one competition's leases for this server, and a task for each.
pub(super) struct Supervisor {
    server: ServerContext,
    competition: Arc<str>,
    /// The leases that the store granted at the last renewal, each with the time at which work under it must stop.
    leases: BTreeMap<Worker, (Lease, Instant)>,
    started: BTreeMap<Worker, RunningWorker>,
    last_renewal: Option<Instant>,
    /// The workers that are running. The watchdog checks again whenever this changes.
    running: watch::Sender<Vec<Worker>>,
}

impl Supervisor {
    /// Supervises the competition. It returns once the server is stopping, the work that was under way is recorded, and
    /// the leases are given up.
    pub async fn run(server: ServerContext, competition: Arc<str>) {
        let mut stopping = server.stopping.clone();
        let mut supervisor = Self {
            server,
            competition,
            leases: BTreeMap::new(),
            started: BTreeMap::new(),
            last_renewal: None,
            running: watch::Sender::default(),
        };
        let watchdog = Watchdog::new(&supervisor.server, &supervisor.competition).run(supervisor.running.subscribe());
        tokio::select! {
            () = supervisor.keep_leases() => {}
            () = watchdog => {}
            _ = stopping.changed() => {}
        }
        for running_worker in supervisor.started.values_mut() {
            running_worker.task.join_next().await;
        }
        // A server that cannot record that it is leaving counts as dead, which has nearly the same effect.
        drop(
            blocking(move || {
                supervisor.server.engine.operations().leave(&supervisor.competition, &supervisor.server.node)
            })
            .await,
        );
    }

    async fn keep_leases(&mut self) {
        let mut has_failed = false;
        loop {
            let until_renewal = self.renew_if_due().await;
            if let Err(refusal) = &until_renewal
                && !has_failed
            {
                tracing::warn!(competition = %self.competition, "cannot renew this server's leases: {refusal}");
            }
            has_failed = until_renewal.is_err();
            self.start_workers();
            sleep(until_renewal.unwrap_or(CHECK_INTERVAL / 4).min(CHECK_INTERVAL)).await;
        }
    }

    /// Renews the leases if that is due, or if the workers that this server could run have changed. Returns the time
    /// until the next renewal.
    async fn renew_if_due(&mut self) -> Result<Duration, Refusal> {
        let ServerContext { engine, node, .. } = self.server.clone();
        let competition = self.competition.clone();
        let read = move || {
            engine.read(&competition, |txn| Ok((txn.settings().clone(), txn.site()?, txn.workers_open_to(&node)?)))
        };
        let (settings, site, mut available) = blocking(read).await?;
        available.retain(|worker| self.server.workers.contains(worker) && (site.adopted || !worker.needs_adoption()));
        let interval = beat_interval(&settings);
        let is_due = self.last_renewal.is_none_or(|last| last.elapsed() >= interval);
        if is_due || !self.leases.keys().eq(&available) {
            self.renew(&settings, &available).await?;
        }
        Ok(self.last_renewal.map_or(interval, |last| interval.saturating_sub(last.elapsed())))
    }

    /// Asks the store for the leases of `workers`, and reports their heartbeats. A running worker whose lease is not
    /// granted again lapses at once.
    async fn renew(&mut self, settings: &Settings, workers: &[Worker]) -> Result<(), Refusal> {
        let ServerContext { engine, node, .. } = self.server.clone();
        let competition = self.competition.clone();
        let start = Instant::now();
        let now = engine.now();
        let bid = |name: &Worker| {
            let heartbeat =
                self.started.get(name).map_or_else(Heartbeat::new, |running_worker| running_worker.heartbeat.clone());
            let HeartbeatStatus { beat, error, restarts } = heartbeat.read();
            let beat = Beat { beat: now.checked_sub(beat.elapsed()).ok(), restarts, error, ..Beat::never(*name) };
            (beat, self.leases.get(name).map(|(lease, _)| *lease))
        };
        let bids: Vec<_> = workers.iter().map(bid).collect();
        let leases = if bids.is_empty() {
            Vec::new()
        } else {
            blocking(move || engine.operations().renew(&competition, &node, bids)).await?
        };
        let until = start + settings.lease.unsigned_abs() / LEASE_MARGIN_DIVISOR * (LEASE_MARGIN_DIVISOR - 1);
        self.leases = leases.into_iter().map(|lease| (lease.worker, (lease, until))).collect();
        self.last_renewal = Some(start);
        for (worker, RunningWorker { lease_guard, .. }) in &self.started {
            let is_kept = self.leases.get(worker).is_some_and(|(lease, _)| *lease == lease_guard.lease);
            lease_guard.set_deadline(if is_kept { until } else { start });
        }
        Ok(())
    }

    /// Removes the workers that have ended, and starts one for each lease that has none. So a worker starts again only
    /// when its previous task has recorded all that it did.
    fn start_workers(&mut self) {
        for (worker, _) in
            self.started.extract_if(.., |_, running_worker| running_worker.task.try_join_next().is_some())
        {
            tracing::warn!(
                competition = %self.competition,
                %worker,
                "the worker's lease has lapsed here, so it stands by"
            );
        }
        for (worker, (lease, until)) in &self.leases {
            if Instant::now() < *until && !self.started.contains_key(worker) {
                let lease_guard = LeaseGuard::new(*lease, *until);
                let heartbeat = Heartbeat::new();
                let mut task = JoinSet::new();
                let ServerContext { engine, stopping, address, .. } = self.server.clone();
                let context = WorkerContext {
                    engine,
                    competition: self.competition.clone(),
                    lease_guard: lease_guard.clone(),
                    heartbeat: heartbeat.clone(),
                    stopping,
                    address,
                };
                task.spawn(restart_on_panic(heartbeat.clone(), FAILURE_RETRY_DELAY, move || context.clone().work()));
                self.started.insert(*worker, RunningWorker { lease_guard, heartbeat, task });
            }
        }
        let running: Vec<Worker> = self.started.keys().copied().collect();
        if *self.running.borrow() != running {
            let names: Vec<&str> = running.iter().map(|worker| worker.name()).collect();
            let names = if names.is_empty() { "no worker".to_owned() } else { names.join(", ") };
            tracing::info!(competition = %self.competition, "this server now runs: {}", names);
            self.running.send_replace(running);
        }
    }
}

impl WorkerContext {
    /// Runs the worker that the lease names, until the lease lapses or the server stops. Delivery and alerts end by
    /// themselves, so that they can finish the sends that are under way.
    pub(crate) async fn work(self) {
        let context = self.clone();
        let work = match self.lease_guard.lease.worker {
            Worker::Delivery => return super::delivery::run(self).await,
            Worker::Alerts => return super::alerts::run(self).await,
            Worker::Builder => super::builder::run(self).boxed(),
            Worker::Pulls => super::pulls::run(self).boxed(),
            Worker::Watcher => super::watcher::watch(self).boxed(),
            Worker::Runs => super::watcher::resume_runs(self).boxed(),
        };
        tokio::select! {
            () = work => {}
            () = context.ended() => {}
        }
    }
}
