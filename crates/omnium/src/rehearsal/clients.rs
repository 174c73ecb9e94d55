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

use super::{MAX_NAP, Rehearsal};
use crate::workers;

/// How long files are waited for while none arrives.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
pub struct Delay {
    pub destination: String,
    pub sends: usize,
    /// From a change being sent to omnium until a file that holds it has arrived.
    pub median_ms: Option<u64>,
    pub p99_ms: Option<u64>,
    pub worst_ms: Option<u64>,
    /// The files that it still lacked at the end.
    pub behind: usize,
}

/// By destination and file, each version that came.
type Arrivals = BTreeMap<(String, String), Vec<(Seq, Instant)>>;

pub(super) struct Clients {
    port: u16,
    arrivals: Arc<Mutex<Arrivals>>,
    /// The scratch log's number before each step of the day, and when the step began.
    steps: Vec<(Seq, Instant)>,
    stop: watch::Sender<()>,
    workers: Option<JoinHandle<()>>,
}

impl Clients {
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
        let parts = vec![Worker::Builder, Worker::Delivery];
        self.workers =
            Some(tokio::spawn(workers::run(rehearsal.scratch.clone(), parts, "".into(), self.stop.subscribe())));
        self.settle(rehearsal).map(drop)
    }

    pub fn note_step(&mut self, Rehearsal { scratch, competition, .. }: &Rehearsal) -> Result<(), Refusal> {
        self.steps.push((scratch.head(competition)?.seq, Instant::now()));
        Ok(())
    }

    fn settle(
        &self,
        Rehearsal { scratch, competition, is_called_off, .. }: &Rehearsal,
    ) -> Result<Vec<DestinationState>, Refusal> {
        let mut least = usize::MAX;
        let mut moved = Instant::now();
        loop {
            let start = Instant::now();
            let states = scratch.read(competition, |txn| Ok(txn.destinations(&Paging::ALL)?))?.items;
            let behind = states.iter().filter(|state| state.switched_off.is_none()).map(|state| state.behind).sum();
            if behind < least {
                least = behind;
                moved = Instant::now();
            }
            if behind == 0 || moved.elapsed() > PATIENCE || is_called_off.load(Ordering::Relaxed) {
                return Ok(states);
            }
            std::thread::sleep(MAX_NAP.max(start.elapsed() * 10));
        }
    }

    pub fn end(mut self, rehearsal: &Rehearsal) -> Result<Vec<Delay>, Refusal> {
        let states = self.settle(rehearsal)?;
        self.stop.send_replace(());
        drop(self.workers.take().map(|workers| Handle::current().block_on(workers)));
        let mut by_destination = HashMap::<String, (usize, Vec<Duration>)>::new();
        let opening = self.steps.first().map_or_else(Instant::now, |(_, began)| *began);
        for ((code, file), arrivals) in std::mem::take(&mut *lock(&self.arrivals)) {
            let versions = rehearsal.scratch.read(&rehearsal.competition, |txn| Ok(txn.versions_of(&file)?))?;
            let (sends, delays) = by_destination.entry(code).or_default();
            *sends += arrivals.iter().filter(|(_, time)| *time > opening).count();
            // A client that comes late is not behind with the versions before its first.
            let first = arrivals.first().map_or(0, |(version, _)| *version);
            for (version, change) in versions.into_iter().filter(|(version, _)| *version >= first) {
                let step = self.steps.partition_point(|(before, _)| *before < change).checked_sub(1);
                let arrival = arrivals.get(arrivals.partition_point(|(sent, _)| *sent < version));
                delays.extend(step.zip(arrival).map(|(step, (_, time))| *time - self.steps[step].1));
            }
        }
        let delay = |state: DestinationState| {
            let (sends, mut delays) = by_destination.remove(&state.code).unwrap_or_default();
            delays.sort();
            let at = |percent: usize| {
                delays
                    .get((delays.len() * percent / 100).min(delays.len().saturating_sub(1)))
                    .map(|delay| delay.as_millis() as u64)
            };
            Delay {
                destination: state.code,
                sends,
                median_ms: at(50),
                p99_ms: at(99),
                worst_ms: at(100),
                behind: state.behind,
            }
        };
        Ok(states.into_iter().map(delay).collect())
    }
}
