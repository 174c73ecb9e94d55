//! Which file a destination is sent next, and when. It holds the files whose newest version the destination lacks,
//! longest waiting first.
//!
//! A refusal does not tell whether it is meant for the file, its folder or everything. So a file that has failed waits
//! longer each time, and so does a folder whose files fail one after another, while the rest go on after a short pause.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::Seq;
use crate::settings::destination::Pace;

/// The most that a `Retry-After` is obeyed for.
const MAX_PAUSE: Duration = Duration::from_secs(60 * 60);
/// So many files of one folder can be refused in a row before the others wait.
const REFUSALS_LET_PASS: u32 = 2;

#[derive(Debug, PartialEq)]
pub enum NextSend {
    /// This version, or a later one.
    Send(Arc<str>, Seq),
    /// Until then, or until a file is offered.
    Wait(Option<Instant>),
}

pub struct SendFailure {
    /// Whether it seems that no file would have got through.
    pub is_of_host: bool,
    pub retry_after: Option<Duration>,
    /// From 0 to 1.
    pub jitter: f64,
}

#[derive(Clone, Copy, Default)]
struct Backoff {
    failures: u32,
    until: Option<Instant>,
}

struct PendingFile {
    name: Arc<str>,
    version: Seq,
    backoff: Backoff,
}

pub struct SendQueue {
    pace: Pace,
    line: BTreeMap<u64, PendingFile>,
    places: HashMap<Arc<str>, u64>,
    /// When files may next be sent, under `min_interval`.
    resting: HashMap<Arc<str>, Instant>,
    /// Versions that landed before they were offered.
    ahead: HashMap<Arc<str>, Seq>,
    /// Counts all failures in a row, and holds the files that have failed.
    retries: Backoff,
    /// Each counts its files that failed for the first time, and holds those that have not.
    folders: HashMap<String, Backoff>,
    /// Holds every file.
    pause: Option<Instant>,
}

fn folder(name: &str) -> &str {
    name.split_inclusive('/').next().unwrap_or(name)
}

impl SendQueue {
    pub fn new(pace: Pace) -> Self {
        let (line, places, resting, ahead, retries, folders) = Default::default();
        Self { pace, line, places, resting, ahead, retries, folders, pause: None }
    }

    /// A file that was sent `ago`.
    pub fn was_sent(&mut self, name: &Arc<str>, ago: Duration, now: Instant) {
        if ago < self.pace.min_interval {
            self.resting.insert(name.clone(), now + (self.pace.min_interval - ago));
        }
    }

    /// A file that is waiting keeps its place.
    pub fn offer(&mut self, name: &Arc<str>, version: Seq) {
        if self.ahead.get(name).is_some_and(|held| *held >= version) {
            return;
        }
        self.ahead.remove(name);
        match self.places.get(name).and_then(|place| self.line.get_mut(place)) {
            Some(pending) => pending.version = pending.version.max(version),
            None => self.join(PendingFile { name: name.clone(), version, backoff: Backoff::default() }),
        }
    }

    /// Queues a version that has landed once more.
    pub fn repeat(&mut self, name: &Arc<str>, version: Seq) {
        self.ahead.remove(name);
        self.offer(name, version);
    }

    fn join(&mut self, pending: PendingFile) {
        let place = self.line.last_key_value().map_or(0, |(last, _)| last + 1);
        self.places.insert(pending.name.clone(), place);
        self.line.insert(place, pending);
    }

    fn leave(&mut self, name: &str) -> Option<PendingFile> {
        self.line.remove(&self.places.remove(name)?)
    }

    pub fn next(&self, now: Instant) -> NextSend {
        if self.pause > Some(now) {
            return NextSend::Wait(self.pause);
        }
        let mut soonest: Option<Instant> = None;
        for PendingFile { name, version, backoff } in self.line.values() {
            let shared = if backoff.failures > 0 { Some(&self.retries) } else { self.folders.get(folder(name)) };
            let waits = [self.resting.get(name).copied(), backoff.until, shared.and_then(|shared| shared.until)];
            match waits.into_iter().flatten().max().filter(|until| *until > now) {
                None => return NextSend::Send(name.clone(), *version),
                Some(until) => soonest = Some(soonest.map_or(until, |soonest| soonest.min(until))),
            }
        }
        NextSend::Wait(soonest)
    }

    pub fn landed(&mut self, name: &Arc<str>, version: Seq, now: Instant) {
        self.retries = Backoff::default();
        self.folders.remove(folder(name));
        self.was_sent(name, Duration::ZERO, now);
        let Some(pending) = self.leave(name) else { return };
        if pending.backoff.failures > 0 {
            // Something has been mended, so nothing else need wait.
            self.folders.clear();
            self.line.values_mut().for_each(|other| other.backoff.until = None);
        }
        if pending.version > version {
            self.join(PendingFile { backoff: Backoff::default(), ..pending });
        } else if pending.version < version {
            self.ahead.insert(pending.name, version);
        }
    }

    /// The file goes to the back.
    pub fn failed(&mut self, name: &str, SendFailure { is_of_host, retry_after, jitter }: SendFailure, now: Instant) {
        let (pace, Some(mut pending)) = (self.pace, self.leave(name)) else { return };
        let worsen = |backoff: &mut Backoff, let_pass: u32| {
            backoff.failures = backoff.failures.saturating_add(1);
            backoff.until =
                (backoff.failures > let_pass).then(|| now + pace.backoff(backoff.failures - let_pass, jitter));
        };
        if pending.backoff.failures == 0 && name.contains('/') {
            worsen(
                self.folders.entry(folder(name).to_owned()).or_default(),
                if is_of_host { 0 } else { REFUSALS_LET_PASS },
            );
        }
        worsen(&mut pending.backoff, 0);
        worsen(&mut self.retries, 0);
        let short = is_of_host.then(|| pace.backoff(1, jitter));
        self.pause = short.max(retry_after.map(|asked| asked.min(MAX_PAUSE))).map(|pause| now + pause);
        self.join(pending);
    }

    /// For a version that there no longer is. A later one stays.
    pub fn forget(&mut self, name: &str, version: Seq) {
        if let Some(pending) = self.leave(name).filter(|pending| pending.version > version) {
            self.join(pending);
        }
    }
}
