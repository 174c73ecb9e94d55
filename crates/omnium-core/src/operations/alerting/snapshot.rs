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
    /// When it first showed. `alert.opens` can be earlier, as for a silence that began while no server ran.
    pub opened: Timestamp,
    pub resolved: Option<Timestamp>,
    pub acknowledged: Option<Attribution>,
}

/// An alert as people and programs are shown it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Alert")]
pub struct OpenAlert {
    pub id: i64,
    pub kind: AlertKind,
    pub severity: Severity,
    pub subject: String,
    pub cause: String,
    pub text: String,
    #[schemars(with = "TimeSchema")]
    pub since: Timestamp,
    pub clients_see: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acknowledged: Option<Attribution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<TimeSchema>")]
    pub silenced_until: Option<Timestamp>,
    /// The alert whose effect it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_by: Option<i64>,
    #[serde(flatten)]
    #[schemars(with = "AlertDetails")]
    pub details: Map<String, Value>,
}

pub struct AlertSnapshot<'a> {
    pub settings: &'a Settings,
    /// Those that are open, and those that have ended and may still have to be told. By id.
    pub alerts: Vec<StoredAlert>,
    /// Those that have ended lately too.
    pub silences: Vec<Silence>,
    pub on_duty: Option<OnDuty>,
    pub now: Timestamp,
    /// The places in `alerts` of those that can have effects.
    causes: Vec<usize>,
    /// The codes of the channels that take no messages.
    pub(crate) failing: Vec<String>,
}

impl StoredAlert {
    fn detail(&self, name: &str) -> Option<&str> {
        self.alert.details.get(name)?.as_str()
    }

    pub(crate) fn sport(&self) -> Option<&str> {
        self.detail("sport")
    }

    fn is_of_a_source(&self) -> bool {
        self.subject.starts_with("source/")
    }

    fn can_have_effects(&self) -> bool {
        use AlertKind::*;
        let kind = self.alert.kind;
        matches!(kind, DeliveryFailing | BuildFailing | WorkerSilent)
            || matches!(kind, SourceQuiet | UpstreamFailing) && self.is_of_a_source()
    }

    fn explains(&self, effect: &Self) -> bool {
        use AlertKind::*;
        let source = self.detail("source");
        match (self.alert.kind, effect.alert.kind) {
            // Whoever has it in hand knew nothing of this one.
            _ if self.acknowledged.as_ref().is_some_and(|signed| signed.time < effect.opened) => false,
            (SourceQuiet | UpstreamFailing, SourceQuiet | Disagreement) => {
                !effect.is_of_a_source() && effect.detail("source") == source
            }
            (SourceQuiet | UpstreamFailing, ResultMissing | ResultUnofficial) => {
                let sources = effect.alert.details.get("sources").and_then(Value::as_array);
                sources.is_some_and(|sources| sources.iter().any(|own| own.as_str() == source))
            }
            (SourceQuiet, RunFailed) | (DeliveryFailing, DestinationBehind) => self.subject == effect.subject,
            (BuildFailing, DestinationBehind) => effect.alert.details.contains_key("unbuilt"),
            (WorkerSilent, DestinationBehind) => ["worker/builder", "worker/delivery"].contains(&self.subject.as_str()),
            _ => false,
        }
    }
}

impl Silence {
    pub fn covers(&self, raised: &StoredAlert) -> bool {
        self.kind.is_none_or(|kind| kind == raised.alert.kind)
            && self.subject.as_ref().is_none_or(|glob| glob::matches(glob, &raised.subject))
            && self.sport.as_deref().is_none_or(|sport| raised.sport() == Some(sport))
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
        let causes = (0..alerts.len()).filter(|place| alerts[*place].can_have_effects()).collect();
        let open = alerts.iter().filter(|one| one.resolved.is_none());
        let failing = open.filter_map(|one| one.subject.strip_prefix("channel/")).map(str::to_owned).collect();
        Self { settings, alerts, silences, on_duty, now, causes, failing }
    }

    pub fn severity(&self, raised: &StoredAlert) -> Severity {
        let own = raised.detail("severity").and_then(Severity::parse);
        let kind = raised.alert.kind;
        own.or(self.settings.alerting.severities.get(&kind).copied()).unwrap_or(kind.severity())
    }

    /// A cause that is silenced hides its effects too.
    fn causes_of(&self, effect: &StoredAlert) -> impl Iterator<Item = &StoredAlert> {
        self.causes.iter().map(|place| &self.alerts[*place]).filter(move |cause| cause.explains(effect))
    }

    fn silenced_until(&self, raised: &StoredAlert) -> Option<Timestamp> {
        self.silences.iter().filter(|silence| silence.covers(raised)).map(|silence| silence.until).max()
    }

    /// Since when nothing has kept it from being sent. That is in the future while something does.
    pub(crate) fn free_since(&self, raised: &StoredAlert) -> Timestamp {
        let causes = self.causes_of(raised).map(|cause| cause.resolved.unwrap_or(Timestamp::MAX));
        causes.chain(self.silenced_until(raised)).fold(raised.opened, Timestamp::max)
    }

    pub(crate) fn effects_of(&self, cause: &StoredAlert) -> usize {
        let open = self.alerts.iter().filter(|effect| effect.resolved.is_none());
        if cause.can_have_effects() { open.filter(|effect| cause.explains(effect)).count() } else { 0 }
    }

    /// The first command that would mend one of its effects.
    pub(crate) fn offer_among_effects(&self, cause: &StoredAlert) -> Option<&Value> {
        let effects = cause.can_have_effects().then(|| self.open().filter(|effect| cause.explains(effect)))?;
        effects
            .filter(|effect| effect.alert.kind == AlertKind::SourceQuiet)
            .find_map(|effect| effect.alert.details.get("offer"))
    }

    pub fn open(&self) -> impl Iterator<Item = &StoredAlert> {
        self.alerts.iter().filter(|raised| raised.resolved.is_none())
    }

    pub fn shown(&self, raised: &StoredAlert) -> OpenAlert {
        let Alert { kind, text, since, mut details, .. } = raised.alert.clone();
        details.shift_remove("severity");
        OpenAlert {
            id: raised.id,
            kind,
            severity: self.severity(raised),
            subject: raised.subject.clone(),
            cause: raised.cause.clone(),
            text,
            since,
            clients_see: kind.clients_see(),
            acknowledged: raised.acknowledged.clone(),
            silenced_until: self.silenced_until(raised).filter(|until| *until > self.now),
            hidden_by: self.causes_of(raised).find(|cause| cause.resolved.is_none()).map(|cause| cause.id),
            details,
        }
    }
}

/// The members of [`OpenAlert::details`] that the API promises.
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
