//! Reads `[alerts]`, `[[route]]` and `[[rota]]`: what is watched for, and who is told when.

use std::collections::BTreeMap;

use jiff::civil::Time;
use jiff::{SignedDuration, Timestamp};

use super::Settings;
use super::channel::{Address, Channel, ChannelType};
use super::rota::{Shift, time_of_day};
use crate::base::document::{Node, SettingsError};
use crate::base::error::InputError;
use crate::model::alert::{AlertKind, Severity};
use crate::model::parse;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "link", "hold", "group_for", "repeat_after", "escalate_after", "escalate_to", "severity", "digest_at", "digest_to",
    "dead_man", "dead_man_every", "worker_after", "result_after", "official_after", "release_after", "behind_after",
    "least_free_mib", "least_servers",
];

/// The settings for raising and sending alerts. A time limit or timer that is `None` is turned off.
#[derive(Clone, Debug, PartialEq)]
pub struct Alerting {
    pub channels: Vec<Channel>,
    pub(crate) routes: Vec<Route>,
    pub rota: Vec<Person>,
    /// The URL at which people reach the console, for the links in messages.
    pub link: Option<String>,
    /// How long an alert must last to be sent.
    pub hold: SignedDuration,
    /// The least time between two messages to one channel.
    pub group_for: SignedDuration,
    /// How long after its last message a channel is reminded of an open alert.
    pub(crate) repeat_after: Option<SignedDuration>,
    /// How long an alert may go unacknowledged before it is escalated.
    pub(crate) escalate_after: Option<SignedDuration>,
    /// The codes of the channels that get escalated alerts.
    pub(crate) escalate_to: Vec<String>,
    /// The severities that replace the built-in ones, by kind of alert.
    pub(crate) severities: BTreeMap<AlertKind, Severity>,
    /// The time of day at which the daily digest is sent.
    digest_at: Option<Time>,
    /// The codes of the channels that get the digest. `None` means the shared channels.
    digest_to: Option<Vec<String>>,
    /// The URL of a dead man's switch: a service that omnium calls regularly, and that notices if the calls stop.
    pub dead_man: Option<Address>,
    pub dead_man_every: SignedDuration,
    /// How long a worker may go without a heartbeat before it counts as silent.
    pub worker_after: SignedDuration,
    /// How long after its start a fixture may lack a result, and how long it may stay live without a change.
    pub result_after: Option<SignedDuration>,
    /// How long a result may stay unofficial without a change.
    pub official_after: Option<SignedDuration>,
    /// How long after its last change a fixture that is over may keep an override.
    pub release_after: Option<SignedDuration>,
    /// How long a destination may lack a change, beyond its `min_interval`.
    pub behind_after: Option<SignedDuration>,
    /// The free space that a SQLite database's disk should have.
    pub least_free_mib: u64,
    /// How many servers should be running.
    pub least_servers: usize,
}

/// A `[[route]]`, which sends some alerts to some channels. An empty `kinds` or `sports` takes all.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Route {
    kinds: Vec<AlertKind>,
    sports: Vec<String>,
    min_severity: Severity,
    pub channels: Vec<String>,
}

/// A person on the `[[rota]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    pub name: String,
    /// The codes of the channels that are told of alerts while this person is on duty.
    pub(crate) channels: Vec<String>,
    pub(crate) shifts: Vec<Shift>,
}

/// Reads an optional key that holds one text or a list of texts, and parses each with `read`.
fn read_list<T>(
    node: &Node<'_>,
    key: &str,
    read: impl Fn(&str) -> Result<T, InputError>,
) -> Result<Option<Vec<T>>, SettingsError> {
    node.maybe(key, |list| list.one_or_more()?.iter().map(|item| item.parsed(&read)).collect())
}

