//! From a form to a command of the API, under the name of whoever is signed in.

pub(crate) mod edits;

use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use omnium_core::base::error::InputError;
use omnium_core::base::text::{counted, shorten};
use omnium_core::decide::command::{Command, CommandType, Param, ParamType};
use omnium_core::model::id::Id;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_engine::commands::Reply;
use omnium_engine::imports::RunStatus;
use omnium_engine::txn::idempotency::RequestOptions;
use serde_json::Value;

use super::components::changes::setting_changes;
use super::components::{capital, words};
use super::context::PageContext;
use super::fields::{Fields, Posted};
use super::request::{FormOutcome, PageRequest};
use super::search_index;

const MAX_RECORDS: usize = 200;

/// Draws what needs names.
pub(super) fn drawn(request: &PageRequest, draw: impl FnOnce(&PageContext<'_>) -> Markup) -> Result<Markup, Refusal> {
    request.engine().read(request.competition(), |txn| {
        let search_index = request.console.kept.search_indexes.of(txn)?;
        Ok(draw(&PageContext::new(request, txn, &search_index::reading(&search_index))?))
    })
}

/// JSON if it is JSON, and else text.
pub(super) fn json_or_text(text: &str) -> Result<Value, InputError> {
    match serde_json::from_str(text) {
        Err(error) if text.starts_with(['[', '{']) => {
            Err(InputError::new(format!("is not JSON: {error}"), "for text that starts so, put it in double quotes"))
        }
        parsed => Ok(parsed.unwrap_or_else(|_| text.into())),
    }
}

fn member(Param { name, kind: form, .. }: &Param, typed: &Fields) -> Result<Option<Value>, InputError> {
    let number = |text: &str| text.parse::<i64>().map_or_else(|_| text.into(), Value::from);
    let Some(text) = typed.get(name) else {
        return Ok(typed.raw(name).filter(|_| *form == ParamType::Any).map(|_| Value::Null));
    };
    Ok(Some(match form {
        ParamType::Record | ParamType::Text => text.into(),
        ParamType::Flag => true.into(),
        ParamType::Seq | ParamType::Number | ParamType::Counter => number(text),
        ParamType::Numbers => text.split([',', ' ']).filter(|part| !part.is_empty()).map(number).collect(),
        ParamType::Texts | ParamType::TextsOrNull => text.split(',').map(str::trim).collect(),
        ParamType::Values | ParamType::Actions | ParamType::Any => {
            json_or_text(text).map_err(|fault| fault.about(name))?
        }
    }))
}

/// The form's own command, with what was typed laid over it.
fn read(typed: &Fields) -> Result<(CommandType, Value), Refusal> {
    let mut command: Value = serde_json::from_str(typed.text("command")).unwrap_or_default();
    let unreadable = || Refusal::new(Code::Unreadable, "the form holds no command", "load the page again");
    let kind = command["type"].as_str().and_then(CommandType::parse).ok_or_else(unreadable)?;
    for one in kind.spec().all_members() {
        if let Some(value) = member(one, typed)? {
            command[one.name] = value;
        }
    }
    if let Some(kind) = typed.get("kind").filter(|_| typed.get("editor").is_some()) {
        let id = Id::parse(typed.text("id")).map_err(|fault| Refusal::from(fault).with("field", "id"))?;
        // Having seen nothing, it is refused if it would overwrite a record that is there.
        command["record"] = format!("{kind}/{id}").into();
        command["seen"] = 0.into();
    }
    if typed.get("editor").is_some() {
        edits::lay_over(&mut command, typed)?;
    }
    Ok((kind, command))
}

pub(super) fn send(request: &PageRequest, command: Value, dry_run: bool) -> Result<Reply, Refusal> {
    let sender = request.sender()?;
    let sending = RequestOptions { dry_run, idempotency: None };
    request.engine().command(request.competition(), sender, Command::read(command, sender)?, sending)
}

pub(super) fn take(request: &PageRequest, posted: &Posted) -> Result<FormOutcome, Refusal> {
    let typed = &posted.fields;
    let (kind, command) = read(&posted.fields)?;
    if typed.get("for_each").is_some() {
        return for_each(request, typed, &command);
    }
    let is_dry = typed.get("preview").is_some();
    let record = command["record"].as_str().map(str::to_owned);
    let reply = send(request, command, is_dry)?;
    Ok(match record.filter(|_| typed.get("editor").is_some()) {
        _ if is_dry => FormOutcome::Preview(drawn(request, |context| preview(context, &reply))?),
        Some(record) => {
            FormOutcome::Whole(Redirect::to(&format!("/console/{}/{record}", request.competition())).into_response())
        }
        None => FormOutcome::Notice(notice(
            &typed.get("pressed").map_or(words(kind.name()), |label| shorten(label, 80)),
            &reply,
        )),
    })
}

/// One command for each ticked record. One that is refused leaves the others alone.
fn for_each(request: &PageRequest, typed: &Fields, command: &Value) -> Result<FormOutcome, Refusal> {
    let records: Vec<&str> = typed.all("records").collect();
    if !(1..=MAX_RECORDS).contains(&records.len()) {
        return Err(
            InputError::new(format!("{} ticked", counted(records.len(), "result")), "tick from 1 to 200").into()
        );
    }
    let mut done = 0;
    let mut waiting = 0;
    let mut refused = Vec::new();
    for record in records {
        let mut command = command.clone();
        command["record"] = record.into();
        match send(request, command, false) {
            Ok(reply) if reply.waiting => waiting += 1,
            Ok(_) => done += 1,
            Err(refusal) => refused.push(refusal),
        }
    }
    let tally = match waiting {
        0 => format!("{} made official", counted(done, "result")),
        _ => format!("{done} made official, and {waiting} waiting for a second person"),
    };
    let Some(first) = refused.first() else { return Ok(FormOutcome::Notice(html! { (tally) "." })) };
    let causes = shorten(&refused.iter().map(|refusal| refusal.cause.as_str()).collect::<Vec<_>>().join("; "), 1_000);
    Err(Refusal::new(
        first.code,
        format!("{tally}; {} refused: {causes}", refused.len()),
        "the list now shows how each stands",
    ))
}

fn remarks(reply: &Reply) -> Markup {
    let held = reply.run.as_ref().filter(|run| run.status == RunStatus::Held).and_then(|run| run.held_because.as_ref());
    html! {
        @if reply.waiting { p { "It waits for a second supervisor." } }
        @if let Some(why) = &reply.needs_confirmation { p { b { (capital(why)) "." } } }
        @if let Some(why) = held { p { "A guard holds it: " (why) "." } }
        @for warning in reply.warnings.iter().chain(&reply.build_errors) { p { b { "Warning: " } (warning) } }
    }
}

fn notice(result_action: &str, reply: &Reply) -> Markup {
    html! {
        p {
            b { (result_action) } ": saved as log entry " (reply.seq) "."
            @if !reply.changes.is_empty() { " It changed " (counted(reply.changes.len(), "published value")) "." }
        }
        (remarks(reply))
    }
}

fn preview(context: &PageContext<'_>, reply: &Reply) -> Markup {
    let [files, destinations] = [&reply.files, &reply.destinations].map(|names| names.as_deref().unwrap_or_default());
    html! {
        (context.effects(&reply.changes, files, destinations))
        (setting_changes(&reply.settings, 200))
        (remarks(reply))
    }
}
