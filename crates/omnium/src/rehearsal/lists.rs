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
pub struct Lists {
    /// Takes the place of all of `[priority]`.
    pub whole: Option<Value>,
    /// Each under its group, or its sport and group.
    single: Vec<(Vec<String>, Vec<String>)>,
}

impl Lists {
    /// Reads `[SPORT.]GROUP=SOURCE,SOURCE`.
    pub fn add(&mut self, text: &str) -> Result<(), InputError> {
        let parts =
            |text: &str, separator| text.split(separator).map(|part| part.trim().to_owned()).collect::<Vec<_>>();
        let list = text.split_once('=').map(|(key, sources)| (parts(key, '.'), parts(sources, ',')));
        let list = list.filter(|(key, sources)| key.len() <= 2 && !key.iter().chain(sources).any(String::is_empty));
        let hint = "write it like 'result=derived,agency,*' or 'hockey.result=agency,*'";
        let list = list.ok_or_else(|| InputError::new(format!("--priority {} is no list", quote(text)), hint))?;
        if self.single.iter().any(|(key, _)| *key == list.0) {
            return Err(InputError::new(
                format!("--priority gives {} twice", quote(&list.0.join("."))),
                "name its sources in one list, with commas",
            ));
        }
        self.single.push(list);
        Ok(())
    }

    fn lay_over(&self, document: &mut Value) {
        if let Some(whole) = &self.whole {
            document["priority"] = whole.clone();
        }
        for (key, sources) in &self.single {
            let list = key.iter().fold(&mut document["priority"], |table, name| {
                *table = Some(table.take()).filter(Value::is_object).unwrap_or(json!({}));
                &mut table[name]
            });
            *list = json!(sources);
        }
    }

    /// Refuses a group or a source that the competition lacks. Gives what may not be meant.
    pub fn check(&self, txn: &mut ReadTxn<'_>) -> Result<Vec<String>, Refusal> {
        let mut document = txn.settings().saved.document.clone();
        self.lay_over(&mut document);
        let settings =
            Settings::read(SavedSettings { document, ..SavedSettings::default() }).map_err(InputError::from)?;
        let mut doubts = Vec::from_iter(
            self.whole
                .iter()
                .filter(|whole| **whole == json!({}))
                .map(|_| "the file has no [priority], so the default lists hold".to_owned()),
        );
        for sport in settings.priority_by_sport.keys() {
            let is_played = !txn.indexed(&[IndexKey::sport(sport)])?.concat().is_empty();
            doubts
                .extend((!is_played).then(|| format!("no fixture has the sport {sport}, so its lists change nothing")));
        }
        for (key, listed) in &self.single {
            let declared = settings
                .sources
                .iter()
                .map(|source| source.code.as_str())
                .filter(|_| !listed.iter().any(|name| name == "*"));
            let left_out: Vec<&str> =
                declared.chain([SourceCode::DERIVED]).filter(|code| !listed.iter().any(|name| name == code)).collect();
            doubts.extend((!left_out.is_empty()).then(|| {
                format!("the list {} leaves out {}, which can then never win", key.join("."), left_out.join(", "))
            }));
        }
        Ok(doubts)
    }

    /// A source is left off a list for as long as it is not declared.
    pub(super) fn apply(&self, document: &mut Value) {
        self.lay_over(document);
        let declared = document["source"].as_array().into_iter().flatten().map(|source| source["code"].clone());
        let known: Vec<Value> =
            declared.chain([SourceCode::hand().as_str(), SourceCode::DERIVED, "*"].map(Value::from)).collect();
        document.get_mut("priority").into_iter().for_each(|priority| keep_only(&known, priority));
    }
}

fn keep_only(known: &[Value], lists: &mut Value) {
    match lists {
        Value::Array(sources) if !sources.iter().all(|source| known.contains(source)) => {
            sources.retain(|source| known.contains(source));
            sources.extend(sources.is_empty().then(|| SourceCode::hand().as_str().into()));
        }
        Value::Object(table) => table.values_mut().for_each(|inner| keep_only(known, inner)),
        _ => {}
    }
}
