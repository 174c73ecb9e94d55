//! What expressions can call beside the language's own filters: `code`, `slug`, `parts`, `many` and `known`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::tz::TimeZone;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use omnium_core::fault::Fault;
use omnium_core::id::{Kind, RecordRef, SourceCode};
use omnium_core::settings::{Flaw, Input, Node};
use omnium_core::text::{self, shorten};
use omnium_core::value::{Reading, is_silent};

use super::expression::{from_json, to_json};
use super::fill::{joined_key, many};
use crate::import::format::xml::TEXT;
use crate::import::{Lookup, cell};

const MOST_UNKNOWN_CODES: usize = 100;
/// The entry of a code table that stands for every code not in it.
const ANY_OTHER: &str = "*";

type CodeTables = BTreeMap<String, HashMap<String, minijinja::Value>>;
type UnknownCodes = BTreeMap<String, BTreeSet<String>>;

pub(in crate::import) struct Functions {
    pub(super) environment: Environment<'static>,
    pub(super) table_names: Vec<String>,
    unknown: Arc<Mutex<UnknownCodes>>,
}

/// Letter case and spacing make no difference to a code, and `1.0` is `1`.
fn fold(code: &str) -> String {
    let code = text::trim(code);
    let whole = code.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok());
    whole.unwrap_or(code).split_whitespace().collect::<String>().to_lowercase()
}

fn code_tables(input: &Input) -> Result<CodeTables, Flaw> {
    let mut tables = CodeTables::new();
    for (value, place) in &input.codes {
        for (name, table) in (Node { value, place: place.clone() }).entries()? {
            let mut codes = HashMap::new();
            for (code, meaning) in table.entries()? {
                if codes.insert(fold(code), from_json(meaning.value)).is_some() {
                    return Err(meaning.wrong(
                        "this code is in the table twice",
                        "letter case and spacing make no difference to a code",
                    ));
                }
            }
            tables.entry(name.to_owned()).or_default().extend(codes);
        }
    }
    Ok(tables)
}

fn failed(Fault { cause, hint }: Fault) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("{cause}; {hint}"))
}

fn text_of(value: &minijinja::Value) -> String {
    let text = value.get_attr(TEXT).ok().filter(|text| !text.is_undefined());
    if value.is_none() { String::new() } else { text.as_ref().unwrap_or(value).to_string() }
}

impl Functions {
    pub fn new(input: &Input, reading: Reading, lookup: Lookup) -> Result<Self, Flaw> {
        let (tables, unknown) = (code_tables(input)?, Arc::<Mutex<UnknownCodes>>::default());
        let (table_names, noted) = (tables.keys().cloned().collect(), unknown.clone());
        let mut environment = Environment::new();
        environment.set_fuel(Some(input.limits.fuel as u64));
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        environment.add_filter("slug", |value: minijinja::Value| text::slug(&text_of(&value)));
        environment.add_filter("parts", |value: minijinja::Value| from_json(&cell::list(&text_of(&value))));
        environment
            .add_filter("many", |value: minijinja::Value| to_json(&value).map(|value| from_json(&many(value).into())));
        environment.add_filter("code", move |value: minijinja::Value, table: String| {
            let unknown_table = || failed(Fault::unknown("code table", &table, &tables.keys().collect::<Vec<_>>()));
            let (codes, code) = (tables.get(&table).ok_or_else(unknown_table)?, text_of(&value));
            let folded = fold(&code);
            let meaning = codes.get(&folded).or_else(|| codes.get(ANY_OTHER).filter(|_| !folded.is_empty()));
            if meaning.is_none() && !folded.is_empty() {
                let mut noted = noted.lock().unwrap_or_else(PoisonError::into_inner);
                let lacking = noted.entry(table).or_default();
                lacking.extend((lacking.len() < MOST_UNKNOWN_CODES).then(|| shorten(&code, 80)));
            }
            Ok::<_, Error>(meaning.cloned().unwrap_or_default())
        });
        environment.add_function("known", move |kind: String, key: minijinja::Value, source: Option<String>| {
            let (kind, key) = (Kind::read("kind", &kind).map_err(failed)?, joined_key(to_json(&key)?));
            if is_silent(&key) {
                return Ok::<_, Error>(false);
            }
            let record = RecordRef::new(kind, reading.id(&key).map_err(failed)?);
            Ok(lookup(&record, source.as_deref().map(SourceCode::new).as_ref()))
        });
        Ok(Self { environment, table_names, unknown })
    }

    pub fn for_checking(input: &Input) -> Result<Self, Flaw> {
        Self::new(input, Reading::in_zone(TimeZone::UTC), Arc::new(|_, _| false))
    }

    pub(super) fn unknown_codes(&self) -> UnknownCodes {
        self.unknown.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
