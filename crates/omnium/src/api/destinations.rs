//! The routes about one destination.

use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::Role;
use omnium_engine::FileState;

use super::answer::Answer;
use super::call::Call;
use super::reads::page;
use crate::delivery::Trial;

pub(super) fn files(call: &Call) -> Result<Answer, Refusal> {
    let state = call.query("state").map(|state| FileState::read("state", state)).transpose()?;
    page(call, |view, paging| view.holdings(call.segment("destination"), state, paging))
}

pub(super) fn test(call: &Call) -> Result<Answer, Refusal> {
    call.sender()?.require(Role::Operator, "test a destination")?;
    let settings = call.app.engine.settings(call.competition())?;
    let destination =
        settings.destination(call.segment("destination")).map_err(|fault| Refusal::of(Code::NotFound, fault))?;
    call.app.engine.site()?.require()?;
    Ok(Answer::ok(&tokio::runtime::Handle::current().block_on(Trial::of(destination, call.app.engine.now()))))
}
