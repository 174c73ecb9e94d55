//! The HTTP code that pulls, deliveries and alerts share.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use hyper::header::{HeaderMap, RETRY_AFTER};
use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::InputError;
use reqwest::{Client, redirect};

use super::tls;

pub(crate) const USER_AGENT: &str = concat!("omnium/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an idle connection is kept. It is under the 5 s after which many servers close one, perhaps just as it is
/// used again.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Gives the process's shared HTTP client, which follows no redirect.
pub(crate) fn client() -> Result<&'static Client, InputError> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client);
    }
    // Installing the provider fails only if one is installed already.
    drop(tls::provider().install_default());
    let built = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build();
    let built = built
        .map_err(|error| InputError::new(format!("cannot set up HTTP: {}", root_cause(&error)), tls::NO_ROOTS_HINT))?;
    Ok(CLIENT.get_or_init(|| built))
}

/// Gives the message of an error's innermost source. The errors around that say only which library was passed through.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().map(ToString::to_string).unwrap_or_default()
}

/// Gives the wait that a `Retry-After` header asks for, whether it holds seconds or a date.
pub(crate) fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<SignedDuration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse::<u32>() {
        Ok(seconds) => Some(SignedDuration::from_secs(seconds.into())),
        Err(_) => Some(jiff::fmt::rfc2822::parse(text).ok()?.timestamp().duration_since(now).max(SignedDuration::ZERO)),
    }
}