/// Reads a key that `false` turns off, which gives `None`. A key that is not set gives `default`.
fn unless_off<T>(
    node: &Node<'_>,
    key: &str,
    default: T,
    read: impl Fn(&Node<'_>) -> Result<T, SettingsError>,
) -> Result<Option<T>, SettingsError> {
    match node.get(key) {
        None => Ok(Some(default)),
        Some(node) if *node.value == false => Ok(None),
        Some(node) => read(&node).map(Some),
    }
}

fn kind(name: &str) -> Result<AlertKind, InputError> {
    AlertKind::read("kind of alert", name)
}

fn severity(node: &Node<'_>) -> Result<Severity, SettingsError> {
    node.parsed(|name| Severity::read("severity", name))
}

fn link(node: &Node<'_>) -> Result<String, SettingsError> {
    match Address::read(node, ["http", "https"], false)? {
        Address::Plain(url) => Ok(url.as_str().trim_end_matches('/').to_owned()),
        Address::Secret(_) => Err(node.invalid("this is no secret", "write it like \"https://desk.example.com\"")),
    }
}

impl Alerting {
    pub(crate) fn read(top: &Node<'_>) -> Result<Self, SettingsError> {
        let channels: Vec<Channel> = top
            .coded_tables("channel")?
            .iter()
            .map(|(code, node)| Channel::read(code, node))
            .collect::<Result<_, _>>()?;
        let codes: Vec<&String> = channels.iter().map(|channel| &channel.code).collect();
        let channel = |name: &str| {
            if codes.iter().any(|code| *code == name) {
                Ok(name.to_owned())
            } else {
                Err(InputError::unknown("channel", name, &codes))
            }
        };
        let route = |(_, node): &(&str, Node<'_>)| {
            node.allow_only(&["code", "kinds", "sports", "severity", "channels"])?;
            node.need("channels", "channels = [\"desk\"]")?;
            Ok(Route {
                kinds: read_list(node, "kinds", kind)?.unwrap_or_default(),
                sports: read_list(node, "sports", parse::sport)?.unwrap_or_default(),
                min_severity: node.maybe("severity", severity)?.unwrap_or(Severity::Info),
                channels: read_list(node, "channels", channel)?.unwrap_or_default(),
            })
        };
        let person = |(code, node): &(&str, Node<'_>)| {
            node.allow_only(&["code", "name", "channels", "shifts"])?;
            Ok(Person {
                name: node.maybe("name", Node::text)?.unwrap_or(code).to_owned(),
                channels: read_list(node, "channels", channel)?.unwrap_or_default(),
                shifts: read_list(node, "shifts", Shift::parse)?.unwrap_or_default(),
            })
        };
        let empty = Node { value: &serde_json::json!({}), place: top.place.join("alerts") };
        let node = &top.get("alerts").unwrap_or(empty);
        node.allow_only(KEYS)?;
        let seconds =
            |key, default| Ok(node.maybe(key, Node::positive_duration)?.unwrap_or(SignedDuration::from_secs(default)));
        let minutes =
            |key, default| unless_off(node, key, SignedDuration::from_mins(default), |node| node.positive_duration());
        let digest_time = |node: &Node<'_>| {
            node.parsed(|text| {
                time_of_day(text).ok_or_else(|| InputError::new("this is no time of day", "write it like \"08:00\""))
            })
        };
        let severity_of_kind =
            |(name, node): &(&str, Node<'_>)| Ok((kind(name).map_err(|error| node.error(error))?, severity(node)?));
        Ok(Self {
            routes: top.coded_tables("route")?.iter().map(route).collect::<Result<_, SettingsError>>()?,
            rota: top.coded_tables("rota")?.iter().map(person).collect::<Result<_, SettingsError>>()?,
            link: node.maybe("link", link)?,
            hold: node.maybe("hold", Node::duration)?.unwrap_or(SignedDuration::from_secs(3)),
            group_for: seconds("group_for", 10)?,
            repeat_after: minutes("repeat_after", 60)?,
            escalate_after: minutes("escalate_after", 15)?,
            escalate_to: read_list(node, "escalate_to", channel)?.unwrap_or_default(),
            severities: node
                .maybe("severity", Node::entries)?
                .unwrap_or_default()
                .iter()
                .map(severity_of_kind)
                .collect::<Result<_, SettingsError>>()?,
            digest_at: unless_off(node, "digest_at", jiff::civil::time(8, 0, 0, 0), digest_time)?,
            digest_to: read_list(node, "digest_to", channel)?,
            dead_man: node.maybe("dead_man", |node| Address::read(node, ["http", "https"], true))?,
            dead_man_every: seconds("dead_man_every", 30)?,
            worker_after: seconds("worker_after", 30)?,
            result_after: minutes("result_after", 180)?,
            official_after: minutes("official_after", 120)?,
            release_after: minutes("release_after", 120)?,
            behind_after: minutes("behind_after", 2)?,
            least_free_mib: node.maybe("least_free_mib", |node| node.number(0..=1_000_000_000))?.unwrap_or(256) as u64,
            least_servers: node.maybe("least_servers", |node| node.number(1..=1_000))?.unwrap_or(1),
            channels,
        })
    }

    /// The shortest of the time limits after which something is overdue. Returns `None` if all are turned off.
    pub fn shortest_overdue_limit(&self) -> Option<std::time::Duration> {
        let limits = [self.result_after, self.official_after, self.release_after, self.behind_after];
        limits.into_iter().flatten().min().map(|limit| limit.unsigned_abs())
    }

    pub fn channel(&self, code: &str) -> Result<&Channel, InputError> {
        let codes = || self.channels.iter().map(|channel| &channel.code).collect::<Vec<_>>();
        self.channels
            .iter()
            .find(|channel| channel.code == code)
            .ok_or_else(|| InputError::unknown("channel", code, &codes()))
    }

    /// Finds a person on the rota by name, whatever its letter case.
    pub fn person(&self, name: &str) -> Option<&Person> {
        self.rota.iter().find(|person| person.name.to_lowercase() == name.to_lowercase())
    }

    /// Whether a channel is kept neither for a person nor for escalation.
    pub(crate) fn is_shared(&self, code: &String) -> bool {
        !self.escalate_to.contains(code) && !self.rota.iter().any(|person| person.channels.contains(code))
    }
}

impl Route {
    pub fn takes(&self, kind: AlertKind, sport: Option<&str>, severity: Severity) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&kind))
            && (self.sports.is_empty() || self.sports.iter().any(|own| Some(own.as_str()) == sport))
            && severity >= self.min_severity
    }
}

