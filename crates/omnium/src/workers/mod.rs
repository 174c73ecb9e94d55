//! What a server does by itself. Each competition has one task for each worker, which is started again if it panics.

mod keeper;
mod pulse;
mod watching;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use omnium_core::refusal::Refusal;
use omnium_core::state::Unavailable;
use omnium_core::worker::Worker;
use omnium_engine::{Engine, Site};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet, spawn_blocking};
use tokio::time::{Instant, sleep};

use self::keeper::Keeper;
pub use self::pulse::Pulse;
use crate::{building, delivery, notifying, pulls};

/// A commit by another process shows only in the database, so it is looked for this often.
pub const POLL: Duration = Duration::from_millis(250);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);
const COPY_WARNING_EVERY: Duration = Duration::from_secs(60);

/// What a worker is given.
#[derive(Clone)]
pub struct Job {
    pub engine: Arc<Engine>,
    pub competition: Arc<str>,
    pub worker: Worker,
    pub pulse: Pulse,
    pub stopping: watch::Receiver<()>,
    /// Where this server's API is, for links.
    pub address: Arc<str>,
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    spawn_blocking(work).await.unwrap_or_else(|_| Err(Unavailable("omnium met a fault of its own".to_owned()).into()))
}

/// A lock whose holder panicked still guards a usable value here: each is a cache or a queue.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Job {
    /// Does one turn of work on a thread. If it succeeds, the worker has beaten; if not, it has rested.
    pub async fn turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Engine>, &str) -> Result<T, Refusal> + Send + 'static,
    ) -> Option<T> {
        let (engine, competition) = (self.engine.clone(), self.competition.clone());
        match blocking(move || work(&engine, &competition)).await {
            Ok(done) => {
                self.pulse.beat();
                Some(done)
            }
            Err(refusal) => {
                if self.pulse.fail(&refusal.cause) {
                    tracing::warn!(competition = %self.competition, worker = %self.worker, "a turn failed, and will be tried again: {refusal}");
                }
                sleep(REST_AFTER_FAILURE).await;
                None
            }
        }
    }

    /// For a task of the worker's that can get stuck on its own.
    pub fn beside(&self) -> Self {
        Self { pulse: self.pulse.beside(), ..self.clone() }
    }

    /// Those that send are left to finish what is under way when the server stops.
    async fn work(self) {
        let mut stopping = self.stopping.clone();
        let work = match self.worker {
            Worker::Delivery => return delivery::run(self).await,
            Worker::Alerts => return notifying::run(self).await,
            Worker::Builder => building::run(self).boxed(),
            Worker::Pulls => pulls::run(self).boxed(),
            Worker::Watcher => watching::watch(self).boxed(),
            Worker::Runs => watching::resume_runs(self).boxed(),
        };
        tokio::select! {
            () = work => {}
            _ = stopping.changed() => {}
        }
    }
}

/// Runs `work` until it ends by itself, and again whenever it panics.
async fn keep_up<F: Future<Output = ()> + Send + 'static>(pulse: Pulse, rest: Duration, mut work: impl FnMut() -> F) {
    loop {
        let mut task = JoinSet::new();
        task.spawn(work());
        if task.join_next().await.is_none_or(|ended| ended.is_ok()) {
            return;
        }
        tracing::error!("a worker met a fault of omnium's own, and is started again");
        pulse.note_restart();
        sleep(rest).await;
    }
}

/// Ends once `stopping` has changed, and what was under way is recorded.
pub async fn run(engine: Arc<Engine>, workers: Vec<Worker>, address: Arc<str>, mut stopping: watch::Receiver<()>) {
    let (mut tasks, mut keepers, mut warned) = (JoinSet::new(), HashMap::<String, Arc<Keeper>>::new(), None::<Instant>);
    let mut running = HashMap::<(String, Worker), AbortHandle>::new();
    let unchanged = stopping.clone();
    loop {
        let reader = engine.clone();
        if let Ok((competitions, site)) = blocking(move || Ok((reader.competitions()?, reader.site()?))).await {
            warn_of_a_copy(&site, &mut warned);
            for competition in competitions {
                let is_new = !keepers.contains_key(&competition);
                let keeper = keepers.entry(competition.clone()).or_insert_with(|| Keeper::new(&engine, &competition));
                for worker in workers.iter().copied() {
                    let key = (competition.clone(), worker);
                    if worker.needs_adoption() && !site.adopted {
                        running.remove(&key).inspect(|task| task.abort());
                        keeper.dismiss(worker);
                    } else if let Entry::Vacant(place) = running.entry(key) {
                        let (engine, competition, pulse) =
                            (engine.clone(), competition.as_str().into(), keeper.enlist(worker));
                        let job = Job {
                            engine,
                            competition,
                            worker,
                            pulse,
                            stopping: unchanged.clone(),
                            address: address.clone(),
                        };
                        place.insert(
                            tasks.spawn(keep_up(job.pulse.clone(), REST_AFTER_FAILURE, move || job.clone().work())),
                        );
                    }
                }
                keeper.set_adopted(site.adopted);
                if is_new {
                    let (keeper, stopping) = (keeper.clone(), unchanged.clone());
                    tasks
                        .spawn(keep_up(Pulse::new(), REST_AFTER_FAILURE, move || keeper.clone().run(stopping.clone())));
                }
            }
        }
        tokio::select! {
            () = sleep(POLL) => while tasks.try_join_next().is_some() {},
            _ = stopping.changed() => break,
        }
    }
    while tasks.join_next().await.is_some() {}
}

fn warn_of_a_copy(site: &Site, warned: &mut Option<Instant>) {
    match site.require() {
        Err(Refusal { cause, hint, .. }) if warned.is_none_or(|last| last.elapsed() >= COPY_WARNING_EVERY) => {
            tracing::error!("NOT ADOPTED: {cause}; {hint}");
            *warned = Some(Instant::now());
        }
        Ok(()) if warned.take().is_some() => tracing::info!("the database has been adopted, and every worker starts"),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_worker_that_panics_is_started_again_and_counted() {
        let (pulse, mut starts) = (Pulse::new(), 0);
        let work = || {
            starts += 1;
            let is_third = starts == 3;
            async move { assert!(is_third) }
        };
        keep_up(pulse.clone(), Duration::ZERO, work).await;
        assert_eq!((starts, pulse.read().restarts), (3, 2));
    }
}
