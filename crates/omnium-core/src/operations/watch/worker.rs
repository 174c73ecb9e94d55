//! The workers that a competition needs, and when one counts as silent.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::schema::TimeSchema;
use crate::model::alert::{Alert, AlertChange, AlertKind};
use crate::named_enum;
use crate::settings::Settings;

named_enum! {
    pub enum Worker {
        Builder = "builder",
        Delivery = "delivery",
        Pulls = "pulls",
        Runs = "runs",
        Watcher = "watcher",
        Alerts = "alerts",
    }
}

impl Worker {
    /// Whether it acts on the world outside the database, or has others act, which a copy must not.
    pub fn needs_adoption(self) -> bool {
        !matches!(self, Self::Builder | Self::Runs)
    }

    fn job(self) -> &'static str {
        match self {
            Self::Builder => "builds the feed files",
            Self::Delivery => "sends files to destinations",
            Self::Pulls => "pulls sources",
            Self::Runs => "finishes runs that were cut off",
            Self::Watcher => "watches for silence and for what is overdue",
            Self::Alerts => "sends alerts",
        }
    }
}

/// A worker's last sign of life.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Beat {
    pub name: Worker,
    /// The host and process.
    pub node: Option<String>,
    #[schemars(with = "Option<TimeSchema>")]
    pub beat: Option<Timestamp>,
    /// Whether its server was told to stop.
    pub stopped: bool,
    /// How often it has panicked since its server started.
    pub restarts: u32,
    /// Why its last turn failed.
    pub error: Option<String>,
    /// When it was last taken from a server on which it was stuck.
    #[serde(skip)]
    pub unstuck: Option<Timestamp>,
    /// The other servers that are ready to take it over.
    pub standbys: Vec<String>,
}

impl Beat {
    pub fn never(name: Worker) -> Self {
        Self {
            name,
            node: None,
            beat: None,
            stopped: false,
            restarts: 0,
            error: None,
            unstuck: None,
            standbys: Vec::new(),
        }
    }

    pub fn is_alive(&self, settings: &Settings, now: Timestamp) -> bool {
        !self.stopped && self.beat.is_some_and(|beat| now.duration_since(beat) <= settings.alerting.worker_after)
    }

    /// What is wrong with one that is not alive.
    pub fn trouble(&self) -> String {
        let node = self.node.as_deref().unwrap_or_default();
        match (self.beat, &self.error) {
            (None, _) => "no server has run it".to_owned(),
            (Some(beat), _) if self.stopped => format!("its server, {node}, was stopped at {beat:.0}"),
            (Some(beat), Some(error)) => format!("on {node}, it has failed since {beat:.0}: {error}"),
            (Some(beat), None) => format!("on {node}, it has been dead or stuck since {beat:.0}"),
        }
    }

    /// A server that has watched for less than the limit opens no alert, so that one which starts has time to beat.
    pub fn review(&self, settings: &Settings, watching_since: Timestamp, now: Timestamp) -> Option<AlertChange> {
        let text = format!("the worker {}, which {}, is silent: {}", self.name, self.name.job(), self.trouble());
        let alert = Alert::new(AlertKind::WorkerSilent, text, self.beat.unwrap_or(watching_since));
        let change = AlertChange::of(format!("worker/{}", self.name), alert);
        let since = self.beat.map_or(watching_since, |beat| beat.max(watching_since));
        // What made it stick may do so on every server, each of which starts it with a fresh beat.
        let is_recent =
            |time: &Timestamp| now.duration_since(*time) / 2 <= settings.alerting.worker_after.max(settings.lease);
        match (self.is_alive(settings, now), self.unstuck.filter(is_recent)) {
            (true, Some(time)) => {
                let text = format!(
                    "the worker {}, which {}, was stuck; another server took it over at {time:.0}",
                    self.name,
                    self.name.job()
                );
                Some(AlertChange::of(change.subject, Alert::new(AlertKind::WorkerSilent, text, time)))
            }
            (true, None) => Some(AlertChange { alert: None, ..change }),
            (false, _) => (now.duration_since(since) > settings.alerting.worker_after).then_some(change),
        }
    }
}

/// A take-over mends a dead server's work so quickly that nobody would learn of its death.
pub fn review_servers(running: &[String], settings: &Settings, now: Timestamp) -> AlertChange {
    let least = settings.alerting.least_servers;
    if running.len() >= least {
        return AlertChange::ending("servers", AlertKind::ServerMissing);
    }
    let text = format!("there should be {least} servers, and only these are running: {}", running.join(", "));
    AlertChange::of("servers", Alert::new(AlertKind::ServerMissing, text, now))
}
