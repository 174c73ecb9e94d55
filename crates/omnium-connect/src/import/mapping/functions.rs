//! What expressions can call beside the language's own filters: `code`, `slug`, `parts`, `many` and `known`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::tz::TimeZone;
use minijinja::{Environment, Error};
use omnium_core::base::document::{Node, SettingsError};
use omnium_core::base::text;
use omnium_core::base::text::shorten;
use omnium_core::formats::Lookup;
use omnium_core::model::id::{Kind, RecordRef, SourceCode};
use omnium_core::model::parse::{ValueParser, is_silent};
use omnium_core::settings::Input;

use super::fill::{joined_key, many};
use crate::expression;
use crate::expression::{CodeTables, failed, from_json, to_json};
use crate::import::cell;
use crate::import::format::xml::TEXT;

const MAX_UNKNOWN_CODES: usize = 100;

type UnknownCodes = BTreeMap<String, BTreeSet<String>>;

pub(in crate::import) struct Functions {
    pub(super) environment: Environment<'static>,
    pub(super) table_names: Vec<String>,
    unknown: Arc<Mutex<UnknownCodes>>,
}

fn text_of(value: &minijinja::Value) -> String {
    let text = value.get_attr(TEXT).ok().filter(|text| !text.is_undefined());
    if value.is_none() { String::new() } else { text.as_ref().unwrap_or(value).to_string() }
}

impl Functions {
    pub fn new(input: &Input, reading: ValueParser, lookup: Lookup) -> Result<Self, SettingsError> {
        let tables = CodeTables::read(input.codes.iter().map(|(value, place)| Node { value, place: place.clone() }))?;
        let unknown = Arc::<Mutex<UnknownCodes>>::default();
        let table_names = tables.names();
        let noted = unknown.clone();
        let mut environment = expression::environment(input.limits.fuel as u64);
        environment.add_filter("slug", |value: minijinja::Value| text::slug(&text_of(&value)));
        environment.add_filter("parts", |value: minijinja::Value| from_json(&cell::list(&text_of(&value))));
        environment
            .add_filter("many", |value: minijinja::Value| to_json(&value).map(|value| from_json(&many(value).into())));
        environment.add_filter("code", move |value: minijinja::Value, table: String| {
            let code = text_of(&value);
            let meaning = tables.meaning(&table, &code).map_err(failed)?;
            if meaning.is_none() && !text::trim(&code).is_empty() {
                let mut noted = noted.lock().unwrap_or_else(PoisonError::into_inner);
                let lacking = noted.entry(table).or_default();
                lacking.extend((lacking.len() < MAX_UNKNOWN_CODES).then(|| shorten(&code, 80)));
            }
            Ok::<_, Error>(meaning.cloned().unwrap_or_default())
        });
        environment.add_function("known", move |kind: String, key: minijinja::Value, source: Option<String>| {
            let kind = Kind::read("kind", &kind).map_err(failed)?;
            let key = joined_key(to_json(&key)?);
            if is_silent(&key) {
                return Ok::<_, Error>(false);
            }
            let record = RecordRef::new(kind, reading.id(&key).map_err(failed)?);
            Ok(lookup(&record, source.as_deref().map(SourceCode::new).as_ref()))
        });
        Ok(Self { environment, table_names, unknown })
    }

    pub fn for_checking(input: &Input) -> Result<Self, SettingsError> {
        Self::new(input, ValueParser::in_zone(TimeZone::UTC), Arc::new(|_, _| false))
    }

    pub(super) fn take_unknown_codes(&self) -> UnknownCodes {
        std::mem::take(&mut self.unknown.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
