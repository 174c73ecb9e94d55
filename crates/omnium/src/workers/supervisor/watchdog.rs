//! Tells the store that this server is running, checks the heartbeats of one competition's workers, and pings the
//! dead-man's switch while those writes succeed.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use omnium_connect::notify;
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::watch::worker::{Beat, Worker};
use omnium_core::settings::Settings;
use omnium_engine::lock;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::blocking::blocking;
use crate::workers::context::POLL_INTERVAL;
use crate::workers::{ServerContext, beat_interval};

const PING_TIMEOUT: SignedDuration = SignedDuration::from_secs(10);

pub(crate) struct Watchdog {
    server: ServerContext,
    competition: String,
    /// When this server began to watch the workers. It is `None` while the database is a copy, for which no alert is
    /// raised.
    watching_since: Mutex<Option<Timestamp>>,
    /// How many pings in a row have failed. It is `None` at the start, so that the first good ping is recorded in the
    /// store.
    failed_pings: Mutex<Option<u32>>,
}

impl Watchdog {
    pub fn new(server: &ServerContext, competition: &str) -> Arc<Self> {
        Arc::new(Self {
            server: server.clone(),
            competition: competition.to_owned(),
            watching_since: Mutex::new(None),
            failed_pings: Mutex::new(None),
        })
    }

    /// Records that this server is running, and reviews the workers. Returns whether the dead-man's switch may be told
    /// that all is well: the database takes writes, and alerts go out from this server.
    fn beat(&self, settings: &Settings, runs_alerts: bool) -> Result<bool, Refusal> {
        let ServerContext { engine, node, workers, .. } = &self.server;
        let is_adopted = engine.operations().site()?.adopted;
        let since = if is_adopted { Some(lock(&self.watching_since).unwrap_or_else(|| engine.now())) } else { None };
        *lock(&self.watching_since) = since;
        let beats = engine.operations().review_workers(&self.competition, (node, workers), since)?;
        let now = engine.now();
        engine.check_health()?;
        let sends_alerts = |beat: &Beat| beat.name == Worker::Alerts && beat.is_alive(settings, now);
        Ok(is_adopted
            && runs_alerts
            && beats.iter().any(sends_alerts)
            && !engine.operations().are_all_channels_failing(&self.competition)?)
    }

    /// Beats at each interval, and at once when the `running` workers change. It never returns.
    pub async fn run(self: Arc<Self>, mut running: watch::Receiver<Vec<Worker>>) {
        let mut last_beat = None::<Instant>;
        let mut last_ping = None::<Instant>;
        let mut pings = JoinSet::new();
        loop {
            let watchdog = self.clone();
            let Ok(settings) = blocking(move || watchdog.server.engine.settings(&watchdog.competition)).await else {
                sleep(POLL_INTERVAL * 4).await;
                continue;
            };
            let alerting = &settings.alerting;
            let interval = beat_interval(&settings);
            if last_beat.is_none_or(|last| last.elapsed() >= interval) {
                last_beat = Some(Instant::now());
                let runs_alerts = running.borrow_and_update().contains(&Worker::Alerts);
                let watchdog = self.clone();
                let beat_settings = settings.clone();
                let is_well =
                    blocking(move || watchdog.beat(&beat_settings, runs_alerts)).await.unwrap_or_else(|refusal| {
                        tracing::error!(competition = self.competition, "the database takes no writes: {refusal}");
                        false
                    });
                while pings.try_join_next().is_some() {}
                let is_due = last_ping
                    .is_none_or(|last| last.elapsed() + interval / 2 >= alerting.dead_man_every.unsigned_abs());
                if is_well && is_due && pings.is_empty() {
                    last_ping = Some(Instant::now());
                    pings.spawn(self.clone().ping(settings.clone()));
                }
            }
            let left = last_beat.map_or(Duration::ZERO, |last| interval.saturating_sub(last.elapsed()));
            if timeout(left.min(POLL_INTERVAL * 4), running.changed()).await.is_ok() {
                last_beat = None;
            }
        }
    }

    /// Pings the dead-man's switch, if there is one. The store is told of a recovery, and of each failure but the
    /// first, which may be a hiccup.
    async fn ping(self: Arc<Self>, settings: Arc<Settings>) {
        let failure = match &settings.alerting.dead_man {
            Some(address) => notify::ping(address, PING_TIMEOUT, self.server.engine.now()).await.err(),
            None => None,
        };
        let error = failure.map(|failure| format!("{}; {}", failure.error.cause, failure.error.hint));
        let failures_before = *lock(&self.failed_pings);
        if let Some(error) = &error {
            tracing::warn!(competition = self.competition, "cannot ping the dead-man's switch: {error}");
        }
        let failures = if error.is_some() { failures_before.unwrap_or(0).saturating_add(1) } else { 0 };
        let should_record = failures > 1 || (failures == 0 && failures_before != Some(0));
        if should_record {
            let watchdog = self.clone();
            let record =
                blocking(move || watchdog.server.engine.operations().record_ping(&watchdog.competition, error));
            if record.await.is_err() {
                return;
            }
        }
        *lock(&self.failed_pings) = Some(failures);
    }
}
