//! What people can ask of the alert service.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Command, CommandType};
use crate::Seq;
use crate::base::error::InputError;
use crate::base::text::{quote, trim};
use crate::model::alert::AlertKind;
use crate::model::parse;
use crate::model::parse::ValueParser;
use crate::settings::Settings;
use crate::state::record_state::Attribution;

/// What is meant to last longer belongs in the settings, where it is not forgotten.
const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 30);
const DEFAULT_DUTY: SignedDuration = SignedDuration::from_hours(12);

#[derive(Clone, Debug, PartialEq)]
pub enum AlertCommand {
    /// The open alerts that fit all that is named.
    Acknowledge {
        ids: Option<Vec<i64>>,
        kind: Option<AlertKind>,
    },
    Silence(Silence),
    Unsilence(Seq),
    /// `None` leaves it to the rota.
    Duty(Option<OnDuty>),
}

fn until(settings: &Settings, text: &str, now: Timestamp) -> Result<Timestamp, InputError> {
    let hint = "give a length of time such as 2h, or a time such as 2026-09-27 18:00, up to 30 days ahead";
    let time = match trim(text).parse::<SignedDuration>() {
        Ok(length) => now.checked_add(length).ok(),
        Err(_) => ValueParser::in_zone(settings.timezone.clone()).instant(&text.into()).ok(),
    };
    let is_ahead = |time: &Timestamp| *time > now && time.duration_since(now) <= LONGEST;
    time.filter(is_ahead)
        .ok_or_else(|| InputError::new(format!("until {} is no time in the next 30 days", quote(text)), hint))
}

impl AlertCommand {
    /// `None` for a command of another sort.
    pub(crate) fn of(settings: &Settings, command: &Command, signed: &Attribution) -> Result<Option<Self>, InputError> {
        let kind = || command.text("kind").map(|kind| AlertKind::read("kind of alert", kind)).transpose();
        let until = || command.text("until").map(|text| until(settings, text, signed.time)).transpose();
        Ok(Some(match command.kind {
            CommandType::Acknowledge => Self::Acknowledge { ids: command.numbers("alerts"), kind: kind()? },
            CommandType::Silence => Self::Silence(Silence {
                id: signed.seq,
                kind: kind()?,
                subject: command.text("subject").map(|subject| trim(subject).to_owned()),
                sport: command.text("sport").map(parse::sport).transpose()?,
                until: until()?.unwrap_or(signed.time),
                by: signed.by.clone(),
                reason: command
                    .reason()
                    .ok_or_else(|| InputError::new("a silence needs a reason", "say why, for the next shift"))?,
            }),
            CommandType::Unsilence => Self::Unsilence(command.value("silence").as_i64().unwrap_or_default()),
            CommandType::TakeDuty => {
                let rota: Vec<&String> = settings.alerting.rota.iter().map(|person| &person.name).collect();
                let person = match command.text("person") {
                    Some(name) if name != signed.by => {
                        &settings
                            .alerting
                            .person(name)
                            .ok_or_else(|| InputError::unknown("person on the rota", name, &rota))?
                            .name
                    }
                    _ => &signed.by,
                };
                let until = until()?.or(signed.time.checked_add(DEFAULT_DUTY).ok()).unwrap_or(signed.time);
                Self::Duty(Some(OnDuty { person: person.clone(), since: signed.time, until, taken: true }))
            }
            CommandType::LeaveDuty => Self::Duty(None),
            _ => return Ok(None),
        }))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OnDuty {
    pub person: String,
    pub since: Timestamp,
    pub until: Timestamp,
    /// Whether it was taken by a command, and not given by the rota.
    pub taken: bool,
}

/// Keeps the alerts that fit all that it names from being sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Silence {
    /// The log entry that made it.
    pub id: Seq,
    pub kind: Option<AlertKind>,
    /// `*` stands for any text.
    pub subject: Option<String>,
    pub sport: Option<String>,
    pub until: Timestamp,
    pub by: String,
    pub reason: String,
}
