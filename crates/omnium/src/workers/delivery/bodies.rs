//! The bytes of each version, read from the store once for all the senders that want them.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::model::refusal::Refusal;
use omnium_engine::publishing::Version;
use tokio::sync::Mutex;

use super::DeliveryShared;
use crate::blocking::blocking;

const MAX_BYTES: usize = 16 * 1024 * 1024;
const ENTRY_BYTES: usize = 256;

#[derive(Clone)]
pub(super) struct Body {
    pub version: Seq,
    pub time: Timestamp,
    pub content_type: &'static str,
    pub bytes: Bytes,
}

#[derive(Default)]
pub(super) struct BodyCache(Mutex<BodiesByFile>);

#[derive(Default)]
struct BodiesByFile {
    files: HashMap<Arc<str>, Body>,
    bytes: usize,
}

impl DeliveryShared {
    /// Of this version or a later one. `None` if the file is no longer stored.
    pub(super) async fn body(self: &Arc<Self>, name: &Arc<str>, version: Seq) -> Result<Option<Body>, Refusal> {
        let mut shelf = self.bodies.0.lock().await;
        if let Some(body) = shelf.files.get(name).filter(|body| body.version >= version) {
            return Ok(Some(body.clone()));
        }
        let shared = self.clone();
        let wanted = name.clone();
        let read = move || {
            shared.engine.read(&shared.competition, |txn| Ok(txn.stored_version(&wanted)?.zip(txn.file(&wanted).ok())))
        };
        let found = blocking(read).await?.filter(|(stored, _)| stored.version >= version);
        let Some((Version { version, time, body }, file)) = found else { return Ok(None) };
        let body = Body { version, time, content_type: file.content_type(), bytes: body.into() };
        if shelf.bytes > MAX_BYTES {
            *shelf = BodiesByFile::default();
        }
        shelf.bytes += body.bytes.len() + ENTRY_BYTES;
        shelf.bytes -= shelf.files.insert(name.clone(), body.clone()).map_or(0, |old| old.bytes.len() + ENTRY_BYTES);
        Ok(Some(body))
    }
}
