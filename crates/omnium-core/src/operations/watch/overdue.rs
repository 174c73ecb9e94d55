//! What should have happened by now, and has not. Only the last days are looked at, so that loading an old season
//! raises nothing.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp, ToSpan};
use serde_json::json;

use crate::base::error::StoreResult;
use crate::base::text::shorten;
use crate::model::alert::{Alert, AlertChange, AlertKind};
use crate::model::field::{BuiltinField, Status};
use crate::model::id::{Kind, RecordRef};
use crate::model::path::Path;
use crate::model::record::{Published, ResultStatus};
use crate::settings::Settings;
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

const DAYS_LOOKED_BACK: i64 = 2;
/// A fixture that starts within this time makes the desk live.
const WARM_UP: SignedDuration = SignedDuration::from_hours(1);

pub const KINDS: [AlertKind; 4] =
    [AlertKind::ResultMissing, AlertKind::ResultUnofficial, AlertKind::OverrideOpen, AlertKind::NobodyOnDuty];

struct OverdueCheck<'a> {
    settings: &'a Settings,
    record: &'a RecordRef,
    fixture: &'a Published,
    /// When it was last changed.
    changed: Timestamp,
    now: Timestamp,
}

/// Every alert of [`KINDS`] that should be open. Those in `open` are looked at however old they are.
pub fn watch(
    state: &mut dyn State,
    settings: &Settings,
    open: &[AlertChange],
    has_duty: bool,
    now: Timestamp,
) -> StoreResult<Vec<AlertChange>> {
    let today = settings.timezone.to_datetime(now).date();
    let days = (-DAYS_LOOKED_BACK..=1).filter_map(|offset| today.checked_add(offset.days()).ok()).map(IndexKey::day);
    let index_keys: Vec<IndexKey> = days.chain([IndexKey::status(Status::Live)]).collect();
    let mut records = BTreeSet::from_iter(state.with_any_index_key(Kind::Fixture, &index_keys)?);
    records.extend(open.iter().filter_map(|open| RecordRef::parse(&open.subject).ok()));
    let overridden = BTreeSet::from_iter(state.with_any_index_key(Kind::Fixture, &[IndexKey::overridden()])?);
    let fixtures = state.those_published(records.union(&overridden).cloned().collect())?;
    let times = state.log_times(&fixtures.iter().map(|(_, fixture)| fixture.revision).collect::<Vec<_>>())?;
    let mut alerts = Vec::new();
    let mut in_play = None;
    for ((record, fixture), changed) in fixtures.iter().zip(times) {
        let look = OverdueCheck { settings, record, fixture, changed, now };
        in_play = in_play.or(look.is_in_play().then_some(record));
        let mut found =
            Vec::from_iter(look.missing().or_else(|| look.unofficial()).filter(|_| records.contains(record)));
        if !found.is_empty() || overridden.contains(record) && look.is_over() {
            let record_state = state.record_state(record)?;
            let sources = json!(record_state.sources.keys().filter(|source| !source.is_derived()).collect::<Vec<_>>());
            found.iter_mut().for_each(|alert| drop(alert.details.insert("sources".to_owned(), sources.clone())));
            found.extend(look.overridden(&record_state));
        }
        alerts.extend(found.into_iter().map(|alert| AlertChange::of(record, alert.in_sport(fixture))));
    }
    if let Some(record) = in_play.filter(|_| !has_duty && !settings.alerting.rota.is_empty()) {
        let text = format!("nobody is on duty, and {record} is live or about to be");
        let alert = Alert::new(AlertKind::NobodyOnDuty, text, now).with("offer", json!({"type": "take_duty"}));
        alerts.push(AlertChange::of("duty", alert));
    }
    Ok(alerts)
}

impl OverdueCheck<'_> {
    fn is_late(&self, since: Timestamp, allowed: Option<SignedDuration>) -> bool {
        allowed.is_some_and(|allowed| self.now.duration_since(since) > allowed)
    }

    fn is_over(&self) -> bool {
        matches!(self.fixture.status(), Some(Status::Finished | Status::Abandoned | Status::Cancelled))
    }

    fn is_in_play(&self) -> bool {
        let is_near = self.fixture.start().is_some_and(|start| self.now.duration_since(start).abs() <= WARM_UP);
        self.fixture.status() == Some(Status::Live)
            || is_near && !self.is_over() && self.fixture.status() != Some(Status::Postponed)
    }

    /// A session of many hours is given until its stated end, and a running score for as long as it moves.
    fn missing(&self) -> Option<Alert> {
        if self.fixture.status() == Some(Status::Live)
            && self.is_late(self.changed, self.settings.alerting.result_after)
        {
            let text = format!("{} is still live, and has not changed since {:.0}", self.record, self.changed);
            return Some(Alert::new(AlertKind::ResultMissing, text, self.changed));
        }
        let start = self.fixture.start()?;
        let status = self.fixture.status();
        let end: Option<Timestamp> = self.fixture.text(BuiltinField::End).and_then(|end| end.parse().ok());
        let is_off = matches!(status, Some(Status::Postponed | Status::Cancelled | Status::Abandoned));
        let has_result =
            [BuiltinField::Result, BuiltinField::Outcome].iter().any(|field| !self.fixture.get(*field).is_null());
        let is_due = self.is_late(start, self.settings.alerting.result_after) && end.is_none_or(|end| end < self.now);
        let text = || format!("{} was to start at {start:.0}, and has no result", self.record);
        (is_due && !is_off && !has_result).then(|| Alert::new(AlertKind::ResultMissing, text(), start))
    }

    fn unofficial(&self) -> Option<Alert> {
        let is_due = self.fixture.result_status() == ResultStatus::Unofficial
            && self.is_late(self.changed, self.settings.alerting.official_after);
        is_due.then(|| {
            let text =
                format!("{} is over, has not changed since {:.0}, and is not official", self.record, self.changed);
            let offer = json!({"type": "make_official", "record": self.record, "seen": self.fixture.revision});
            Alert::new(AlertKind::ResultUnofficial, text, self.changed).with("offer", offer)
        })
    }

    /// Only one that keeps a source's value out. On an official result, a release would change nothing.
    fn overridden(&self, record_state: &RecordState) -> Option<Alert> {
        let is_spoken =
            |path: &&Path| record_state.sources.values().any(|source_values| source_values.get(&path.field).is_some());
        let paths: Vec<String> = record_state.overrides.keys().filter(is_spoken).map(ToString::to_string).collect();
        let is_due = self.is_over()
            && record_state.official_state.lock.is_none()
            && self.is_late(self.changed, self.settings.alerting.release_after);
        (is_due && !paths.is_empty()).then(|| {
            let text = format!("{} is over, and {} is still set by hand", self.record, shorten(&paths.join(", "), 200));
            let offer = json!({"type": "release", "record": self.record, "paths": paths});
            Alert::new(AlertKind::OverrideOpen, text, self.changed).with("offer", offer)
        })
    }
}
