//! Who is on duty: whoever has taken it, or else whoever the rota names.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::decide::command::alerts::OnDuty;
use crate::settings::Settings;
use crate::settings::rota::{Days, Shift};

impl OnDuty {
    /// Who is on duty at `now`. A duty that a person has `taken` comes before the rota, until it ends.
    pub fn at(settings: &Settings, taken: Option<Self>, now: Timestamp) -> Option<Self> {
        match taken {
            Some(taken) if taken.until > now => Some(taken),
            _ => Self::by_rota(settings, now),
        }
    }

    /// Whoever the rota names at `now`. Of shifts that overlap, one for a date comes before a weekly one, and then the
    /// one that began last.
    fn by_rota(settings: &Settings, now: Timestamp) -> Option<Self> {
        let zone = &settings.timezone;
        let today = zone.to_datetime(now).date();
        let mut under_way = Vec::new();
        for person in &settings.alerting.rota {
            for shift in &person.shifts {
                // A shift that began yesterday can run into today.
                for day in [today.yesterday().ok(), Some(today)].into_iter().flatten() {
                    if let Some((since, until)) = shift_times(shift, day, zone)
                        && (since..until).contains(&now)
                    {
                        let is_dated = matches!(shift.days, Days::One(_));
                        under_way.push((is_dated, Self { person: person.name.clone(), since, until, taken: false }));
                    }
                }
            }
        }
        under_way.into_iter().max_by_key(|(is_dated, duty)| (*is_dated, duty.since)).map(|(_, duty)| duty)
    }
}

/// The start and end of the shift that begins on `day`. Returns `None` if the shift does not begin on that day.
fn shift_times(shift: &Shift, day: Date, zone: &TimeZone) -> Option<(Timestamp, Timestamp)> {
    if !shift.begins_on(day) {
        return None;
    }
    let last_day = if shift.ends <= shift.begins { day.tomorrow().ok()? } else { day };
    let since = zone.to_timestamp(day.to_datetime(shift.begins)).ok()?;
    let until = zone.to_timestamp(last_day.to_datetime(shift.ends)).ok()?;
    Some((since, until))
}
