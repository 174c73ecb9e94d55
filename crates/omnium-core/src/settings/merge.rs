//! Changes a settings document key by key, so that a file and people at the desk can each change their own keys.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::file;
use crate::base::document::KeyPath;
use crate::base::error::InputError;
use crate::base::text::quote;

/// The coded lists, whose tables are told apart by `code`. Any other list is one value.
const CODED_LISTS: &[&str] = &["source", "input", "sport", "feed", "destination", "channel", "route", "rota"];
const MAX_DEPTH: usize = 16;

/// A change to one key of the settings. `old` or `new` is null where the key is not set.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize, JsonSchema)]
pub struct SettingChange {
    pub key: String,
    pub old: Value,
    pub new: Value,
}

fn is_coded_list(place: &KeyPath) -> bool {
    match place.0.as_slice() {
        [list] => CODED_LISTS.contains(&list.as_str()),
        [source, _, input] => source == "source" && input == "input",
        _ => false,
    }
}

/// Whether the order of the children at `place` matters. It does in a coded list, and in a feed's layout, where the
/// order of the keys is that of the columns or elements.
fn has_order(place: &KeyPath) -> bool {
    matches!(place.0.as_slice(), [list, _, _, ..] if list == "feed") || is_coded_list(place)
}

/// Whether two values are equal. Unlike `==`, this tells tables apart by the order of their keys.
pub(crate) fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) => {
            one.keys().eq(other.keys()) && one.values().zip(other.values()).all(|(a, b)| is_same(a, b))
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        _ => one == other,
    }
}

/// The children of a table or a coded list, by key or code. Null has no children. Returns `None` for any other value.
fn children<'a>(place: &KeyPath, value: &'a Value) -> Option<Vec<(&'a str, &'a Value)>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::Object(members) => Some(members.iter().map(|(key, value)| (key.as_str(), value)).collect()),
        Value::Array(items) if is_coded_list(place) => {
            items.iter().map(|item| Some((item["code"].as_str()?, item))).collect()
        }
        _ => None,
    }
}

fn child<'a>(children: &[(&str, &'a Value)], key: &str) -> &'a Value {
    children.iter().find(|(name, _)| *name == key).map_or(&Value::Null, |(_, value)| value)
}

fn keys<'a>(children: &[(&'a str, &Value)]) -> Vec<&'a str> {
    children.iter().map(|(key, _)| *key).collect()
}