impl Settings {
    /// Warns of each gap in the settings through which a failure could go unseen.
    pub fn monitoring_warnings(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        if self.alerting.channels.is_empty() {
            gaps.push("there is no [[channel]], so alerts reach nobody".to_owned());
        }
        if self.alerting.dead_man.is_none() {
            gaps.push("there is no alerts.dead_man, so nothing tells if omnium itself stops".to_owned());
        }
        if !self.alerting.channels.is_empty() && self.alerting.rota.is_empty() {
            gaps.push("there is no [[rota]], so play with nobody on duty raises nothing".to_owned());
        }
        let is_watched = |input: &super::Input| input.quiet_after.is_some() || input.pull.is_some();
        let unwatched = self.sources.iter().filter(|source| !source.inputs.iter().any(is_watched));
        let unwatched: Vec<&str> = unwatched.map(|source| source.code.as_str()).collect();
        if !unwatched.is_empty() {
            gaps.push(format!("no quiet_after is set for {}, so their silence raises nothing", unwatched.join(", ")));
        }
        gaps
    }

    /// When the channel's latest digest was due. Returns `None` for a channel that gets no digest; a pager never does.
    pub fn digest_due(&self, channel: &Channel, now: Timestamp) -> Option<Timestamp> {
        let alerting = &self.alerting;
        let gets_digest = match &alerting.digest_to {
            Some(codes) => codes.contains(&channel.code),
            None => alerting.is_shared(&channel.code),
        };
        if !gets_digest || channel.kind.name() == ChannelType::PagerDuty {
            return None;
        }
        let at = alerting.digest_at?;
        let today = self.timezone.to_datetime(now).date();
        let times = [today, today.yesterday().ok()?].map(|day| self.timezone.to_timestamp(day.to_datetime(at)).ok());
        times.into_iter().flatten().find(|time| *time <= now)
    }
}
