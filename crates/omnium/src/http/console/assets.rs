//! The styles and scripts, which are part of the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use omnium_core::base::digest::Digest;

use super::guard;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/forms.css"),
    include_str!("assets/pages.css"),
    include_str!("assets/scorer.css"),
);

const ALL: [(&str, &str, &str); 8] = [
    ("console.css", "text/css; charset=utf-8", STYLE),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("console.js", SCRIPT, include_str!("assets/console.js")),
    ("morph.js", SCRIPT, include_str!("assets/morph.js")),
    ("stream.js", SCRIPT, include_str!("assets/stream.js")),
    ("scorer.js", SCRIPT, include_str!("assets/scorer.js")),
    ("outbox.js", SCRIPT, include_str!("assets/outbox.js")),
    ("offline.js", SCRIPT, include_str!("assets/offline.js")),
];

static TAG: LazyLock<String> = LazyLock::new(|| format!("\"{}\"", Digest::of(&ALL).as_str()));

pub(super) async fn serve(Path(name): Path<String>, asked: HeaderMap) -> Response {
    let Some((_, kind, body)) = ALL.iter().find(|(own, ..)| *own == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = [(CONTENT_TYPE, *kind), (CACHE_CONTROL, "no-cache"), (ETAG, TAG.as_str())];
    let is_held = asked.get(IF_NONE_MATCH).is_some_and(|held| held.as_bytes().ends_with(TAG.as_bytes()));
    let (status, body) = if is_held { (StatusCode::NOT_MODIFIED, "") } else { (StatusCode::OK, *body) };
    guard::protect((status, headers, [("service-worker-allowed", "/console/")], body).into_response())
}
