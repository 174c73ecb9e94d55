//! Caches the bytes of each file's version, so that they are read from the store once for all destinations.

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

/// The size above which the whole cache is emptied.
const MAX_CACHE_BYTES: usize = 16 * 1024 * 1024;
/// The memory that an entry is taken to need besides its body.
const OVERHEAD_BYTES_PER_ENTRY: usize = 256;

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
    /// Returns the file's body at this version or a later one, or `None` if the store no longer has such a body.
    pub(super) async fn body(self: &Arc<Self>, name: &Arc<str>, version: Seq) -> Result<Option<Body>, Refusal> {
        let mut cache = self.bodies.0.lock().await;
        if let Some(body) = cache.files.get(name).filter(|body| body.version >= version) {
            return Ok(Some(body.clone()));
        }
        let shared = self.clone();
        let wanted = name.clone();
        let read = move || {
            shared.engine.read(&shared.competition, |txn| Ok(txn.stored_version(&wanted)?.zip(txn.file(&wanted).ok())))
        };
        let Some((stored, file)) = blocking(read).await? else { return Ok(None) };
        if stored.version < version {
            return Ok(None);
        }
        let Version { version, time, body } = stored;
        let body = Body { version, time, content_type: file.content_type(), bytes: body.into() };
        if cache.bytes > MAX_CACHE_BYTES {
            *cache = BodiesByFile::default();
        }
        cache.bytes += body.bytes.len() + OVERHEAD_BYTES_PER_ENTRY;
        if let Some(old) = cache.files.insert(name.clone(), body.clone()) {
            cache.bytes -= old.bytes.len() + OVERHEAD_BYTES_PER_ENTRY;
        }
        Ok(Some(body))
    }
}
