//! The shifts of a `[[rota]]`: on which days a person is on duty, and between which hours.

use jiff::civil::{Date, Time, Weekday};

use crate::base::error::InputError;
use crate::base::text::quote;

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Days {
    /// The first and the last, which may be in the next week.
    OfTheWeek(Weekday, Weekday),
    One(Date),
}

/// One that ends no later than it begins runs into the next day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub(crate) days: Days,
    pub(crate) begins: Time,
    pub(crate) ends: Time,
}

impl Shift {
    pub(crate) fn parse(text: &str) -> Result<Self, InputError> {
        let read = || {
            let (days, hours) = text.trim().rsplit_once(' ').unwrap_or(("mon-sun", text.trim()));
            let (begins, ends) = hours.split_once('-')?;
            let days = days.trim();
            let (first, last) = days.split_once('-').unwrap_or((days, days));
            let days =
                days.parse().map(Days::One).ok().or_else(|| Some(Days::OfTheWeek(weekday(first)?, weekday(last)?)))?;
            Some(Self { days, begins: time_of_day(begins)?, ends: time_of_day(ends)? })
        };
        let hint = "write it like \"06:00-14:00\", \"mon-fri 22:00-06:00\" or \"2026-09-27 14:00-22:00\"";
        read().ok_or_else(|| InputError::new(format!("{} is not a shift", quote(text)), hint))
    }

    pub(crate) fn begins_on(self, day: Date) -> bool {
        match self.days {
            Days::One(own) => own == day,
            Days::OfTheWeek(first, last) => day.weekday().since(first) <= last.since(first),
        }
    }
}

pub(crate) fn time_of_day(text: &str) -> Option<Time> {
    if text == "24:00" { Some(Time::midnight()) } else { Time::strptime("%H:%M", text).ok() }
}

fn weekday(text: &str) -> Option<Weekday> {
    let place = DAYS.iter().position(|day| text.len() >= 3 && day.starts_with(&text.to_lowercase()))?;
    Weekday::from_monday_zero_offset(place as i8).ok()
}
