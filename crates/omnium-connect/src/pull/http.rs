//! One HTTP request, with its redirects. No message repeats a URL or an answer, since either may hold a secret.

use jiff::{SignedDuration, Timestamp};
use reqwest::header::{AsHeaderName, HeaderMap, LOCATION};
use reqwest::{Method, StatusCode, Url};

use super::Failure;
use crate::net::http;
use crate::net::http::client;

const MAX_REDIRECTS: usize = 5;
/// For a 429 that does not say how long to wait.
const DEFAULT_PAUSE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone)]
pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
    pub has_secrets: bool,
}

/// A success, or a 304.
pub(super) struct Response {
    pub status: StatusCode,
    /// After redirects.
    pub url: Url,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

pub(super) fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn root_cause(error: reqwest::Error) -> String {
    http::root_cause(&error.without_url())
}

fn broken(error: reqwest::Error) -> Failure {
    let what = if error.is_connect() { "cannot connect" } else { "the answer broke off" };
    Failure::new(format!("{what}: {}", root_cause(error)), "check the URL, and that the server is up")
}

fn refused(status: StatusCode, headers: &HeaderMap, now: Timestamp) -> Failure {
    let hint = match status.as_u16() {
        300..=399 => "set url to where it leads",
        401 | 403 => "check the secret and the headers",
        429 => "omnium waits as long as it is asked to; raise pull.every, or lower pull.at_once",
        500.. => "check the server",
        _ => "check the URL",
    };
    Failure {
        status: Some(status.as_u16()),
        retry_after: http::retry_after(headers, now)
            .or((status == StatusCode::TOO_MANY_REQUESTS).then_some(DEFAULT_PAUSE)),
        ..Failure::new(format!("the server answered {status}"), hint)
    }
}

impl Request {
    /// The same request to an address that the answer from `base` gave. `what` names that address.
    pub fn led_to(&self, base: &Url, address: &str, what: &str) -> Result<Self, Failure> {
        let url = base.join(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Failure::new(format!("{what} is not an http or https URL"), "check the server"))?;
        if url.origin() != self.url.origin() && self.has_secrets {
            let cause = format!("{what} leads to another host, port or scheme, and secrets are not sent there");
            return Err(Failure::new(cause, "if that one is to have them, set url to it"));
        }
        if (self.url.scheme(), url.scheme()) == ("https", "http") {
            return Err(Failure::new(format!("{what} leads from https to http"), "if that is safe, set url to it"));
        }
        Ok(Self { url, ..self.clone() })
    }

    /// `None` if the body is over `most_bytes`. Only a GET follows redirects.
    pub async fn send(&self, most_bytes: usize, now: Timestamp) -> Result<Option<Response>, Failure> {
        let mut request = self.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut builder =
                client()?.request(request.method.clone(), request.url.clone()).headers(request.headers.clone());
            if let Some(body) = &request.body {
                builder = builder.body(body.clone());
            }
            let mut response = builder.send().await.map_err(broken)?;
            let status = response.status();
            let headers = std::mem::take(response.headers_mut());
            let is_redirect = matches!(status.as_u16(), 301..=303 | 307 | 308) && request.method == Method::GET;
            if let Some(address) = header(&headers, LOCATION).filter(|_| is_redirect) {
                request = request.led_to(&request.url, address, "a redirect")?;
                continue;
            }
            if !status.is_success() && status != StatusCode::NOT_MODIFIED {
                return Err(refused(status, &headers, now));
            }
            let mut bytes = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(broken)? {
                if bytes.len() + chunk.len() > most_bytes {
                    return Ok(None);
                }
                bytes.extend_from_slice(&chunk);
            }
            return Ok(Some(Response { status, url: request.url, headers, bytes }));
        }
        Err(Failure::new(format!("there are more than {MAX_REDIRECTS} redirects"), "set url to where they end"))
    }
}
