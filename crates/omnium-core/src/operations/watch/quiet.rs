//! Sources that have gone quiet or report failures, and who could take over from them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::base::error::StoreResult;
use crate::base::text::slug;
use crate::model::alert::{Alert, AlertChange, AlertKind};
use crate::model::field::{BuiltinField, Field, Group, Status};
use crate::model::id::{Kind, RecordRef, SourceCode};
use crate::rules::official;
use crate::rules::resolve::Resolution;
use crate::settings::pulled_input::PulledInput;
use crate::settings::{Each, Input, Settings, Source};
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

const FAILURES_FOR_ALERT: i64 = 2;

/// The last sign of life of an input, or of a screen on one fixture.
#[derive(Clone, Debug, PartialEq)]
pub struct LastHeard {
    pub source: SourceCode,
    /// Empty for a heartbeat that names no input: it speaks for them all.
    pub input: String,
    pub record: Option<RecordRef>,
    pub heard: Option<Timestamp>,
    /// Failed checks reported in a row, with the last one's error and the first one's time.
    pub failures: i64,
    pub error: String,
    pub failing_since: Option<Timestamp>,
}

/// A page whose last pull failed. No heartbeat makes up for it.
#[derive(Clone, Debug, PartialEq)]
pub struct FailedPull {
    pub source: SourceCode,
    pub input: String,
    pub page: String,
    pub error: String,
    pub since: Timestamp,
}

/// Every alert of [`KINDS`] that should be open, and the commands that `auto_switch` sends.
#[derive(Debug, Default)]
pub struct QuietReport {
    pub alerts: Vec<AlertChange>,
    pub take_overs: Vec<Value>,
}

pub const KINDS: [AlertKind; 2] = [AlertKind::SourceQuiet, AlertKind::UpstreamFailing];

struct QuietWatcher<'a> {
    settings: &'a Settings,
    pulses: &'a [LastHeard],
    failed: &'a [FailedPull],
    now: Timestamp,
}

struct QuietSpell {
    since: Timestamp,
    /// Why that is too long.
    reason: String,
}

pub fn watch(
    state: &mut dyn State,
    settings: &Settings,
    pulses: &[LastHeard],
    failed: &[FailedPull],
    now: Timestamp,
) -> StoreResult<QuietReport> {
    let watcher = QuietWatcher { settings, pulses, failed, now };
    let mut watch = QuietReport { alerts: watcher.source_alerts(), take_overs: Vec::new() };
    if failed.is_empty()
        && settings.sources.iter().flat_map(|source| &source.inputs).all(|input| input.quiet_after.is_none())
    {
        return Ok(watch);
    }
    let live = state
        .with_any_index_key(Kind::Fixture, &[IndexKey::status(Status::Live), IndexKey::status(Status::Interrupted)])?;
    for (record, record_state) in live.iter().zip(state.record_states(&live)?) {
        watcher.watch_fixture(record, &record_state, &mut watch);
    }
    Ok(watch)
}

