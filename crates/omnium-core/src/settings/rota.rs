//! The shifts of a `[[rota]]`: on which days a person is on duty, and between which hours.

use jiff::civil::{Date, Time, Weekday};

use crate::base::error::InputError;
use crate::base::text::quote;

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The days on which a shift begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Days {
    /// Every week, from the first weekday to the last, which may be in the next week.
    OfTheWeek(Weekday, Weekday),
    /// A single date.
    One(Date),
}

/// The days and hours of a person's duty. A shift that ends no later than it begins runs into the next day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub(crate) days: Days,
    pub(crate) begins: Time,
    pub(crate) ends: Time,
}

impl Shift {
    pub(crate) fn parse(text: &str) -> Result<Self, InputError> {
        let hint = "write it like \"06:00-14:00\", \"mon-fri 22:00-06:00\" or \"2026-09-27 14:00-22:00\"";
        Self::from_text(text.trim()).ok_or_else(|| InputError::new(format!("{} is not a shift", quote(text)), hint))
    }

    fn from_text(text: &str) -> Option<Self> {
        let (days, hours) = text.rsplit_once(' ').unwrap_or(("mon-sun", text));
        let (begins, ends) = hours.split_once('-')?;
        let days = days.trim();
        let days = match days.parse() {
            Ok(date) => Days::One(date),
            Err(_) => {
                let (first, last) = days.split_once('-').unwrap_or((days, days));
                Days::OfTheWeek(weekday(first)?, weekday(last)?)
            }
        };
        Some(Self { days, begins: time_of_day(begins)?, ends: time_of_day(ends)? })
    }

    pub(crate) fn begins_on(self, day: Date) -> bool {
        match self.days {
            Days::One(date) => date == day,
            Days::OfTheWeek(first, last) => day.weekday().since(first) <= last.since(first),
        }
    }
}

/// Parses `HH:MM`. `24:00` is midnight.
pub(crate) fn time_of_day(text: &str) -> Option<Time> {
    if text == "24:00" { Some(Time::midnight()) } else { Time::strptime("%H:%M", text).ok() }
}

/// Parses a weekday's name, or at least its first three letters.
fn weekday(text: &str) -> Option<Weekday> {
    let index = DAYS.iter().position(|day| text.len() >= 3 && day.starts_with(&text.to_lowercase()))?;
    Weekday::from_monday_zero_offset(index as i8).ok()
}
