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

const MAX_ENTRIES_PER_READ: usize = 200;
/// The longest silence before an empty comment is sent. Proxies end a connection that stays silent.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);

/// One client's place in the change stream.
#[derive(Clone)]
struct Follower {
    app: Arc<App>,
    competition: String,
    /// The number of the last log entry that the client was sent.
    after: Seq,
    token: Option<String>,
    change_tokens: watch::Receiver<ChangeToken>,
}

pub(super) fn changes(app: Arc<App>, competition: String, after: Seq, token: Option<String>) -> Response {
    let follower = Follower { change_tokens: app.tickers.follow(&competition), app, competition, after, token };
    event_stream(stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower))))
}

impl Follower {
    /// Waits for new entries and returns them as events, or returns a keep-alive comment. `None` ends the stream, and
    /// the client then reconnects with the last id that it saw.
    async fn next(&mut self) -> Option<String> {
        let after = self.after;
        let mut stopping = self.app.stopping.clone();
        tokio::select! {
            biased;
            _ = stopping.changed() => return None,
            _ = timeout(KEEP_ALIVE_INTERVAL, self.change_tokens.wait_for(|change_token| change_token.seq > after)) => {}
        }
        let reader = self.clone();
        let entries = blocking(move || reader.entries()).await.ok()?;
        let Some(last) = entries.last() else { return Some(":\n\n".to_owned()) };
        self.after = last.seq;
        Some(entries.iter().map(|entry| format!("id: {}\ndata: {}\n\n", entry.seq, to_json(entry))).collect())
    }

    /// Reads the next entries, and checks the client's access again. So a token that is revoked, or a competition that
    /// turns private, ends the stream before its next entry.
    fn entries(&self) -> Result<Vec<ChangeEntry>, Refusal> {
        let paging = Paging { after: Some(self.after.to_string()), limit: MAX_ENTRIES_PER_READ };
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
