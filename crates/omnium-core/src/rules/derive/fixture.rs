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
use crate::model::{keyed_list, parse};
use crate::rules::resolve;
use crate::rules::resolve::Resolution;
use crate::settings::Settings;
use crate::sport::{Heat, PlayResult, RuleViolation, Rules, qualified};
use crate::state::record_state::RecordState;
use crate::state::store::State;

const MAX_BREACHES_SHOWN: usize = 3;

/// What is amiss, by cause. An alert's time is the reviewer's to set.
#[derive(Default)]
pub(crate) struct Findings(pub Vec<(String, RecordAlert)>);

impl Findings {
    pub fn add(&mut self, cause: &str, kind: AlertKind, text: String, offer: Option<Value>) {
        let about = Digest::of(&text);
        let mut alert = Alert::new(kind, shorten(&text, 1_000), Default::default());
        alert.details.extend(offer.map(|offer| ("offer".to_owned(), offer)));
        self.0.push((cause.to_owned(), RecordAlert { alert, about }));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct FixtureDerivation<'a> {
    pub settings: &'a Settings,
    pub record: &'a RecordRef,
    pub before: &'a RecordState,
    pub seq: Seq,
    /// That of [`super::event_to_ask`].
    pub event_name: &'a Value,
    /// Whether its sides follow the fixtures that feed it although it has started.
    pub follows_anyway: bool,
}

fn rules<'a>(settings: &'a Settings, resolution: &Resolution) -> Option<Result<Cow<'a, Rules>, InputError>> {
    settings.sports.rules(&|field| resolution.value(&field.into()))
}