impl QuietWatcher<'_> {
    /// Of the input as a whole, or on one fixture.
    fn silence(&self, source: &Source, input: &Input, on: Option<(&RecordRef, &RecordState)>) -> Option<QuietSpell> {
        self.failure(source, input, on).or_else(|| self.lapse(source, input, on.map(|(record, _)| record)))
    }

    /// A page that fails silences the input on the fixtures that are on that page.
    fn failure(&self, source: &Source, input: &Input, on: Option<(&RecordRef, &RecordState)>) -> Option<QuietSpell> {
        let pulled = PulledInput { settings: self.settings, source, input, pull: input.pull.as_ref()? };
        let page = on.and_then(|(record, record_state)| match pulled.pull.each? {
            Each::Fixture => Some(record.id.to_string()),
            Each::Day => Some(record_state.published.as_ref()?.day(pulled.zone())?.to_string()),
            Each::Sport => {
                let sport = record_state.published.as_ref()?.text(BuiltinField::Sport)?;
                pulled.pull.sports.iter().find(|code| slug(code) == sport).cloned()
            }
        });
        let own = self.failed.iter().filter(|failed| failed.source == source.code && failed.input == input.code);
        let first = own
            .filter(|failed| page.as_ref().is_none_or(|page| *page == failed.page))
            .min_by_key(|failed| (failed.since, &failed.page))?;
        Some(QuietSpell { since: first.since, reason: format!("when a pull failed ({})", first.error) })
    }

    fn lapse(&self, source: &Source, input: &Input, record: Option<&RecordRef>) -> Option<QuietSpell> {
        let allowed = input.quiet_after?;
        let own = self
            .pulses
            .iter()
            .filter(|pulse| pulse.source == source.code && (pulse.input.is_empty() || pulse.input == input.code));
        let heard = |about: Option<&RecordRef>| {
            own.clone().filter(|pulse| pulse.record.as_ref() == about).filter_map(|pulse| pulse.heard).max()
        };
        let declared = self.settings.saved.source_epochs.get(&source.code).map(|source_epoch| source_epoch.declared);
        let since = record.and_then(|record| heard(Some(record))).or(heard(None)).max(declared)?;
        (self.now.duration_since(since) > allowed)
            .then(|| QuietSpell { since, reason: format!("more than the {allowed:#} allowed") })
    }

    /// A source is quiet on a fixture when all of its inputs that have spoken of it are.
    fn silence_on(&self, source: &Source, record: &RecordRef, record_state: &RecordState) -> Option<QuietSpell> {
        let names =
            || record_state.sources.get(&source.code).into_iter().flat_map(|source_values| source_values.newest.keys());
        let has_spoken = |input: &&Input| names().any(|name| name.input() == input.code);
        let spoken: Vec<&Input> = source.inputs.iter().filter(has_spoken).collect();
        let inputs = if spoken.is_empty() { source.inputs.iter().collect() } else { spoken };
        let silences: Option<Vec<QuietSpell>> =
            inputs.into_iter().map(|input| self.silence(source, input, Some((record, record_state)))).collect();
        silences?.into_iter().max_by_key(|silence| silence.since)
    }

    fn source_alerts(&self) -> Vec<AlertChange> {
        let mut alerts = Vec::new();
        for source in &self.settings.sources {
            let mut open = |input: &str, cause: &str, alert: Alert| {
                let subject = format!("source/{}", source.name_with(input));
                let alert = alert.with("source", source.code.as_str());
                alerts.push(AlertChange { subject, cause: cause.to_owned(), alert: Some(alert) });
            };
            for input in &source.inputs {
                if let Some(silence) = self.silence(source, input, None) {
                    open(
                        &input.code,
                        "quiet",
                        silence.alert(format!("{} {}", source.name_with(&input.code), silence.words())),
                    );
                }
            }
            let failing =
                self.pulses.iter().filter(|pulse| pulse.source == source.code && pulse.failures >= FAILURES_FOR_ALERT);
            for pulse in failing {
                let text = format!(
                    "{} has failed {} checks in a row: {}",
                    source.name_with(&pulse.input),
                    pulse.failures,
                    pulse.error
                );
                open(
                    &pulse.input,
                    "upstream",
                    Alert::new(AlertKind::UpstreamFailing, text, pulse.failing_since.unwrap_or(self.now)),
                );
            }
        }
        alerts
    }

    fn watch_fixture(&self, record: &RecordRef, record_state: &RecordState, watch: &mut QuietReport) {
        let resolution = Resolution::of(self.settings, Kind::Fixture, record_state);
        for source in self.settings.sources.iter().filter(|_| record_state.official_state.lock.is_none()) {
            let holder = |field: &Field| resolution.winners.get(field).map(|winner| &winner.source);
            // What is worked out from a source's play stands still with it.
            let holds_play = holder(&BuiltinField::Actions.into()) == Some(&source.code);
            let holds =
                |field: &Field| holder(field).is_some_and(|own| *own == source.code || holds_play && own.is_derived());
            let held: Vec<Field> = official::result_fields(Kind::Fixture).filter(holds).collect();
            let Some(silence) = self.silence_on(source, record, record_state).filter(|_| !held.is_empty()) else {
                continue;
            };
            let groups: BTreeSet<Group> = held.iter().map(|field| field.group(Kind::Fixture)).collect();
            let names = groups.iter().map(Group::to_string).collect::<Vec<_>>().join(" and ");
            let mut text = format!(
                "{} holds the {names} of {record}, which is live, and {}. Its last values stay",
                source.code,
                silence.words()
            );
            let next = self.next_active(record, record_state, &resolution, &held);
            text += &next
                .as_ref()
                .map_or("; no other source is active".to_owned(), |next| format!("; {next} can take over"));
            let alert = silence.alert(text).with("source", source.code.as_str());
            let mut alert = record_state.published.iter().fold(alert, |alert, fixture| alert.in_sport(fixture));
            if let Some(next) = next {
                let mut offer = json!({"type": "take_over", "record": record, "source": next, "groups": groups});
                alert = alert.with("offer", offer.clone());
                // Sources that each have only some of the fields would take over from one another for ever.
                let is_taken_since = groups
                    .iter()
                    .filter_map(|group| record_state.taken_over.get(group))
                    .any(|taken| taken.source != source.code && taken.signed.time > silence.since);
                if self.settings.auto_switch
                    && !is_taken_since
                    && record_state.switched_back.is_none_or(|switched| switched < silence.since)
                {
                    offer["reason"] = format!("{} {}", source.code, silence.words()).into();
                    watch.take_overs.push(offer);
                }
            }
            watch.alerts.push(AlertChange {
                subject: record.to_string(),
                cause: format!("quiet/{}", source.code),
                alert: Some(alert),
            });
        }
    }

    /// The highest source on the list that is not quiet and has a value for one of the fields.
    fn next_active(
        &self,
        record: &RecordRef,
        record_state: &RecordState,
        resolution: &Resolution,
        fields: &[Field],
    ) -> Option<SourceCode> {
        let mut listed =
            fields.iter().flat_map(|field| resolution.ranking(field).sources.iter().map(move |code| (field, code)));
        let is_active = |(field, code): &(&Field, &SourceCode)| {
            let code = &code.source();
            let has_value =
                record_state.sources.get(code).is_some_and(|source_values| source_values.get(field).is_some());
            has_value
                && self
                    .settings
                    .source(code.as_str())
                    .is_ok_and(|source| self.silence_on(source, record, record_state).is_none())
        };
        listed.find(is_active).map(|(_, code)| code.source())
    }
}

impl QuietSpell {
    fn words(&self) -> String {
        format!("has been quiet since {:.0}, {}", self.since, self.reason)
    }

    fn alert(&self, text: String) -> Alert {
        Alert::new(AlertKind::SourceQuiet, text, self.since)
    }
}
