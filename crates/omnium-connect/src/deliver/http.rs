//! One HTTP connection, for webhooks and S3. It runs inside the send and not in a pool's task, so that it ends with it.

use std::future::pending;
use std::path::Path;
use std::sync::OnceLock;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1;
use hyper::client::conn::http1::SendRequest;
use hyper::header::{CONTENT_LENGTH, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use jiff::Timestamp;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tower_service::Service;

use super::error::FULL_HINT;
use super::socket::{dialler, unreachable};
use super::{ResetOnDrop, SendProgress, SendStep, TransportError};
use crate::net::http::{retry_after, root_cause};
use crate::net::{http, tls};

/// The size after which the rest of an answer's body is not read.
const MAX_ANSWER_BYTES: usize = 64 * 1024;

/// The proxies that sends go through. They are read from the environment at the first send.
static PROXIES: OnceLock<Matcher> = OnceLock::new();

/// Makes all sends ignore the environment's proxies. A process whose files must not leave this host calls it before its
/// first send.
pub fn use_no_proxy() {
    PROXIES.get_or_init(|| Matcher::builder().build());
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// The future that does a connection's reading and writing. A request makes progress only while it is polled.
type Driver = http1::Connection<TokioIo<Box<dyn Stream>>, Full<Bytes>>;

pub(super) struct Connection {
    sender: SendRequest<Full<Bytes>>,
    /// The connection's driver, or `None` once the connection is good for nothing more.
    driver: Option<Driver>,
    /// The proxy that is handed each request, if there is one that is no tunnel.
    forward_proxy: Option<Intercept>,
}

pub(super) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The start of the body, cut off soon after `MAX_ANSWER_BYTES`.
    pub body: Vec<u8>,
}

impl Connection {
    /// Connects to the URL's host, through the proxy that the environment names for it, if any.
    pub async fn open(
        url: &Uri,
        ca_file: Option<&Path>,
        progress: &mut SendProgress,
    ) -> Result<(Self, ResetOnDrop), TransportError> {
        Self::open_via(PROXIES.get_or_init(Matcher::from_env).intercept(url), url, ca_file, progress).await
    }

    /// Connects to the URL's host through `proxy`, or directly without one.
    pub async fn open_via(
        proxy: Option<Intercept>,
        url: &Uri,
        ca_file: Option<&Path>,
        progress: &mut SendProgress,
    ) -> Result<(Self, ResetOnDrop), TransportError> {
        let tls = if url.scheme_str() == Some("https") { Some(tls::connector(ca_file)?) } else { None };
        progress.enter(SendStep::Connect);
        let stream = match &proxy {
            Some(proxy) => connect_to_proxy(proxy, url, tls.is_some()).await?,
            None => dialler().call(url.clone()).await.map_err(unreachable)?.into_inner(),
        };
        let reset_guard = ResetOnDrop::on(&stream)?;
        let stream: Box<dyn Stream> = match &tls {
            Some(tls) => {
                let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
                let name = ServerName::try_from(host.to_owned()).map_err(TransportError::tls_failed)?;
                Box::new(tls.connect(name, stream).await.map_err(TransportError::tls_failed)?)
            }
            None => Box::new(stream),
        };
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await.map_err(broken)?;
        progress.pass(SendStep::Connect, || connected_detail(tls.is_some()));
        let forward_proxy = if tls.is_some() { None } else { proxy };
        Ok((Self { sender, driver: Some(driver), forward_proxy }, reset_guard))
    }

    pub fn is_spent(&self) -> bool {
        self.driver.is_none()
    }

    /// Sends a request, which must have an absolute URL, and reads the answer.
    pub async fn send(&mut self, request: Request<Bytes>) -> Result<Answer, TransportError> {
        let request = self.prepare(request).map_err(request_error)?;
        let Self { sender, driver, .. } = self;
        let drive = async {
            if let Some(running) = driver.as_mut() {
                // The driver's error is dropped, since the exchange is told of it too.
                drop(running.await);
            }
            *driver = None;
            pending().await
        };
        let (answer, is_reusable) = tokio::select! {
            biased;
            never = drive => never,
            exchanged = exchange(sender, request) => exchanged.map_err(broken)?,
        };
        if !is_reusable {
            self.driver = None;
        }
        Ok(answer)
    }

    /// Adds the headers that every request needs, and writes the URL as the server or the proxy expects it.
    fn prepare(&self, request: Request<Bytes>) -> Result<Request<Full<Bytes>>, hyper::http::Error> {
        let (mut head, body) = request.into_parts();
        head.headers.insert(HOST, head.uri.authority().map_or("", |authority| authority.as_str()).try_into()?);
        head.headers.insert(USER_AGENT, HeaderValue::from_static(http::USER_AGENT));
        // The library leaves `Content-Length` out for an empty body, and servers refuse that.
        if matches!(head.method, Method::POST | Method::PUT) {
            head.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        match &self.forward_proxy {
            Some(proxy) => {
                if let Some(auth) = proxy.basic_auth() {
                    head.headers.append(PROXY_AUTHORIZATION, auth.clone());
                }
            }
            None => head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default(),
        }
        Ok(Request::from_parts(head, Full::new(body)))
    }
}

/// Gives the detail that a test of the destination shows for its connect step.
pub(super) fn connected_detail(has_tls: bool) -> String {
    if has_tls { "connected, with TLS" } else { "connected, with no encryption" }.to_owned()
}

/// Connects to a proxy, and if `is_tunnel`, has it open a tunnel to the URL's host.
async fn connect_to_proxy(proxy: &Intercept, url: &Uri, is_tunnel: bool) -> Result<TcpStream, TransportError> {
    let proxy_error = |why: &str| {
        TransportError::new(format!("by way of the proxy: {why}"), "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY")
            .blaming_host()
    };
    if proxy.uri().scheme_str() != Some("http") {
        return Err(proxy_error("only an http:// proxy can be used"));
    }
    let stream = if is_tunnel {
        let mut tunnel = Tunnel::new(proxy.uri().clone(), dialler());
        if let Some(auth) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(auth.clone());
        }
        tunnel.call(url.clone()).await.map_err(unreachable)
    } else {
        dialler().call(proxy.uri().clone()).await.map_err(unreachable)
    };
    stream.map(TokioIo::into_inner).map_err(|error| proxy_error(&error.message.cause))
}

/// Sends one request, and gives its answer and whether the connection can be used again.
async fn exchange(
    sender: &mut SendRequest<Full<Bytes>>,
    request: Request<Full<Bytes>>,
) -> hyper::Result<(Answer, bool)> {
    sender.ready().await?;
    let (head, mut rest) = sender.send_request(request).await?.into_parts();
    let mut answer = Answer { status: head.status, headers: head.headers, body: Vec::new() };
    while let Some(frame) = rest.frame().await {
        match frame {
            Ok(frame) if answer.body.len() < MAX_ANSWER_BYTES => {
                answer.body.extend(frame.into_data().unwrap_or_default())
            }
            _ => return Ok((answer, false)),
        }
    }
    // A server may say yes before it has read the body, which must still go out.
    let is_reusable = answer.status.is_success() && sender.ready().await.is_ok();
    Ok((answer, is_reusable))
}

fn broken(error: hyper::Error) -> TransportError {
    TransportError::broken(root_cause(&error))
}

pub(super) fn request_error(error: hyper::http::Error) -> TransportError {
    TransportError::new(format!("cannot write the request: {error}"), "check the URL and the file's name")
}

impl Answer {
    /// Turns a status that is no success into an error, by what the status means from any server. `detail` is what this
    /// server added, and `credentials` names the settings that sign in.
    pub fn refusal(&self, detail: &str, credentials: &str, now: Timestamp) -> TransportError {
        let cause = format!("the server answered {}{detail}", self.status);
        let error = match self.status.as_u16() {
            300..=399 => {
                TransportError::new(cause, "no redirect is followed: give the address that it leads to").blaming_host()
            }
            401 | 403 => TransportError::new(cause, format!("check {credentials}")).blaming_host().at(SendStep::SignIn),
            413 => TransportError::new(cause, "raise the server's limit on the size of a request"),
            429 => {
                TransportError::new(cause, "omnium waits as long as it is asked to; raise min_interval").blaming_host()
            }
            503 => TransportError::new(cause, "check that the server is up").blaming_host(),
            // A gateway has given up on the server behind it, which may still be at work.
            502 | 504 => TransportError::new(cause, "check that the server is up").blaming_host().unanswered(),
            507 => TransportError::new(format!("the disk is full: {cause}"), FULL_HINT),
            500.. => TransportError::new(cause, "look in the server's log, and check that its disk is not full"),
            _ => TransportError::new(cause, "check url, and look in the server's log"),
        };
        TransportError { retry_after: retry_after(&self.headers, now), ..error }
    }
}
