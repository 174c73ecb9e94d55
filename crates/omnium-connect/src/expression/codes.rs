//! The code tables in which the `code` filter looks up what a source's code means.

use std::collections::{BTreeMap, HashMap};

use omnium_core::base::document::{Node, SettingsError};
use omnium_core::base::error::InputError;
use omnium_core::base::text;

use super::from_json;

/// The entry of a code table that stands for every code not in it.
const WILDCARD: &str = "*";

/// The code tables of one input or feed: each table's name, with the meaning of each of its normalised codes.
pub struct CodeTables(BTreeMap<String, HashMap<String, minijinja::Value>>);

/// Gives the form in which codes are compared. Letter case and spacing make no difference to a code, and `1.0` is `1`.
fn normalise(code: &str) -> String {
    let code = text::trim(code);
    let whole = code.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok());
    whole.unwrap_or(code).split_whitespace().collect::<String>().to_lowercase()
}

impl CodeTables {
    /// Reads the tables from the settings. Each node is a `codes` key, and later ones add to the tables of earlier
    /// ones.
    pub fn read<'a>(nodes: impl IntoIterator<Item = Node<'a>>) -> Result<Self, SettingsError> {
        let mut tables = Self(BTreeMap::new());
        for node in nodes {
            for (name, table) in node.entries()? {
                let mut codes = HashMap::new();
                for (code, meaning) in table.entries()? {
                    if codes.insert(normalise(code), from_json(meaning.value)).is_some() {
                        return Err(meaning.invalid(
                            "this code is in the table twice",
                            "letter case and spacing make no difference to a code",
                        ));
                    }
                }
                tables.0.entry(name.to_owned()).or_default().extend(codes);
            }
        }
        Ok(tables)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    /// Looks a code up in a table. A code that the table lacks gets the meaning of the `*` entry, unless the code is
    /// empty.
    pub fn meaning(&self, table: &str, code: &str) -> Result<Option<&minijinja::Value>, InputError> {
        let codes = self.0.get(table).ok_or_else(|| InputError::unknown("code table", table, &self.names()))?;
        let normalised = normalise(code);
        match codes.get(&normalised) {
            None if !normalised.is_empty() => Ok(codes.get(WILDCARD)),
            meaning => Ok(meaning),
        }
    }
}
