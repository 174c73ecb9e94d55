//! What a route answers, and how that goes on the wire.

use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use omnium_core::Seq;
use omnium_core::base::json::to_json;
use serde::Serialize;

use super::{App, stream};

pub(super) const JSON: &str = "application/json";

pub(super) enum ApiResponse {
    Json(StatusCode, String),
    Done,
    Whole(Response),
    Stream { competition: String, after: Seq, token: Option<String> },
}

impl ApiResponse {
    pub fn ok(value: &impl Serialize) -> Self {
        Self::Json(StatusCode::OK, to_json(value))
    }

    pub fn into_response(self, app: Arc<App>) -> Response {
        match self {
            Self::Json(status, body) => (status, [(CONTENT_TYPE, JSON)], Body::from(body + "\n")).into_response(),
            Self::Done => StatusCode::NO_CONTENT.into_response(),
            Self::Whole(response) => response,
            Self::Stream { competition, after, token } => stream::changes(app, competition, after, token),
        }
    }
}
