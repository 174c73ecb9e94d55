//! One destination's task: take the next file, send it, note what happened.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use omnium_connect::deliver::{DestinationClient, Failure, OutgoingFile};
use omnium_core::Seq;
use omnium_core::base::digest::Digest;
use omnium_core::operations::send_queue::{NextSend, SendFailure, SendQueue};
use omnium_core::settings::Destination;
use omnium_engine::lock;
use omnium_engine::operations::AttemptRecord;
use omnium_engine::publishing::{Attempt, FileDelivery, NewVersion};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout_at};

use super::DeliveryShared;
use super::bodies::Body;
use super::repeats::Repeats;

/// Firewalls forget an idle connection without a word, and the next send would wait for its whole limit.
const MAX_IDLE: Duration = Duration::from_secs(30);
const REST_WITHOUT_STORE: Duration = Duration::from_secs(1);

/// The dispatcher's end. Dropping it stops the send under way.
pub(super) struct DestinationTask {
    line: Arc<DestinationQueue>,
    task: JoinHandle<()>,
    /// The log's number when it started.
    pub seen: Seq,
}

struct DestinationQueue {
    destination: Destination,
    queue: Mutex<SendQueue>,
    offered: Notify,
    is_finishing: AtomicBool,
    /// When the task last came round its loop.
    beat: Mutex<Instant>,
}

struct SendLoop {
    shared: Arc<DeliveryShared>,
    line: Arc<DestinationQueue>,
    link: DestinationClient,
    code: Arc<str>,
    seen: Seq,
    /// The files that are being sent again, each with a number that tells that send from the one before.
    again: HashMap<Arc<str>, Seq>,
    /// The last that was logged, so that a long outage is a few lines.
    last_error: Option<String>,
    repeats: Repeats,
}

impl DestinationTask {
    /// `holdings` are as they stood at the log number `seen`.
    pub fn start(
        shared: &Arc<DeliveryShared>,
        destination: Destination,
        seen: Seq,
        holdings: Vec<FileDelivery>,
    ) -> Self {
        let mut queue = SendQueue::new(destination.pace);
        let mut again = HashMap::new();
        let now = shared.engine.now();
        let mut repeats = Repeats::default();
        for holding in holdings {
            let name: Arc<str> = holding.file.as_str().into();
            if let Some(doubt) = holding.doubt {
                repeats.add(&name, doubt);
                if let Some((version, time)) = holding.version.zip(holding.since) {
                    repeats.landed(&name, version, time);
                }
            }
            if holding.again > 0 {
                again.insert(name.clone(), holding.again);
            } else if let Some(sent) = holding.since {
                queue.was_sent(&name, now.duration_since(sent).unsigned_abs(), Instant::now());
            }
            holding.lacks().into_iter().for_each(|version| queue.offer(&name, version));
        }
        let link = DestinationClient::new(&destination.transport);
        let code = destination.code.as_str().into();
        let line = Arc::new(DestinationQueue {
            destination,
            queue: queue.into(),
            offered: Notify::new(),
            is_finishing: false.into(),
            beat: Instant::now().into(),
        });
        let task =
            SendLoop { shared: shared.clone(), line: line.clone(), link, code, seen, again, last_error: None, repeats };
        Self { line, task: tokio::spawn(task.run()), seen }
    }

    pub fn offer(&self, versions: &[NewVersion]) {
        for NewVersion { name, version, .. } in
            versions.iter().filter(|new| self.line.destination.gets(&new.name, new.is_blank))
        {
            lock(&self.line.queue).offer(name, *version);
            self.line.offered.notify_one();
        }
    }

    /// Only a fault of omnium's own, or the end of the lease, ends one by itself.
    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }

    /// Whether it has been away from its loop for longer than any send can take: one on an idle connection, one on a new
    /// connection, and the wait for the file's bytes.
    pub fn is_stuck(&self, now: Instant) -> bool {
        let transport = &self.line.destination.transport;
        let longest_send = 2 * transport.send_timeout.unsigned_abs() + transport.connect_timeout.unsigned_abs();
        now.saturating_duration_since(*lock(&self.line.beat)) > longest_send + 2 * MAX_IDLE
    }

    /// It begins no other send.
    pub fn finish(&self) {
        self.line.is_finishing.store(true, Ordering::Relaxed);
        self.line.offered.notify_one();
    }

    pub async fn stop_by(mut self, deadline: tokio::time::Instant) {
        if timeout_at(deadline, &mut self.task).await.is_err() {
            self.task.abort();
            drop((&mut self.task).await);
        }
    }
}