impl FixtureDerivation<'_> {
    /// Whether other fixtures can have a say in it.
    pub fn reads_others(settings: &Settings, record_state: &RecordState, resolution: &Resolution) -> bool {
        let sides = resolution.value(&BuiltinField::Sides.into());
        let by_rules = |rules: Cow<'_, Rules>| tie::can_be_one(&rules, sides) || rules.has_qualifiers();
        record_state.qualifies
            || sides::plan(record_state, resolution).is_some()
            || rules(settings, resolution).and_then(Result::ok).is_some_and(by_rules)
    }

    /// Brings what `derived` says in the sheet up to date, and `resolution` with it.
    pub fn derive(
        &self,
        state: &mut dyn State,
        record_state: &mut RecordState,
        resolution: &mut Resolution,
    ) -> StoreResult<Findings> {
        let mut findings = Findings::default();
        let sides = self.sides(state, record_state, resolution, &mut findings)?;
        let format = format::of_event(self.settings, record_state, resolution, self.event_name);
        if super::state(record_state, BuiltinField::Sides, sides, self.seq)
            | super::state(record_state, BuiltinField::Format, format, self.seq)
        {
            *resolution = Resolution::of(self.settings, Kind::Fixture, record_state);
        }
        let mut account = None;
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
                account = self.played(record_state, resolution, &mut rules, &mut findings);
                if account.is_none() && tie::can_be_one(&rules, sides) {
                    account = tie::account(state, self.record, &rules, sides)?;
                }
                (ranked_for, result) = match &mut account {
                    Some(account) => (None, Some(std::mem::take(&mut account.result))),
                    None => ranked(record_state, resolution, &rules).unzip(),
                };
                let stated = || {
                    resolve::stated_value(record_state, resolution, BuiltinField::Status)
                        .as_str()
                        .and_then(Status::parse)
                };
                if let Some(rows) = result.as_mut().filter(|_| rules.has_qualifiers()) {
                    let status = account.as_ref().map(|account| account.status).or_else(stated);
                    record_state.qualifies = true;
                    self.qualify(state, resolution, &rules, rows, status)?;
                }
            }
        }
        record_state.ranked_for = ranked_for;
        let result = result.filter(|rows| !rows.iter().all(parse::only_names_a_competitor));
        let values = [
            (BuiltinField::Status, account.as_ref().map(|account| account.status.name().into())),
            (BuiltinField::Result, result.map(Value::from)),
            (BuiltinField::Outcome, account.and_then(|account| account.outcome).map(Value::from)),
        ];
        if values.map(|(field, value)| super::state(record_state, field, value, self.seq)).contains(&true) {
            *resolution = Resolution::of(self.settings, Kind::Fixture, record_state);
        }
        Ok(findings)
    }

    /// What the winning actions amount to, if they hold a `start`. `rules` become those in force at their end.
    fn played(
        &self,
        record_state: &RecordState,
        resolution: &Resolution,
        rules: &mut Cow<'_, Rules>,
        findings: &mut Findings,
    ) -> Option<PlayResult> {
        let actions = resolution.winners.get(&BuiltinField::Actions.into())?;
        let start = FoldStart::of(self.settings, &actions.source, &|field| resolution.value(&field.into()))?.ok()?;
        let mut play = start.play(record_state);
        play.take_all(start.sport, keyed_list::rows(&actions.value)).ok().filter(|_| play.has_started())?;
        let mut account = play.account(start.sport).ok()?;
        *rules = Cow::Owned(play.rules(start.sport).ok()?);
        account.result = places::heed_marks(account.result, record_state, rules.measured().is_some());
        if !account.violations.is_empty() {
            let line = |violation: &RuleViolation| {
                format!("action {}: {}; {}", quote(&violation.action), violation.rule, violation.hint)
            };
            let mut lines: Vec<String> = account.violations.iter().take(MAX_BREACHES_SHOWN).map(line).collect();
            lines.extend((account.violations.len() > lines.len()).then(|| "There are more".to_owned()));
            let record = self.record;
            let source = &actions.source;
            let sport = &start.sport.code;
            let text =
                format!("{record} has actions from {source} that break the rules of {sport}: {}", lines.join(". "));
            findings.add("rules", AlertKind::RuleBroken, text, None);
        }
        Some(account)
    }

    /// Gives `Q` and `q`, with an eye on the other heats of the stage.
    fn qualify(
        &self,
        state: &mut dyn State,
        resolution: &Resolution,
        rules: &Rules,
        rows: &mut [Value],
        status: Option<Status>,
    ) -> StoreResult<()> {
        let Some(rules) = rules.measured().filter(|_| rows.iter().all(|row| row["qualified"].is_null())) else {
            return Ok(());
        };
        let value = |field: BuiltinField| resolution.value(&field.into());
        let mut others: Vec<(RecordRef, Arc<Published>)> =
            match (RecordRef::in_value(Kind::Event, value(BuiltinField::Event)), value(BuiltinField::Stage).as_str()) {
                (Some(event), Some(stage)) => places::stage(state, &event, &slug(stage))?,
                _ => Vec::new(),
            };
        others.retain(|(record, _)| record != self.record);
        let heat = |rows, status| Heat { rows, is_finished: status == Some(Status::Finished) };
        let others = others.iter().map(|(_, other)| heat(other.rows(BuiltinField::Result), other.status()));
        let letters = qualified(rules, &std::iter::once(heat(&*rows, status)).chain(others).collect::<Vec<_>>());
        for (row, letter) in rows.iter_mut().filter_map(Value::as_object_mut).zip(letters) {
            row.extend(letter.map(|letter| ("qualified".to_owned(), letter.into())));
            keyed_list::order_members(&RESULT_ROW, row);
        }
        Ok(())
    }
}

/// The best source's result with ranks, if it states marks and no places. Those that it states are only checked.
fn ranked(record_state: &RecordState, resolution: &Resolution, rules: &Rules) -> Option<(SourceCode, Vec<Value>)> {
    let rules = rules.measured()?;
    let field = BuiltinField::Result.into();
    let stated = resolve::stated(record_state, &field, resolution.ranking(&field), |_| true)?;
    let is_placed = |row: &Value| !row["rank"].is_null() || row["winner"] == true;
    let own = resolve::source_values_of(record_state, &stated.entry, &field, resolution.ranking(&field))
        .filter(|_| !stated.source.is_hand())?;
    let rows =
        rules.ranked(keyed_list::rows(&stated.value)).filter(|_| !keyed_list::rows(&own).iter().any(is_placed))?;
    Some((stated.source, rows))
}
