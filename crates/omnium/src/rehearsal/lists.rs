//! The priority lists that a rehearsal plays under, in place of those that were in force.

use omnium_core::base::error::InputError;
use omnium_core::base::text::quote;
use omnium_core::model::id::SourceCode;
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::{SavedSettings, Settings};
use omnium_core::state::index_key::IndexKey;
use omnium_core::state::store::State;
use omnium_engine::ReadTxn;
use serde_json::{Value, json};

#[derive(Default)]
pub struct PriorityLists {
    /// A table that replaces all of `[priority]`.
    pub whole: Option<Value>,
    /// Lists that each replace one list, as a key and its sources. A key is a group, or a sport and a group.
    single: Vec<(Vec<String>, Vec<String>)>,
}

impl PriorityLists {
    /// Adds a list that is written as `[SPORT.]GROUP=SOURCE,SOURCE`.
    pub fn add(&mut self, text: &str) -> Result<(), InputError> {
        let parts =
            |text: &str, separator| text.split(separator).map(|part| part.trim().to_owned()).collect::<Vec<_>>();
        let malformed = || {
            let hint = "write it like 'result=derived,agency,*' or 'hockey.result=agency,*'";
            InputError::new(format!("--priority {} is no list", quote(text)), hint)
        };
        let (key, sources) = text.split_once('=').ok_or_else(malformed)?;
        let key = parts(key, '.');
        let sources = parts(sources, ',');
        if key.len() > 2 || key.iter().chain(&sources).any(String::is_empty) {
            return Err(malformed());
        }
        if self.single.iter().any(|(other, _)| *other == key) {
            return Err(InputError::new(
                format!("--priority gives {} twice", quote(&key.join("."))),
                "name its sources in one list, with commas",
            ));
        }
        self.single.push((key, sources));
        Ok(())
    }

    /// Writes these lists into a settings document.
    fn lay_over(&self, document: &mut Value) {
        if let Some(whole) = &self.whole {
            document["priority"] = whole.clone();
        }
        for (key, sources) in &self.single {
            let mut slot = &mut document["priority"];
            for name in key {
                if !slot.is_object() {
                    *slot = json!({});
                }
                slot = &mut slot[name];
            }
            *slot = json!(sources);
        }
    }

    /// Refuses a group or a source that the competition lacks. Returns warnings about lists that may not do what was
    /// meant.
    pub fn check(&self, txn: &mut ReadTxn<'_>) -> Result<Vec<String>, Refusal> {
        let mut document = txn.settings().saved.document.clone();
        self.lay_over(&mut document);
        let settings =
            Settings::read(SavedSettings { document, ..SavedSettings::default() }).map_err(InputError::from)?;
        let mut warnings = Vec::new();
        if self.whole == Some(json!({})) {
            warnings.push("the file has no [priority], so the default lists hold".to_owned());
        }
        for sport in settings.priority_by_sport.keys() {
            let is_played = !txn.indexed(&[IndexKey::sport(sport)])?.concat().is_empty();
            if !is_played {
                warnings.push(format!("no fixture has the sport {sport}, so its lists change nothing"));
            }
        }
        for (key, listed) in &self.single {
            let is_listed = |code: &str| listed.iter().any(|name| name == code);
            let mut left_out: Vec<&str> = Vec::new();
            if !is_listed("*") {
                left_out.extend(settings.sources.iter().map(|source| source.code.as_str()));
            }
            left_out.push(SourceCode::DERIVED);
            left_out.retain(|code| !is_listed(code));
            if !left_out.is_empty() {
                warnings.push(format!(
                    "the list {} leaves out {}, which can then never win",
                    key.join("."),
                    left_out.join(", ")
                ));
            }
        }
        Ok(warnings)
    }

    /// Writes these lists into a settings document from the recording. A source that the document does not declare is
    /// left off them.
    pub(super) fn apply(&self, document: &mut Value) {
        self.lay_over(document);
        let declared = document["source"].as_array().into_iter().flatten().map(|source| source["code"].clone());
        let known: Vec<Value> =
            declared.chain([SourceCode::hand().as_str(), SourceCode::DERIVED, "*"].map(Value::from)).collect();
        if let Some(priority) = document.get_mut("priority") {
            keep_only(&known, priority);
        }
    }
}

/// Removes the sources that are not `known` from every list under `lists`. A list that loses all of them gets `hand`.
fn keep_only(known: &[Value], lists: &mut Value) {
    match lists {
        Value::Array(sources) if !sources.iter().all(|source| known.contains(source)) => {
            sources.retain(|source| known.contains(source));
            if sources.is_empty() {
                sources.push(SourceCode::hand().as_str().into());
            }
        }
        Value::Object(table) => {
            for inner in table.values_mut() {
                keep_only(known, inner);
            }
        }
        _ => {}
    }
}
