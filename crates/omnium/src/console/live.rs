//! The stream that tells a page to fetch itself again. It carries the log's number and nothing else.

use std::time::Duration;

use axum::response::Response;
use futures_util::stream;
use omnium_core::refusal::Refusal;
use tokio::time::{Instant, sleep};

use super::visit::PageRequest;

/// Ages, lag and health move without a log entry, so a person's page is told this often anyway.
const TICK: Duration = Duration::from_secs(5);
/// The browser then comes back by itself, and is admitted anew.
const LONGEST_STREAM: Duration = Duration::from_secs(600);

pub(super) fn stream(visit: &PageRequest) -> Result<Response, Refusal> {
    let competition = &visit.engine().settings(visit.competition())?.code;
    let (mut stamps, is_person) = (visit.console.tickers.follow(competition), visit.person.is_some());
    stamps.mark_changed();
    let ends = Instant::now() + LONGEST_STREAM;
    let events = stream::unfold(
        (stamps, visit.console.stopping.clone(), 0),
        move |(mut stamps, mut stopping, told)| async move {
            tokio::select! {
                _ = stamps.changed() => {}
                () = sleep(TICK) => {}
                _ = stopping.changed() => return None,
            }
            let seq = stamps.borrow_and_update().seq;
            let event =
                if is_person || seq != told { format!("data: {seq}\n\n") } else { "event: ping\ndata:\n\n".to_owned() };
            (Instant::now() < ends).then_some((event, (stamps, stopping, seq)))
        },
    );
    Ok(crate::api::event_stream(events))
}
