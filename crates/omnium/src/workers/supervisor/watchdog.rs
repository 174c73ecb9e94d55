//! Tells the store that this server is running, looks at one competition's beats, and pings the dead-man's switch after
//! each such write that succeeds.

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
use crate::workers::context::POLL;
use crate::workers::{ServerContext, beat_every};

const PING_LIMIT: SignedDuration = SignedDuration::from_secs(10);

pub(crate) struct Watchdog {
    base: ServerContext,
    competition: String,
    /// `None` while the database is a copy, which raises nothing.
    watching_since: Mutex<Option<Timestamp>>,
    /// In a row. `None` until the store has been told of a good one.
    failed_pings: Mutex<Option<u32>>,
}

impl Watchdog {
    pub fn new(base: &ServerContext, competition: &str) -> Arc<Self> {
        let (watching_since, failed_pings) = Default::default();
        Arc::new(Self { base: base.clone(), competition: competition.to_owned(), watching_since, failed_pings })
    }

    /// Whether the switch may be told that all is well: the database takes writes, and alerts go out from this server.
    fn beat(&self, settings: &Settings, runs_alerts: bool) -> Result<bool, Refusal> {
        let ServerContext { engine, node, workers, .. } = &self.base;
        let is_adopted = engine.operations().site()?.adopted;
        let since = is_adopted.then(|| lock(&self.watching_since).unwrap_or_else(|| engine.now()));
        *lock(&self.watching_since) = since;
        let all = engine.operations().review_workers(&self.competition, (node, workers), since)?;
        let now = engine.now();
        engine.check_health()?;
        let sends_alerts = |beat: &Beat| beat.name == Worker::Alerts && beat.is_alive(settings, now);
        Ok(is_adopted
            && runs_alerts
            && all.iter().any(sends_alerts)
            && !engine.operations().is_mute(&self.competition)?)
    }

    pub async fn run(self: Arc<Self>, mut running: watch::Receiver<Vec<Worker>>) {
        let mut written = None::<Instant>;
        let mut pinged = None::<Instant>;
        let mut pings = JoinSet::new();
        loop {
            let watchdog = self.clone();
            let Ok(settings) = blocking(move || watchdog.base.engine.settings(&watchdog.competition)).await else {
                sleep(POLL * 4).await;
                continue;
            };
            let alerting = &settings.alerting;
            let every = beat_every(&settings);
            if written.is_none_or(|last| last.elapsed() >= every) {
                written = Some(Instant::now());
                let runs_alerts = running.borrow_and_update().contains(&Worker::Alerts);
                let watchdog = self.clone();
                let under = settings.clone();
                let is_well = blocking(move || watchdog.beat(&under, runs_alerts)).await.unwrap_or_else(|refusal| {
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
            let left = written.map_or(Duration::ZERO, |last| every.saturating_sub(last.elapsed()));
            if timeout(left.min(POLL * 4), running.changed()).await.is_ok() {
                written = None;
            }
        }
    }

    /// One failure is a hiccup.
    async fn ping(self: Arc<Self>, settings: Arc<Settings>) {
        let fault = match &settings.alerting.dead_man {
            Some(address) => {
                notify::ping(address, PING_LIMIT, self.base.engine.now()).await.err().map(|failure| failure.fault)
            }
            None => None,
        };
        let error = fault.map(|fault| format!("{}; {}", fault.cause, fault.hint));
        let failed = *lock(&self.failed_pings);
        error.iter().for_each(|error| {
            tracing::warn!(competition = self.competition, "cannot ping the dead-man's switch: {error}")
        });
        let failures = if error.is_some() { failed.unwrap_or(0).saturating_add(1) } else { 0 };
        let watchdog = self.clone();
        let is_news = failures > 1 || failures == 0 && failed != Some(0);
        if !is_news
            || blocking(move || watchdog.base.engine.operations().record_ping(&watchdog.competition, error))
                .await
                .is_ok()
        {
            *lock(&self.failed_pings) = Some(failures);
        }
    }
}
