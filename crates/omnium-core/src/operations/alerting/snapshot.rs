//! A competition's alerts at one moment, with all that decides who hears of them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::base::glob;
use crate::base::schema::TimeSchema;
use crate::decide::command::alerts::{OnDuty, Silence};
use crate::model::alert::{Alert, AlertKind, Severity};
use crate::settings::Settings;
use crate::state::record_state::Attribution;

/// An alert as it is stored.
#[derive(Clone, Debug)]
pub struct StoredAlert {
    pub id: i64,
    pub subject: String,
    pub cause: String,
    pub alert: Alert,
    /// When the alert first showed. `alert.opens` can be earlier, as for a quiet spell that began while no server ran.
    pub opened: Timestamp,
    pub resolved: Option<Timestamp>,
    pub acknowledged: Option<Attribution>,
}

/// An alert, as it is shown to people and programs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Alert")]
pub struct OpenAlert {
    pub id: i64,
    pub kind: AlertKind,
    pub severity: Severity,
    /// What the alert is about, such as `fixture/M1` or `source/agency`.
    pub subject: String,
    /// A key that tells this alert from others about the same subject.
    pub cause: String,
    pub text: String,
    #[schemars(with = "TimeSchema")]
    pub since: Timestamp,
    /// What clients see while the alert is open.
    pub clients_see: &'static str,
    /// Who acknowledged the alert, and when. Left out if nobody has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acknowledged: Option<Attribution>,
    /// When the last silence that covers the alert ends. Left out if it is not silenced.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<TimeSchema>")]
    pub silenced_until: Option<Timestamp>,
    /// The id of the open alert that explains this one, and so hides it. Left out if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_by: Option<i64>,
    #[serde(flatten)]
    #[schemars(with = "AlertDetails")]
    pub details: Map<String, Value>,
}

/// A competition's alerts, silences and person on duty at one moment.
pub struct AlertSnapshot<'a> {
    pub settings: &'a Settings,
    /// The open alerts, and the ended ones of which a channel may still have to be told, in order of id.
    pub alerts: Vec<StoredAlert>,
    /// The silences that are in force, and those that have ended lately.
    pub silences: Vec<Silence>,
    pub on_duty: Option<OnDuty>,
    pub now: Timestamp,
    /// The indexes in `alerts` of the alerts that can explain others.
    causes: Vec<usize>,
    /// The codes of the channels that are failing to take messages.
    pub(crate) failing: Vec<String>,
}

impl StoredAlert {
    fn detail(&self, name: &str) -> Option<&str> {
        self.alert.details.get(name)?.as_str()
    }

    pub(crate) fn sport(&self) -> Option<&str> {
        self.detail("sport")
    }

    fn is_about_source(&self) -> bool {
        self.subject.starts_with("source/")
    }

    /// Whether this alert can be the cause of other alerts, which are called its effects.
    fn can_have_effects(&self) -> bool {
        use AlertKind::*;
        let kind = self.alert.kind;
        matches!(kind, DeliveryFailing | BuildFailing | WorkerSilent)
            || matches!(kind, SourceQuiet | UpstreamFailing) && self.is_about_source()
    }

    /// Whether this alert is the cause of `effect`, and so hides it.
    fn explains(&self, effect: &Self) -> bool {
        use AlertKind::*;
        let source = self.detail("source");
        match (self.alert.kind, effect.alert.kind) {
            // Whoever acknowledged the cause knew nothing of an alert that opened later, so that alert is not hidden.
            _ if self.acknowledged.as_ref().is_some_and(|attribution| attribution.time < effect.opened) => false,
            (SourceQuiet | UpstreamFailing, SourceQuiet | Disagreement) => {
                !effect.is_about_source() && effect.detail("source") == source
            }
            (SourceQuiet | UpstreamFailing, ResultMissing | ResultUnofficial) => {
                let sources = effect.alert.details.get("sources").and_then(Value::as_array);
                sources.is_some_and(|sources| sources.iter().any(|code| code.as_str() == source))
            }
            (SourceQuiet, RunFailed) | (DeliveryFailing, DestinationBehind) => self.subject == effect.subject,
            (BuildFailing, DestinationBehind) => effect.alert.details.contains_key("unbuilt"),
            (WorkerSilent, DestinationBehind) => ["worker/builder", "worker/delivery"].contains(&self.subject.as_str()),
            _ => false,
        }
    }
}

