//! The tables that the `code` filter looks in.

use std::collections::{BTreeMap, HashMap};

use omnium_core::base::document::{Node, SettingsError};
use omnium_core::base::error::InputError;
use omnium_core::base::text;

use super::from_json;

/// The entry of a code table that stands for every code not in it.
const ANY_OTHER: &str = "*";

pub struct CodeTables(BTreeMap<String, HashMap<String, minijinja::Value>>);

/// Letter case and spacing make no difference to a code, and `1.0` is `1`.
fn fold(code: &str) -> String {
    let code = text::trim(code);
    let whole = code.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok());
    whole.unwrap_or(code).split_whitespace().collect::<String>().to_lowercase()
}

impl CodeTables {
    /// Each node is a `codes` key. Later ones add to the tables of earlier ones.
    pub fn read<'a>(nodes: impl IntoIterator<Item = Node<'a>>) -> Result<Self, SettingsError> {
        let mut tables = Self(BTreeMap::new());
        for node in nodes {
            for (name, table) in node.entries()? {
                let mut codes = HashMap::new();
                for (code, meaning) in table.entries()? {
                    if codes.insert(fold(code), from_json(meaning.value)).is_some() {
                        return Err(meaning.wrong(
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

    pub fn meaning(&self, table: &str, code: &str) -> Result<Option<&minijinja::Value>, InputError> {
        let codes = self.0.get(table).ok_or_else(|| InputError::unknown("code table", table, &self.names()))?;
        let folded = fold(code);
        Ok(codes.get(&folded).or_else(|| codes.get(ANY_OTHER).filter(|_| !folded.is_empty())))
    }
}
