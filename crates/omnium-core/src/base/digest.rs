//! Fingerprints of values and bytes.

use std::sync::Arc;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

/// The first 128 bits of a SHA-256, in hex.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(Arc<str>);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(hex::encode(&digest(&SHA256, bytes).as_ref()[..16]).into())
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(to_json(value).as_bytes())
    }

    pub fn from_stored(hex: &str) -> Self {
        Self(hex.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The JSON text of one of omnium's own types.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("omnium's types have text keys and cannot fail to serialize")
}

/// As [`to_json`], for a text that would be moved several times as it grows. It takes 1 KiB at least, so it must not
/// outlive a commit.
pub fn to_long_json(value: &impl Serialize) -> String {
    let mut json = Vec::with_capacity(1024);
    serde_json::to_writer(&mut json, value).expect("omnium's types have text keys and cannot fail to serialize");
    String::from_utf8(json).expect("JSON is text")
}
