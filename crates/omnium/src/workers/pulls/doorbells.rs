//! Registers each doorbell with its scraper, and removes the registrations that the settings no longer ask for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use omnium_connect::pull::doorbell;
use omnium_core::base::digest::Digest;
use omnium_core::base::error::InputError;
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::Register;
use omnium_engine::Engine;
use omnium_engine::imports::DoorbellSync;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::blocking::blocking;
use crate::workers::context::{POLL_INTERVAL, WorkerContext};

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(500);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Input {
    competition: String,
    name: String,
}

/// The latest attempt to bring one input's registrations into line with its settings.
struct Attempt {
    task: JoinHandle<()>,
    /// The digest of the registration that was attempted. If the settings ask for another, it is tried at once.
    wanted: Option<Digest>,
    began: Instant,
    /// How long after `began` the same registration may be tried again.
    wait: Duration,
}

/// Keeps each input's registrations as the settings ask. No attempt is ever aborted, since a registration that is made
/// and not saved could never be removed.
pub(super) async fn keep_registered(context: WorkerContext) {
    let context = context.for_subtask();
    let mut attempts: HashMap<Input, Attempt> = HashMap::new();
    loop {
        sleep(POLL_INTERVAL).await;
        // The busy inputs are listed before the store is read, or a task that ends meanwhile would have its work done
        // twice.
        let busy: Vec<Input> = attempts
            .iter()
            .filter(|(_, attempt)| !attempt.task.is_finished())
            .map(|(input, _)| input.clone())
            .collect();
        let Some(syncs) = context.step(|engine, competition| syncs_by_input(engine, competition)).await else {
            continue;
        };
        attempts.retain(|input, _| busy.contains(input) || syncs.contains_key(input));
        for (input, sync) in syncs.into_iter().filter(|(input, _)| !busy.contains(input)) {
            let wanted = sync.register.as_ref().map(|register| register.digest.clone());
            let wait = match attempts.get(&input).filter(|last| last.wanted == wanted) {
                Some(last) if last.began.elapsed() < last.wait => continue,
                Some(last) => (last.wait * 2).min(MAX_RETRY_DELAY),
                None => FIRST_RETRY_DELAY,
            };
            let task = tokio::spawn(input.clone().attempt(context.engine.clone(), sync));
            attempts.insert(input, Attempt { task, wanted, began: Instant::now(), wait });
        }
    }
}

fn syncs_by_input(engine: &Engine, competition: &str) -> Result<HashMap<Input, DoorbellSync>, Refusal> {
    let syncs = engine.imports().doorbell_sync(competition)?.into_iter();
    Ok(syncs.map(|(name, sync)| (Input { competition: competition.to_owned(), name }, sync)).collect())
}

impl Input {
    /// Removes the old registrations, and makes the new one. The last failure opens the input's alert; with no failure,
    /// the alert is resolved.
    async fn attempt(self, engine: Arc<Engine>, sync: DoorbellSync) {
        let mut last_failure = None;
        for registration in sync.remove {
            let removed = match &registration.removal {
                Some(removal) => doorbell::remove(removal, &registration.id, engine.now()).await,
                None => Ok(()),
            };
            let is_done = removed.is_ok();
            if let Err(failure) = removed {
                last_failure = Some(("removing an old doorbell", failure.error));
            }
            self.save(&engine, move |engine, code, name| {
                engine.imports().record_removal(code, name, &registration, is_done)
            })
            .await;
        }
        if let Some(register) = sync.register
            && let Err(error) = self.register(&engine, register).await
        {
            last_failure = Some(("registering the doorbell", error));
        }
        let text = last_failure
            .map(|(action, InputError { cause, hint })| format!("{action} of {} failed: {cause}; {hint}", self.name));
        if let Some(text) = &text {
            tracing::warn!(competition = self.competition, "{text}");
        }
        self.save(&engine, move |engine, code, name| engine.imports().report_doorbell(code, name, text.clone())).await;
    }

    async fn register(&self, engine: &Arc<Engine>, register: Register) -> Result<(), InputError> {
        let registration = doorbell::register(&register, engine.now()).await.map_err(|failure| failure.error)?;
        let id = registration.clone().ok();
        self.save(engine, move |engine, code, name| {
            engine.imports().record_registration(code, name, &register, id.as_deref())
        })
        .await;
        registration.map(drop)
    }

    /// Runs `write` with the competition's code and the input's name, retrying until it succeeds, because what has
    /// happened at the scraper cannot be undone.
    async fn save(
        &self,
        engine: &Arc<Engine>,
        write: impl Fn(&Engine, &str, &str) -> Result<(), Refusal> + Clone + Send + 'static,
    ) {
        loop {
            let engine = engine.clone();
            let input = self.clone();
            let write = write.clone();
            if blocking(move || write(&engine, &input.competition, &input.name)).await.is_ok() {
                return;
            }
            sleep(FIRST_RETRY_DELAY).await;
        }
    }
}
