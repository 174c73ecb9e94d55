//! The commands that people send to the alert service: acknowledgements, silences and duties.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::args::NewSilence;
use crate::Seq;
use crate::base::error::InputError;
use crate::base::schema::TimeSchema;
use crate::base::text::{quote, trim};
use crate::decide::draft::DecisionDraft;
use crate::model::alert::AlertKind;
use crate::model::parse;
use crate::model::parse::ValueParser;
use crate::model::refusal::Refusal;
use crate::settings::Settings;

/// How far ahead a silence or a duty may end. What is meant to last longer belongs in the settings, where it is not
/// forgotten.
const MAX_UNTIL_AHEAD: SignedDuration = SignedDuration::from_hours(24 * 30);
const DEFAULT_DUTY_LENGTH: SignedDuration = SignedDuration::from_hours(12);

/// What a decided command asks the alert service to do.
#[derive(Clone, Debug, PartialEq)]
pub enum AlertCommand {
    /// Acknowledges the open alerts that match both `ids` and `kind`. `None` matches every alert.
    Acknowledge {
        ids: Option<Vec<i64>>,
        kind: Option<AlertKind>,
    },
    Silence(Silence),
    /// Ends the silence with this id.
    Unsilence(Seq),
    /// Puts a person on duty. `None` leaves the duty to the rota again.
    Duty(Option<OnDuty>),
}

/// Parses the end of a silence or a duty, which is given as a time or as a length of time from `now`.
fn read_until(settings: &Settings, text: &str, now: Timestamp) -> Result<Timestamp, InputError> {
    let hint = "give a length of time such as 2h, or a time such as 2026-09-27 18:00, up to 30 days ahead";
    let time = match trim(text).parse::<SignedDuration>() {
        Ok(length) => now.checked_add(length).ok(),
        Err(_) => ValueParser::in_zone(settings.timezone.clone()).instant(&text.into()).ok(),
    };
    match time {
        Some(time) if time > now && time.duration_since(now) <= MAX_UNTIL_AHEAD => Ok(time),
        _ => Err(InputError::new(format!("until {} is no time in the next 30 days", quote(text)), hint)),
    }
}

fn read_kind(name: Option<&str>) -> Result<Option<AlertKind>, InputError> {
    name.map(|name| AlertKind::read("kind of alert", name)).transpose()
}

pub(super) fn acknowledge(
    draft: &mut DecisionDraft<'_>,
    ids: Option<Vec<i64>>,
    kind: Option<&str>,
) -> Result<(), Refusal> {
    draft.alert_command = Some(AlertCommand::Acknowledge { ids, kind: read_kind(kind)? });
    Ok(())
}

pub(super) fn silence(draft: &mut DecisionDraft<'_>, args: &NewSilence) -> Result<(), Refusal> {
    let signed = &draft.signed;
    let no_reason = || InputError::new("a silence needs a reason", "say why, for the next shift");
    let silence = Silence {
        id: signed.seq,
        kind: read_kind(args.kind.as_deref())?,
        subject: args.subject.as_deref().map(|subject| trim(subject).to_owned()),
        sport: args.sport.as_deref().map(parse::sport).transpose()?,
        until: read_until(&draft.settings, &args.until, signed.time)?,
        by: signed.by.clone(),
        reason: signed.reason.clone().ok_or_else(no_reason)?,
    };
    draft.alert_command = Some(AlertCommand::Silence(silence));
    Ok(())
}

pub(super) fn take_duty(
    draft: &mut DecisionDraft<'_>,
    until: Option<&str>,
    person: Option<&str>,
) -> Result<(), Refusal> {
    let signed = &draft.signed;
    let alerting = &draft.settings.alerting;
    let person = match person {
        Some(name) if name != signed.by => {
            let rota: Vec<&String> = alerting.rota.iter().map(|person| &person.name).collect();
            let Some(person) = alerting.person(name) else {
                return Err(InputError::unknown("person on the rota", name, &rota).into());
            };
            person.name.clone()
        }
        _ => signed.by.clone(),
    };
    let until = match until {
        Some(text) => read_until(&draft.settings, text, signed.time)?,
        None => signed.time.checked_add(DEFAULT_DUTY_LENGTH).unwrap_or(signed.time),
    };
    draft.alert_command = Some(AlertCommand::Duty(Some(OnDuty { person, since: signed.time, until, taken: true })));
    Ok(())
}

/// The person who is on duty, and for what time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OnDuty {
    pub person: String,
    #[schemars(with = "TimeSchema")]
    pub since: Timestamp,
    #[schemars(with = "TimeSchema")]
    pub until: Timestamp,
    /// Whether the duty was taken by a command, and not given by the rota.
    pub taken: bool,
}

/// A silence, which stops the sending of alerts that match its `kind`, `subject` and `sport`. A member that is null
/// matches every alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Silence {
    /// The silence's id, which is the number of the log entry that made it.
    pub id: Seq,
    pub kind: Option<AlertKind>,
    /// A pattern for the subjects of the alerts to silence, in which `*` stands for any text.
    pub subject: Option<String>,
    pub sport: Option<String>,
    #[schemars(with = "TimeSchema")]
    pub until: Timestamp,
    pub by: String,
    pub reason: String,
}
