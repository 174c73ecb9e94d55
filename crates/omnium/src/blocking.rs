//! Lets async tasks call the engine, whose calls block.

use omnium_core::model::refusal::Refusal;
use tokio::task::spawn_blocking;

/// Runs `work` on a thread that may block. A panic in it becomes an internal refusal.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    spawn_blocking(work).await.unwrap_or_else(|_| Err(Refusal::internal()))
}
