//! Signing in and out, and the record of changes to users and tokens.

use omnium_core::fault::Fault;
use omnium_core::refusal::Refusal;
use omnium_core::sender::Role;
use serde_json::json;

use super::answer::Answer;
use super::call::Call;

pub(super) fn sign_in(call: &Call) -> Result<Answer, Refusal> {
    let body = call.json()?;
    let (Some(name), Some(password)) = (body["name"].as_str(), body["password"].as_str()) else {
        return Err(
            Fault::new("signing in needs a name and a password", "send {\"name\":\"…\",\"password\":\"…\"}").into()
        );
    };
    Ok(Answer::ok(&call.app.engine.sign_in(name, password, call.app.exposure.proxies.client_of(&call.head))?))
}

pub(super) fn sign_out(call: &Call) -> Result<Answer, Refusal> {
    call.app.engine.sign_out(call.sender()?, call.token()?.unwrap_or_default()).map(|()| Answer::Done)
}

pub(super) fn me(call: &Call) -> Result<Answer, Refusal> {
    let sender = call.sender()?;
    let competition = call.bearer.as_ref().and_then(|bearer| bearer.competition.as_ref());
    Ok(Answer::ok(&match call.bearer.as_ref().and_then(|bearer| bearer.account.as_ref()) {
        Some(account) => json!({"name": account.name, "role": account.role, "competitions": account.competitions}),
        None => json!({"name": sender.to_string(), "competition": competition}),
    }))
}

pub(super) fn access_log(call: &Call) -> Result<Answer, Refusal> {
    call.sender()?.require_everywhere(Role::Admin, "read who changed users and tokens")?;
    Ok(Answer::ok(&call.app.engine.access_log(&call.paging()?)?))
}
