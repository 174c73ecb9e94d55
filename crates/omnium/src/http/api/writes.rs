//! The routes that write to a competition: commands and heartbeats.

use axum::http::StatusCode;
use omnium_core::base::document::{KeyPath, Node};
use omnium_core::base::error::InputError;
use omnium_core::base::json::to_json;
use omnium_core::base::text::shorten;
use omnium_core::decide::command::Command;
use omnium_core::model::id::RecordRef;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use omnium_core::settings::{Settings, Source};
use omnium_engine::imports::Heartbeat;
use serde_json::{Value, json};

use super::request::ApiRequest;
use super::response::ApiResponse;

const MAX_ERROR_CHARS: usize = 1_000;

pub(super) fn command(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let sender = request.sender()?;
    let options = request.options()?;
    let command = Command::read(request.json()?, sender)?;
    let reply = request.app.engine.command(request.competition(), sender, command, options)?;
    Ok(ApiResponse::Json(if reply.waiting { StatusCode::ACCEPTED } else { StatusCode::OK }, to_json(&reply)))
}

pub(super) fn heartbeat(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let sender = request.sender()?;
    if !matches!(sender, Sender::Source(_)) {
        sender.require(Role::Scorer, "send heartbeats")?;
    }
    let mut body = if request.body.trim_ascii().is_empty() { json!({}) } else { request.json()? };
    let not_an_object = || InputError::new("the body is not a heartbeat", "send {} or {\"record\":\"fixture/M1\"}");
    body.as_object_mut().ok_or_else(not_an_object)?.retain(|_, value| !value.is_null());
    let body = Node { value: &body, place: KeyPath::default() };
    body.allow_only(&["record", "device", "ok", "error", "source", "input"]).map_err(InputError::from)?;
    let text = |name| body.maybe(name, Node::text).map_err(InputError::from);
    // The device is checked to be text, and is not kept.
    text("device")?;
    let settings = request.app.engine.settings(request.competition())?;
    let source = heartbeat_source(&settings, sender, text("source")?)?;
    let error = text("error")?.filter(|error| !error.is_empty());
    let is_ok = body.maybe("ok", Node::flag).map_err(InputError::from)?.unwrap_or(error.is_none());
    let heartbeat = Heartbeat {
        source: source.code.clone(),
        input: text("input")?
            .map(|code| source.input(Some(code)))
            .transpose()?
            .map(|input| input.code.clone())
            .unwrap_or_default(),
        record: text("record")?.map(RecordRef::parse).transpose().map_err(|error| error.about("record"))?,
        error: if is_ok { None } else { Some(shorten(error.unwrap_or("it gave no reason"), MAX_ERROR_CHARS)) },
    };
    request.app.engine.imports().heartbeat(request.competition(), heartbeat)?;
    Ok(ApiResponse::NoContent)
}

/// Finds the source that a heartbeat is for. A source speaks only for itself, and a person must name a source that
/// takes scorers.
fn heartbeat_source<'a>(settings: &'a Settings, sender: &Sender, named: Option<&str>) -> Result<&'a Source, Refusal> {
    let forbidden = |source: &str, hint: &str| {
        Err(Refusal::new(Code::Forbidden, format!("{sender} cannot speak for {}", Value::from(source)), hint))
    };
    match (sender, named) {
        (Sender::Source(own), Some(named)) if own.as_str() != named => {
            forbidden(&shorten(named, 80), "leave source out")
        }
        (Sender::Source(own), _) => Ok(settings.source(own.as_str())?),
        (_, None) => {
            Err(InputError::new("a person's heartbeat needs source", "add the source that they score for").into())
        }
        (_, Some(named)) => match settings.source(named)? {
            source if source.scorers => Ok(source),
            _ => forbidden(named, "set scorers = true on the source, or use its own token"),
        },
    }
}
