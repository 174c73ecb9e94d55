//! Signing in and out.

use omnium_core::fault::Fault;
use omnium_core::refusal::Refusal;
use omnium_core::sender::Sender;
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
    Ok(Answer::ok(&call.app.engine.sign_in(name, password)?))
}

pub(super) fn sign_out(call: &Call) -> Result<Answer, Refusal> {
    call.app.engine.revoke_token(call.token()?.unwrap_or_default()).map(|_| Answer::Done)
}

pub(super) fn me(call: &Call) -> Result<Answer, Refusal> {
    let competition = call.bearer.as_ref().and_then(|bearer| bearer.competition.as_ref());
    Ok(Answer::ok(&match call.sender()? {
        Sender::Person { name, role } => json!({"name": name, "role": role}),
        source => json!({"name": source.to_string(), "competition": competition}),
    }))
}
