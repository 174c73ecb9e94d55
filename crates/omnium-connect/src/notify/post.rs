//! Posts JSON to a channel's URL, and says from the answer when to try again.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reqwest::header::CONTENT_TYPE;
use url::Url;

use super::{Failure, Retry, with_timeout};
use crate::net::http;

/// The wait after a 429 that does not say how long to wait.
const DEFAULT_RETRY_DELAY: Duration = Duration::from_secs(30);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(600);

/// The URL to post to, with the time limit of each request.
pub(super) struct JsonPost {
    pub url: Url,
    pub timeout: SignedDuration,
    /// The time against which a date in `Retry-After` is measured.
    pub now: Timestamp,
}

impl JsonPost {
    pub async fn send(&self, body: String, headers: &[(&str, String)]) -> Result<(), Failure> {
        let request = http::client()?.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        with_timeout(self.timeout, async {
            let answer = request.send().await.map_err(|error| {
                // An error about a certificate names the host, which may be part of a secret URL.
                let why =
                    http::root_cause(&error.without_url()).replace(self.url.host_str().unwrap_or("\0"), "the host");
                Failure::new(format!("cannot reach it: {why}"), "check url, and that the server is up", Retry::Soon)
            })?;
            let (hint, retry) = match answer.status().as_u16() {
                200..=299 => return Ok(()),
                429 => {
                    let delay = http::retry_after(answer.headers(), self.now)
                        .map_or(DEFAULT_RETRY_DELAY, |delay| delay.unsigned_abs());
                    let hint = "omnium waits as long as it is asked to; raise alerts.group_for";
                    (hint, Retry::After(delay.min(MAX_RETRY_DELAY)))
                }
                408 | 500.. => ("check the service", Retry::Soon),
                _ => ("check the channel's url and keys, which may have been revoked", Retry::Seldom),
            };
            Err(Failure::new(format!("the server answered {}", answer.status()), hint, retry))
        })
        .await
    }
}
