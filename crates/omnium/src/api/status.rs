//! The routes about how omnium and its sources are doing.

use omnium_core::refusal::Refusal;
use omnium_core::sender::Role;
use serde_json::json;

use super::answer::Answer;
use super::call::Call;
use crate::notifying::Test;

/// A copy serves and takes commands, so it is healthy, and says what it is.
pub(super) fn health(call: &Call) -> Result<Answer, Refusal> {
    call.app.engine.check_health()?;
    let mut health = json!({"ok": true, "adopted": call.app.engine.site()?.adopted});
    if call.app.engine.emptiness()?.is_some() {
        health["empty"] = true.into();
        health["note"] = "the database has no competition; if that is a surprise, check --db or OMNIUM_DB".into();
    }
    Ok(Answer::ok(&health))
}

pub(super) fn all(call: &Call) -> Result<Answer, Refusal> {
    let (paging, mut statuses) = (call.paging()?, call.app.engine.statuses()?);
    statuses.retain(|status| paging.is_past(&status.competition) && call.may_see(&status.competition));
    Ok(Answer::ok(&paging.page(statuses, |status| status.competition.clone())))
}

pub(super) fn one(call: &Call) -> Result<Answer, Refusal> {
    call.read(|view| Ok(Answer::ok(&view.status()?)))
}

pub(super) fn report_cards(call: &Call) -> Result<Answer, Refusal> {
    super::reads::page(call, |view, paging| view.report_cards(call.query("sport"), paging))
}

pub(super) fn test_channel(call: &Call) -> Result<Answer, Refusal> {
    call.sender()?.require(Role::Operator, "test a channel")?;
    let test = Test::of(&call.app.engine, call.competition(), call.segment("channel"), &call.app.address)?;
    Ok(Answer::ok(&tokio::runtime::Handle::current().block_on(test.send())))
}
