//! Tells any number of streams that a competition has changed. One task for each competition reads the store for all of
//! its streams.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use omnium_engine::queries::ChangeToken;
use omnium_engine::{Engine, lock};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::blocking::blocking;
use crate::workers::context::POLL_INTERVAL;

/// The shortest time between two reads of the store. Commits that come faster are announced as one.
const MIN_READ_INTERVAL: Duration = Duration::from_millis(10);

/// The running tickers. A ticker is a task that watches one competition's change token.
pub struct Tickers {
    engine: Arc<Engine>,
    /// The channel of each ticker, by competition code.
    running: Mutex<HashMap<String, watch::Sender<ChangeToken>>>,
}

impl Tickers {
    pub fn new(engine: Arc<Engine>) -> Arc<Self> {
        Arc::new(Self { engine, running: Mutex::default() })
    }

    /// Subscribes to a competition's change token, and starts its ticker if need be. The competition must exist. A
    /// ticker runs for as long as anybody follows it.
    pub fn follow(self: &Arc<Self>, competition: &str) -> watch::Receiver<ChangeToken> {
        let start = || {
            let change_tokens = watch::Sender::default();
            tokio::spawn(self.clone().tick(competition.to_owned(), change_tokens.clone()));
            change_tokens
        };
        lock(&self.running).entry(competition.to_owned()).or_insert_with(start).subscribe()
    }

    /// Reads the change token after each commit of this process, and at an interval for the commits of other processes.
    async fn tick(self: Arc<Self>, competition: String, change_tokens: watch::Sender<ChangeToken>) {
        let mut commits = self.engine.commits();
        loop {
            commits.mark_unchanged();
            let engine = self.engine.clone();
            let code = competition.clone();
            if let Ok(change_token) = blocking(move || engine.read(&code, |txn| Ok(txn.change_token()?))).await {
                change_tokens.send_if_modified(|current| std::mem::replace(current, change_token) != change_token);
            }
            sleep(MIN_READ_INTERVAL).await;
            drop(timeout(POLL_INTERVAL, commits.changed()).await);
            let mut running = lock(&self.running);
            if change_tokens.is_closed() {
                running.remove(&competition);
                return;
            }
        }
    }
}
