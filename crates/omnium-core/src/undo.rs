//! The way back from a sheet to the one before it, which is how a record is read as it stood at a past time.
//!
//! A step is JSON: `{"set":OLD}`, `{"members":{NAME:STEP or null to remove},"order":[NAMES]}`, or for a list
//! `{"splice":[AFTER,COUNT,[OLD ITEMS]]}` or `{"items":{AFTER:STEP}}`. `AFTER` counts the items that follow, so a step
//! made from a short sheet fits the whole one.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::list;
use crate::record::Published;
use crate::sheet::Sheet;

pub fn to_value(sheet: &Sheet) -> Value {
    json!({"sheet": sheet, "published": sheet.published})
}

pub fn from_value(mut value: Value) -> Result<Sheet, serde_json::Error> {
    if value.is_null() {
        return Ok(Sheet::default());
    }
    let published: Option<Published> = serde_json::from_value(value["published"].take())?;
    Ok(Sheet { published: published.map(Arc::new), ..serde_json::from_value(value["sheet"].take())? })
}

/// A step that needs nothing later to be applied.
pub fn whole(old: &Value) -> Value {
    json!({"set": old})
}

/// The step that turns `new` back into `old`.
pub fn step(old: &Value, new: &Value) -> Value {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let changed = old.iter().filter(|(name, was)| new.get(*name) != Some(was));
            let changed = changed.map(|(name, was)| (name.clone(), step(was, new.get(name).unwrap_or(&Value::Null))));
            let added = new.keys().filter(|name| !old.contains_key(*name)).map(|name| (name.clone(), Value::Null));
            let mut step = json!({"members": changed.chain(added).collect::<Map<_, _>>()});
            if !keeps_order(old, new) {
                step["order"] = old.keys().cloned().collect();
            }
            step
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            let changed = old.iter().zip(new).rev().enumerate().filter(|(_, (was, is))| was != is);
            json!({"items": changed.map(|(after, (was, is))| (after.to_string(), step(was, is))).collect::<Map<_, _>>()})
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
