//! What a server does by itself. Each competition has a builder and a watcher, and each destination a sender, all in
//! tasks of their own, so that none can hold up another.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use omnium_connect::deliver;
use omnium_core::refusal::Refusal;
use omnium_engine::Engine;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout};

/// A commit by another process shows only in the database, so it is looked for this often.
pub const POLL: Duration = Duration::from_millis(250);
/// The first change is acted on at once. Those that follow within this time are taken together.
const BURST: Duration = Duration::from_millis(25);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Job {
    Build,
    Watch,
    Resume,
    /// By code and URL, so that a mended URL is tried at once.
    Send(String, String),
}

enum Turn {
    More,
    Idle,
    Failed(String),
    Ended,
}

pub async fn run(engine: Arc<Engine>) {
    let mut running: HashMap<(String, Job), JoinHandle<()>> = HashMap::new();
    loop {
        let reader = engine.clone();
        running.retain(|_, task| !task.is_finished());
        for key in spawn_blocking(move || jobs(&reader).unwrap_or_default()).await.unwrap_or_default() {
            running.entry(key).or_insert_with_key(|(competition, job)| {
                tokio::spawn(repeat(engine.clone(), competition.clone(), job.clone()))
            });
        }
        sleep(POLL).await;
    }
}

fn jobs(engine: &Engine) -> Result<Vec<(String, Job)>, Refusal> {
    let mut jobs = Vec::new();
    for competition in engine.competitions()? {
        let destinations =
            engine.settings(&competition).map(|settings| settings.destinations.clone()).unwrap_or_default();
        let sends = destinations.into_iter().map(|destination| Job::Send(destination.code, destination.url));
        jobs.extend(sends.chain([Job::Build, Job::Watch, Job::Resume]).map(|job| (competition.clone(), job)));
    }
    Ok(jobs)
}

async fn repeat(engine: Arc<Engine>, competition: String, job: Job) {
    let (mut commits, mut retry) = (engine.commits(), FIRST_RETRY);
    loop {
        commits.mark_unchanged();
        let (engine, code, this) = (engine.clone(), competition.clone(), job.clone());
        let turn = spawn_blocking(move || {
            take_turn(&engine, &code, &this).unwrap_or_else(|refusal| Turn::Failed(refusal.cause))
        });
        match turn.await.unwrap_or_else(|error| Turn::Failed(error.to_string())) {
            Turn::Ended => return,
            Turn::More => {}
            Turn::Idle if matches!(job, Job::Watch | Job::Resume) => sleep(POLL).await,
            Turn::Idle => {
                sleep(BURST).await;
                drop(timeout(POLL, commits.changed()).await);
            }
            Turn::Failed(error) => {
                let worker = match &job {
                    Job::Build => "the builder".to_owned(),
                    Job::Watch => "the watcher".to_owned(),
                    Job::Resume => "resuming a run".to_owned(),
                    Job::Send(code, _) => format!("destination {code}"),
                };
                tracing::warn!("{competition}: {worker} failed, and will try again: {error}");
                sleep(retry.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
                retry = (retry * 2).min(if matches!(job, Job::Send(..)) { LONGEST_RETRY } else { FIRST_RETRY * 4 });
                continue;
            }
        }
        retry = FIRST_RETRY;
    }
}

fn take_turn(engine: &Engine, competition: &str, job: &Job) -> Result<Turn, Refusal> {
    match job {
        Job::Build => Ok(if engine.build_files(competition)? > 0 { Turn::More } else { Turn::Idle }),
        Job::Watch => engine.watch(competition).map(|()| Turn::Idle),
        Job::Resume => engine.resume_runs(competition).map(|_| Turn::Idle),
        Job::Send(code, url) => send(engine, competition, code, url),
    }
}

fn send(engine: &Engine, competition: &str, code: &str, url: &str) -> Result<Turn, Refusal> {
    let found = engine.read(competition, |view| {
        let destination = view
            .settings()
            .destinations
            .iter()
            .find(|destination| destination.code == code && destination.url == url)
            .cloned();
        Ok(destination.map(|destination| view.due(&destination).map(|due| (destination, due))).transpose()?)
    })?;
    let Some((destination, due)) = found else { return Ok(Turn::Ended) };
    if due.is_empty() {
        return Ok(Turn::Idle);
    }
    let (mut sent, mut error) = (Vec::new(), None);
    let mut link = deliver::Link::new(&destination.transport);
    for due in due {
        let (name, body) = (due.file.to_string(), due.body.as_bytes().to_vec().into());
        let parcel = deliver::Parcel {
            id: name.clone(),
            name,
            version: due.version,
            content_type: "application/json",
            body,
            now: engine.now(),
        };
        match tokio::runtime::Handle::current().block_on(link.send(&parcel)) {
            Ok(()) => sent.push((due.file, due.version)),
            Err(failure) => error = error.or(Some(failure.cause)),
        }
    }
    let has_moved = !sent.is_empty();
    engine.record_delivery(competition, &destination, sent, error.clone())?;
    Ok(error.filter(|_| !has_moved).map_or(Turn::More, Turn::Failed))
}
