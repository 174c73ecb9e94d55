//! The stream that tells a page to fetch itself again. It carries the log's number and nothing else.

use std::time::Duration;

use axum::response::Response;
use futures_util::stream;
use omnium_core::model::refusal::Refusal;
use tokio::time::{Instant, sleep};

use super::request::PageRequest;
use crate::http::event_stream::event_stream;

/// Ages, lag and health move without a log entry, so a person's page is told this often anyway.
const TICK: Duration = Duration::from_secs(5);
/// The browser then comes back by itself, and is admitted anew.
const MAX_STREAM: Duration = Duration::from_secs(600);

pub(super) fn stream(request: &PageRequest) -> Result<Response, Refusal> {
    let competition = &request.engine().settings(request.competition())?.code;
    let mut change_tokens = request.console.tickers.follow(competition);
    let is_person = request.person.is_some();
    change_tokens.mark_changed();
    let ends = Instant::now() + MAX_STREAM;
    let events = stream::unfold(
        (change_tokens, request.console.stopping.clone(), 0),
        move |(mut change_tokens, mut stopping, told)| async move {
            tokio::select! {
                _ = change_tokens.changed() => {}
                () = sleep(TICK) => {}
                _ = stopping.changed() => return None,
            }
            let seq = change_tokens.borrow_and_update().seq;
            let event =
                if is_person || seq != told { format!("data: {seq}\n\n") } else { "event: ping\ndata:\n\n".to_owned() };
            (Instant::now() < ends).then_some((event, (change_tokens, stopping, seq)))
        },
    );
    Ok(event_stream(events))
}
