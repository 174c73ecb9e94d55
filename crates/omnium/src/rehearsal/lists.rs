//! The priority lists that a rehearsal plays under, in place of those that were in force.

use omnium_core::fault::Fault;
use omnium_core::id::SourceCode;
use omnium_core::settings::{SavedSettings, Settings};
use omnium_core::text::quote;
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
    pub fn add(&mut self, text: &str) -> Result<(), Fault> {
        let parts =
            |text: &str, separator| text.split(separator).map(|part| part.trim().to_owned()).collect::<Vec<_>>();
        let list = text.split_once('=').map(|(key, sources)| (parts(key, '.'), parts(sources, ',')));
        let list = list.filter(|(key, sources)| key.len() <= 2 && !key.iter().chain(sources).any(String::is_empty));
        let hint = "write it like result=agency,results or hockey.result=agency,results";
        self.single.push(list.ok_or_else(|| Fault::new(format!("--priority {} is no list", quote(text)), hint))?);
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

    /// Refuses a group or a source that the competition lacks.
    pub fn check(&self, settings: &Settings) -> Result<(), Fault> {
        let mut document = settings.saved.document.clone();
        self.lay_over(&mut document);
        Ok(Settings::read(SavedSettings { document, ..SavedSettings::default() }).map(drop)?)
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
