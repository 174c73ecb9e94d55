//! What pulls, deliveries and alerts all know of HTTP.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use hyper::header::{HeaderMap, RETRY_AFTER};
use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::InputError;
use reqwest::{Client, redirect};

use super::tls;

pub(crate) const USER_AGENT: &str = concat!("omnium/", env!("CARGO_PKG_VERSION"));
const MAX_CONNECT: Duration = Duration::from_secs(10);
/// Under the 5 s after which many servers close an idle connection, perhaps just as it is used again.
const MAX_IDLE: Duration = Duration::from_secs(4);

/// It follows no redirect.
pub(crate) fn client() -> Result<&'static Client, InputError> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client);
    }
    // It fails only if one is installed already.
    drop(tls::provider().install_default());
    let built = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .connect_timeout(MAX_CONNECT)
        .pool_idle_timeout(MAX_IDLE)
        .build();
    let built = built
        .map_err(|error| InputError::new(format!("cannot set up HTTP: {}", root_cause(&error)), tls::NO_ROOTS_HINT))?;
    Ok(CLIENT.get_or_init(|| built))
}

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
