//! Writes one competition's beats to the store, and pings the dead-man's switch after each write that succeeds.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use omnium_connect::notify;
use omnium_core::refusal::Refusal;
use omnium_core::settings::Settings;
use omnium_core::worker::{Beat, Worker};
use omnium_engine::Engine;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::pulse::{Pulse, Reading};
use super::{POLL, blocking, lock};

/// So many beats fit in the time after which a worker counts as silent.
const BEATS_TO_A_LIMIT: u32 = 3;
const PING_LIMIT: SignedDuration = SignedDuration::from_secs(10);

static NODE: LazyLock<String> =
    LazyLock::new(|| format!("{}/{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id()));

pub(super) struct Keeper {
    engine: Arc<Engine>,
    competition: String,
    pulses: Mutex<BTreeMap<Worker, Pulse>>,
    /// `None` while the database is a copy, which raises nothing.
    watching_since: Mutex<Option<Timestamp>>,
    /// In a row. `None` until the store has been told of a good one.
    failed_pings: Mutex<Option<u32>>,
}

impl Keeper {
    pub fn new(engine: &Arc<Engine>, competition: &str) -> Arc<Self> {
        let (pulses, watching_since, failed_pings) = Default::default();
        Arc::new(Self {
            engine: engine.clone(),
            competition: competition.to_owned(),
            pulses,
            watching_since,
            failed_pings,
        })
    }

    pub fn enlist(&self, worker: Worker) -> Pulse {
        lock(&self.pulses).entry(worker).or_insert_with(Pulse::new).clone()
    }

    pub fn dismiss(&self, worker: Worker) {
        lock(&self.pulses).remove(&worker);
    }

    pub fn set_adopted(&self, is_adopted: bool) {
        let mut since = lock(&self.watching_since);
        *since = is_adopted.then(|| since.unwrap_or_else(|| self.engine.now()));
    }

    fn write(&self, stopped: bool) -> Result<Vec<Beat>, Refusal> {
        let now = self.engine.now();
        let beat = |(name, pulse): (&Worker, &Pulse)| {
            let Reading { beat, error, restarts } = pulse.read();
            Beat {
                name: *name,
                node: Some(NODE.clone()),
                beat: now.checked_sub(beat.elapsed()).ok(),
                stopped,
                restarts,
                error,
            }
        };
        let (own, since) = (lock(&self.pulses).iter().map(beat).collect(), *lock(&self.watching_since));
        self.engine.beat(&self.competition, own, since.filter(|_| !stopped))
    }

    /// Whether the switch may be told that all is well: the database takes writes, and alerts go out from this server.
    fn beat(&self, settings: &Settings) -> Result<bool, Refusal> {
        let (all, now) = (self.write(false)?, self.engine.now());
        self.engine.check_health()?;
        let sends_alerts = |beat: &Beat| beat.name == Worker::Alerts && beat.is_alive(settings, now);
        let is_sending = lock(&self.pulses).contains_key(&Worker::Alerts) && all.iter().any(sends_alerts);
        Ok(is_sending && !self.engine.is_mute(&self.competition)?)
    }

    pub async fn run(self: Arc<Self>, mut stopping: watch::Receiver<()>) {
        tokio::select! {
            () = self.clone().keep_beating() => {}
            _ = stopping.changed() => {}
        }
        // A server that cannot say so counts as dead, which is near enough.
        drop(blocking(move || self.write(true)).await);
    }

    async fn keep_beating(self: Arc<Self>) {
        let (mut written, mut pinged, mut pings) = (None::<(Instant, usize)>, None::<Instant>, JoinSet::new());
        loop {
            let keeper = self.clone();
            let Ok(settings) = blocking(move || keeper.engine.settings(&keeper.competition)).await else {
                sleep(POLL * 4).await;
                continue;
            };
            let (alerting, crew) = (&settings.alerting, lock(&self.pulses).len());
            let every =
                (alerting.worker_after.unsigned_abs() / BEATS_TO_A_LIMIT).min(alerting.dead_man_every.unsigned_abs());
            if written.is_none_or(|(last, had)| last.elapsed() >= every || had != crew) {
                written = Some((Instant::now(), crew));
                let (keeper, under) = (self.clone(), settings.clone());
                let is_well = blocking(move || keeper.beat(&under)).await.unwrap_or_else(|refusal| {
                    tracing::error!(competition = self.competition, "the database takes no writes: {refusal}");
                    false
                });
                while pings.try_join_next().is_some() {}
                let is_due =
                    pinged.is_none_or(|last| last.elapsed() + every / 2 >= alerting.dead_man_every.unsigned_abs());
                if is_well && is_due && pings.is_empty() {
                    pinged = Some(Instant::now());
                    pings.spawn(self.clone().ping(settings.clone()));
                }
            }
            let left = written.map_or(Duration::ZERO, |(last, _)| every.saturating_sub(last.elapsed()));
            sleep(left.min(POLL * 4)).await;
        }
    }

    /// One failure is a hiccup.
    async fn ping(self: Arc<Self>, settings: Arc<Settings>) {
        let fault = match &settings.alerting.dead_man {
            Some(address) => {
                notify::ping(address, PING_LIMIT, self.engine.now()).await.err().map(|failure| failure.fault)
            }
            None => None,
        };
        let (error, failed) =
            (fault.map(|fault| format!("{}; {}", fault.cause, fault.hint)), *lock(&self.failed_pings));
        error.iter().for_each(|error| {
            tracing::warn!(competition = self.competition, "cannot ping the dead-man's switch: {error}")
        });
        let failures = if error.is_some() { failed.unwrap_or(0).saturating_add(1) } else { 0 };
        let (keeper, is_news) = (self.clone(), failures > 1 || failures == 0 && failed != Some(0));
        if !is_news || blocking(move || keeper.engine.record_ping(&keeper.competition, error)).await.is_ok() {
            *lock(&self.failed_pings) = Some(failures);
        }
    }
}
