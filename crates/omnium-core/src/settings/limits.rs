//! Reads `limits` and `guards`: how much an input may send, and how much one of its runs may undo before it is held.

use crate::base::document::{Node, SettingsError};

/// How much an input may send in one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// The size of a payload, once it is unpacked.
    pub bytes: usize,
    pub rows: usize,
    /// The levels of nesting in a payload.
    pub depth: usize,
    /// The steps that one expression of a mapping may take.
    pub fuel: usize,
}

/// How much a run may undo before it is held for a person to approve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guards {
    /// The most finished fixtures that a run may reopen.
    pub most_reopened: usize,
    /// The most records that a run may withdraw, clear a field of, or take medals from.
    pub most_removed: usize,
    /// The fewest good rows that a pulled or complete run may have, as a percentage of those in the last applied run.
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
    /// Overrides these limits with any that the `limits` table of `parent` sets.
    pub(crate) fn under(self, parent: &Node<'_>) -> Result<Self, SettingsError> {
        let Some(node) = parent.get("limits") else { return Ok(self) };
        node.allow_only(&["payload_mib", "rows", "depth", "fuel"])?;
        let number = |key, max| node.maybe(key, |node| node.number(1..=max));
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
    /// Overrides these guards with any that the `guards` table of `parent` sets.
    pub(crate) fn under(self, parent: &Node<'_>) -> Result<Self, SettingsError> {
        let Some(node) = parent.get("guards") else { return Ok(self) };
        node.allow_only(&["most_reopened", "most_removed", "least_rows_percent"])?;
        let number = |key, max| node.maybe(key, |node| node.number(0..=max));
        Ok(Self {
            most_reopened: number("most_reopened", 100_000_000)?.unwrap_or(self.most_reopened),
            most_removed: number("most_removed", 100_000_000)?.unwrap_or(self.most_removed),
            least_rows_percent: number("least_rows_percent", 100)?.unwrap_or(self.least_rows_percent),
        })
    }
}
