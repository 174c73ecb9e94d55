//! The workers that only look at the store now and then.

use std::time::Duration;

use omnium_engine::operations::OverdueState;
use tokio::time::{Instant, sleep};

use super::context::{POLL, WorkerContext};

const OVERDUE_EVERY: Duration = Duration::from_secs(10);
/// A look is followed by a rest this many times as long, so that a busy day is watched less often and not more dearly.
const REST_FOR_A_LOOK: u32 = 30;
const MAX_REST: Duration = Duration::from_secs(5);

pub(super) async fn watch(context: WorkerContext) {
    let mut overdue_state = OverdueState::default();
    let mut looked = None::<Instant>;
    loop {
        let start = Instant::now();
        let turn = context.step(move |engine, competition| {
            engine.imports().watch(competition)?;
            let settings = engine.settings(competition)?;
            let every = settings.alerting.shortest_watch().map_or(OVERDUE_EVERY, |limit| limit.min(OVERDUE_EVERY));
            if looked.is_none_or(|last| last.elapsed() >= every) {
                engine.operations().watch_overdue(competition, &mut overdue_state)?;
                looked = Some(Instant::now());
            }
            Ok((overdue_state, looked))
        });
        if let Some(kept) = turn.await {
            (overdue_state, looked) = kept;
            sleep((start.elapsed() * REST_FOR_A_LOOK).clamp(POLL, MAX_REST)).await;
        }
    }
}

pub(super) async fn resume_runs(context: WorkerContext) {
    loop {
        let heartbeat = context.heartbeat.clone();
        context.step(move |engine, competition| engine.imports().resume_runs(competition, || heartbeat.beat())).await;
        sleep(POLL).await;
    }
}
