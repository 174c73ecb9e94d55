//! The change stream. It is the change list, read again after each commit, so a client that resumes misses nothing and
//! gets nothing twice.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use omnium_core::Seq;
use omnium_core::digest::to_json;
use omnium_core::refusal::Refusal;
use omnium_engine::{ChangeEntry, Paging};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::{App, access, blocking};
use crate::workers::POLL;

pub(super) const EVENT_STREAM: &str = "text/event-stream";
const ENTRIES_AT_A_TIME: usize = 200;
/// Proxies end a connection that stays silent.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
struct Follower {
    app: Arc<App>,
    competition: String,
    after: Seq,
    token: Option<String>,
    commits: watch::Receiver<()>,
}

pub(super) fn changes(app: Arc<App>, competition: String, after: Seq, token: Option<String>) -> Response {
    let follower = Follower { commits: app.engine.commits(), app, competition, after, token };
    let events = stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower)));
    let body = stream::iter(["retry: 1000\n\n".to_owned()]).chain(events).map(Ok::<_, Infallible>);
    let headers =
        [(CONTENT_TYPE.as_str(), EVENT_STREAM), (CACHE_CONTROL.as_str(), "no-store"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(body)).into_response()
}

impl Follower {
    /// `None` ends the stream, and the client comes back with the last id that it saw.
    async fn next(&mut self) -> Option<String> {
        let (since, mut stopping) = (Instant::now(), self.app.stopping.clone());
        while since.elapsed() < KEEP_ALIVE {
            self.commits.mark_unchanged();
            let reader = self.clone();
            let entries = blocking(move || reader.entries())
                .await
                .ok()
                .filter(|_| stopping.has_changed().is_ok_and(|stops| !stops))?;
            if let Some(last) = entries.last() {
                self.after = last.seq;
                return Some(
                    entries.iter().map(|entry| format!("id: {}\ndata: {}\n\n", entry.seq, to_json(entry))).collect(),
                );
            }
            tokio::select! {
                _ = timeout(POLL, self.commits.changed()) => {}
                _ = stopping.changed() => return None,
            }
        }
        Some(":\n\n".to_owned())
    }

    /// A token that is revoked, or a competition that turns private, ends the stream before its next entry.
    fn entries(&self) -> Result<Vec<ChangeEntry>, Refusal> {
        let paging = Paging { after: Some(self.after.to_string()), limit: ENTRIES_AT_A_TIME };
        let (is_public, entries) = self.app.engine.read(&self.competition, |view| {
            Ok((
                view.settings().public,
                if view.seq() > self.after { view.changes(&paging)?.items } else { Vec::new() },
            ))
        })?;
        match &self.token {
            Some(token) if !entries.is_empty() => drop(self.app.engine.authenticate(token)?),
            None if !is_public => return Err(access::no_token()),
            _ => {}
        }
        Ok(entries)
    }
}