impl Silence {
    pub fn covers(&self, stored: &StoredAlert) -> bool {
        self.kind.is_none_or(|kind| kind == stored.alert.kind)
            && self.subject.as_ref().is_none_or(|glob| glob::matches(glob, &stored.subject))
            && self.sport.as_deref().is_none_or(|sport| stored.sport() == Some(sport))
    }
}

impl<'a> AlertSnapshot<'a> {
    pub fn new(
        settings: &'a Settings,
        alerts: Vec<StoredAlert>,
        silences: Vec<Silence>,
        on_duty: Option<OnDuty>,
        now: Timestamp,
    ) -> Self {
        let causes = (0..alerts.len()).filter(|index| alerts[*index].can_have_effects()).collect();
        let open = alerts.iter().filter(|stored| stored.resolved.is_none());
        let failing = open.filter_map(|stored| stored.subject.strip_prefix("channel/")).map(str::to_owned).collect();
        Self { settings, alerts, silences, on_duty, now, causes, failing }
    }

    /// The alert's severity: its own if it has one, or else the one that the settings give its kind, or else the kind's
    /// default.
    pub fn severity(&self, stored: &StoredAlert) -> Severity {
        let own_severity = stored.detail("severity").and_then(Severity::parse);
        let kind = stored.alert.kind;
        own_severity.or(self.settings.alerting.severities.get(&kind).copied()).unwrap_or(kind.severity())
    }

    /// The alerts that explain `effect`. A cause that is silenced hides its effects too.
    fn causes_of(&self, effect: &StoredAlert) -> impl Iterator<Item = &StoredAlert> {
        self.causes.iter().map(|index| &self.alerts[*index]).filter(move |cause| cause.explains(effect))
    }

    fn silenced_until(&self, stored: &StoredAlert) -> Option<Timestamp> {
        self.silences.iter().filter(|silence| silence.covers(stored)).map(|silence| silence.until).max()
    }

    /// The time since which no cause and no silence has kept the alert from being sent. It is in the future while one
    /// does.
    pub(crate) fn free_since(&self, stored: &StoredAlert) -> Timestamp {
        let causes = self.causes_of(stored).map(|cause| cause.resolved.unwrap_or(Timestamp::MAX));
        causes.chain(self.silenced_until(stored)).fold(stored.opened, Timestamp::max)
    }

    /// Counts the open alerts that `cause` explains.
    pub(crate) fn count_effects(&self, cause: &StoredAlert) -> usize {
        if !cause.can_have_effects() {
            return 0;
        }
        self.open().filter(|effect| cause.explains(effect)).count()
    }

    /// The first command that is offered by one of the `source_quiet` alerts that `cause` explains.
    pub(crate) fn offer_among_effects(&self, cause: &StoredAlert) -> Option<&Value> {
        if !cause.can_have_effects() {
            return None;
        }
        self.open()
            .filter(|effect| cause.explains(effect) && effect.alert.kind == AlertKind::SourceQuiet)
            .find_map(|effect| effect.alert.details.get("offer"))
    }

    pub fn open(&self) -> impl Iterator<Item = &StoredAlert> {
        self.alerts.iter().filter(|stored| stored.resolved.is_none())
    }

    /// Turns a stored alert into the form in which it is shown.
    pub fn shown(&self, stored: &StoredAlert) -> OpenAlert {
        let Alert { kind, text, since, mut details, .. } = stored.alert.clone();
        details.shift_remove("severity");
        OpenAlert {
            id: stored.id,
            kind,
            severity: self.severity(stored),
            subject: stored.subject.clone(),
            cause: stored.cause.clone(),
            text,
            since,
            clients_see: kind.clients_see(),
            acknowledged: stored.acknowledged.clone(),
            silenced_until: self.silenced_until(stored).filter(|until| *until > self.now),
            hidden_by: self.causes_of(stored).find(|cause| cause.resolved.is_none()).map(|cause| cause.id),
            details,
        }
    }
}

/// The further members that an alert can have.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct AlertDetails {
    /// The sport of the record that the alert is about.
    #[schemars(skip_serializing_if = "Option::is_none")]
    sport: Option<String>,
    /// A command that would mend the cause.
    #[schemars(skip_serializing_if = "Option::is_none", extend("$ref" = "#/components/schemas/Command"))]
    offer: Option<Value>,
}