impl Drop for DestinationTask {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl SendLoop {
    async fn run(mut self) {
        let mut used = Instant::now();
        while !self.line.is_finishing.load(Ordering::Relaxed) && self.shared.lease_guard.is_held() {
            let now = Instant::now();
            *lock(&self.line.beat) = now;
            let next_repeat = self.queue_repeats().map(|wait| now + wait);
            if now - used >= MAX_IDLE {
                self.link.rest();
                used = now;
            }
            let next = lock(&self.line.queue).next(now);
            match next {
                NextSend::Wait(until) => {
                    let until = until.into_iter().chain(next_repeat).fold(used + MAX_IDLE, Instant::min);
                    drop(timeout_at(until.into(), self.line.offered.notified()).await);
                }
                NextSend::Send(name, version) => match self.shared.body(&name, version).await {
                    Ok(Some(body)) => {
                        if self.send(name, body).await.is_some_and(|failure| failure.is_gone) {
                            // Saving the note switches it off.
                            std::future::pending::<()>().await;
                        }
                        used = Instant::now();
                    }
                    Ok(None) => lock(&self.line.queue).forget(&name, version),
                    // The dispatcher says so.
                    Err(_) => sleep(REST_WITHOUT_STORE).await,
                },
            }
        }
    }

    /// Queues the repeats that are due, and tells how long it is until the next.
    fn queue_repeats(&mut self) -> Option<Duration> {
        self.repeats.next_due()?;
        let now = self.shared.engine.now();
        for (name, version) in self.repeats.take_due(now) {
            self.again.insert(name.clone(), now.as_millisecond());
            lock(&self.line.queue).repeat(&name, version);
        }
        Some(self.repeats.next_due()?.duration_since(now).unsigned_abs())
    }

    #[tracing::instrument(skip_all, fields(competition = %self.shared.competition, destination = %self.code, file = %name, version = body.version))]
    async fn send(&mut self, name: Arc<str>, body: Body) -> Option<Failure> {
        let Body { version, time, content_type, bytes } = body;
        let shared = &self.shared;
        let start = Instant::now();
        // A receiver that drops repeats by their id must not drop what is sent again on purpose.
        let id = Digest::of(&(&shared.competition, &self.code, &name, version, time, self.again.get(&name)));
        let id = format!("msg_{}", id.as_str());
        let outgoing =
            OutgoingFile { name: name.to_string(), version, id, content_type, body: bytes, now: shared.engine.now() };
        shared.attempt_log.begin(&self.code, &name, version);
        let failure = shared.lease_guard.guard(self.link.send(&outgoing)).await?.err();
        match &failure {
            None => {
                self.again.remove(&name);
                self.repeats.landed(&name, version, shared.engine.now());
                lock(&self.line.queue).landed(&name, version, Instant::now());
            }
            Some(Failure { is_of_host, retry_after, may_land, .. }) => {
                if *may_land {
                    self.repeats.unanswered(&name, version, shared.engine.now());
                }
                let retry_after = retry_after.map(|wait| wait.unsigned_abs());
                let send_failure = SendFailure { is_of_host: *is_of_host, retry_after, jitter: fastrand::f64() };
                lock(&self.line.queue).failed(&name, send_failure, Instant::now());
            }
        }
        let error = failure.as_ref().map(|Failure { cause, hint, .. }| format!("{cause}; {hint}"));
        if let Some(error) = error.as_ref().filter(|_| error != self.last_error) {
            tracing::warn!(competition = shared.competition, destination = %self.code, "cannot send {name}: {error}");
        }
        self.last_error.clone_from(&error);
        let milliseconds = start.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        shared.attempt_log.note(AttemptRecord {
            destination: self.code.clone(),
            seen: self.seen,
            file: name,
            attempt: Attempt { time: shared.engine.now(), version, milliseconds, error },
            is_of_host: failure.as_ref().is_some_and(|failure| failure.is_of_host),
            is_gone: failure.as_ref().is_some_and(|failure| failure.is_gone),
            may_land: failure.as_ref().is_some_and(|failure| failure.may_land),
        });
        failure
    }
}
