//! What `derived` says of a fixture: its sides, and its result from play, from its rubbers, or from stated marks.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::play::FoldStart;
use super::{format, places, sides, tie};
use crate::Seq;
use crate::base::digest::Digest;
use crate::base::error::{InputError, StoreResult};
use crate::base::text::{quote, shorten, slug};
use crate::model::alert::{Alert, AlertKind, RecordAlert};
use crate::model::field::{BuiltinField, RESULT_ROW, Status};
use crate::model::id::{Kind, RecordRef, SourceCode};
use crate::model::record::Published;
use crate::model::rows::ResultRow;
use crate::model::{keyed_list, parse};
use crate::rules::resolve;
use crate::rules::resolve::Resolution;
use crate::settings::Settings;
use crate::sport::{Heat, PlayResult, RuleViolation, Rules, qualified};
use crate::state::record_state::RecordState;
use crate::state::store::State;

const MAX_VIOLATIONS_SHOWN: usize = 3;

/// The alerts that deriving a fixture has found, each with its cause. Their times are set later, by
/// `record_alerts::review`.
#[derive(Default)]
pub(crate) struct Findings(pub Vec<(String, RecordAlert)>);

impl Findings {
    /// Adds an alert. `offer` is a command that would mend what it reports.
    pub fn add(&mut self, cause: &str, kind: AlertKind, text: String, offer: Option<Value>) {
        let about = Digest::of(&text);
        let mut alert = Alert::new(kind, shorten(&text, 1_000), Default::default());
        if let Some(offer) = offer {
            alert.details.insert("offer".to_owned(), offer);
        }
        self.0.push((cause.to_owned(), RecordAlert { alert, about }));
    }
}

/// Works out what `derived` says about one fixture.
#[derive(Clone, Copy)]
pub(crate) struct FixtureDerivation<'a> {
    pub settings: &'a Settings,
    pub record: &'a RecordRef,
    /// The fixture's record state before the command.
    pub before: &'a RecordState,
    pub seq: Seq,
    /// The name of the event that [`super::event_to_ask`] gives, or `Null`.
    pub event_name: &'a Value,
    /// Whether the fixture's sides follow the fixtures that feed it, although it has started.
    pub follows_after_start: bool,
}

fn rules<'a>(settings: &'a Settings, resolution: &Resolution) -> Option<Result<Cow<'a, Rules>, InputError>> {
    settings.sports.rules(&|field| resolution.value(&field.into()))
}

