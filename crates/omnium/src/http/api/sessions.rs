//! Signing in and out, and the record of changes to users and tokens.

use omnium_core::base::error::InputError;
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::Role;
use serde_json::json;

use super::request::ApiRequest;
use super::response::ApiResponse;

pub(super) fn sign_in(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let body = request.json()?;
    let (Some(name), Some(password)) = (body["name"].as_str(), body["password"].as_str()) else {
        return Err(InputError::new(
            "signing in needs a name and a password",
            "send {\"name\":\"…\",\"password\":\"…\"}",
        )
        .into());
    };
    Ok(ApiResponse::ok(&request.app.engine.access().sign_in(
        name,
        password,
        request.app.exposure.proxies.client_of(&request.head),
    )?))
}

pub(super) fn sign_out(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    request
        .app
        .engine
        .access()
        .sign_out(request.sender()?, request.token()?.unwrap_or_default())
        .map(|()| ApiResponse::Done)
}

pub(super) fn me(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let sender = request.sender()?;
    let competition = request.bearer.as_ref().and_then(|bearer| bearer.competition.as_ref());
    Ok(ApiResponse::ok(&match request.bearer.as_ref().and_then(|bearer| bearer.account.as_ref()) {
        Some(account) => json!({"name": account.name, "role": account.role, "competitions": account.competitions}),
        None => json!({"name": sender.to_string(), "competition": competition}),
    }))
}

pub(super) fn access_log(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    request.sender()?.require_everywhere(Role::Admin, "read who changed users and tokens")?;
    Ok(ApiResponse::ok(&request.app.engine.access().access_log(&request.paging()?)?))
}
