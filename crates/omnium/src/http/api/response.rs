//! What a route answers, and how that goes on the wire.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use omnium_core::Seq;
use omnium_core::base::json::to_json;
use omnium_core::model::refusal::{Code, Refusal};
use serde::Serialize;

use super::{App, stream};

pub(super) const JSON: &str = "application/json";
pub(super) const PROBLEM: &str = "application/problem+json";

pub(super) enum ApiResponse {
    Json(StatusCode, String),
    Done,
    Whole(Response),
    Stream { competition: String, after: Seq, token: Option<String> },
}

fn headers(content_type: &'static str) -> [(HeaderName, HeaderValue); 3] {
    [(CONTENT_TYPE, content_type), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")]
        .map(|(name, value)| (name, HeaderValue::from_static(value)))
}

impl ApiResponse {
    pub fn ok(value: &impl Serialize) -> Self {
        Self::Json(StatusCode::OK, to_json(value))
    }

    pub fn into_response(self, app: Arc<App>) -> Response {
        match self {
            Self::Json(status, body) => (status, headers(JSON), Body::from(body + "\n")).into_response(),
            Self::Done => StatusCode::NO_CONTENT.into_response(),
            Self::Whole(response) => response,
            Self::Stream { competition, after, token } => stream::changes(app, competition, after, token),
        }
    }
}

pub(super) fn problem(refusal: &Refusal) -> Response {
    let mut response = (
        crate::http::problem::status(refusal.code),
        headers(PROBLEM),
        format!("{}\n", crate::http::problem::json(refusal)),
    )
        .into_response();
    match refusal.code {
        Code::Unauthenticated => {
            drop(response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
        }
        Code::Unavailable => tracing::error!("a request failed: {}", refusal.cause),
        _ => {}
    }
    let wait = refusal.details.get("retry_after").and_then(serde_json::Value::as_i64);
    response.headers_mut().extend(wait.map(|seconds| (RETRY_AFTER, seconds.into())));
    response
}
