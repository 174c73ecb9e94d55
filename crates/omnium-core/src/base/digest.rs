//! Fingerprints of values and bytes.

use std::sync::Arc;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::json::to_json;

/// The first 128 bits of a SHA-256, in hex.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(Arc<str>);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(hex::encode(&digest(&SHA256, bytes).as_ref()[..16]).into())
    }

    /// The digest of a value's JSON text.
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(to_json(value).as_bytes())
    }

    /// Wraps the hex text of a digest that was stored, without checking it.
    pub fn from_stored(hex: &str) -> Self {
        Self(hex.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
