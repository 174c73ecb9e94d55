//! The routes about one destination.

use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::Role;
use omnium_engine::Page;
use omnium_engine::publishing::{FileDelivery, FileState};

use super::reads::page;
use super::request::ApiRequest;
use crate::workers::delivery::DestinationTest;

pub(super) fn files(request: &ApiRequest) -> Result<Page<FileDelivery>, Refusal> {
    let state = request.query("state").map(|state| FileState::read("state", state)).transpose()?;
    page(request, |txn, paging| txn.file_deliveries(request.path_param("destination"), state, paging))
}

pub(super) fn test(request: &ApiRequest) -> Result<DestinationTest, Refusal> {
    request.sender()?.require(Role::Operator, "test a destination")?;
    let settings = request.app.engine.settings(request.competition())?;
    let destination =
        settings.destination(request.path_param("destination")).map_err(|error| Refusal::of(Code::NotFound, error))?;
    request.app.engine.operations().site()?.require_adopted()?;
    Ok(tokio::runtime::Handle::current().block_on(DestinationTest::run(destination, request.app.engine.now())))
}
