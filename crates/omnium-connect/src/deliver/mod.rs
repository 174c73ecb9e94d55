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

pub struct OutgoingFile {
    pub name: String,
    pub version: i64,
    /// For `webhook-id`: the same on each retry, and new for each version.
    pub id: String,
    pub content_type: &'static str,
    pub body: Bytes,
    pub now: Timestamp,
}

/// It is for a person, and holds no secret.
#[derive(Clone, Debug)]
pub struct Failure {
    pub step: &'static str,
    pub cause: String,
    pub hint: String,
    /// No file would get through now.
    pub is_of_host: bool,
    pub retry_after: Option<SignedDuration>,
    /// A webhook has asked for nothing more to be sent.
    pub is_gone: bool,
    /// The host gave no answer, and may yet store the file.
    pub may_land: bool,
}

/// A connection that is signed in.
#[async_trait]
trait Session: Send {
    async fn put(&mut self, outgoing: &OutgoingFile, progress: &mut SendProgress) -> Result<(), TransportError>;

    async fn remove(&mut self, name: &str, progress: &mut SendProgress) -> Result<(), TransportError>;

    /// Whether it is known to be good for no further send.
    fn is_spent(&self) -> bool {
        false
    }
}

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

/// The way to one destination. It connects when it must, and keeps the connection for the next send.
pub struct DestinationClient {
    transport: Transport,
    /// A send takes it out, so that a send that is dropped takes its connection with it.
    idle: Option<Opened>,
}

impl DestinationClient {
    pub fn new(transport: &Transport) -> Self {
        Self { transport: transport.clone(), idle: None }
    }

    /// Dropping the future cuts the connection, and discards whatever has not left this host.
    pub async fn send(&mut self, outgoing: &OutgoingFile) -> Result<(), Failure> {
        let mut progress = SendProgress::for_send();
        let sent = match names::check(&outgoing.name) {
            Ok(()) => self.work(Job::Put(outgoing), &mut progress).await,
            Err(error) => Err(error.at(SendStep::Write)),
        };
        sent.map_err(|error| self.failure(error, &progress))
    }

    /// Closes an idle connection.
    pub fn rest(&mut self) {
        if let Some((_, reset_guard)) = self.idle.take() {
            reset_guard.release();
        }
    }

    async fn work(&mut self, job: Job<'_>, progress: &mut SendProgress) -> Result<(), TransportError> {
        if let Some(reused) = self.idle.take() {
            match self.work_on(reused, job, progress).await {
                Err(error) if error.reach == ErrorScope::Connection => {}
                done => return done,
            }
        }
        let limit = self.transport.connect_timeout;
        // Boxed, or every idle sender would hold room for the largest handshake.
        let opened = timeout(limit.unsigned_abs(), Box::pin(open(&self.transport, progress))).await;
        let opened = opened
            .unwrap_or_else(|_| Err(TransportError::late("connect_timeout", limit)))
            .map_err(TransportError::of_host)?;
        self.work_on(opened, job, progress).await
    }

    async fn work_on(
        &mut self,
        (mut session, reset_guard): Opened,
        job: Job<'_>,
        progress: &mut SendProgress,
    ) -> Result<(), TransportError> {
        let work = match job {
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
        let done = timeout(limit.unsigned_abs(), work)
            .await
            .unwrap_or_else(|_| Err(TransportError::late("send_timeout", limit).unanswered()));
        match done.as_ref().map_err(|error| error.reach) {
            Ok(()) | Err(ErrorScope::File) if !session.is_spent() => self.idle = Some((session, reset_guard)),
            Ok(()) => reset_guard.release(),
            Err(_) => {}
        }
        done
    }

    fn failure(&self, error: TransportError, progress: &SendProgress) -> Failure {
        // A server's own words may be in it, and may repeat what it was sent.
        let cause = error::secrets_of(&self.transport.kind).mask(&error.fault.cause);
        let words = cause.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        Failure {
            step: error.step.unwrap_or(progress.step()).name(),
            cause: shorten(&words.collect::<Vec<_>>().join(" "), MAX_CAUSE_CHARS),
            hint: error.fault.hint,
            is_of_host: matches!(error.reach, ErrorScope::Host | ErrorScope::Gone),
            retry_after: error.retry_after,
            is_gone: error.reach == ErrorScope::Gone,
            may_land: error.may_land || error.reach == ErrorScope::Connection,
        }
    }
}

impl Drop for DestinationClient {
    fn drop(&mut self) {
        self.rest();
    }
}

/// A fingerprint of a webhook's URL, if that is a secret which this process can read.
pub fn secret_address(transport: &Transport) -> Option<Digest> {
    let TransportKind::Webhook(webhook) = &transport.kind else { return None };
    if !webhook.is_url_secret {
        return None;
    }
    Some(Digest::of(&secret::read(&webhook.url).ok()?))
}
