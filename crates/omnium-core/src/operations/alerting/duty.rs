//! Who is on duty: whoever has taken it, or else whoever the rota names.

use jiff::civil::{Date, Time, Weekday};
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use crate::base::error::InputError;
use crate::base::text::quote;
use crate::settings::Settings;

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OnDuty {
    pub person: String,
    pub since: Timestamp,
    pub until: Timestamp,
    /// Whether it was taken by a command, and not given by the rota.
    pub taken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Days {
    /// The first and the last, which may be in the next week.
    OfTheWeek(Weekday, Weekday),
    One(Date),
}

/// One that ends no later than it begins runs into the next day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    days: Days,
    begins: Time,
    ends: Time,
}

pub(crate) fn time_of_day(text: &str) -> Option<Time> {
    if text == "24:00" { Some(Time::midnight()) } else { Time::strptime("%H:%M", text).ok() }
}

fn weekday(text: &str) -> Option<Weekday> {
    let place = DAYS.iter().position(|day| text.len() >= 3 && day.starts_with(&text.to_lowercase()))?;
    Weekday::from_monday_zero_offset(place as i8).ok()
}

impl Shift {
    pub(crate) fn parse(text: &str) -> Result<Self, InputError> {
        let read = || {
            let (days, hours) = text.trim().rsplit_once(' ').unwrap_or(("mon-sun", text.trim()));
            let ((begins, ends), days) = (hours.split_once('-')?, days.trim());
            let (first, last) = days.split_once('-').unwrap_or((days, days));
            let days =
                days.parse().map(Days::One).ok().or_else(|| Some(Days::OfTheWeek(weekday(first)?, weekday(last)?)))?;
            Some(Self { days, begins: time_of_day(begins)?, ends: time_of_day(ends)? })
        };
        let hint = "write it like \"06:00-14:00\", \"mon-fri 22:00-06:00\" or \"2026-09-27 14:00-22:00\"";
        read().ok_or_else(|| InputError::new(format!("{} is not a shift", quote(text)), hint))
    }

    fn begins_on(self, day: Date) -> bool {
        match self.days {
            Days::One(own) => own == day,
            Days::OfTheWeek(first, last) => day.weekday().since(first) <= last.since(first),
        }
    }
}

impl OnDuty {
    /// Of shifts that overlap, one for a date comes before a weekly one, and then the one that began last.
    pub fn at(settings: &Settings, taken: Option<Self>, now: Timestamp) -> Option<Self> {
        let zone = &settings.timezone;
        let today = zone.to_datetime(now).date();
        let people = settings.alerting.rota.iter();
        let shifts = people.flat_map(|person| person.shifts.iter().map(move |shift| (person, *shift)));
        let under_way = shifts.flat_map(|(person, shift)| {
            let days = [today.yesterday().ok(), Some(today)].into_iter().flatten();
            days.filter(move |day| shift.begins_on(*day)).filter_map(move |day| {
                let last_day = day.checked_add(i64::from(shift.ends <= shift.begins).days()).ok()?;
                let [since, until] = [day.to_datetime(shift.begins), last_day.to_datetime(shift.ends)]
                    .map(|time| zone.to_timestamp(time));
                let duty = Self { person: person.name.clone(), since: since.ok()?, until: until.ok()?, taken: false };
                (duty.since..duty.until).contains(&now).then_some((matches!(shift.days, Days::One(_)), duty))
            })
        });
        let by_rota = || under_way.max_by_key(|(is_dated, duty)| (*is_dated, duty.since)).map(|(_, duty)| duty);
        taken.filter(|taken| taken.until > now).or_else(by_rota)
    }
}
