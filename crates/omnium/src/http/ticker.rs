//! Tells any number of streams that a competition has moved, for the price of one look at the store.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use omnium_engine::queries::ChangeToken;
use omnium_engine::{Engine, lock};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::blocking::blocking;
use crate::workers::context::POLL;

/// Commits that come faster than this are told as one.
const MIN_GAP: Duration = Duration::from_millis(10);

pub struct Tickers {
    engine: Arc<Engine>,
    running: Mutex<HashMap<String, watch::Sender<ChangeToken>>>,
}

impl Tickers {
    pub fn new(engine: Arc<Engine>) -> Arc<Self> {
        Arc::new(Self { engine, running: Mutex::default() })
    }

    /// For a competition that exists. Its ticker runs for as long as anybody follows it.
    pub fn follow(self: &Arc<Self>, competition: &str) -> watch::Receiver<ChangeToken> {
        let start = || {
            let change_tokens = watch::Sender::default();
            tokio::spawn(self.clone().tick(competition.to_owned(), change_tokens.clone()));
            change_tokens
        };
        lock(&self.running).entry(competition.to_owned()).or_insert_with(start).subscribe()
    }

    async fn tick(self: Arc<Self>, competition: String, change_tokens: watch::Sender<ChangeToken>) {
        let mut commits = self.engine.commits();
        loop {
            commits.mark_unchanged();
            let engine = self.engine.clone();
            let code = competition.clone();
            if let Ok(change_token) = blocking(move || engine.read(&code, |txn| Ok(txn.change_token()?))).await {
                change_tokens.send_if_modified(|held| std::mem::replace(held, change_token) != change_token);
            }
            sleep(MIN_GAP).await;
            drop(timeout(POLL, commits.changed()).await);
            let mut running = lock(&self.running);
            if change_tokens.is_closed() {
                running.remove(&competition);
                return;
            }
        }
    }
}
