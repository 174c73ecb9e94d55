//! The state that the API and the console share.

use std::sync::Arc;

use omnium_engine::Engine;
use tokio::sync::{Semaphore, watch};

use super::peer::Proxies;
use super::ticker::Tickers;

/// The most passwords that are checked at once. Each check takes 19 MiB and a core.
const MAX_CONCURRENT_SIGN_INS: usize = 2;

/// What a server offers, and to whom.
#[derive(Clone)]
pub struct Exposure {
    /// Whether the server offers the API and the console, and not only its health and metrics.
    pub has_api: bool,
    /// Whether `/metrics` needs no token.
    pub has_public_metrics: bool,
    pub proxies: Proxies,
}

#[derive(Clone)]
pub(super) struct ServerState {
    pub engine: Arc<Engine>,
    /// The permits to check a password.
    pub sign_ins: Arc<Semaphore>,
    pub tickers: Arc<Tickers>,
    /// This server's own URL, for links.
    pub address: Arc<str>,
    pub exposure: Exposure,
    /// The signal that the server has been told to stop.
    pub stopping: watch::Receiver<()>,
}

impl ServerState {
    pub fn new(engine: Arc<Engine>, address: Arc<str>, exposure: Exposure, stopping: watch::Receiver<()>) -> Self {
        let sign_ins = Arc::new(Semaphore::new(MAX_CONCURRENT_SIGN_INS));
        Self { tickers: Tickers::new(engine.clone()), engine, sign_ins, address, exposure, stopping }
    }
}
