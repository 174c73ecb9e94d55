//! Feed files over HTTP. A request for a file that has not changed waits for no query of its own, and no thread.

mod cache;

use axum::body::Bytes;
use axum::http::header::*;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use omnium_core::base::text::quote;
use omnium_core::model::refusal::{Code, Refusal};

pub(super) use self::cache::FeedCaches;
use super::access;
use super::request::ApiRequest;
use super::response::ApiResponse;
use crate::blocking::blocking;

/// Anything smaller fits one packet as it is.
const MIN_BYTES_TO_COMPRESS: usize = 1_024;
const MAX_HEADERS: usize = 9;

pub(super) async fn file(mut request: ApiRequest) -> Result<ApiResponse, Refusal> {
    let app = request.app.clone();
    let (cache, head) = match app.feeds.cache(&app.engine, request.competition()).await {
        Ok(found) => found,
        // A stranger is told no more here than on any other route.
        Err(refusal) => return blocking(move || access::authorize(request).and(Err(refusal))).await,
    };
    if let Some(token) = request.token()? {
        request.bearer = Some(cache.bearer(token, head.access).await?);
    }
    let is_public = head.settings.public;
    access::permit(&mut request, || Ok(is_public))?;
    let name = request.segment("file");
    let patterns = request.bearer.as_ref().and_then(|bearer| bearer.files.as_ref());
    if let Some(patterns) = patterns.filter(|patterns| !patterns.iter().any(|pattern| pattern.matches(name))) {
        let hint = format!("it is for: {}", patterns.iter().map(|one| one.as_str()).collect::<Vec<_>>().join(", "));
        return Err(Refusal::new(Code::Forbidden, format!("this token is not for {}", quote(name)), hint));
    }
    let kept = cache.file(name, &head).await?;
    let is_packed = kept.plain.len() >= MIN_BYTES_TO_COMPRESS && takes_gzip(&request);
    let mut tags =
        request.header(IF_NONE_MATCH).unwrap_or_default().split(',').map(|tag| tag.trim().trim_start_matches("W/"));
    let mut response = if tags.any(|tag| tag == "*" || kept.etags.iter().any(|etag| etag == tag)) {
        StatusCode::NOT_MODIFIED.into_response()
    } else {
        whole(if is_packed { kept.packed().await? } else { kept.plain.clone() }, kept.content_type, is_packed)
    };
    let headers = response.headers_mut();
    headers.insert(ETAG, kept.etags[usize::from(is_packed)].clone());
    headers.insert(VARY, HeaderValue::from_static("accept-encoding"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static(if is_public { "no-cache" } else { "private, no-cache" }));
    if is_public {
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("etag"));
    }
    Ok(ApiResponse::Whole(response))
}

fn whole(body: Bytes, content_type: &'static str, is_packed: bool) -> Response {
    let mut response = Response::new(body.into());
    let headers = response.headers_mut();
    headers.reserve(MAX_HEADERS);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));

    // A browser runs scripts in XML that it opens.
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
    headers.extend(is_packed.then(|| (CONTENT_ENCODING, HeaderValue::from_static("gzip"))));
    response
}

fn takes_gzip(request: &ApiRequest) -> bool {
    request.header(ACCEPT_ENCODING).unwrap_or_default().split(',').any(|choice| {
        let (coding, weight) = choice.split_once(';').unwrap_or((choice, ""));
        let is_refused = weight.split_once('=').is_some_and(|(_, weight)| weight.trim().parse() == Ok(0.0));
        coding.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}

/// What a browser asks before a page of another site sends `If-None-Match`.
pub(super) fn preflight(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let allowed = [
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (ACCESS_CONTROL_ALLOW_METHODS, "GET, HEAD"),
        (ACCESS_CONTROL_ALLOW_HEADERS, "authorization, cache-control, if-none-match"),
        (ACCESS_CONTROL_MAX_AGE, "7200"),
    ];
    let is_public = request.app.engine.settings(request.competition())?.public;
    Ok(ApiResponse::Whole((StatusCode::NO_CONTENT, is_public.then_some(allowed), ()).into_response()))
}
