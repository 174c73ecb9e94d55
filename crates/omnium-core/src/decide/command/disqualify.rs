//! `disqualify`: takes a competitor out of the places, and moves the medals to match.

use std::sync::Arc;

use serde_json::Value;

use super::edit::{override_values, require_supervisor};
use super::result;
use crate::base::error::InputError;
use crate::decide::draft::{DecisionDraft, wrong_state};
use crate::decide::lost_edit;
use crate::model::field::{BuiltinField, Field, MEDAL_ROW, Medal, Status};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::path::Path;
use crate::model::record::Published;
use crate::model::refusal::Refusal;
use crate::model::{compare, keyed_list};
use crate::rules::resolve::Resolution;
use crate::rules::{derive, identity};
use crate::state::official::{Edits, ResultAction};
use crate::state::record_state::RecordState;
use crate::state::store::State;

const MARK: &str = "DSQ";

pub(crate) fn disqualify(draft: &mut DecisionDraft<'_>, record: &RecordRef, competitor: &str) -> Result<(), Refusal> {
    let field = match record.kind {
        Kind::Fixture => BuiltinField::Result,
        Kind::Event => BuiltinField::Medals,
        _ => return Err(InputError::new(format!("{record} has no result"), "name a fixture, or an event").into()),
    };
    let record_state = draft.existing(record)?;
    if record_state.official_state.lock.is_some() {
        require_supervisor(draft, record, "disqualify in it")?;
    }
    let named = RecordRef::new(Kind::Participant, Id::of_key(competitor, None));
    let who = identity::canonical_id(&mut draft.state, &named)?.id;
    let Some(published) = record_state.published.as_deref().filter(|published| published.get(field).is_array()) else {
        return Err(wrong_state(format!("{record} has no published {field}"), "there is no place to take away yet"));
    };
    let rows = published.rows(field);
    let Some(out) = rows.iter().position(|row| row["competitor"] == who.as_str()) else {
        let all = Vec::from_iter(compare::competitors(published.get(field)));
        return Err(InputError::unknown("competitor", who.as_str(), &all).about(format!("{record} {field}")).into());
    };
    if compare::is_disqualified(&rows[out]) {
        return Err(wrong_state(format!("{who} is disqualified in {record} already"), "there is nothing to do"));
    }
    lost_edit::check(draft, record, &[Field::from(field).into()], true)?;
    if record.kind == Kind::Event {
        let mut struck = rows.to_vec();
        derive::strike_out(&mut struck, out);
        struck.remove(out);
        return carry_out(draft, record, medal_edits(struck));
    }
    let mark = Path { field: field.into(), row: Some(who.to_string()), member: Some("irm".to_owned()) };
    let edits = result_edits(draft, published, mark.clone());
    let mut after = published.clone();
    after.fields.entry(field.into()).and_modify(|result| derive::strike(Arc::make_mut(result), &mark));
    edits.values.iter().for_each(|(path, value)| {
        _ = path.set(Arc::make_mut(after.fields.entry(path.field.clone()).or_default()), value)
    });
    let warning = || format!("{who} had qualified; set who goes through instead, unless the source will");
    draft.warnings.extend((rows[out]["qualified"].is_string() && !record_state.qualifies).then(warning));
    carry_out(draft, record, edits)?;
    follow_in_event(draft, published, &after, &who)
}

fn carry_out(draft: &mut DecisionDraft<'_>, record: &RecordRef, edits: Edits) -> Result<(), Refusal> {
    if draft.waits || draft.state.record_state(record)?.official_state.lock.is_some() {
        return result::ask(draft, record, ResultAction::Edit(edits));
    }
    let signed = draft.signed.clone();
    Ok(override_values(draft, record, &edits, &signed)?)
}

/// A match ends there and then. A field goes on.
fn result_edits(draft: &DecisionDraft<'_>, published: &Published, mark: Path) -> Edits {
    let mut edits = Edits { values: [(mark.clone(), MARK.into())].into(), strike: Some(mark), ..Edits::default() };
    let is_measured = draft.settings.sports.rules_of(published).is_some_and(|rules| rules.measured().is_some());
    let is_live = matches!(published.status(), Some(Status::Live | Status::Interrupted));
    let mut set = |field: BuiltinField, value: &str| edits.values.insert(Field::from(field).into(), value.into());
    if !is_measured && published.rows(BuiltinField::Result).len() == 2 {
        is_live.then(|| set(BuiltinField::Status, Status::Finished.name()));
        (is_live || published.get(BuiltinField::Outcome).is_string())
            .then(|| set(BuiltinField::Outcome, "won by disqualification"));
    }
    edits
}

fn is_worked_out(draft: &DecisionDraft<'_>, kind: Kind, record_state: &RecordState, field: BuiltinField) -> bool {
    let winners = Resolution::of(&draft.settings, kind, record_state).winners;
    record_state.official_state.lock.is_none()
        && winners.get(&field.into()).is_some_and(|winner| winner.source.is_derived())
}

fn medal_edits(mut rows: Vec<Value>) -> Edits {
    rows.retain(|row| row["medal"].is_string());
    rows.sort_by_key(|row| row["medal"].as_str().and_then(Medal::parse));
    rows.iter_mut().filter_map(Value::as_object_mut).for_each(|row| keyed_list::order_members(&MEDAL_ROW, row));
    let medals = if rows.is_empty() { Value::Null } else { rows.into() };
    Edits { values: [(Field::from(BuiltinField::Medals).into(), medals)].into(), ..Edits::default() }
}

/// An event's medals follow on their own only while `derived` gives them and they are not official.
fn follow_in_event(
    draft: &mut DecisionDraft<'_>,
    before: &Published,
    after: &Published,
    who: &Id,
) -> Result<(), Refusal> {
    let Some(event) = before.event() else { return Ok(()) };
    let record_state = draft.state.record_state(&event)?;
    let held = record_state.published.as_ref().map(|event| event.rows(BuiltinField::Medals)).unwrap_or_default();
    let was = derive::medals_given(before);
    let is = derive::medals_given(after);
    if !was.iter().any(|(holder, _)| holder == who) {
        let holds_one = held.iter().any(|row| row["competitor"] == who.as_str());
        let warning =
            || format!("{who} keeps a medal in {event}, which this fixture does not give; disqualify there too");
        draft.warnings.extend(holds_one.then(warning));
        return Ok(());
    }
    if held.is_empty() || is_worked_out(draft, Kind::Event, &record_state, BuiltinField::Medals) {
        return Ok(());
    }
    if record_state.official_state.lock.is_some() {
        require_supervisor(draft, &event, "move its medals")?;
    }
    let mut rows = held.to_vec();
    rows.retain(|row| row["competitor"] != who.as_str());
    for (holder, medal) in is.iter().filter(|given| !was.contains(given)) {
        match rows.iter_mut().find(|row| row["competitor"] == holder.as_str()) {
            Some(row) => row["medal"] = medal.name().into(),
            None => rows.push(serde_json::json!({"competitor": holder, "medal": medal})),
        }
    }
    carry_out(draft, &event, medal_edits(rows))
}
