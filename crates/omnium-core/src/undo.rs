//! The way back from a sheet to the one before it, which is how a record is read as it stood at a past time.
//!
//! A step is JSON: `{"set":OLD}`, `{"members":{NAME:STEP or null to remove},"order":[NAMES]}`, or for a list
//! `{"splice":[AFTER,COUNT,[OLD ITEMS]]}` or `{"items":{AFTER:STEP}}`. `AFTER` counts the items that follow, so a step
//! made from a short sheet fits the whole one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::claim::Said;
use crate::field::Field;
use crate::list;
use crate::record::Published;
use crate::sheet::Sheet;

/// Unlike `json!`, it does not copy its value.
fn holding(name: &str, value: Value) -> Value {
    Value::Object(Map::from_iter([(name.to_owned(), value)]))
}

#[derive(Serialize)]
struct Whole<'a> {
    sheet: &'a Sheet,
    published: Option<&'a Published>,
}

impl<'a> Whole<'a> {
    fn of(sheet: &'a Sheet) -> Self {
        Self { sheet, published: sheet.published.as_deref() }
    }
}

pub fn to_value(sheet: &Sheet) -> Value {
    json!(Whole::of(sheet))
}

pub fn from_value(mut value: Value) -> Result<Sheet, serde_json::Error> {
    if value.is_null() {
        return Ok(Sheet::default());
    }
    let published: Option<Published> = serde_json::from_value(value["published"].take())?;
    Ok(Sheet { published: published.map(Arc::new), ..serde_json::from_value(value["sheet"].take())? })
}

/// The step back from a record's first sheet.
pub const TO_NOTHING: &str = r#"{"set":null}"#;

/// A step that needs nothing later to be applied.
pub fn whole_sheet(old: &Sheet) -> impl Serialize {
    BTreeMap::from([("set", Whole::of(old))])
}

fn whole(old: &Value) -> Value {
    holding("set", old.clone())
}

/// The fields in which two maps differ. If they have other fields, all are kept, for the step to tell their order.
fn differing<V: Clone + PartialEq>(both: [&BTreeMap<Field, V>; 2]) -> [BTreeMap<Field, V>; 2] {
    if !both[0].keys().eq(both[1].keys()) {
        return both.map(BTreeMap::clone);
    }
    let pairs = both[0].iter().zip(both[1].values()).filter(|((_, was), is)| was != is);
    pairs.map(|((field, was), is)| ((field.clone(), was.clone()), (field.clone(), is.clone()))).unzip().into()
}

/// The step that turns `new` back into `old`. Most of a sheet is fields that stay, and those are not turned into JSON.
pub fn between(old: &Sheet, new: &Sheet) -> Value {
    let [mut was, mut is] = [old, new].map(|sheet| sheet.with_sources(BTreeMap::new()));
    for source in old.sources.keys().chain(new.sources.keys()).collect::<BTreeSet<_>>() {
        let said = match [old, new].map(|sheet| sheet.sources.get(source)) {
            [Some(one), Some(other)] => {
                let [these, those] = differing([&one.fields, &other.fields]);
                [Some(one.with_fields(these)), Some(other.with_fields(those))]
            }
            either => either.map(Option::<&Said>::cloned),
        };
        for (sheet, said) in [&mut was, &mut is].into_iter().zip(said) {
            sheet.sources.extend(said.map(|said| (source.clone(), said)));
        }
    }
    if let (Some(one), Some(other)) = (&old.published, &new.published) {
        let [these, those] = differing([&one.fields, &other.fields]);
        was.published = Some(Arc::new(Published { fields: these, ..**one }));
        is.published = Some(Arc::new(Published { fields: those, ..**other }));
    }
    step(&to_value(&was), &to_value(&is))
}

/// The step that turns `new` back into `old`.
fn step(old: &Value, new: &Value) -> Value {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let changed = old.iter().filter(|(name, was)| new.get(*name) != Some(was));
            let changed = changed.map(|(name, was)| (name.clone(), step(was, new.get(name).unwrap_or(&Value::Null))));
            let added = new.keys().filter(|name| !old.contains_key(*name)).map(|name| (name.clone(), Value::Null));
            let mut step = holding("members", changed.chain(added).collect());
            if !keeps_order(old, new) {
                step["order"] = old.keys().cloned().collect();
            }
            step
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            let changed = old.iter().zip(new).rev().enumerate().filter(|(_, (was, is))| was != is);
            holding("items", changed.map(|(after, (was, is))| (after.to_string(), step(was, is))).collect())
        }
        (Value::Array(old), Value::Array(new)) => {
            let start = old.iter().zip(new).take_while(|(was, is)| was == is).count();
            let (old, new) = (&old[start..], &new[start..]);
            let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(was, is)| was == is).count();
            json!({"splice": [same_end, new.len() - same_end, &old[..old.len() - same_end]]})
        }
        _ => whole(old),
    }
}

/// Members that are put back go last, so an object that lost one from the middle needs its order.
fn keeps_order(old: &Map<String, Value>, new: &Map<String, Value>) -> bool {
    new.keys().filter(|name| old.contains_key(*name)).zip(old.keys()).all(|(is, was)| is == was)
}

pub fn apply(value: &mut Value, step: &Value) {
    if let Some(old) = step.get("set") {
        *value = old.clone();
    } else if let (Some(steps), Some(members)) = (step["members"].as_object(), value.as_object_mut()) {
        for (name, step) in steps {
            if step.is_null() {
                members.shift_remove(name);
            } else {
                apply(members.entry(name).or_insert(Value::Null), step);
            }
        }
        let ordered = list::rows(&step["order"]).iter().filter_map(|name| members.shift_remove_entry(name.as_str()?));
        let ordered: Vec<_> = ordered.collect();
        members.extend(ordered);
    } else if let (Some(steps), Some(items)) = (step["items"].as_object(), value.as_array_mut()) {
        for (after, step) in steps {
            after
                .parse()
                .ok()
                .and_then(|after| items.iter_mut().nth_back(after))
                .into_iter()
                .for_each(|item| apply(item, step));
        }
    } else if let Some(items) = value.as_array_mut() {
        let number = |index: usize| step["splice"][index].as_u64().and_then(|n| usize::try_from(n).ok()).unwrap_or(0);
        let end = items.len().saturating_sub(number(0));
        items.splice(end.saturating_sub(number(1))..end, list::rows(&step["splice"][2]).iter().cloned());
    }
}
