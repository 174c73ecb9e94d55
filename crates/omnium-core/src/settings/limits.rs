//! `limits` and `guards`: how much an input may send, and how much one of its runs may undo unseen.

use crate::base::document::{Node, SettingsError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Of a payload, once it is unpacked.
    pub bytes: usize,
    pub rows: usize,
    /// Levels of nesting.
    pub depth: usize,
    /// Steps of one expression.
    pub fuel: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guards {
    pub most_reopened: usize,
    pub most_removed: usize,
    pub least_rows_percent: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: 256 << 20, rows: 2_000_000, depth: 64, fuel: 10_000 }
    }
}

impl Default for Guards {
    fn default() -> Self {
        Self { most_reopened: 5, most_removed: 10, least_rows_percent: 50 }
    }
}

impl Limits {
    /// These, but for what `holder` sets.
    pub(crate) fn under(self, holder: &Node<'_>) -> Result<Self, SettingsError> {
        let Some(node) = holder.get("limits") else { return Ok(self) };
        node.allow(&["payload_mib", "rows", "depth", "fuel"])?;
        let number = |key, most| node.maybe(key, |node| node.number(1..=most));
        Ok(Self {
            bytes: number("payload_mib", 2_048)?.map_or(self.bytes, |mib| mib << 20),
            rows: number("rows", 100_000_000)?.unwrap_or(self.rows),
            // A row is stored inside other values, and the JSON parser stops at 128 levels.
            depth: number("depth", 100)?.unwrap_or(self.depth),
            fuel: number("fuel", 100_000_000)?.unwrap_or(self.fuel),
        })
    }
}

impl Guards {
    pub(crate) fn under(self, holder: &Node<'_>) -> Result<Self, SettingsError> {
        let Some(node) = holder.get("guards") else { return Ok(self) };
        node.allow(&["most_reopened", "most_removed", "least_rows_percent"])?;
        let number = |key, most| node.maybe(key, |node| node.number(0..=most));
        Ok(Self {
            most_reopened: number("most_reopened", 100_000_000)?.unwrap_or(self.most_reopened),
            most_removed: number("most_removed", 100_000_000)?.unwrap_or(self.most_removed),
            least_rows_percent: number("least_rows_percent", 100)?.unwrap_or(self.least_rows_percent),
        })
    }
}
