//! The workers that a competition needs, and when one counts as silent.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::schema::TimeSchema;
use crate::model::alert::{Alert, AlertChange, AlertKind};
use crate::named_enum;
use crate::settings::Settings;

named_enum! {
    /// A background job of a competition, which one server runs at a time.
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
    /// Whether the worker acts on the world outside the database, or has others act. A copy of a database must not do
    /// that until it is adopted.
    pub fn needs_adoption(self) -> bool {
        !matches!(self, Self::Builder | Self::Runs)
    }

    /// What the worker does, for the text of an alert.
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

/// A worker's last heartbeat.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Beat {
    pub name: Worker,
    /// The host and process that last ran the worker. Null if no server has run it.
    pub node: Option<String>,
    /// When the worker was last known to be working. Null if no server has run it.
    #[schemars(with = "Option<TimeSchema>")]
    pub beat: Option<Timestamp>,
    /// Whether the worker's server was told to stop.
    pub stopped: bool,
    /// How often the worker has panicked since its server started.
    pub restarts: u32,
    /// Why the worker's last step failed. Null if it did not fail.
    pub error: Option<String>,
    /// When the worker was last taken from a server on which it was stuck.
    #[serde(skip)]
    pub unstuck: Option<Timestamp>,
    /// The other servers that are ready to take the worker over.
    pub standbys: Vec<String>,
}

impl Beat {
    /// The heartbeat of a worker that no server has run.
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

    /// Says what is wrong with a worker that is not alive.
    pub fn describe_failure(&self) -> String {
        let node = self.node.as_deref().unwrap_or_default();
        match (self.beat, &self.error) {
            (None, _) => "no server has run it".to_owned(),
            (Some(beat), _) if self.stopped => format!("its server, {node}, was stopped at {beat:.0}"),
            (Some(beat), Some(error)) => format!("on {node}, it has failed since {beat:.0}: {error}"),
            (Some(beat), None) => format!("on {node}, it has been dead or stuck since {beat:.0}"),
        }
    }

    /// Opens or ends the alert that the worker is silent. Returns `None` to leave the alert as it is: a server that has
    /// watched for less than `worker_after` opens none, so that a worker which is starting has time to beat.
    pub fn review(&self, settings: &Settings, watching_since: Timestamp, now: Timestamp) -> Option<AlertChange> {
        let text =
            format!("the worker {}, which {}, is silent: {}", self.name, self.name.job(), self.describe_failure());
        let alert = Alert::new(AlertKind::WorkerSilent, text, self.beat.unwrap_or(watching_since));
        let change = AlertChange::of(format!("worker/{}", self.name), alert);
        let since = self.beat.map_or(watching_since, |beat| beat.max(watching_since));
        // A recent take-over keeps the alert open: what made the worker stick may do so on every server, and each of
        // them starts it with a fresh heartbeat.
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
            (false, _) if now.duration_since(since) > settings.alerting.worker_after => Some(change),
            (false, _) => None,
        }
    }
}

/// Opens or ends the alert that too few servers are running. Without it nobody would learn of a server's death, since
/// the others take its work over so quickly.
pub fn review_servers(running: &[String], settings: &Settings, now: Timestamp) -> AlertChange {
    let min_servers = settings.alerting.least_servers;
    if running.len() >= min_servers {
        return AlertChange::ending("servers", AlertKind::ServerMissing);
    }
    let text = format!("there should be {min_servers} servers, and only these are running: {}", running.join(", "));
    AlertChange::of("servers", Alert::new(AlertKind::ServerMissing, text, now))
}