/// The keys of `first` in their order, and then those that only `second` has.
fn keys_of_both<'a>(first: &[(&'a str, &Value)], second: &[(&'a str, &Value)]) -> Vec<&'a str> {
    let mut all = keys(first);
    all.extend(keys(second).into_iter().filter(|key| !keys(first).contains(key)));
    all
}

/// Whether `place` is an item of a coded list, such as a source or a destination, which is added and removed whole.
fn is_item(place: &KeyPath) -> bool {
    place.0.split_last().is_some_and(|(_, list)| is_coded_list(&KeyPath(list.to_vec())))
}

/// The keys in which two documents differ. An item that is added or removed is one change, and so is a new order of
/// keys where the order matters.
pub(crate) fn differences(old: &Value, new: &Value) -> Vec<SettingChange> {
    let mut found = Vec::new();
    collect_differences(&KeyPath::default(), old, new, &mut found);
    found
}

fn collect_differences(place: &KeyPath, old: &Value, new: &Value, found: &mut Vec<SettingChange>) {
    if is_same(old, new) {
        return;
    }
    let is_added_or_removed = is_item(place) && (old.is_null() || new.is_null());
    match (children(place, old), children(place, new)) {
        (Some(old), Some(new)) if !is_added_or_removed => {
            for key in keys_of_both(&new, &old) {
                collect_differences(&place.join(key), child(&old, key), child(&new, key), found);
            }
            let common_keys = |these: &[(&str, &Value)], those: &[(&str, &Value)]| -> Value {
                keys(these).into_iter().filter(|key| keys(those).contains(key)).collect()
            };
            let old_order = common_keys(&old, &new);
            let new_order = common_keys(&new, &old);
            if has_order(place) && old_order != new_order {
                found.push(SettingChange { key: place.to_string(), old: old_order, new: new_order });
            }
        }
        _ => found.push(SettingChange { key: place.to_string(), old: old.clone(), new: new.clone() }),
    }
}

/// Lists each key that holds no other keys and differs between two documents, even inside an item that is added or
/// removed. A list whose items have only moved counts as such a key.
pub(crate) fn changed_leaves(old: &Value, new: &Value) -> Vec<KeyPath> {
    let mut found = Vec::new();
    collect_leaves(&KeyPath::default(), old, new, &mut found);
    found
}

fn collect_leaves(place: &KeyPath, old: &Value, new: &Value, found: &mut Vec<KeyPath>) {
    if is_same(old, new) {
        return;
    }
    let (Some(old), Some(new)) = (children(place, old), children(place, new)) else {
        found.push(place.clone());
        return;
    };
    for key in keys_of_both(&new, &old) {
        collect_leaves(&place.join(key), child(&old, key), child(&new, key), found);
    }
    let old_order: Vec<&str> = keys(&old).into_iter().filter(|key| keys(&new).contains(key)).collect();
    let new_order: Vec<&str> = keys(&new).into_iter().filter(|key| keys(&old).contains(key)).collect();
    // Adding or removing an empty table can mean something, as it does for an input's `fixture`.
    let is_an_empty_table = old.is_empty() && new.is_empty();
    if is_an_empty_table || (has_order(place) && old_order != new_order) {
        found.push(place.clone());
    }
}

/// Applies `file` to the `live` settings. Each key in which `file` differs from `last_file` is set as `file` has it,
/// and every other key keeps its live value.
pub(crate) fn merge(last_file: &Value, file: &Value, live: &Value) -> Value {
    merge_at(&KeyPath::default(), last_file, file, live)
}

fn merge_at(place: &KeyPath, last_file: &Value, file: &Value, live: &Value) -> Value {
    if is_same(last_file, file) {
        return live.clone();
    }
    let is_added_or_removed = is_item(place) && (file.is_null() || live.is_null());
    let (Some(in_file), Some(in_live)) = (children(place, file), children(place, live)) else { return file.clone() };
    if is_added_or_removed || last_file == live {
        return file.clone();
    }
    let in_last = children(place, last_file).unwrap_or_default();
    let order = if keys(&in_last) == keys(&in_file) {
        keys_of_both(&in_live, &in_file)
    } else {
        keys_of_both(&in_file, &in_live)
    };
    let merged = order.into_iter().map(|key| {
        (key.to_owned(), merge_at(&place.join(key), child(&in_last, key), child(&in_file, key), child(&in_live, key)))
    });
    let merged: Map<String, Value> = merged.filter(|(_, value)| !value.is_null()).collect();
    from_children(place, merged)
}

/// Builds the table or coded list at `place` from its children. One that has no children is unset.
fn from_children(place: &KeyPath, children: Map<String, Value>) -> Value {
    if children.is_empty() {
        Value::Null
    } else if is_coded_list(place) {
        children.into_values().collect()
    } else {
        Value::Object(children)
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Sets the key that `steps` lead to; `Null` unsets it.
pub(crate) fn set(document: &mut Value, steps: &[&str], value: &Value) -> Result<(), InputError> {
    if steps.iter().any(|step| step.is_empty()) || steps.len() + depth(value) > MAX_DEPTH {
        let cause = format!("{} is not a setting", quote(&steps.join(".")));
        return Err(InputError::new(cause, "write the key with dots, such as competition.auto_switch"));
    }
    if !value.is_null() && file::to_toml_value(value).is_none() {
        return Err(InputError::new(
            "the value holds a null or a number out of range",
            "leave out the keys that are not set",
        ));
    }
    set_at(&KeyPath::default(), document, steps, value)
}

fn set_at(place: &KeyPath, target: &mut Value, steps: &[&str], value: &Value) -> Result<(), InputError> {
    let Some((step, rest)) = steps.split_first() else {
        *target = value.clone();
        return Ok(());
    };
    let not_a_table = || InputError::new(format!("{place} has no keys inside it"), format!("set {place} as a whole"));
    let mut members: Map<String, Value> = children(place, target)
        .ok_or_else(not_a_table)?
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value.clone()))
        .collect();
    if is_coded_list(place) && !members.contains_key(*step) && (!rest.is_empty() || value.is_null()) {
        let list = place.0.last().map_or("", String::as_str);
        return Err(InputError::unknown(list, step, &members.keys().collect::<Vec<_>>()));
    }
    let inner = members.entry(*step).or_insert(Value::Null);
    set_at(&place.join(step), inner, rest, value)?;
    if is_coded_list(place)
        && let Some(item) = inner.as_object_mut()
    {
        if item.get("code").is_some_and(|code| code != step) {
            return Err(InputError::new(
                format!("the code of {place}.{step} cannot change"),
                "add a new one, and unset this one",
            ));
        }
        item.shift_insert(0, "code".to_owned(), (*step).into());
    }
    members.retain(|_, value| !value.is_null());
    *target = from_children(place, members);
    Ok(())
}
