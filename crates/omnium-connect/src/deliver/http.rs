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

const MAX_ANSWER_BYTES: usize = 64 * 1024;

static PROXIES: OnceLock<Matcher> = OnceLock::new();

/// For a process whose files must not leave this host, before its first send.
pub fn use_no_proxy() {
    PROXIES.get_or_init(|| Matcher::builder().build());
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

type Driver = http1::Connection<TokioIo<Box<dyn Stream>>, Full<Bytes>>;

pub(super) struct Connection {
    sender: SendRequest<Full<Bytes>>,
    /// `None` once the connection is good for nothing more.
    driver: Option<Driver>,
    /// A proxy that is handed each request, and is no tunnel.
    forwarder: Option<Intercept>,
}

pub(super) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Its start.
    pub body: Vec<u8>,
}

impl Connection {
    pub async fn open(
        url: &Uri,
        ca_file: Option<&Path>,
        progress: &mut SendProgress,
    ) -> Result<(Self, ResetOnDrop), TransportError> {
        Self::open_by(PROXIES.get_or_init(Matcher::from_env).intercept(url), url, ca_file, progress).await
    }

    pub async fn open_by(
        proxy: Option<Intercept>,
        url: &Uri,
        ca_file: Option<&Path>,
        progress: &mut SendProgress,
    ) -> Result<(Self, ResetOnDrop), TransportError> {
        let tls = (url.scheme_str() == Some("https")).then(|| tls::connector(ca_file)).transpose()?;
        progress.enter(SendStep::Connect);
        let stream = match &proxy {
            Some(proxy) => through(proxy, url, tls.is_some()).await?,
            None => dialler().call(url.clone()).await.map_err(unreachable)?.into_inner(),
        };
        let reset_guard = ResetOnDrop::on(&stream)?;
        let stream: Box<dyn Stream> = match &tls {
            Some(tls) => {
                let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
                let name = ServerName::try_from(host.to_owned()).map_err(TransportError::no_tls)?;
                Box::new(tls.connect(name, stream).await.map_err(TransportError::no_tls)?)
            }
            None => Box::new(stream),
        };
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await.map_err(broken)?;
        progress.pass(SendStep::Connect, || connected(tls.is_some()));
        Ok((Self { sender, driver: Some(driver), forwarder: proxy.filter(|_| tls.is_none()) }, reset_guard))
    }

    pub fn is_spent(&self) -> bool {
        self.driver.is_none()
    }

    /// The request has a whole URL.
    pub async fn ask(&mut self, request: Request<Bytes>) -> Result<Answer, TransportError> {
        let request = self.addressed(request).map_err(unwritable)?;
        let Self { sender, driver, .. } = self;
        let drive = async {
            if let Some(running) = driver.as_mut() {
                // The exchange is told of any error.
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

    fn addressed(&self, request: Request<Bytes>) -> Result<Request<Full<Bytes>>, hyper::http::Error> {
        let (mut head, body) = request.into_parts();
        head.headers.insert(HOST, head.uri.authority().map_or("", |authority| authority.as_str()).try_into()?);
        head.headers.insert(USER_AGENT, HeaderValue::from_static(http::USER_AGENT));
        // The library leaves it out for an empty body, and servers refuse that.
        if matches!(head.method, Method::POST | Method::PUT) {
            head.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        match &self.forwarder {
            Some(proxy) => head.headers.extend(proxy.basic_auth().map(|auth| (PROXY_AUTHORIZATION, auth.clone()))),
            None => head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default(),
        }
        Ok(Request::from_parts(head, Full::new(body)))
    }
}

pub(super) fn connected(has_tls: bool) -> String {
    if has_tls { "connected, with TLS" } else { "connected, with no encryption" }.to_owned()
}

async fn through(proxy: &Intercept, url: &Uri, is_tunnel: bool) -> Result<TcpStream, TransportError> {
    let of_proxy = |why: &str| {
        TransportError::new(format!("by way of the proxy: {why}"), "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY")
            .of_host()
    };
    if proxy.uri().scheme_str() != Some("http") {
        return Err(of_proxy("only an http:// proxy can be used"));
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
    stream.map(TokioIo::into_inner).map_err(|error| of_proxy(&error.fault.cause))
}

/// Also says whether the connection can be used again.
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

pub(super) fn unwritable(error: hyper::http::Error) -> TransportError {
    TransportError::new(format!("cannot write the request: {error}"), "check the URL and the file's name")
}

impl Answer {
    /// What a status means from any server. `said` is what this one added, and `who` the keys that sign in.
    pub fn refusal(&self, said: &str, who: &str, now: Timestamp) -> TransportError {
        let cause = format!("the server answered {}{said}", self.status);
        let error = match self.status.as_u16() {
            300..=399 => {
                TransportError::new(cause, "no redirect is followed: give the address that it leads to").of_host()
            }
            401 | 403 => TransportError::new(cause, format!("check {who}")).of_host().at(SendStep::SignIn),
            413 => TransportError::new(cause, "raise the server's limit on the size of a request"),
            429 => TransportError::new(cause, "omnium waits as long as it is asked to; raise min_interval").of_host(),
            503 => TransportError::new(cause, "check that the server is up").of_host(),
            // A gateway has given up on the server behind it, which may still be at work.
            502 | 504 => TransportError::new(cause, "check that the server is up").of_host().unanswered(),
            507 => TransportError::new(format!("the disk is full: {cause}"), FULL_HINT),
            500.. => TransportError::new(cause, "look in the server's log, and check that its disk is not full"),
            _ => TransportError::new(cause, "check url, and look in the server's log"),
        };
        TransportError { retry_after: retry_after(&self.headers, now), ..error }
    }
}
