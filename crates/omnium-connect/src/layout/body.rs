//! The buffer that holds a file's text and cannot grow past its limit, and the way that a value is written as text.

use std::borrow::Cow;
use std::io;

use omnium_core::base::document::KeyPath;
use omnium_core::base::error::InputError;
use serde_json::Value;

const MAX_BYTES: usize = 64 << 20;
pub(super) const SPLIT_HINT: &str = "split the file with a slot such as {day} in its name, or put less in it";

/// A file's text as it is written. What would pass the limit is dropped, and `finish` fails, so that no writer has to
/// check.
#[derive(Default)]
pub(super) struct Body {
    bytes: Vec<u8>,
    is_too_large: bool,
}

impl Body {
    pub fn push(&mut self, text: impl AsRef<[u8]>) {
        self.is_too_large |= self.bytes.len() + text.as_ref().len() > MAX_BYTES;
        if !self.is_too_large {
            self.bytes.extend_from_slice(text.as_ref());
        }
    }

    /// Gives the text, or fails if it passed the limit. `feed` is the feed's place in the settings, for the error.
    pub fn finish(self, feed: &KeyPath) -> Result<String, InputError> {
        if self.is_too_large {
            return Err(InputError::new(
                format!("{feed}: the file is larger than {} MiB", MAX_BYTES >> 20),
                SPLIT_HINT,
            ));
        }
        let text = String::from_utf8(self.bytes).map_err(serializer_error)?;
        // PostgreSQL cannot store a NUL.
        Ok(if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text })
    }
}

impl io::Write for Body {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Wraps the error of a serializer. Writing text to memory causes none, so such an error is a bug.
pub(super) fn serializer_error(error: impl std::fmt::Display) -> InputError {
    InputError::new(format!("the file cannot be written: {error}"), "report this as a fault in omnium")
}

/// Writes a value as text. A list is `a; b`, as in the tables that omnium reads, and a table is JSON.
pub(super) fn text_of(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Array(items) => {
            items.iter().map(text_of).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("; ").into()
        }
        other => other.to_string().into(),
    }
}

/// Gives the items of a list, and no items for any other value.
pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
