//! Which file a destination is sent next, and when. It holds the files whose newest version the destination lacks, longest
//! waiting first. A file that is refused holds up no other, and a host that is down is asked less and less often.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::Seq;

/// The most that a `Retry-After` is obeyed for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    /// The least time between two sends of one file.
    pub min_interval: Duration,
    pub first_retry: Duration,
    pub longest_retry: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    /// This version, or a later one.
    Send(Arc<str>, Seq),
    /// Until then, or until a file is offered.
    Wait(Option<Instant>),
}

pub struct Setback {
    /// Whether no file would have got through.
    pub is_of_host: bool,
    pub retry_after: Option<Duration>,
    /// From 0 to 1.
    pub jitter: f64,
}

struct Lack {
    name: Arc<str>,
    version: Seq,
    refusals: u32,
    not_before: Option<Instant>,
}

pub struct Queue {
    pace: Pace,
    line: BTreeMap<u64, Lack>,
    places: HashMap<Arc<str>, u64>,
    /// When files may next be sent, under `min_interval`.
    resting: HashMap<Arc<str>, Instant>,
    /// Versions that landed before they were offered.
    ahead: HashMap<Arc<str>, Seq>,
    failures_in_a_row: u32,
    host_pause: Option<Instant>,
    /// Holds only files that have been refused before.
    retry_pause: Option<Instant>,
}

impl Pace {
    fn backoff(&self, failures: u32, jitter: f64) -> Duration {
        let doubled = self.first_retry.saturating_mul(1 << failures.saturating_sub(1).min(16));
        doubled.min(self.longest_retry).mul_f64(0.5 + jitter / 2.0)
    }
}

impl Queue {
    pub fn new(pace: Pace) -> Self {
        let (line, places, resting, ahead) = Default::default();
        Self { pace, line, places, resting, ahead, failures_in_a_row: 0, host_pause: None, retry_pause: None }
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
            Some(lack) => lack.version = lack.version.max(version),
            None => self.join(Lack { name: name.clone(), version, refusals: 0, not_before: None }),
        }
    }

    fn join(&mut self, lack: Lack) {
        let place = self.line.last_key_value().map_or(0, |(last, _)| last + 1);
        self.places.insert(lack.name.clone(), place);
        self.line.insert(place, lack);
    }

    fn leave(&mut self, name: &str) -> Option<Lack> {
        self.line.remove(&self.places.remove(name)?)
    }

    pub fn next(&self, now: Instant) -> Next {
        if self.host_pause > Some(now) {
            return Next::Wait(self.host_pause);
        }
        let mut soonest: Option<Instant> = None;
        for lack in self.line.values() {
            let waits = [
                self.resting.get(&lack.name).copied(),
                lack.not_before,
                self.retry_pause.filter(|_| lack.refusals > 0),
            ];
            match waits.into_iter().flatten().max().filter(|until| *until > now) {
                None => return Next::Send(lack.name.clone(), lack.version),
                Some(until) => soonest = Some(soonest.map_or(until, |soonest| soonest.min(until))),
            }
        }
        Next::Wait(soonest)
    }

    pub fn landed(&mut self, name: &Arc<str>, version: Seq, now: Instant) {
        (self.failures_in_a_row, self.host_pause, self.retry_pause) = (0, None, None);
        self.was_sent(name, Duration::ZERO, now);
        match self.leave(name) {
            Some(lack) if lack.version > version => self.join(Lack { refusals: 0, not_before: None, ..lack }),
            Some(lack) if lack.version < version => drop(self.ahead.insert(lack.name, version)),
            _ => {}
        }
    }

    /// The file goes to the back, in case it is the cause.
    pub fn failed(&mut self, name: &str, Setback { is_of_host, retry_after, jitter }: Setback, now: Instant) {
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        let pause = self.pace.backoff(self.failures_in_a_row, jitter);
        let Some(mut lack) = self.leave(name) else { return };
        if is_of_host || retry_after.is_some() {
            self.host_pause = Some(now + pause.max(retry_after.unwrap_or_default().min(LONGEST_PAUSE)));
        } else {
            lack.refusals = lack.refusals.saturating_add(1);
            lack.not_before = Some(now + self.pace.backoff(lack.refusals, jitter));
            self.retry_pause = Some(now + pause);
        }
        self.join(lack);
    }

    /// For a version that there no longer is. A later one stays.
    pub fn forget(&mut self, name: &str, version: Seq) {
        if let Some(lack) = self.leave(name).filter(|lack| lack.version > version) {
            self.join(lack);
        }
    }
}
