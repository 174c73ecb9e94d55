//! Who is on duty: whoever has taken it, or else whoever the rota names.

use jiff::{Timestamp, ToSpan};

use crate::decide::command::alerts::OnDuty;
use crate::settings::Settings;
use crate::settings::rota::Days;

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
