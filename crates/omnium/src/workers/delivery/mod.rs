//! Delivers files while a server runs. Each competition has a dispatcher, which follows the store and tells each
//! destination's sender what is new. Senders share nothing that one of them can hold up.

mod attempt_log;
mod bodies;
mod destination;
mod repeats;
mod test_send;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use omnium_connect::deliver;
use omnium_core::Seq;
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::Settings;
use omnium_engine::publishing::{ActiveDestination, FileDelivery, NewVersion};
use omnium_engine::{Engine, ReadTxn};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use self::attempt_log::AttemptLog;
use self::bodies::BodyCache;
use self::destination::DestinationTask;
pub use self::test_send::DestinationTest;
use super::LeaseGuard;
use super::context::{POLL, WorkerContext};
use crate::blocking::blocking;

/// How long the sends under way get to land when the server stops, so that they are not made again.
const GRACE: Duration = Duration::from_secs(2);

/// What the senders of one competition share.
struct DeliveryShared {
    engine: Arc<Engine>,
    competition: String,
    lease_guard: LeaseGuard,
    bodies: BodyCache,
    attempt_log: AttemptLog,
}

/// How far a dispatcher has followed the store.
#[derive(Clone, Default)]
struct DispatchCursor {
    build: i64,
    turn: Seq,
    settings: Option<Arc<Settings>>,
    active_destinations: Arc<Vec<ActiveDestination>>,
}

enum DispatchUpdate {
    /// These senders work under orders that are past.
    Stop(Vec<String>),
    Go {
        followed: DispatchCursor,
        seq: Seq,
        versions: Vec<NewVersion>,
        starting: Vec<(ActiveDestination, Vec<FileDelivery>)>,
    },
}

/// Ends when all that was sent is recorded.
pub async fn run(context: WorkerContext) {
    let (bodies, attempt_log) = Default::default();
    let lease_guard = context.lease_guard.clone();
    let shared = Arc::new(DeliveryShared {
        engine: context.engine.clone(),
        competition: context.competition.to_string(),
        lease_guard,
        bodies,
        attempt_log,
    });
    let mut senders = HashMap::new();
    let mut recording = JoinSet::new();
    recording.spawn(shared.clone().keep_recording());
    tokio::select! {
        () = follow(&context, &shared, &mut senders) => {}
        () = context.ended() => {}
    }
    senders.values().for_each(DestinationTask::finish);
    let deadline = Instant::now() + if context.lease_guard.is_held() { GRACE } else { Duration::ZERO };
    for sender in senders.into_values() {
        sender.stop_by(deadline).await;
    }
    // Without the lease, what is not recorded may lie on top of newer files, so that goes on until the store takes it.
    loop {
        if shared.record().await && shared.abandon(|_| true).await {
            // If this fails, the next server only takes more care than it had to.
            drop(
                blocking(move || {
                    shared.engine.publishing().end_delivery(&shared.competition, shared.lease_guard.lease)
                })
                .await,
            );
            return;
        }
        if context.lease_guard.is_held() {
            return;
        }
        sleep(POLL * 4).await;
    }
}

async fn note_address(context: &WorkerContext, active_destination: &ActiveDestination) {
    let Some(address) = deliver::secret_address(&active_destination.destination.transport) else {
        return;
    };
    loop {
        let code = active_destination.destination.code.clone();
        let address = address.clone();
        if context
            .step(move |engine, competition| engine.publishing().note_address(competition, &code, address))
            .await
            .is_some()
        {
            return;
        }
    }
}

async fn follow(context: &WorkerContext, shared: &Arc<DeliveryShared>, senders: &mut HashMap<String, DestinationTask>) {
    let mut commits = shared.engine.file_commits();
    let mut followed = DispatchCursor::default();
    while context.step(|engine, competition| engine.publishing().begin_delivery(competition)).await.is_none() {}
    loop {
        commits.mark_unchanged();
        let has_stopped = |sender: &DestinationTask| sender.has_ended() || sender.is_stuck(Instant::now().into_std());
        let ended: Vec<String> =
            senders.iter().filter(|(_, sender)| has_stopped(sender)).map(|(code, _)| code.clone()).collect();
        for code in ended.iter().filter(|_| context.lease_guard.is_held()) {
            tracing::error!(
                competition = shared.competition,
                destination = code,
                "its sender has stopped, and is started again"
            );
            context.heartbeat.note_restart();
            shared.attempt_log.note_stopped(code, senders[code].seen, shared.engine.now());
        }
        let before = followed.clone();
        match context.step(move |engine, competition| engine.read(competition, |txn| update(txn, before, ended))).await
        {
            Some(DispatchUpdate::Stop(codes)) => {
                for sender in codes.iter().filter_map(|code| senders.remove(code)).collect::<Vec<_>>() {
                    sender.stop_by(Instant::now()).await;
                }
                // The next senders must know what these have sent.
                shared.record().await;
                shared.abandon(|code| !senders.contains_key(code)).await;
                let kept = followed
                    .active_destinations
                    .iter()
                    .filter(|active_destination| !codes.contains(&active_destination.destination.code));
                followed = DispatchCursor {
                    settings: None,
                    active_destinations: Arc::new(kept.cloned().collect()),
                    ..followed
                };
                continue;
            }
            Some(DispatchUpdate::Go { followed: now, seq, versions, starting }) => {
                followed = now;
                senders.values().for_each(|sender| sender.offer(&versions));
                for (active_destination, holdings) in starting {
                    note_address(context, &active_destination).await;
                    senders.insert(
                        active_destination.destination.code.clone(),
                        DestinationTask::start(shared, active_destination.destination, seq, holdings),
                    );
                }
            }
            None => {}
        }
        drop(timeout(POLL, commits.changed()).await);
    }
}

/// A new sender's queue and the next versions come from one picture of the store, so none is missed between them.
fn update(txn: &mut ReadTxn<'_>, mut followed: DispatchCursor, ended: Vec<String>) -> Result<DispatchUpdate, Refusal> {
    if !ended.is_empty() {
        return Ok(DispatchUpdate::Stop(ended));
    }
    let turn = txn.last_turn()?;
    let mut starting = Vec::new();
    if turn != followed.turn || followed.settings.as_ref().is_none_or(|held| !Arc::ptr_eq(held, txn.settings())) {
        let active_destinations = txn.active_destinations()?;
        let past = followed
            .active_destinations
            .iter()
            .filter(|active_destination| !active_destinations.contains(active_destination));
        let past: Vec<String> = past.map(|active_destination| active_destination.destination.code.clone()).collect();
        if !past.is_empty() {
            return Ok(DispatchUpdate::Stop(past));
        }
        let new: Vec<&ActiveDestination> = active_destinations
            .iter()
            .filter(|active_destination| !followed.active_destinations.contains(active_destination))
            .collect();
        let queues =
            txn.queues(&new.iter().map(|active_destination| &active_destination.destination).collect::<Vec<_>>())?;
        starting.extend(new.into_iter().cloned().zip(queues));
        followed = DispatchCursor {
            turn,
            settings: Some(txn.settings().clone()),
            active_destinations: Arc::new(active_destinations),
            ..followed
        };
    }
    let versions = txn.versions_after(&mut followed.build)?;
    Ok(DispatchUpdate::Go { followed, seq: txn.seq(), versions, starting })
}
