//! Senders note their attempts here and go on. The notes are saved together, so a send never waits for a commit; one
//! whose note is lost is made again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_engine::lock;
use omnium_engine::operations::{AttemptRecord, CutOffSend};
use omnium_engine::publishing::Attempt;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::DeliveryShared;
use crate::blocking::blocking;

/// The first note is saved at once. Those that follow within this time share a commit.
const BURST: Duration = Duration::from_millis(100);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);
const MAX_NOTES: usize = 100_000;

#[derive(Default)]
pub(super) struct AttemptLog {
    notes: Mutex<Vec<AttemptRecord>>,
    noted: Notify,
    /// By destination, the send that has begun and has no note yet.
    under_way: Mutex<HashMap<Arc<str>, CutOffSend>>,
    /// Keeps the notes in order.
    saving: tokio::sync::Mutex<()>,
}

impl AttemptLog {
    pub fn begin(&self, destination: &Arc<str>, file: &Arc<str>, version: Seq) {
        let send = CutOffSend { destination: destination.clone(), file: file.clone(), version };
        lock(&self.under_way).insert(destination.clone(), send);
    }

    /// A sender that stops in the middle of a send has failed that send, which shows in the status like any other failure.
    pub fn note_stopped(&self, destination: &str, seen: Seq, time: Timestamp) {
        let Some(CutOffSend { destination, file, version }) = lock(&self.under_way).get(destination).cloned() else {
            return;
        };
        let error = "its sender stopped, and was started again; if this lasts, look in the server's log".to_owned();
        let attempt = Attempt { time, version, milliseconds: 0, error: Some(error) };
        self.note(AttemptRecord { destination, seen, file, attempt, is_of_host: true, is_gone: false, may_land: true });
    }

    pub fn note(&self, tried: AttemptRecord) {
        lock(&self.under_way).remove(&tried.destination);
        let mut notes = lock(&self.notes);
        if notes.len() < MAX_NOTES || tried.attempt.error.is_none() {
            notes.push(tried);
        }
        self.noted.notify_one();
    }
}

impl DeliveryShared {
    /// Saves all that has been noted, and tells whether it could.
    pub(super) async fn record(self: &Arc<Self>) -> bool {
        let _saving = self.attempt_log.saving.lock().await;
        let notes = Arc::new(std::mem::take(&mut *lock(&self.attempt_log.notes)));
        if notes.is_empty() {
            return true;
        }
        let shared = self.clone();
        let saved = notes.clone();
        let Err(refusal) = blocking(move || {
            shared.engine.publishing().record_attempts(&shared.competition, Some(shared.lease_guard.lease), saved)
        })
        .await
        else {
            return true;
        };
        tracing::warn!(competition = self.competition, "cannot record what was sent, and will try again: {refusal}");
        lock(&self.attempt_log.notes).splice(..0, Arc::unwrap_or_clone(notes));
        self.attempt_log.noted.notify_one();
        false
    }

    /// Saves the sends that were cut off at the destinations whose senders have been stopped, and tells whether it could.
    pub(super) async fn abandon(self: &Arc<Self>, is_stopped: impl Fn(&str) -> bool) -> bool {
        let sends: Vec<CutOffSend> =
            lock(&self.attempt_log.under_way).values().filter(|send| is_stopped(&send.destination)).cloned().collect();
        if sends.is_empty() {
            return true;
        }
        let shared = self.clone();
        let is_saved = blocking(move || {
            shared.engine.publishing().abandon_sends(&shared.competition, shared.lease_guard.lease, sends)
        })
        .await
        .is_ok();
        if is_saved {
            lock(&self.attempt_log.under_way).retain(|destination, _| !is_stopped(destination));
        }
        is_saved
    }

    pub(super) async fn keep_recording(self: Arc<Self>) {
        loop {
            self.attempt_log.noted.notified().await;
            sleep(if self.record().await { BURST } else { REST_AFTER_FAILURE }).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_send_of_a_sender_that_has_stopped_is_a_failure_that_may_yet_land() {
        let attempt_log = AttemptLog::default();
        attempt_log.note_stopped("news", 1, Timestamp::UNIX_EPOCH);
        assert!(lock(&attempt_log.notes).is_empty());

        let send = CutOffSend { destination: "news".into(), file: "live.json".into(), version: 7 };
        lock(&attempt_log.under_way).insert("news".into(), send);
        attempt_log.note_stopped("news", 1, Timestamp::UNIX_EPOCH);
        let notes = lock(&attempt_log.notes);
        assert!(notes[0].may_land && notes[0].attempt.error.is_some() && notes[0].attempt.version == 7);
    }
}
