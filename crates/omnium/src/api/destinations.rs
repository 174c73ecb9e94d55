//! The routes about one destination.

use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::Role;
use omnium_engine::FileState;

use super::answer::ApiResponse;
use super::call::ApiRequest;
use super::reads::page;
use crate::delivery::DestinationTest;

pub(super) fn files(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let state = call.query("state").map(|state| FileState::read("state", state)).transpose()?;
    page(call, |view, paging| view.holdings(call.segment("destination"), state, paging))
}

pub(super) fn test(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    call.sender()?.require(Role::Operator, "test a destination")?;
    let settings = call.app.engine.settings(call.competition())?;
    let destination =
        settings.destination(call.segment("destination")).map_err(|fault| Refusal::of(Code::NotFound, fault))?;
    call.app.engine.site()?.require()?;
    Ok(ApiResponse::ok(
        &tokio::runtime::Handle::current().block_on(DestinationTest::of(destination, call.app.engine.now())),
    ))
}