impl FixtureDerivation<'_> {
    /// Whether what `derived` says about a fixture can depend on other fixtures.
    pub fn reads_others(settings: &Settings, record_state: &RecordState, resolution: &Resolution) -> bool {
        let sides = resolution.value(&BuiltinField::Sides.into());
        let by_rules = |rules: Cow<'_, Rules>| tie::can_be_a_tie(&rules, sides) || rules.has_qualifiers();
        record_state.qualifies
            || sides::planned_sides(record_state, resolution).is_some()
            || rules(settings, resolution).and_then(Result::ok).is_some_and(by_rules)
    }

    /// Brings what `derived` says in the record state up to date, and `resolution` with it.
    pub fn derive(
        &self,
        state: &mut dyn State,
        record_state: &mut RecordState,
        resolution: &mut Resolution,
    ) -> StoreResult<Findings> {
        let mut findings = Findings::default();
        let sides = self.sides(state, record_state, resolution, &mut findings)?;
        let format = format::of_event(self.settings, record_state, resolution, self.event_name);
        let has_new_sides = super::set_derived_value(record_state, BuiltinField::Sides, sides, self.seq);
        let has_new_format = super::set_derived_value(record_state, BuiltinField::Format, format, self.seq);
        if has_new_sides || has_new_format {
            *resolution = Resolution::of(self.settings, Kind::Fixture, record_state);
        }
        let mut play_result = None;
        let mut result = None;
        let mut ranked_for = None;
        record_state.qualifies = false;
        match rules(self.settings, resolution) {
            None => {}
            Some(Err(InputError { cause, hint })) => {
                findings.add("format", AlertKind::RuleBroken, format!("{}: {cause}; {hint}", self.record), None);
            }
            Some(Ok(mut rules)) => {
                let sides = resolution.value(&BuiltinField::Sides.into());
                play_result = self.result_of_play(record_state, resolution, &mut rules, &mut findings);
                if play_result.is_none() && tie::can_be_a_tie(&rules, sides) {
                    play_result = tie::result_of_rubbers(state, self.record, &rules, sides)?;
                }
                if let Some(play_result) = &mut play_result {
                    result = Some(std::mem::take(&mut play_result.result));
                } else if let Some((source, rows)) = ranked_result(record_state, resolution, &rules) {
                    ranked_for = Some(source);
                    result = Some(rows);
                }
                if let Some(rows) = &mut result
                    && rules.has_qualifiers()
                {
                    let status = match &play_result {
                        Some(play_result) => Some(play_result.status),
                        None => resolve::stated_value(record_state, resolution, BuiltinField::Status)
                            .as_str()
                            .and_then(Status::parse),
                    };
                    record_state.qualifies = true;
                    self.qualify(state, resolution, &rules, rows, status)?;
                }
            }
        }
        record_state.ranked_for = ranked_for;
        let result = result.filter(|rows| !rows.iter().all(parse::only_names_a_competitor));
        let values = [
            (BuiltinField::Status, play_result.as_ref().map(|play_result| play_result.status.name().into())),
            (BuiltinField::Result, result.map(Value::from)),
            (BuiltinField::Outcome, play_result.and_then(|play_result| play_result.outcome).map(Value::from)),
        ];
        let mut has_changed = false;
        for (field, value) in values {
            has_changed |= super::set_derived_value(record_state, field, value, self.seq);
        }
        if has_changed {
            *resolution = Resolution::of(self.settings, Kind::Fixture, record_state);
        }
        Ok(findings)
    }

    /// Folds the winning actions into a result, if they hold a `start`. `rules` become those in force at their end, and
    /// the actions that break them are added to `findings`.
    fn result_of_play(
        &self,
        record_state: &RecordState,
        resolution: &Resolution,
        rules: &mut Cow<'_, Rules>,
        findings: &mut Findings,
    ) -> Option<PlayResult> {
        let actions = resolution.winners.get(&BuiltinField::Actions.into())?;
        let start = FoldStart::of(self.settings, &actions.source, &|field| resolution.value(&field.into()))?.ok()?;
        let mut play = start.play(record_state);
        play.apply_all(start.sport, keyed_list::rows(&actions.value)).ok()?;
        if !play.has_started() {
            return None;
        }
        let mut play_result = play.result(start.sport).ok()?;
        *rules = Cow::Owned(play.rules(start.sport).ok()?);
        play_result.result = places::apply_hand_marks(play_result.result, record_state, rules.measured().is_some());
        if !play_result.violations.is_empty() {
            let line = |violation: &RuleViolation| {
                format!("action {}: {}; {}", quote(&violation.action), violation.rule, violation.hint)
            };
            let mut lines: Vec<String> = play_result.violations.iter().take(MAX_VIOLATIONS_SHOWN).map(line).collect();
            if play_result.violations.len() > lines.len() {
                lines.push("There are more".to_owned());
            }
            let record = self.record;
            let source = &actions.source;
            let sport = &start.sport.code;
            let text =
                format!("{record} has actions from {source} that break the rules of {sport}: {}", lines.join(". "));
            findings.add("rules", AlertKind::RuleBroken, text, None);
        }
        Some(play_result)
    }

    /// Gives `Q` and `q` to the rows that go through, taking the other heats of the stage into account. It does nothing
    /// if any row already says who qualifies.
    fn qualify(
        &self,
        state: &mut dyn State,
        resolution: &Resolution,
        rules: &Rules,
        rows: &mut [Value],
        status: Option<Status>,
    ) -> StoreResult<()> {
        let Some(rules) = rules.measured() else { return Ok(()) };
        if rows.iter().any(|row| ResultRow(row).qualified().is_some()) {
            return Ok(());
        }
        let value = |field: BuiltinField| resolution.value(&field.into());
        let mut others: Vec<(RecordRef, Arc<Published>)> =
            match (RecordRef::in_value(Kind::Event, value(BuiltinField::Event)), value(BuiltinField::Stage).as_str()) {
                (Some(event), Some(stage)) => places::fixtures_of_stage(state, &event, &slug(stage))?,
                _ => Vec::new(),
            };
        others.retain(|(record, _)| record != self.record);
        let heat = |rows, status| Heat { rows, is_finished: status == Some(Status::Finished) };
        let others = others.iter().map(|(_, other)| heat(other.rows(BuiltinField::Result), other.status()));
        let letters = qualified(rules, &std::iter::once(heat(&*rows, status)).chain(others).collect::<Vec<_>>());
        for (row, letter) in rows.iter_mut().filter_map(Value::as_object_mut).zip(letters) {
            if let Some(letter) = letter {
                row.insert("qualified".to_owned(), letter.into());
            }
            keyed_list::order_members(&RESULT_ROW, row);
        }
        Ok(())
    }
}

/// Adds ranks to the best source's result, if that states marks and no places. Returns the source and the ranked rows.
/// Places that a source does state are only checked, elsewhere.
fn ranked_result(
    record_state: &RecordState,
    resolution: &Resolution,
    rules: &Rules,
) -> Option<(SourceCode, Vec<Value>)> {
    let rules = rules.measured()?;
    let field = BuiltinField::Result.into();
    let stated = resolve::stated_winner(record_state, &field, resolution.ranking(&field), |_| true)?;
    if stated.source.is_hand() {
        return None;
    }
    let own = resolve::value_of_entry(record_state, &stated.entry, &field, resolution.ranking(&field))?;
    if ResultRow::all(&own).any(|row| row.rank().is_some() || row.is_winner()) {
        return None;
    }
    let rows = rules.ranked(keyed_list::rows(&stated.value))?;
    Some((stated.source, rows))
}
