//! The engine's state and the model's in one form: a value for each name, with empty ones left out.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::driver::Driver;
use crate::model::Model;
use crate::step::{COMPETITORS, EVENT, FIXTURES, PLACING_FIELDS, RESULT_FIELDS, SCHEDULE_FIELDS};

const MARKS: [&str; 3] = ["result_status", "version", "correction"];

#[derive(Default)]
pub struct Facts(BTreeMap<String, Value>);

fn by_competitor(value: &Value) -> Value {
    let Some(rows) = value.as_array().filter(|rows| rows.iter().all(Value::is_object)) else { return value.clone() };
    let keyed = |row: &Value| {
        let mut row = row.as_object().unwrap().clone();
        (row.remove("competitor").unwrap().as_str().unwrap().to_owned(), Value::Object(row))
    };
    rows.iter().map(keyed).collect()
}

impl Facts {
    fn add(&mut self, record: &str, name: &str, value: Value) {
        if !value.is_null() && value != false {
            self.0.insert(format!("{record} {name}"), value);
        }
    }

    /// The model does not follow who has emptied a field that places a result.
    fn add_source(&mut self, record: &str, field: &str, source: Value) {
        if !PLACING_FIELDS.contains(&field) || !self.get(record, field).is_null() {
            self.add(record, &format!("{field} source"), source);
        }
    }

    pub fn get(&self, record: &str, name: &str) -> &Value {
        self.0.get(&format!("{record} {name}")).unwrap_or(&Value::Null)
    }

    pub fn of_model(model: &Model) -> Self {
        let mut facts = Self::default();
        for (id, fixture) in &model.fixtures {
            facts.add(id, "challenged", json!(fixture.is_challenged()));
            facts.add(id, "waiting", json!(fixture.waiting.is_some()));
            if fixture.is_published() {
                facts.add(id, "result_status", json!(fixture.marks.status));
                facts.add(id, "version", json!(fixture.marks.version));
                facts.add(id, "correction", json!(fixture.corrections > 0));
                for (field, won) in fixture.schedule.iter().chain(&fixture.result) {
                    facts.add(id, field, won.value.clone());
                    facts.add(id, &format!("{field} in why"), won.value.clone());
                    facts.add_source(id, field, json!(Some(won.source).filter(|source| !source.is_empty())));
                }
            }
        }
        facts.add(EVENT, "result_status", json!(if model.medals().is_empty() { "none" } else { "unofficial" }));
        facts.add(EVENT, "version", json!(model.event_version));
        for (team, medal) in model.medals() {
            facts.add(team, medal.as_str().unwrap(), json!(1));
            facts.add(team, "medal", medal);
        }
        facts
    }

    pub fn of_engine(driver: &Driver<'_>) -> Self {
        let fixtures = FIXTURES.map(|id| format!("fixture/{id}"));
        let event = format!("event/{EVENT}");
        let orgs = COMPETITORS.map(|id| format!("org/{id}"));
        let seen = driver.look(&[&fixtures[..], &orgs, std::slice::from_ref(&event)].concat(), &fixtures);
        let mut facts = Self::default();
        for (id, record) in FIXTURES.iter().zip(&fixtures) {
            let is_challenge = |alert: &Value| alert["kind"] == "challenged" && alert["subject"] == *record;
            facts.add(id, "challenged", json!(seen["alerts"].as_array().unwrap().iter().any(is_challenge)));
            let is_waiting = seen["approvals"].as_array().unwrap().iter().any(|item| item["record"] == *record);
            facts.add(id, "waiting", json!(is_waiting));
            let published = &seen["records"][record];
            let why = &seen["why"][record]["fields"];
            for mark in MARKS {
                facts.add(id, mark, published[mark].clone());
            }
            for field in SCHEDULE_FIELDS.into_iter().chain(RESULT_FIELDS).filter(|_| !published.is_null()) {
                facts.add(id, field, by_competitor(&published[field]));
                facts.add(id, &format!("{field} in why"), by_competitor(&why[field]["value"]));
                facts.add_source(id, field, why[field]["source"].clone());
            }
        }
        for mark in MARKS {
            facts.add(EVENT, mark, seen["records"][&event][mark].clone());
        }
        let medals = by_competitor(&seen["records"][&event]["medals"]);
        for (team, org) in COMPETITORS.iter().zip(&orgs) {
            facts.add(team, "medal", medals[team]["medal"].clone());
            let tally = seen["records"][org]["tally"].as_object().into_iter().flatten();
            tally.filter(|(_, count)| **count != 0).for_each(|(medal, count)| facts.add(team, medal, count.clone()));
        }
        facts
    }

    /// A line for each name at which the two differ.
    pub fn differences(model: &Self, engine: &Self) -> String {
        let names: BTreeSet<&String> = model.0.keys().chain(engine.0.keys()).collect();
        let line = |name: &String| {
            let [expected, found] = [model, engine].map(|facts| facts.0.get(name).unwrap_or(&Value::Null));
            (expected != found).then(|| format!("\n  {name}: the model has {expected}, the engine has {found}"))
        };
        names.into_iter().filter_map(line).collect()
    }
}
