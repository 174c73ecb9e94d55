//! Writes values as JSON text.

use serde::Serialize;

/// The JSON text of one of omnium's own types.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("omnium's types have text keys and cannot fail to serialize")
}

/// Like [`to_json`], but for a long text, which would otherwise be moved several times as it grows. The result takes at
/// least 1 KiB, so it must not outlive a commit.
pub fn to_long_json(value: &impl Serialize) -> String {
    let mut json = Vec::with_capacity(1024);
    serde_json::to_writer(&mut json, value).expect("omnium's types have text keys and cannot fail to serialize");
    String::from_utf8(json).expect("JSON is text")
}
