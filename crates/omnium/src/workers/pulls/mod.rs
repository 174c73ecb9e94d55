//! Pulls while a server runs. Each input has a task of its own, so that one that hangs holds up no other.

mod doorbells;
mod reading;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use omnium_core::model::refusal::Refusal;
use omnium_engine::imports::{PullKey, PullSchedule};
use tokio::task::{AbortHandle, JoinSet, spawn_blocking};
use tokio::time::sleep;

pub use self::reading::{InputPuller, PageOutcome};
use super::Heartbeat;
use super::context::{POLL, WorkerContext};

/// When a server is down, its thousands of pages must not all fail within a second.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub async fn run(context: WorkerContext) {
    tokio::join!(pull_inputs(context.clone()), doorbells::keep_registered(context));
}

/// An input whose settings change gets a new task, so that a mended URL does not wait for the old one's time limit.
async fn pull_inputs(context: WorkerContext) {
    let mut tasks = JoinSet::new();
    let mut running = HashMap::<PullKey, (AbortHandle, Heartbeat)>::new();
    loop {
        if let Some(settings) = context.step(|engine, competition| engine.settings(competition)).await {
            let wanted: HashSet<PullKey> = settings.pulled_inputs().map(|pulled| PullKey::of(&pulled)).collect();
            running.extract_if(|key, _| !wanted.contains(key)).for_each(|(_, (task, _))| task.abort());
            for key in wanted {
                // One that has panicked keeps its pulse, so that one which always does is found out.
                let heartbeat = match running.get(&key) {
                    Some((task, _)) if !task.is_finished() => continue,
                    Some((_, heartbeat)) => heartbeat.clone(),
                    None => context.beside().heartbeat,
                };
                let pulling = InputPuller {
                    // What was fetched before a pause must not be saved on top of what the next server has fetched.
                    engine: context.engine.under(context.lease_guard.lease),
                    settings: settings.clone(),
                    key: key.clone(),
                    dry_run: false,
                };
                running.insert(key, (tasks.spawn(pull_input(pulling, heartbeat.clone())), heartbeat));
            }
        }
        while tasks.try_join_next().is_some() {}
        sleep(POLL).await;
    }
}

async fn pull_input(pulling: InputPuller, heartbeat: Heartbeat) {
    let Ok(pull) = pulling.pulled().map(|pulled| pulled.pull) else { return };
    let rest = REST_AFTER_FAILURE.min(pull.every.unsigned_abs());
    let warn = |cause: &str| tracing::warn!(competition = pulling.key.competition, input = pulling.key.name, "{cause}");
    let mut schedule = PullSchedule::new(pulling.key.clone());
    let mut tasks = JoinSet::new();
    let mut labels = HashMap::new();
    loop {
        let engine = pulling.engine.clone();
        let most = pull.at_once + tasks.len();
        let Ok((due, kept)) = spawn_blocking(move || (schedule.due(&engine, most), schedule)).await else { return };
        schedule = kept;
        for due in due.inspect(|_| heartbeat.beat()).inspect_err(|refusal| warn(&refusal.cause)).unwrap_or_default() {
            if tasks.len() < pull.at_once && !labels.values().any(|label| *label == due.page.label) {
                let label = due.page.label.clone();
                labels.insert(tasks.spawn(pulling.clone().read(due)).id(), label);
            }
        }
        let first = tokio::select! {
            () = sleep(POLL) => None,
            Some(ended) = tasks.join_next_with_id() => Some(ended),
        };
        let mut has_failed = false;
        for ended in first.into_iter().chain(std::iter::from_fn(|| tasks.try_join_next_with_id())) {
            let (id, failure) = match ended {
                Ok((id, Ok(reading))) => (id, reading.failure()),
                Ok((id, Err(refusal))) => (id, Some(refusal.cause)),
                Err(error) => (error.id(), Some(Refusal::internal().cause)),
            };
            labels.remove(&id);
            has_failed |= failure.inspect(|cause| warn(cause)).is_some();
        }
        if has_failed {
            sleep(rest).await;
        }
    }
}
