//! The workers that only look at the store now and then.

use std::time::Duration;

use omnium_engine::OverdueState;
use tokio::time::{Instant, sleep};

use super::{POLL, WorkerContext};

const OVERDUE_EVERY: Duration = Duration::from_secs(10);
/// A look is followed by a rest this many times as long, so that a busy day is watched less often and not more dearly.
const REST_FOR_A_LOOK: u32 = 30;
const LONGEST_REST: Duration = Duration::from_secs(5);

pub(super) async fn watch(job: WorkerContext) {
    let (mut lookout, mut looked) = (OverdueState::default(), None::<Instant>);
    loop {
        let start = Instant::now();
        let turn = job.step(move |engine, competition| {
            engine.watch(competition)?;
            let settings = engine.settings(competition)?;
            let every = settings.alerting.shortest_watch().map_or(OVERDUE_EVERY, |limit| limit.min(OVERDUE_EVERY));
            if looked.is_none_or(|last| last.elapsed() >= every) {
                engine.watch_overdue(competition, &mut lookout)?;
                looked = Some(Instant::now());
            }
            Ok((lookout, looked))
        });
        if let Some(kept) = turn.await {
            (lookout, looked) = kept;
            sleep((start.elapsed() * REST_FOR_A_LOOK).clamp(POLL, LONGEST_REST)).await;
        }
    }
}

pub(super) async fn resume_runs(job: WorkerContext) {
    loop {
        let pulse = job.pulse.clone();
        job.step(move |engine, competition| engine.resume_runs(competition, || pulse.beat())).await;
        sleep(POLL).await;
    }
}
