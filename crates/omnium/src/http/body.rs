//! Reads a request's body within a limit.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use futures_util::StreamExt;
use omnium_core::model::refusal::{Code, Refusal};
use tokio::time::timeout;

const MAX_PAUSE: Duration = Duration::from_secs(30);
const MAX_DISCARDED_BYTES: usize = 32 * 1024 * 1024;
const MAX_DISCARD: Duration = Duration::from_secs(2);

fn is_over(body: &Body, most_bytes: usize) -> bool {
    usize::try_from(body.size_hint().lower()).is_ok_and(|bytes| bytes > most_bytes)
}

pub async fn read(body: Body, most_bytes: usize) -> Result<Vec<u8>, Refusal> {
    let too_large = || {
        let size = if most_bytes >> 20 > 0 { (most_bytes >> 20, "MiB") } else { (most_bytes >> 10, "KiB") };
        Refusal::new(Code::TooLarge, format!("the body is larger than {} {}", size.0, size.1), "send less at a time")
    };
    if is_over(&body, most_bytes) {
        return Err(discard(body, too_large()).await);
    }
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    loop {
        match timeout(MAX_PAUSE, chunks.next()).await {
            Ok(None) => return Ok(bytes),
            Ok(Some(Ok(chunk))) if bytes.len() + chunk.len() <= most_bytes => bytes.extend_from_slice(&chunk),
            Ok(Some(Ok(_))) => {
                drain(chunks).await;
                return Err(too_large());
            }
            _ => return Err(Refusal::new(Code::Unreadable, "the body did not arrive whole", "send it again")),
        }
    }
}

/// Many clients read no answer until they have sent all of their body, and would see only a broken connection.
pub async fn discard(body: Body, refusal: Refusal) -> Refusal {
    if !is_over(&body, MAX_DISCARDED_BYTES) {
        drain(body.into_data_stream()).await;
    }
    refusal
}

async fn drain(mut chunks: BodyDataStream) {
    let all = async { while let Some(Ok(_)) = chunks.next().await {} };
    drop(timeout(MAX_DISCARD, all).await);
}
