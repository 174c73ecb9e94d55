//! One competition's workers on this server. Each runs while the server holds its lease, and else it stands by.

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
use super::context::{REST_AFTER_FAILURE, WorkerContext};
use super::heartbeat::{Heartbeat, HeartbeatStatus};
use super::lease_guard::LeaseGuard;
use super::{ServerContext, beat_every, keep_up};
use crate::blocking::blocking;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A server stops work before the others may take it, by this part of a lease, since clocks differ.
const MARGIN: u32 = 10;

struct RunningWorker {
    lease_guard: LeaseGuard,
    heartbeat: Heartbeat,
    task: JoinSet<()>,
}

pub(super) struct Supervisor {
    base: ServerContext,
    competition: Arc<str>,
    /// What the store last gave, and until when.
    leases: BTreeMap<Worker, (Lease, Instant)>,
    started: BTreeMap<Worker, RunningWorker>,
    renewed: Option<Instant>,
    /// The workers that are running, for the keeper to look again when that changes.
    running: watch::Sender<Vec<Worker>>,
}

impl Supervisor {
    /// Ends once the server is stopping, what was under way is recorded, and the leases are given up.
    pub async fn run(base: ServerContext, competition: Arc<str>) {
        let mut stopping = base.stopping.clone();
        let (leases, started, running) = Default::default();
        let mut supervisor = Self { base, competition, leases, started, renewed: None, running };
        let watchdog = Watchdog::new(&supervisor.base, &supervisor.competition).run(supervisor.running.subscribe());
        tokio::select! {
            () = supervisor.keep_leases() => {}
            () = watchdog => {}
            _ = stopping.changed() => {}
        }
        for one in supervisor.started.values_mut() {
            one.task.join_next().await;
        }
        // A server that cannot say so counts as dead, which is near enough.
        drop(
            blocking(move || supervisor.base.engine.operations().leave(&supervisor.competition, &supervisor.base.node))
                .await,
        );
    }

    async fn keep_leases(&mut self) {
        let mut has_failed = false;
        loop {
            let looked = self.look().await;
            if let Some(refusal) = looked.as_ref().err().filter(|_| !has_failed) {
                tracing::warn!(competition = %self.competition, "cannot renew this server's leases: {refusal}");
            }
            has_failed = looked.is_err();
            self.staff();
            sleep(looked.unwrap_or(LOOK_EVERY / 4).min(LOOK_EVERY)).await;
        }
    }

    /// Gives the time until the next renewal.
    async fn look(&mut self) -> Result<Duration, Refusal> {
        let ServerContext { engine, node, .. } = self.base.clone();
        let competition = self.competition.clone();
        let read = move || {
            engine.read(&competition, |txn| Ok((txn.settings().clone(), txn.site()?, txn.workers_open_to(&node)?)))
        };
        let (settings, site, mut open) = blocking(read).await?;
        open.retain(|worker| self.base.workers.contains(worker) && (site.adopted || !worker.needs_adoption()));
        let every = beat_every(&settings);
        let is_due = self.renewed.is_none_or(|last| last.elapsed() >= every);
        if is_due || !self.leases.keys().eq(&open) {
            self.renew(&settings, &open).await?;
        }
        Ok(self.renewed.map_or(every, |last| every.saturating_sub(last.elapsed())))
    }

    async fn renew(&mut self, settings: &Settings, workers: &[Worker]) -> Result<(), Refusal> {
        let ServerContext { engine, node, .. } = self.base.clone();
        let competition = self.competition.clone();
        let start = Instant::now();
        let now = engine.now();
        let bid = |name: &Worker| {
            let heartbeat = self.started.get(name).map_or_else(Heartbeat::new, |one| one.heartbeat.clone());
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
        let until = start + settings.lease.unsigned_abs() / MARGIN * (MARGIN - 1);
        self.leases = leases.into_iter().map(|lease| (lease.worker, (lease, until))).collect();
        self.renewed = Some(start);
        for (worker, RunningWorker { lease_guard, .. }) in &self.started {
            let is_kept = self.leases.get(worker).is_some_and(|(lease, _)| *lease == lease_guard.lease);
            lease_guard.last_until(if is_kept { until } else { start });
        }
        Ok(())
    }

    /// A worker starts only when the one before it has recorded all that it did.
    fn staff(&mut self) {
        for (worker, _) in self.started.extract_if(.., |_, one| one.task.try_join_next().is_some()) {
            tracing::warn!(competition = %self.competition, %worker, "the worker's lease has lapsed here, so it stands by");
        }
        for (worker, (lease, until)) in &self.leases {
            if Instant::now() < *until && !self.started.contains_key(worker) {
                let lease_guard = LeaseGuard::new(*lease, *until);
                let heartbeat = Heartbeat::new();
                let mut task = JoinSet::new();
                let ServerContext { engine, stopping, address, .. } = self.base.clone();
                let context = WorkerContext {
                    engine,
                    competition: self.competition.clone(),
                    lease_guard: lease_guard.clone(),
                    heartbeat: heartbeat.clone(),
                    stopping,
                    address,
                };
                task.spawn(keep_up(heartbeat.clone(), REST_AFTER_FAILURE, move || context.clone().work()));
                self.started.insert(*worker, RunningWorker { lease_guard, heartbeat, task });
            }
        }
        let running: Vec<Worker> = self.started.keys().copied().collect();
        if *self.running.borrow() != running {
            let names: Vec<&str> = running.iter().map(|worker| worker.name()).collect();
            tracing::info!(competition = %self.competition, "this server now runs: {}", if names.is_empty() { "no worker".to_owned() } else { names.join(", ") });
            self.running.send_replace(running);
        }
    }
}

impl WorkerContext {
    /// Those that send are left to finish what is under way when the server stops.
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
