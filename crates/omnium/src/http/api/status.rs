//! The routes about how omnium and its sources are doing.

use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::Role;
use omnium_core::query::report_card::ReportCard;
use omnium_engine::Page;
use omnium_engine::queries::Status;
use serde_json::json;

use super::reads;
use super::request::ApiRequest;
use super::response::ApiResponse;
use crate::workers::alerts::{ChannelTest, TestMessage};

/// Answers `/healthz`. A database that is not adopted here still serves and takes commands, so it counts as healthy,
/// with `adopted` false.
pub(super) fn health(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    request.app.engine.check_health()?;
    let mut health = json!({"ok": true, "adopted": request.app.engine.operations().site()?.adopted});
    if request.app.engine.operations().empty_database_warning()?.is_some() {
        health["empty"] = true.into();
        health["note"] = "the database has no competition; if that is a surprise, check --db or OMNIUM_DB".into();
    }
    Ok(ApiResponse::ok(&health))
}

pub(super) fn all(request: &ApiRequest) -> Result<Page<Status>, Refusal> {
    let paging = request.paging()?;
    let mut statuses = request.app.engine.operations().statuses()?;
    statuses.retain(|status| paging.is_past(&status.competition) && request.may_see(&status.competition));
    Ok(paging.page(statuses, |status| status.competition.clone()))
}

pub(super) fn one(request: &ApiRequest) -> Result<Status, Refusal> {
    request.read(|txn| txn.status())
}

pub(super) fn report_cards(request: &ApiRequest) -> Result<Page<ReportCard>, Refusal> {
    reads::page(request, |txn, paging| txn.report_cards(request.query("sport"), paging))
}

pub(super) fn test_channel(request: &ApiRequest) -> Result<ChannelTest, Refusal> {
    request.sender()?.require(Role::Operator, "test a channel")?;
    let test = TestMessage::prepare(
        &request.app.engine,
        request.competition(),
        request.path_param("channel"),
        &request.app.address,
    )?;
    Ok(tokio::runtime::Handle::current().block_on(test.send()))
}
