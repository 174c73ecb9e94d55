//! A refusal on the wire: an RFC 9457 problem.

use axum::http::StatusCode;
use omnium_core::model::refusal::{Code, Refusal};
use serde_json::{Value, json};

pub fn status(code: Code) -> StatusCode {
    match code {
        Code::Unreadable => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::Locked | Code::SamePerson => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::Conflict | Code::WrongState | Code::NeedsConfirmation => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::Invalid | Code::AgainstRules | Code::KeyReused => StatusCode::UNPROCESSABLE_ENTITY,
        Code::TooManyAttempts => StatusCode::TOO_MANY_REQUESTS,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}

pub fn json(refusal: &Refusal) -> Value {
    let status = status(refusal.code);
    let mut problem = json!({
        "type": "about:blank",
        "title": status.canonical_reason(),
        "status": status.as_u16(),
        "code": refusal.code,
        "detail": refusal.cause,
        "hint": refusal.hint,
    });
    for (name, value) in refusal.details.iter() {
        problem[name] = value.clone();
    }
    problem
}
