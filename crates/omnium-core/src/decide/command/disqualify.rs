//! `disqualify`: takes a competitor out of the places, and moves the medals to match.

use std::sync::Arc;

use serde_json::Value;

use super::edit::{override_values, require_supervisor};
use super::result;
use crate::base::error::InputError;
use crate::decide::draft::{DecisionDraft, wrong_state};
use crate::decide::lost_edit;
use crate::model::field::{BuiltinField, Field, MEDAL_ROW, Status};
use crate::model::id::{Id, Kind, RecordRef};
use crate::model::path::Path;
use crate::model::record::Published;
use crate::model::refusal::Refusal;
use crate::model::rows::{MedalRow, ResultRow};
use crate::model::{compare, keyed_list, record};
use crate::rules::resolve::Resolution;
use crate::rules::{derive, identity};
use crate::state::official::{Edits, ResultAction};
use crate::state::record_state::RecordState;
use crate::state::store::State;

const DISQUALIFIED_IRM: &str = "DSQ";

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
    let Some(index) = rows.iter().position(|row| record::competitor(row).is_some_and(|listed| listed.id == who)) else {
        let all = Vec::from_iter(compare::competitors(published.get(field)));
        return Err(InputError::unknown("competitor", who.as_str(), &all).about(format!("{record} {field}")).into());
    };
    if compare::is_disqualified(&rows[index]) {
        return Err(wrong_state(format!("{who} is disqualified in {record} already"), "there is nothing to do"));
    }
    lost_edit::check(draft, record, &[Field::from(field).into()], true)?;
    if record.kind == Kind::Event {
        let mut struck = rows.to_vec();
        derive::strike_out(&mut struck, index);
        struck.remove(index);
        return apply_edits(draft, record, medal_edits(struck));
    }
    let irm_path = Path { field: field.into(), row: Some(who.to_string()), member: Some("irm".to_owned()) };
    let edits = result_edits(draft, published, irm_path.clone());
    let mut after = published.clone();
    after.fields.entry(field.into()).and_modify(|result| derive::strike(Arc::make_mut(result), &irm_path));
    for (path, value) in &edits.values {
        path.set(Arc::make_mut(after.fields.entry(path.field.clone()).or_default()), value);
    }
    if ResultRow(&rows[index]).qualified().is_some() && !record_state.qualifies {
        draft.warnings.push(format!("{who} had qualified; set who goes through instead, unless the source will"));
    }
    apply_edits(draft, record, edits)?;
    follow_in_event(draft, published, &after, &who)
}

/// Stores the edits as overrides. They go as a result action instead if the record is official, or if an earlier part
/// of the command waits for a second person.
fn apply_edits(draft: &mut DecisionDraft<'_>, record: &RecordRef, edits: Edits) -> Result<(), Refusal> {
    if draft.waits || draft.state.record_state(record)?.official_state.lock.is_some() {
        return result::perform_or_await_approval(draft, record, ResultAction::Edit(edits));
    }
    let signed = draft.signed.clone();
    Ok(override_values(draft, record, &edits, &signed)?)
}

/// The edits that disqualify a competitor in a fixture. A live match between two ends there and then, whereas a field
/// goes on.
fn result_edits(draft: &DecisionDraft<'_>, published: &Published, irm_path: Path) -> Edits {
    let mut edits = Edits {
        values: [(irm_path.clone(), DISQUALIFIED_IRM.into())].into(),
        strike: Some(irm_path),
        ..Edits::default()
    };
    let is_measured = draft.settings.sports.rules_of(published).is_some_and(|rules| rules.measured().is_some());
    let is_live = matches!(published.status(), Some(Status::Live | Status::Interrupted));
    if !is_measured && published.rows(BuiltinField::Result).len() == 2 {
        if is_live {
            edits.values.insert(Field::from(BuiltinField::Status).into(), Status::Finished.name().into());
        }
        if is_live || published.get(BuiltinField::Outcome).is_string() {
            edits.values.insert(Field::from(BuiltinField::Outcome).into(), "won by disqualification".into());
        }
    }
    edits
}

/// Whether `derived` gives the field's published value, with no lock to hold it.
fn is_derived(draft: &DecisionDraft<'_>, kind: Kind, record_state: &RecordState, field: BuiltinField) -> bool {
    let winners = Resolution::of(&draft.settings, kind, record_state).winners;
    record_state.official_state.lock.is_none()
        && winners.get(&field.into()).is_some_and(|winner| winner.source.is_derived())
}

/// The edit that sets an event's medals to those of the rows that still have a medal, gold first.
fn medal_edits(mut rows: Vec<Value>) -> Edits {
    rows.retain(|row| MedalRow(row).medal().is_some());
    rows.sort_by_key(|row| MedalRow(row).medal());
    for row in rows.iter_mut().filter_map(Value::as_object_mut) {
        keyed_list::order_members(&MEDAL_ROW, row);
    }
    let medals = if rows.is_empty() { Value::Null } else { rows.into() };
    Edits { values: [(Field::from(BuiltinField::Medals).into(), medals)].into(), ..Edits::default() }
}

/// Moves an event's medals to match a disqualification in one of its fixtures. They follow without an edit only while
/// `derived` gives them and they are not official.
fn follow_in_event(
    draft: &mut DecisionDraft<'_>,
    before: &Published,
    after: &Published,
    who: &Id,
) -> Result<(), Refusal> {
    let Some(event) = before.event() else { return Ok(()) };
    let record_state = draft.state.record_state(&event)?;
    let event_medals =
        record_state.published.as_ref().map(|event| event.rows(BuiltinField::Medals)).unwrap_or_default();
    let given_before = derive::medals_given(before);
    let given_after = derive::medals_given(after);
    if !given_before.iter().any(|(holder, _)| holder == who) {
        if event_medals.iter().any(|row| MedalRow(row).competitor() == Some(who.as_str())) {
            let warning =
                format!("{who} keeps a medal in {event}, which this fixture does not give; disqualify there too");
            draft.warnings.push(warning);
        }
        return Ok(());
    }
    if event_medals.is_empty() || is_derived(draft, Kind::Event, &record_state, BuiltinField::Medals) {
        return Ok(());
    }
    if record_state.official_state.lock.is_some() {
        require_supervisor(draft, &event, "move its medals")?;
    }
    let mut rows = event_medals.to_vec();
    rows.retain(|row| MedalRow(row).competitor() != Some(who.as_str()));
    for (holder, medal) in given_after.iter().filter(|given| !given_before.contains(given)) {
        match rows.iter_mut().find(|row| MedalRow(row).competitor() == Some(holder.as_str())) {
            Some(row) => row["medal"] = medal.name().into(),
            None => rows.push(serde_json::json!({"competitor": holder, "medal": medal})),
        }
    }
    apply_edits(draft, &event, medal_edits(rows))
}
