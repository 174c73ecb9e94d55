//! What pulls and deliveries both know of HTTP.

use std::error::Error;

use hyper::header::{HeaderMap, RETRY_AFTER};
use jiff::{SignedDuration, Timestamp};

pub(crate) const USER_AGENT: &str = concat!("omnium/", env!("CARGO_PKG_VERSION"));

/// The layers around it say only which library was passed through.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().map(ToString::to_string).unwrap_or_default()
}

pub(crate) fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<SignedDuration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse::<u32>() {
        Ok(seconds) => Some(SignedDuration::from_secs(seconds.into())),
        Err(_) => Some(jiff::fmt::rfc2822::parse(text).ok()?.timestamp().duration_since(now).max(SignedDuration::ZERO)),
    }
}
