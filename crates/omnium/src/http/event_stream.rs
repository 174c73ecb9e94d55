//! A response that is a stream of server-sent events.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};

pub(crate) const EVENT_STREAM: &str = "text/event-stream";

/// Makes a response of `events`, each of which is already in the wire format. The response tells browsers to reconnect
/// after a second, and proxies not to buffer.
pub fn event_stream(events: impl Stream<Item = String> + Send + 'static) -> Response {
    let body = stream::iter(["retry: 1000\n\n".to_owned()]).chain(events).map(Ok::<_, Infallible>);
    let headers = [(CONTENT_TYPE.as_str(), EVENT_STREAM), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(body)).into_response()
}
