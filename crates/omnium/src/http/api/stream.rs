//! The change stream. It is the change list, read again after each commit, so a client that resumes misses nothing and
//! gets nothing twice.

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use futures_util::stream;
use omnium_core::Seq;
use omnium_core::base::json::to_json;
use omnium_core::model::refusal::Refusal;
use omnium_engine::Paging;
use omnium_engine::queries::{ChangeEntry, ChangeToken};
use tokio::sync::watch;
use tokio::time::timeout;

use super::{App, access};
use crate::blocking::blocking;
use crate::http::event_stream::event_stream;

const ENTRIES_AT_A_TIME: usize = 200;
/// Proxies end a connection that stays silent.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
struct Follower {
    app: Arc<App>,
    competition: String,
    after: Seq,
    token: Option<String>,
    change_tokens: watch::Receiver<ChangeToken>,
}

pub(super) fn changes(app: Arc<App>, competition: String, after: Seq, token: Option<String>) -> Response {
    let follower = Follower { change_tokens: app.tickers.follow(&competition), app, competition, after, token };
    event_stream(stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower))))
}

impl Follower {
    /// `None` ends the stream, and the client comes back with the last id that it saw.
    async fn next(&mut self) -> Option<String> {
        let after = self.after;
        let mut stopping = self.app.stopping.clone();
        tokio::select! {
            biased;
            _ = stopping.changed() => return None,
            _ = timeout(KEEP_ALIVE, self.change_tokens.wait_for(|change_token| change_token.seq > after)) => {}
        }
        let reader = self.clone();
        let entries = blocking(move || reader.entries()).await.ok()?;
        let Some(last) = entries.last() else { return Some(":\n\n".to_owned()) };
        self.after = last.seq;
        Some(entries.iter().map(|entry| format!("id: {}\ndata: {}\n\n", entry.seq, to_json(entry))).collect())
    }

    /// A token that is revoked, or a competition that turns private, ends the stream before its next entry.
    fn entries(&self) -> Result<Vec<ChangeEntry>, Refusal> {
        let paging = Paging { after: Some(self.after.to_string()), limit: ENTRIES_AT_A_TIME };
        let (is_public, entries) = self.app.engine.read(&self.competition, |txn| {
            Ok((txn.settings().public, if txn.seq() > self.after { txn.changes(&paging)?.items } else { Vec::new() }))
        })?;
        match &self.token {
            Some(token) if !entries.is_empty() => {
                let mut bearer = self.app.engine.access().authenticate(token)?;
                if !is_public {
                    bearer.enter(&self.competition)?;
                }
            }
            None if !is_public => return Err(access::no_token()),
            _ => {}
        }
        Ok(entries)
    }
}
