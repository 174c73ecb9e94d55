//! One POST of JSON.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reqwest::header::CONTENT_TYPE;
use url::Url;

use super::{Failure, Retry, within};
use crate::net::http;

/// For a 429 that does not say how long to wait.
const DEFAULT_PAUSE: Duration = Duration::from_secs(30);
const MAX_PAUSE: Duration = Duration::from_secs(600);

pub(super) struct JsonPost {
    pub url: Url,
    pub limit: SignedDuration,
    pub now: Timestamp,
}

impl JsonPost {
    pub async fn send(&self, body: String, headers: &[(&str, String)]) -> Result<(), Failure> {
        let request = http::client()?.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        within(self.limit, async {
            let answer = request.send().await.map_err(|error| {
                // An error about a certificate names the host.
                let why =
                    http::root_cause(&error.without_url()).replace(self.url.host_str().unwrap_or("\0"), "the host");
                Failure::new(format!("cannot reach it: {why}"), "check url, and that the server is up", Retry::Soon)
            })?;
            let (hint, retry) = match answer.status().as_u16() {
                200..=299 => return Ok(()),
                429 => {
                    let pause = http::retry_after(answer.headers(), self.now)
                        .map_or(DEFAULT_PAUSE, |pause| pause.unsigned_abs());
                    (
                        "omnium waits as long as it is asked to; raise alerts.group_for",
                        Retry::After(pause.min(MAX_PAUSE)),
                    )
                }
                408 | 500.. => ("check the service", Retry::Soon),
                _ => ("check the channel's url and keys, which may have been revoked", Retry::Seldom),
            };
            Err(Failure::new(format!("the server answered {}", answer.status()), hint, retry))
        })
        .await
    }
}
