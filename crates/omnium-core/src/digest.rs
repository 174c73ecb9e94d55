//! Fingerprints of values and bytes.

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

/// The first 128 bits of a SHA-256, in hex.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(hex::encode(&digest(&SHA256, bytes).as_ref()[..16]))
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(to_json(value).as_bytes())
    }

    pub fn from_stored(hex: String) -> Self {
        Self(hex)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The JSON text of one of omnium's own types.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("omnium's types have text keys and cannot fail to serialize")
}
