//! Handles what the scorer app sends: a command, a heartbeat, or nothing. Each is answered with the fixture's state.

use std::collections::HashMap;

use axum::response::IntoResponse;
use omnium_core::model::alert::AlertKind;
use omnium_core::model::id::SourceCode;
use omnium_core::query::why::Why;
use omnium_core::settings::{Input, Settings};
use omnium_engine::imports::Heartbeat;

use super::prelude::*;
use crate::http::console::components::fixture::mark;
use crate::http::console::components::result::detail;
use crate::http::console::{form_command, search_index};
use crate::http::problem;

/// The most recent actions that the app is sent, and so the furthest that Undo reaches in one go.
const MAX_RECENT_ACTIONS: usize = 30;

/// Returns the inputs that people can score for, each with its name.
pub(super) fn scorer_inputs(settings: &Settings) -> Vec<(String, &Input)> {
    let sources = settings.sources.iter().filter(|source| source.scorers);
    sources.flat_map(|source| source.inputs.iter().map(|input| (source.name_with(&input.code), input))).collect()
}

/// Returns the actions that would make a source's own actions equal to the published ones, so that a scorer who joins
/// late gives a whole account.
fn catch_up_actions(own: &[Value], published: &[Value]) -> Vec<Value> {
    fn not_void(actions: &[Value]) -> impl Iterator<Item = (Option<&str>, &Value)> {
        actions.iter().filter(|action| action["void"] != true).map(|action| (action["id"].as_str(), action))
    }
    let own_by_id: HashMap<_, _> = not_void(own).collect();
    let published_by_id: HashMap<_, _> = not_void(published).collect();
    let surplus = not_void(own)
        .filter(|(id, _)| !published_by_id.contains_key(id))
        .map(|(id, _)| json!({"id": id, "void": true}));
    let lacking = not_void(published).filter(|(id, action)| own_by_id.get(id) != Some(action));
    surplus.chain(lacking.map(|(_, action)| action.clone())).collect()
}

/// Returns the fixture's state for a device that scores for `input_name`. The `State` type in `outbox.js` describes its
/// members.
pub(super) fn state(
    context: &PageContext<'_>,
    txn: &mut ReadTxn<'_>,
    record: &RecordRef,
    input_name: &str,
) -> StoreResult<Value> {
    let record_state = txn.record_state(record)?;
    let source = SourceCode::new(input_name.split('/').next().unwrap_or_default());
    let fixture = record_state.published.clone().unwrap_or_default();
    let own = record_state
        .sources
        .get(&source)
        .and_then(|source_values| source_values.get(&BuiltinField::Actions.into()))
        .map(items)
        .unwrap_or_default();
    let why = Why::of(&context.settings, record, &record_state);
    let holder = |field: BuiltinField| why.fields.get(&field.into()).and_then(|why| why.source.as_ref());
    let has_other_winner = holder(BuiltinField::Actions).is_some_and(|holder| *holder != source && !holder.is_hand());
    let catch_up =
        if has_other_winner { catch_up_actions(own, fixture.rows(BuiltinField::Actions)) } else { Vec::new() };
    let actions_in_force =
        if own.is_empty() { &catch_up } else { own }.iter().rev().filter(|action| action["void"] != true);
    let recent: Value = actions_in_force
        .take(MAX_RECENT_ACTIONS)
        .map(|action| json!({"id": action["id"], "text": context.action(action)}))
        .collect();
    let side = |row: &Value| {
        (text(&row["competitor"]), json!({"score": mark(row), "detail": detail(row), "rank": row["rank"]}))
    };
    let record_alerts = record_state
        .record_alerts
        .values()
        .filter(|record_alert| matches!(record_alert.alert.kind, AlertKind::DoubleEntry | AlertKind::RuleBroken));
    let outranked = [BuiltinField::Actions, BuiltinField::Result]
        .into_iter()
        .filter_map(holder)
        .find(|holder| **holder != source && !holder.is_derived());
    let note = match outranked {
        _ if record_state.official_state.lock.is_some() => Some(
            "The result is official. What you enter is kept, and changes nothing until a supervisor accepts it."
                .to_owned(),
        ),
        Some(holder) if !own.is_empty() => Some(format!("The score shown is from {holder}. What you enter is kept.")),
        _ => None,
    };
    let warnings: Vec<String> = record_alerts
        .map(|record_alert| {
            capitalize(record_alert.alert.text.split_once(": ").map_or(&record_alert.alert.text, |(_, rest)| rest))
        })
        .chain(note)
        .collect();
    let state_of_play =
        [fixture.status().map(|status| words(status.name())), fixture.text(BuiltinField::Outcome).map(str::to_owned)];
    Ok(json!({
        "seq": txn.seq(), "time": context.now.as_millisecond(),
        "standing": state_of_play.into_iter().flatten().collect::<Vec<_>>().join(": "),
        "has_started": own.iter().chain(&catch_up).any(|action| action["type"] == "start" && action["void"] != true),
        "sides": fixture.rows(BuiltinField::Result).iter().map(side).collect::<Value>(),
        "recent": recent, "warnings": warnings, "is_new": own.is_empty(), "catch_up": catch_up,
    }))
}

/// Sends the posted actions as a command, or saves the posted heartbeat. It returns the command's warnings.
fn apply_posted(request: &PageRequest, posted: &Posted, record: &RecordRef) -> Result<Vec<String>, Refusal> {
    let typed = &posted.fields;
    let settings = request.engine().settings(request.competition())?;
    if let Some(actions) = typed.get("actions") {
        let command = json!({
            "type": "add_actions", "record": record, "source": typed.text("source"), "device": typed.text("device"),
            "number": typed.number("number"), "seen": typed.number("seen"), "actions": form_command::json_or_text(actions)?,
        });
        return Ok(form_command::send(request, command, false)?.warnings);
    }
    if typed.get("beat").is_some()
        && let Some((name, input)) = scorer_inputs(&settings).into_iter().find(|(name, _)| name == typed.text("source"))
    {
        let source = SourceCode::new(name.split('/').next().unwrap_or_default());
        request.engine().imports().heartbeat(
            request.competition(),
            Heartbeat { source, input: input.code.clone(), record: Some(record.clone()), error: None },
        )?;
    }
    Ok(Vec::new())
}

pub(in crate::http::console) fn submit(request: &PageRequest, posted: &Posted) -> Result<FormOutcome, Refusal> {
    let record = RecordRef::parse(&format!("fixture/{}", request.path.text("id")))?;
    let mut answer = match apply_posted(request, posted, &record) {
        Ok(warnings) => json!({"warnings": warnings}),
        Err(refusal) => json!({"refusal": problem::json(&refusal)}),
    };
    answer["state"] = request.engine().read(request.competition(), |txn| {
        let search_index = request.console.cache.search_indexes.of(txn)?;
        let search_index = search_index::read_lock(&search_index);
        Ok(state(&PageContext::new(request, txn, &search_index)?, txn, &record, posted.fields.text("source"))?)
    })?;
    Ok(FormOutcome::Raw(axum::Json(answer).into_response()))
}
