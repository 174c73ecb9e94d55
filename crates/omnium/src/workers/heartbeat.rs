//! A worker's sign of life, given from inside its work loop. A worker is as late as the latest of its tasks.

use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use omnium_engine::lock;

#[derive(Clone)]
pub struct Heartbeat {
    own: Arc<Mutex<LastBeat>>,
    worker: Arc<Mutex<Tasks>>,
}

#[derive(Clone)]
struct LastBeat {
    beat: Instant,
    error: Option<String>,
}

#[derive(Default)]
struct Tasks {
    all: Vec<Weak<Mutex<LastBeat>>>,
    restarts: u32,
}

pub(super) struct HeartbeatStatus {
    pub beat: Instant,
    pub error: Option<String>,
    pub restarts: u32,
}

impl Heartbeat {
    pub(super) fn new() -> Self {
        Self::among(Arc::default())
    }

    fn among(worker: Arc<Mutex<Tasks>>) -> Self {
        let own = Arc::new(Mutex::new(LastBeat { beat: Instant::now(), error: None }));
        let mut tasks = lock(&worker);
        tasks.all.retain(|task| task.strong_count() > 0);
        tasks.all.push(Arc::downgrade(&own));
        drop(tasks);
        Self { own, worker }
    }

    /// It counts until it is dropped.
    pub(super) fn beside(&self) -> Self {
        Self::among(self.worker.clone())
    }

    pub fn beat(&self) {
        *lock(&self.own) = LastBeat { beat: Instant::now(), error: None };
    }

    /// Returns whether the error is a new one.
    pub(super) fn fail(&self, error: &str) -> bool {
        lock(&self.own).error.replace(error.to_owned()).as_deref() != Some(error)
    }

    pub fn note_restart(&self) {
        self.fail("it panicked");
        lock(&self.worker).restarts += 1;
    }

    pub(super) fn read(&self) -> HeartbeatStatus {
        let tasks = lock(&self.worker);
        let all = tasks.all.iter().filter_map(Weak::upgrade).map(|last| lock(&last).clone());
        let LastBeat { beat, error } = all.min_by_key(|last| last.beat).unwrap_or_else(|| lock(&self.own).clone());
        HeartbeatStatus { beat, error, restarts: tasks.restarts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stuck_task_makes_its_worker_late_however_the_rest_beat() {
        let worker = Heartbeat::new();
        let stuck = worker.beside();
        stuck.fail("no room");
        let since = stuck.read().beat.max(lock(&stuck.own).beat);
        while lock(&worker.own).beat <= since {
            worker.beat();
        }
        assert_eq!((worker.read().beat, worker.read().error), (since, Some("no room".to_owned())));
        drop(stuck);
        assert!(worker.read().beat > since);
    }
}
