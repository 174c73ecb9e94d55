//! The routes about how omnium and its sources are doing.

use omnium_core::refusal::Refusal;
use omnium_core::sender::Role;
use serde_json::json;

use super::answer::ApiResponse;
use super::call::ApiRequest;
use crate::notifying::TestMessage;

/// A copy serves and takes commands, so it is healthy, and says what it is.
pub(super) fn health(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    call.app.engine.check_health()?;
    let mut health = json!({"ok": true, "adopted": call.app.engine.site()?.adopted});
    if call.app.engine.emptiness()?.is_some() {
        health["empty"] = true.into();
        health["note"] = "the database has no competition; if that is a surprise, check --db or OMNIUM_DB".into();
    }
    Ok(ApiResponse::ok(&health))
}

pub(super) fn all(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let (paging, mut statuses) = (call.paging()?, call.app.engine.statuses()?);
    statuses.retain(|status| paging.is_past(&status.competition) && call.may_see(&status.competition));
    Ok(ApiResponse::ok(&paging.page(statuses, |status| status.competition.clone())))
}

pub(super) fn one(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    call.read(|view| Ok(ApiResponse::ok(&view.status()?)))
}

pub(super) fn report_cards(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    super::reads::page(call, |view, paging| view.report_cards(call.query("sport"), paging))
}

pub(super) fn test_channel(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    call.sender()?.require(Role::Operator, "test a channel")?;
    let test = TestMessage::of(&call.app.engine, call.competition(), call.segment("channel"), &call.app.address)?;
    Ok(ApiResponse::ok(&tokio::runtime::Handle::current().block_on(test.send())))
}
