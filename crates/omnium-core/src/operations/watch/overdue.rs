//! Raises alerts for what should have happened by now, and has not. Only the last few days are looked at, so that
//! loading an old season raises nothing.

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

const LOOKBACK_DAYS: i64 = 2;
/// A fixture counts as in play for this long before and after its start, so that somebody should be on duty.
const IN_PLAY_MARGIN: SignedDuration = SignedDuration::from_hours(1);

/// The kinds of alert that [`watch`] opens and ends.
pub const KINDS: [AlertKind; 4] =
    [AlertKind::ResultMissing, AlertKind::ResultUnofficial, AlertKind::OverrideOpen, AlertKind::NobodyOnDuty];

/// One fixture that is being checked for what is overdue.
struct OverdueCheck<'a> {
    settings: &'a Settings,
    record: &'a RecordRef,
    fixture: &'a Published,
    /// When the fixture last changed.
    changed: Timestamp,
    now: Timestamp,
}

/// Lists every alert of [`KINDS`] that should be open. The fixtures of the alerts in `open` are checked however old
/// they are.
pub fn watch(
    state: &mut dyn State,
    settings: &Settings,
    open: &[AlertChange],
    is_anyone_on_duty: bool,
    now: Timestamp,
) -> StoreResult<Vec<AlertChange>> {
    let today = settings.timezone.to_datetime(now).date();
    let days = (-LOOKBACK_DAYS..=1).filter_map(|offset| today.checked_add(offset.days()).ok()).map(IndexKey::day);
    let index_keys: Vec<IndexKey> = days.chain([IndexKey::status(Status::Live)]).collect();
    let mut records = BTreeSet::from_iter(state.with_any_index_key(Kind::Fixture, &index_keys)?);
    records.extend(open.iter().filter_map(|open| RecordRef::parse(&open.subject).ok()));
    let overridden = BTreeSet::from_iter(state.with_any_index_key(Kind::Fixture, &[IndexKey::overridden()])?);
    let fixtures = state.filter_published(records.union(&overridden).cloned().collect())?;
    let times = state.log_times(&fixtures.iter().map(|(_, fixture)| fixture.revision).collect::<Vec<_>>())?;
    let mut alerts = Vec::new();
    let mut in_play = None;
    for ((record, fixture), changed) in fixtures.iter().zip(times) {
        let check = OverdueCheck { settings, record, fixture, changed, now };
        if in_play.is_none() && check.is_in_play() {
            in_play = Some(record);
        }
        let mut found = Vec::new();
        if records.contains(record) {
            found.extend(check.missing_result().or_else(|| check.unofficial_result()));
        }
        if !found.is_empty() || (overridden.contains(record) && check.is_over()) {
            let record_state = state.record_state(record)?;
            let sources = json!(record_state.sources.keys().filter(|source| !source.is_derived()).collect::<Vec<_>>());
            for alert in &mut found {
                alert.details.insert("sources".to_owned(), sources.clone());
            }
            found.extend(check.open_override(&record_state));
        }
        alerts.extend(found.into_iter().map(|alert| AlertChange::of(record, alert.with_sport_of(fixture))));
    }
    if let Some(record) = in_play
        && !is_anyone_on_duty
        && !settings.alerting.rota.is_empty()
    {
        let text = format!("nobody is on duty, and {record} is live or about to be");
        let alert = Alert::new(AlertKind::NobodyOnDuty, text, now).with("offer", json!({"type": "take_duty"}));
        alerts.push(AlertChange::of("duty", alert));
    }
    Ok(alerts)
}

impl OverdueCheck<'_> {
    /// Whether more than `allowed` has passed since `since`. A limit of `None` is turned off.
    fn is_late(&self, since: Timestamp, allowed: Option<SignedDuration>) -> bool {
        allowed.is_some_and(|allowed| self.now.duration_since(since) > allowed)
    }

    fn is_over(&self) -> bool {
        matches!(self.fixture.status(), Some(Status::Finished | Status::Abandoned | Status::Cancelled))
    }

    fn is_in_play(&self) -> bool {
        let is_near = self.fixture.start().is_some_and(|start| self.now.duration_since(start).abs() <= IN_PLAY_MARGIN);
        self.fixture.status() == Some(Status::Live)
            || is_near && !self.is_over() && self.fixture.status() != Some(Status::Postponed)
    }

    /// The alert for a fixture whose result is overdue. A session of many hours is given until its stated end, and a
    /// live score for as long as it keeps changing.
    fn missing_result(&self) -> Option<Alert> {
        if self.fixture.status() == Some(Status::Live)
            && self.is_late(self.changed, self.settings.alerting.result_after)
        {
            let text = format!("{} is still live, and has not changed since {:.0}", self.record, self.changed);
            return Some(Alert::new(AlertKind::ResultMissing, text, self.changed));
        }
        let start = self.fixture.start()?;
        let status = self.fixture.status();
        let end: Option<Timestamp> = self.fixture.text(BuiltinField::End).and_then(|end| end.parse().ok());
        let is_called_off = matches!(status, Some(Status::Postponed | Status::Cancelled | Status::Abandoned));
        let has_result =
            [BuiltinField::Result, BuiltinField::Outcome].iter().any(|field| !self.fixture.get(*field).is_null());
        let is_due = self.is_late(start, self.settings.alerting.result_after) && end.is_none_or(|end| end < self.now);
        if !is_due || is_called_off || has_result {
            return None;
        }
        let text = format!("{} was to start at {start:.0}, and has no result", self.record);
        Some(Alert::new(AlertKind::ResultMissing, text, start))
    }

    /// The alert for a result that has stayed unofficial for too long.
    fn unofficial_result(&self) -> Option<Alert> {
        let is_due = self.fixture.result_status() == ResultStatus::Unofficial
            && self.is_late(self.changed, self.settings.alerting.official_after);
        if !is_due {
            return None;
        }
        let text = format!("{} is over, has not changed since {:.0}, and is not official", self.record, self.changed);
        let offer = json!({"type": "make_official", "record": self.record, "seen": self.fixture.revision});
        Some(Alert::new(AlertKind::ResultUnofficial, text, self.changed).with("offer", offer))
    }

    /// The alert for overrides that are left on a fixture that is over. Only an override that keeps a source's value
    /// out counts. An official result gets no alert, since a release would change nothing there.
    fn open_override(&self, record_state: &RecordState) -> Option<Alert> {
        let has_source_value =
            |path: &&Path| record_state.sources.values().any(|source_values| source_values.get(&path.field).is_some());
        let paths: Vec<String> =
            record_state.overrides.keys().filter(has_source_value).map(ToString::to_string).collect();
        let is_due = self.is_over()
            && record_state.official_state.lock.is_none()
            && self.is_late(self.changed, self.settings.alerting.release_after);
        if !is_due || paths.is_empty() {
            return None;
        }
        let text = format!("{} is over, and {} is still set by hand", self.record, shorten(&paths.join(", "), 200));
        let offer = json!({"type": "release", "record": self.record, "paths": paths});
        Some(Alert::new(AlertKind::OverrideOpen, text, self.changed).with("offer", offer))
    }
}
