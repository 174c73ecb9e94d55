//! Reads a request's body within a limit.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use futures_util::StreamExt;
use omnium_core::model::refusal::{Code, Refusal};
use tokio::time::timeout;

/// The longest wait for the next chunk of a body.
const CHUNK_TIMEOUT: Duration = Duration::from_secs(30);
/// The largest declared size of a refused body that is still read and thrown away.
const MAX_DISCARDED_BYTES: usize = 32 * 1024 * 1024;
/// The longest time that is spent on throwing a refused body away.
const DISCARD_TIMEOUT: Duration = Duration::from_secs(2);

fn is_declared_larger(body: &Body, max_bytes: usize) -> bool {
    usize::try_from(body.size_hint().lower()).is_ok_and(|bytes| bytes > max_bytes)
}

/// Reads the whole body. A body that is larger than `max_bytes`, or that stalls or breaks off, is refused.
pub async fn read(body: Body, max_bytes: usize) -> Result<Vec<u8>, Refusal> {
    let too_large = || {
        let (size, unit) = if max_bytes >> 20 > 0 { (max_bytes >> 20, "MiB") } else { (max_bytes >> 10, "KiB") };
        Refusal::new(Code::TooLarge, format!("the body is larger than {size} {unit}"), "send less at a time")
    };
    if is_declared_larger(&body, max_bytes) {
        return Err(discard(body, too_large()).await);
    }
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    loop {
        match timeout(CHUNK_TIMEOUT, chunks.next()).await {
            Ok(None) => return Ok(bytes),
            Ok(Some(Ok(chunk))) if bytes.len() + chunk.len() <= max_bytes => bytes.extend_from_slice(&chunk),
            Ok(Some(Ok(_))) => {
                drain(chunks).await;
                return Err(too_large());
            }
            _ => return Err(Refusal::new(Code::Unreadable, "the body did not arrive whole", "send it again")),
        }
    }
}

/// Reads and throws away the body of a refused request, then returns `refusal`. Many clients read no answer until they
/// have sent all of their body, and would otherwise see only a broken connection.
pub async fn discard(body: Body, refusal: Refusal) -> Refusal {
    if !is_declared_larger(&body, MAX_DISCARDED_BYTES) {
        drain(body.into_data_stream()).await;
    }
    refusal
}

async fn drain(mut chunks: BodyDataStream) {
    let read_to_end = async { while let Some(Ok(_)) = chunks.next().await {} };
    drop(timeout(DISCARD_TIMEOUT, read_to_end).await);
}
