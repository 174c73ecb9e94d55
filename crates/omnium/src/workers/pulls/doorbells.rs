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
use crate::workers::context::{POLL, WorkerContext};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const MAX_RETRY: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Input {
    competition: String,
    name: String,
}

struct Attempt {
    task: JoinHandle<()>,
    /// Other settings are tried at once.
    wanted: Option<Digest>,
    began: Instant,
    wait: Duration,
}

/// No task is cut short, since a registration that is made and not saved could never be removed.
pub(super) async fn keep_registered(context: WorkerContext) {
    let (context, engine) = (context.beside(), context.engine);
    let mut attempts: HashMap<Input, Attempt> = HashMap::new();
    loop {
        sleep(POLL).await;
        // Asked before the store is read, or a task that ends meanwhile would have its work done twice.
        let busy: Vec<Input> = attempts
            .iter()
            .filter(|(_, attempt)| !attempt.task.is_finished())
            .map(|(input, _)| input.clone())
            .collect();
        let Some(all) = context.step(|engine, competition| all_syncs(engine, competition)).await else { continue };
        attempts.retain(|input, _| busy.contains(input) || all.contains_key(input));
        for (input, sync) in all.into_iter().filter(|(input, _)| !busy.contains(input)) {
            let wanted = sync.register.as_ref().map(|register| register.digest.clone());
            let wait = match attempts.get(&input).filter(|last| last.wanted == wanted) {
                Some(last) if last.began.elapsed() < last.wait => continue,
                Some(last) => (last.wait * 2).min(MAX_RETRY),
                None => FIRST_RETRY,
            };
            let task = tokio::spawn(input.clone().attempt(engine.clone(), sync));
            attempts.insert(input, Attempt { task, wanted, began: Instant::now(), wait });
        }
    }
}

fn all_syncs(engine: &Engine, competition: &str) -> Result<HashMap<Input, DoorbellSync>, Refusal> {
    let all = engine.imports().doorbell_sync(competition)?.into_iter();
    Ok(all.map(|(name, sync)| (Input { competition: competition.to_owned(), name }, sync)).collect())
}

impl Input {
    async fn attempt(self, engine: Arc<Engine>, sync: DoorbellSync) {
        let mut trouble = None;
        for made in sync.remove {
            let removed = match &made.removal {
                Some(removal) => doorbell::remove(removal, &made.id, engine.now()).await,
                None => Ok(()),
            };
            let is_done = removed.is_ok();
            trouble = removed.err().map(|failure| ("removing an old doorbell", failure.fault)).or(trouble);
            self.save(&engine, move |engine, code, name| engine.imports().record_removal(code, name, &made, is_done))
                .await;
        }
        if let Some(register) = sync.register {
            trouble = self
                .register(&engine, register)
                .await
                .err()
                .map(|fault| ("registering the doorbell", fault))
                .or(trouble);
        }
        let text = trouble.map(|(result_action, InputError { cause, hint })| {
            format!("{result_action} of {} failed: {cause}; {hint}", self.name)
        });
        text.iter().for_each(|text| tracing::warn!(competition = self.competition, "{text}"));
        self.save(&engine, move |engine, code, name| engine.imports().report_doorbell(code, name, text.clone())).await;
    }

    async fn register(&self, engine: &Arc<Engine>, register: Register) -> Result<(), InputError> {
        let made = doorbell::register(&register, engine.now()).await.map_err(|failure| failure.fault)?;
        let id = made.clone().ok();
        self.save(engine, move |engine, code, name| {
            engine.imports().record_registration(code, name, &register, id.as_deref())
        })
        .await;
        made.map(drop)
    }

    /// What has happened at the scraper cannot be undone, so this goes on until the store takes it.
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
            sleep(FIRST_RETRY).await;
        }
    }
}
