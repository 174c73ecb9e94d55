//! Pulls while a server runs. Each input has a task of its own, so that one that hangs holds up no other.

mod doorbells;
mod reading;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use omnium_core::refusal::Refusal;
use omnium_core::settings::Settings;

use omnium_engine::{Agenda, Engine, PullKey};
use tokio::task::{JoinHandle, JoinSet, spawn_blocking};
use tokio::time::sleep;

pub use self::reading::{Pulling, Reading};
use crate::workers::{POLL, blocking};

/// When a server is down, its thousands of pages must not all fail within a second.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub async fn run(engine: Arc<Engine>) {
    tokio::join!(pull_inputs(engine.clone()), doorbells::keep_registered(engine));
}

/// An input whose settings change gets a new task, so that a mended URL does not wait for the old one's time limit.
async fn pull_inputs(engine: Arc<Engine>) {
    let mut running: HashMap<PullKey, JoinHandle<()>> = HashMap::new();
    loop {
        let reader = engine.clone();
        if let Ok(mut wanted) = blocking(move || pulled_inputs(&reader)).await {
            running.retain(|key, task| {
                let goes_on = !task.is_finished() && wanted.remove(key).is_some();
                if !goes_on {
                    task.abort();
                }
                goes_on
            });
            for (key, settings) in wanted {
                let pulling = Pulling { engine: engine.clone(), settings, key: key.clone(), dry_run: false };
                running.insert(key, tokio::spawn(pull_input(pulling)));
            }
        }
        sleep(POLL).await;
    }
}

fn pulled_inputs(engine: &Engine) -> Result<HashMap<PullKey, Arc<Settings>>, Refusal> {
    let mut inputs = HashMap::new();
    for settings in engine.competitions()?.iter().filter_map(|competition| engine.settings(competition).ok()) {
        inputs.extend(settings.pulled_inputs().map(|pulled| (PullKey::of(&pulled), settings.clone())));
    }
    Ok(inputs)
}

async fn pull_input(pulling: Pulling) {
    let Ok(pull) = pulling.pulled().map(|pulled| pulled.pull) else { return };
    let rest = REST_AFTER_FAILURE.min(pull.every.unsigned_abs());
    let warn = |cause: &str| tracing::warn!("{}: {}: {cause}", pulling.key.competition, pulling.key.name);
    let (mut agenda, mut tasks, mut labels) = (Agenda::new(pulling.key.clone()), JoinSet::new(), HashMap::new());
    loop {
        let (engine, most) = (pulling.engine.clone(), pull.at_once + tasks.len());
        let Ok((due, kept)) = spawn_blocking(move || (agenda.due(&engine, most), agenda)).await else { return };
        agenda = kept;
        for due in due.inspect_err(|refusal| warn(&refusal.cause)).unwrap_or_default() {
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
                Err(error) => (error.id(), Some("omnium met a fault of its own".to_owned())),
            };
            labels.remove(&id);
            has_failed |= failure.inspect(|cause| warn(cause)).is_some();
        }
        if has_failed {
            sleep(rest).await;
        }
    }
}
