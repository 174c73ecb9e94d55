//! Tracks a worker's signs of life, which it gives from inside its work loop. Each of its tasks beats separately, and
//! the oldest of their last beats counts for the worker.

use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use omnium_engine::lock;

/// The heartbeat of one task of a worker. Clones beat for the same task.
#[derive(Clone)]
pub struct Heartbeat {
    /// This task's last beat.
    own: Arc<Mutex<LastBeat>>,
    /// The state that all tasks of the worker share.
    worker: Arc<Mutex<Tasks>>,
}

/// When a task last succeeded, and its latest error since then.
#[derive(Clone)]
struct LastBeat {
    beat: Instant,
    error: Option<String>,
}

#[derive(Default)]
struct Tasks {
    last_beats: Vec<Weak<Mutex<LastBeat>>>,
    restarts: u32,
}

/// The last beat and error of the task that has been silent longest, and the worker's count of restarts.
pub(super) struct HeartbeatStatus {
    pub beat: Instant,
    pub error: Option<String>,
    pub restarts: u32,
}

impl Heartbeat {
    pub(super) fn new() -> Self {
        Self::register(Arc::default())
    }

    /// Adds a task to `worker`, and returns the task's heartbeat.
    fn register(worker: Arc<Mutex<Tasks>>) -> Self {
        let own = Arc::new(Mutex::new(LastBeat { beat: Instant::now(), error: None }));
        let mut tasks = lock(&worker);
        tasks.last_beats.retain(|task| task.strong_count() > 0);
        tasks.last_beats.push(Arc::downgrade(&own));
        drop(tasks);
        Self { own, worker }
    }

    /// Returns a heartbeat for another task of the same worker. That task counts until its heartbeat is dropped.
    pub(super) fn for_subtask(&self) -> Self {
        Self::register(self.worker.clone())
    }

    pub fn beat(&self) {
        *lock(&self.own) = LastBeat { beat: Instant::now(), error: None };
    }

    /// Notes an error without beating. Returns whether it differs from the error noted before.
    pub(super) fn fail(&self, error: &str) -> bool {
        lock(&self.own).error.replace(error.to_owned()).as_deref() != Some(error)
    }

    pub fn note_restart(&self) {
        self.fail("it panicked");
        lock(&self.worker).restarts += 1;
    }

    pub(super) fn read(&self) -> HeartbeatStatus {
        let tasks = lock(&self.worker);
        let beats = tasks.last_beats.iter().filter_map(Weak::upgrade).map(|last| lock(&last).clone());
        let LastBeat { beat, error } = beats.min_by_key(|last| last.beat).unwrap_or_else(|| lock(&self.own).clone());
        HeartbeatStatus { beat, error, restarts: tasks.restarts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stuck_task_makes_its_worker_late_however_the_rest_beat() {
        let worker = Heartbeat::new();
        let stuck = worker.for_subtask();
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
