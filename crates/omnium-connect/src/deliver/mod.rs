//! Puts files at one destination, whole or not at all. Each transport is a `Session`; the limits, the reuse of a
//! connection and the masking of secrets are here, once.

mod check;
mod error;
mod folder;
mod ftp;
mod http;
mod names;
mod progress;
mod s3;
mod sftp;
mod socket;
mod webhook;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use omnium_core::base::digest::Digest;
use omnium_core::base::text::shorten;
use omnium_core::settings::{Transport, TransportKind};
use tokio::time::timeout;

pub use self::check::{StepResult, test};
use self::error::{ErrorScope, TransportError};
pub use self::http::use_no_proxy;
use self::progress::{SendProgress, SendStep};
use self::socket::ResetOnDrop;
use crate::net::secret;

const MAX_CAUSE_CHARS: usize = 500;

/// One version of a file, as it is to be sent.
pub struct OutgoingFile {
    /// The file's path inside the destination's folder.
    pub name: String,
    pub version: i64,
    /// The value of the `webhook-id` header. It is the same on each retry, and new for each version.
    pub id: String,
    pub content_type: &'static str,
    pub body: Bytes,
    /// The time of this attempt.
    pub now: Timestamp,
}

/// Why a send failed. The text is for a person, and holds no secret.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The name of the step that failed.
    pub step: &'static str,
    pub cause: String,
    pub hint: String,
    /// Whether the host is to blame, so that no file would get through now.
    pub is_of_host: bool,
    /// The wait that the server asked for.
    pub retry_after: Option<SignedDuration>,
    /// Whether a webhook has asked for nothing more to be sent.
    pub is_gone: bool,
    /// Whether the host gave no answer, and may yet store the file.
    pub may_land: bool,
}

/// A connection to a destination that is signed in. Each transport implements it.
#[async_trait]
trait Session: Send {
    async fn put(&mut self, outgoing: &OutgoingFile, progress: &mut SendProgress) -> Result<(), TransportError>;

    async fn remove(&mut self, name: &str, progress: &mut SendProgress) -> Result<(), TransportError>;

    /// Whether the connection is known to be good for no further send.
    fn is_spent(&self) -> bool {
        false
    }
}

/// An open session, with the guard that resets its socket when it is dropped.
type Opened = (Box<dyn Session>, ResetOnDrop);

async fn open(transport: &Transport, progress: &mut SendProgress) -> Result<Opened, TransportError> {
    match &transport.kind {
        TransportKind::Folder(root) => folder::open(root, progress).await,
        TransportKind::S3(settings) => s3::open(settings, progress).await,
        TransportKind::Sftp(settings) => sftp::open(settings, progress).await,
        TransportKind::Ftp(settings) => ftp::open(settings, transport.connect_timeout, progress).await,
        TransportKind::Webhook(settings) => webhook::open(settings, progress).await,
    }
}

#[derive(Clone, Copy)]
enum Job<'a> {
    Put(&'a OutgoingFile),
    Remove(&'a str),
}

/// The client of one destination. It connects when it must, and keeps the connection for the next send.
pub struct DestinationClient {
    transport: Transport,
    /// The connection between sends. A send takes it out, so that a send that is dropped takes its connection with it.
    idle: Option<Opened>,
}

impl DestinationClient {
    pub fn new(transport: &Transport) -> Self {
        Self { transport: transport.clone(), idle: None }
    }

    /// Puts one file at the destination. Dropping the future cuts the connection, and discards whatever has not left
    /// this host.
    pub async fn send(&mut self, outgoing: &OutgoingFile) -> Result<(), Failure> {
        let mut progress = SendProgress::for_send();
        let sent = match names::check(&outgoing.name) {
            Ok(()) => self.run(Job::Put(outgoing), &mut progress).await,
            Err(error) => Err(error.at(SendStep::Write)),
        };
        sent.map_err(|error| self.failure(error, &progress))
    }

    /// Closes an idle connection.
    pub fn close_idle(&mut self) {
        if let Some((_, reset_guard)) = self.idle.take() {
            reset_guard.release();
        }
    }

    /// Runs a job on the idle connection. If there is none, or it turns out to be broken, the job runs on a new one.
    async fn run(&mut self, job: Job<'_>, progress: &mut SendProgress) -> Result<(), TransportError> {
        if let Some(reused) = self.idle.take() {
            match self.run_on(reused, job, progress).await {
                Err(error) if error.scope == ErrorScope::Connection => {}
                done => return done,
            }
        }
        let limit = self.transport.connect_timeout;
        // The future is boxed, or every idle sender would hold room for the largest handshake.
        let opened = timeout(limit.unsigned_abs(), Box::pin(open(&self.transport, progress))).await;
        let opened = opened
            .unwrap_or_else(|_| Err(TransportError::timed_out("connect_timeout", limit)))
            .map_err(TransportError::blaming_host)?;
        self.run_on(opened, job, progress).await
    }

    /// Runs a job on one session within the send timeout, and keeps the session if it can be used again.
    async fn run_on(
        &mut self,
        (mut session, reset_guard): Opened,
        job: Job<'_>,
        progress: &mut SendProgress,
    ) -> Result<(), TransportError> {
        let operation = match job {
            Job::Put(outgoing) => {
                progress.enter(SendStep::Write);
                session.put(outgoing, progress)
            }
            Job::Remove(name) => {
                progress.enter(SendStep::Remove);
                session.remove(name, progress)
            }
        };
        let limit = self.transport.send_timeout;
        let done = timeout(limit.unsigned_abs(), operation)
            .await
            .unwrap_or_else(|_| Err(TransportError::timed_out("send_timeout", limit).unanswered()));
        match done.as_ref().map_err(|error| error.scope) {
            Ok(()) | Err(ErrorScope::File) if !session.is_spent() => self.idle = Some((session, reset_guard)),
            Ok(()) => reset_guard.release(),
            Err(_) => {}
        }
        done
    }

    /// Turns a transport's error into a failure that can be stored and shown: masked, on one line, and short.
    fn failure(&self, error: TransportError, progress: &SendProgress) -> Failure {
        // The cause may quote the server, which may repeat a secret that it was sent.
        let cause = error::secrets_of(&self.transport.kind).mask(&error.message.cause);
        let words = cause.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        Failure {
            step: error.step.unwrap_or(progress.step()).name(),
            cause: shorten(&words.collect::<Vec<_>>().join(" "), MAX_CAUSE_CHARS),
            hint: error.message.hint,
            is_of_host: matches!(error.scope, ErrorScope::Host | ErrorScope::Gone),
            retry_after: error.retry_after,
            is_gone: error.scope == ErrorScope::Gone,
            may_land: error.may_land || error.scope == ErrorScope::Connection,
        }
    }
}

impl Drop for DestinationClient {
    fn drop(&mut self) {
        self.close_idle();
    }
}

/// Gives a fingerprint of a webhook's URL, if that is a secret which this process can read.
pub fn secret_url_digest(transport: &Transport) -> Option<Digest> {
    let TransportKind::Webhook(webhook) = &transport.kind else { return None };
    if !webhook.is_url_secret {
        return None;
    }
    Some(Digest::of(&secret::read(&webhook.url).ok()?))
}
