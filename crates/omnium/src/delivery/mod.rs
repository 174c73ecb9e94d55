//! Delivers files while a server runs. Each competition has a dispatcher, which follows the store and tells each
//! destination's sender what is new. Senders share nothing that one of them can hold up.

mod bodies;
mod ledger;
mod repeats;
mod sender;
mod trial;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use omnium_core::Seq;
use omnium_core::refusal::Refusal;
use omnium_core::settings::Settings;
use omnium_engine::{ActiveDestination, Engine, FileDelivery, NewVersion, Txn};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use self::bodies::BodyCache;
use self::ledger::AttemptLog;
use self::sender::DestinationTask;
pub use self::trial::DestinationTest;
use crate::threads::blocking;
use crate::workers::{LeaseGuard, POLL, WorkerContext};

/// How long the sends under way get to land when the server stops, so that they are not made again.
const GRACE: Duration = Duration::from_secs(2);

/// What the senders of one competition share.
struct DeliveryShared {
    engine: Arc<Engine>,
    competition: String,
    hold: LeaseGuard,
    bodies: BodyCache,
    ledger: AttemptLog,
}

/// How far a dispatcher has followed the store.
#[derive(Clone, Default)]
struct DispatchCursor {
    build: i64,
    turn: Seq,
    settings: Option<Arc<Settings>>,
    outlets: Arc<Vec<ActiveDestination>>,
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
pub async fn run(job: WorkerContext) {
    let ((bodies, ledger), hold) = (Default::default(), job.hold.clone());
    let post = Arc::new(DeliveryShared {
        engine: job.engine.clone(),
        competition: job.competition.to_string(),
        hold,
        bodies,
        ledger,
    });
    let (mut senders, mut recording) = (HashMap::new(), JoinSet::new());
    recording.spawn(post.clone().keep_recording());
    tokio::select! {
        () = follow(&job, &post, &mut senders) => {}
        () = job.ended() => {}
    }
    senders.values().for_each(DestinationTask::finish);
    let deadline = Instant::now() + if job.hold.is_held() { GRACE } else { Duration::ZERO };
    for sender in senders.into_values() {
        sender.stop_by(deadline).await;
    }
    // Without the lease, what is not recorded may lie on top of newer files, so that goes on until the store takes it.
    loop {
        if post.record().await && post.abandon(|_| true).await {
            // If this fails, the next server only takes more care than it had to.
            drop(blocking(move || post.engine.end_delivery(&post.competition, post.hold.lease)).await);
            return;
        }
        if job.hold.is_held() {
            return;
        }
        sleep(POLL * 4).await;
    }
}

async fn note_address(job: &WorkerContext, outlet: &ActiveDestination) {
    let Some(address) = omnium_connect::deliver::secret_address(&outlet.destination.transport) else { return };
    loop {
        let (code, address) = (outlet.destination.code.clone(), address.clone());
        if job.step(move |engine, competition| engine.note_address(competition, &code, address)).await.is_some() {
            return;
        }
    }
}

async fn follow(job: &WorkerContext, post: &Arc<DeliveryShared>, senders: &mut HashMap<String, DestinationTask>) {
    let (mut commits, mut followed) = (post.engine.file_commits(), DispatchCursor::default());
    while job.step(|engine, competition| engine.begin_delivery(competition)).await.is_none() {}
    loop {
        commits.mark_unchanged();
        let has_stopped = |sender: &DestinationTask| sender.has_ended() || sender.is_stuck(Instant::now().into_std());
        let ended: Vec<String> =
            senders.iter().filter(|(_, sender)| has_stopped(sender)).map(|(code, _)| code.clone()).collect();
        for code in ended.iter().filter(|_| job.hold.is_held()) {
            tracing::error!(
                competition = post.competition,
                destination = code,
                "its sender has stopped, and is started again"
            );
            job.pulse.note_restart();
            post.ledger.note_stopped(code, senders[code].seen, post.engine.now());
        }
        let before = followed.clone();
        match job.step(move |engine, competition| engine.read(competition, |view| news(view, before, ended))).await {
            Some(DispatchUpdate::Stop(codes)) => {
                for sender in codes.iter().filter_map(|code| senders.remove(code)).collect::<Vec<_>>() {
                    sender.stop_by(Instant::now()).await;
                }
                // The next senders must know what these have sent.
                post.record().await;
                post.abandon(|code| !senders.contains_key(code)).await;
                let kept = followed.outlets.iter().filter(|outlet| !codes.contains(&outlet.destination.code));
                followed = DispatchCursor { settings: None, outlets: Arc::new(kept.cloned().collect()), ..followed };
                continue;
            }
            Some(DispatchUpdate::Go { followed: now, seq, versions, starting }) => {
                followed = now;
                senders.values().for_each(|sender| sender.offer(&versions));
                for (outlet, holdings) in starting {
                    note_address(job, &outlet).await;
                    senders.insert(
                        outlet.destination.code.clone(),
                        DestinationTask::start(post, outlet.destination, seq, holdings),
                    );
                }
            }
            None => {}
        }
        drop(timeout(POLL, commits.changed()).await);
    }
}

/// A new sender's queue and the next versions come from one picture of the store, so none is missed between them.
fn news(view: &mut Txn<'_>, mut followed: DispatchCursor, ended: Vec<String>) -> Result<DispatchUpdate, Refusal> {
    if !ended.is_empty() {
        return Ok(DispatchUpdate::Stop(ended));
    }
    let (turn, mut starting) = (view.last_turn()?, Vec::new());
    if turn != followed.turn || followed.settings.as_ref().is_none_or(|held| !Arc::ptr_eq(held, view.settings())) {
        let outlets = view.outlets()?;
        let past = followed.outlets.iter().filter(|outlet| !outlets.contains(outlet));
        let past: Vec<String> = past.map(|outlet| outlet.destination.code.clone()).collect();
        if !past.is_empty() {
            return Ok(DispatchUpdate::Stop(past));
        }
        let new: Vec<&ActiveDestination> = outlets.iter().filter(|outlet| !followed.outlets.contains(outlet)).collect();
        let queues = view.queues(&new.iter().map(|outlet| &outlet.destination).collect::<Vec<_>>())?;
        starting.extend(new.into_iter().cloned().zip(queues));
        followed =
            DispatchCursor { turn, settings: Some(view.settings().clone()), outlets: Arc::new(outlets), ..followed };
    }
    let versions = view.versions_after(&mut followed.build)?;
    Ok(DispatchUpdate::Go { followed, seq: view.seq(), versions, starting })
}
