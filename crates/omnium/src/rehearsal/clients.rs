//! Stands in for every destination, as a webhook on loopback, and times what arrives by the real clock.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use futures_util::StreamExt;
use omnium_connect::deliver;
use omnium_core::Seq;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::operations::watch::worker::Worker;
use omnium_engine::publishing::DestinationState;
use omnium_engine::{Paging, lock};
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::{MAX_SLEEP, Rehearsal};
use crate::workers;

/// How long to wait for the remaining files while none arrives.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// How long changes took to reach one destination.
#[derive(Serialize)]
pub struct Delay {
    pub destination: String,
    pub sends: usize,
    /// The median time from a change being sent to omnium until a file that holds it has arrived.
    pub median_ms: Option<u64>,
    pub p99_ms: Option<u64>,
    pub worst_ms: Option<u64>,
    /// How many files the destination still lacked at the end.
    pub behind: usize,
}

/// The versions that arrived, and when, by destination and file.
type Arrivals = BTreeMap<(String, String), Vec<(Seq, Instant)>>;

/// The listener that receives every destination's files, and the workers that send them.
pub(super) struct Clients {
    port: u16,
    arrivals: Arc<Mutex<Arrivals>>,
    /// The scratch log's number before each step of the day, and when the step began.
    steps: Vec<(Seq, Instant)>,
    stop: watch::Sender<()>,
    workers: Option<JoinHandle<()>>,
}

impl Clients {
    /// Starts the listener, on a free port.
    pub fn listen() -> Result<Self, Refusal> {
        deliver::use_no_proxy();
        let bound = Handle::current().block_on(TcpListener::bind("127.0.0.1:0"));
        let (port, listener) =
            bound.and_then(|listener| Ok((listener.local_addr()?.port(), listener))).map_err(|error| {
                Refusal::new(Code::Unavailable, format!("cannot listen: {error}"), "check the loopback interface")
            })?;
        let arrivals = Arc::<Mutex<Arrivals>>::default();
        let noted = arrivals.clone();
        let receive = move |Path(code): Path<String>, headers: HeaderMap, body: Body| async move {
            let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
            let file = header("omnium-file").to_owned();
            let version = header("omnium-version").parse().unwrap_or(0);
            body.into_data_stream().count().await;
            lock(&noted).entry((code, file)).or_default().push((version, Instant::now()));
            StatusCode::NO_CONTENT
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/{code}", post(receive))).into_future());
        Ok(Self { port, arrivals, steps: Vec::new(), stop: watch::Sender::new(()), workers: None })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Starts building and delivering, and waits until the clients have all that came before the day.
    pub fn serve(&mut self, rehearsal: &Rehearsal) -> Result<(), Refusal> {
        let to_run = vec![Worker::Builder, Worker::Delivery];
        self.workers =
            Some(tokio::spawn(workers::run(rehearsal.scratch.clone(), to_run, "".into(), self.stop.subscribe())));
        self.wait_for_deliveries(rehearsal).map(drop)
    }

    /// Notes that a step of the day begins now, so that its files can be timed.
    pub fn note_step(&mut self, Rehearsal { scratch, competition, .. }: &Rehearsal) -> Result<(), Refusal> {
        self.steps.push((scratch.competition_version(competition)?.seq, Instant::now()));
        Ok(())
    }

    /// Waits until no destination is behind, the deliveries stall, or the rehearsal is cancelled. Returns the state of
    /// each destination.
    fn wait_for_deliveries(
        &self,
        Rehearsal { scratch, competition, is_cancelled, .. }: &Rehearsal,
    ) -> Result<Vec<DestinationState>, Refusal> {
        let mut min_behind = usize::MAX;
        let mut last_progress = Instant::now();
        loop {
            let start = Instant::now();
            let states = scratch.read(competition, |txn| Ok(txn.destinations(&Paging::ALL)?))?.items;
            let behind = states.iter().filter(|state| state.switched_off.is_none()).map(|state| state.behind).sum();
            if behind < min_behind {
                min_behind = behind;
                last_progress = Instant::now();
            }
            if behind == 0 || last_progress.elapsed() > STALL_TIMEOUT || is_cancelled.load(Ordering::Relaxed) {
                return Ok(states);
            }
            std::thread::sleep(MAX_SLEEP.max(start.elapsed() * 10));
        }
    }

    /// Waits for the last files, stops the workers, and works out each destination's delays.
    pub fn end(mut self, rehearsal: &Rehearsal) -> Result<Vec<Delay>, Refusal> {
        let states = self.wait_for_deliveries(rehearsal)?;
        self.stop.send_replace(());
        if let Some(workers) = self.workers.take() {
            drop(Handle::current().block_on(workers));
        }
        let mut by_destination = HashMap::<String, (usize, Vec<Duration>)>::new();
        let day_start = self.steps.first().map_or_else(Instant::now, |(_, began)| *began);
        for ((code, file), arrivals) in std::mem::take(&mut *lock(&self.arrivals)) {
            let versions = rehearsal.scratch.read(&rehearsal.competition, |txn| Ok(txn.versions_of(&file)?))?;
            let (sends, delays) = by_destination.entry(code).or_default();
            *sends += arrivals.iter().filter(|(_, time)| *time > day_start).count();
            // A destination that was added late is not timed for the versions before its first.
            let first = arrivals.first().map_or(0, |(version, _)| *version);
            for (version, change) in versions.into_iter().filter(|(version, _)| *version >= first) {
                let step = self.steps.partition_point(|(before, _)| *before < change).checked_sub(1);
                let arrival = arrivals.get(arrivals.partition_point(|(sent, _)| *sent < version));
                if let Some(step) = step
                    && let Some((_, arrived)) = arrival
                {
                    delays.push(*arrived - self.steps[step].1);
                }
            }
        }
        let delay = |state: DestinationState| {
            let (sends, mut delays) = by_destination.remove(&state.code).unwrap_or_default();
            delays.sort();
            let percentile = |percent: usize| {
                delays
                    .get((delays.len() * percent / 100).min(delays.len().saturating_sub(1)))
                    .map(|delay| delay.as_millis() as u64)
            };
            Delay {
                destination: state.code,
                sends,
                median_ms: percentile(50),
                p99_ms: percentile(99),
                worst_ms: percentile(100),
                behind: state.behind,
            }
        };
        Ok(states.into_iter().map(delay).collect())
    }
}
