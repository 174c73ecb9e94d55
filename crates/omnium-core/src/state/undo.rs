//! The way back from a sheet to the one before it, which is how a record is read as it stood at a past time.
//!
//! A step is JSON: `{"set":OLD}`, `{"members":{NAME:STEP or null to remove},"order":[NAMES]}`, or for a list
//! `{"splice":[AFTER,COUNT,[OLD ITEMS]]}` or `{"items":{AFTER:STEP}}`. `AFTER` counts the items that follow, so a step
//! made from a short sheet fits the whole one.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Map, Value, json};

use super::claim::ValueSince;
use super::record_state::RecordState;
use crate::base::json::to_long_json;
use crate::model::keyed_list;
use crate::model::record::Published;

#[derive(Serialize)]
struct Snapshot<'a> {
    #[serde(rename = "sheet")]
    record_state: &'a RecordState,
    published: Option<&'a Published>,
}

impl<'a> Snapshot<'a> {
    fn of(record_state: &'a RecordState) -> Self {
        Self { record_state, published: record_state.published.as_deref() }
    }
}

pub fn to_value(record_state: &RecordState) -> Value {
    json!(Snapshot::of(record_state))
}

pub fn from_value(mut value: Value) -> Result<RecordState, serde_json::Error> {
    if value.is_null() {
        return Ok(RecordState::default());
    }
    let published: Option<Published> = serde_json::from_value(value["published"].take())?;
    Ok(RecordState { published: published.map(Arc::new), ..serde_json::from_value(value["sheet"].take())? })
}

/// The step back from a record's first sheet.
pub const TO_NOTHING: &str = r#"{"set":null}"#;

/// A step that needs nothing later to be applied.
pub fn snapshot_of(old: &RecordState) -> impl Serialize {
    BTreeMap::from([("set", Snapshot::of(old))])
}

enum UndoStep<'a> {
    Set(&'a Value),
    SetNumber(i128),
    SetText(&'a str),
    /// With the old members, if their order has to be told.
    Members(Vec<(Cow<'a, str>, Option<Self>)>, Option<&'a Map<String, Value>>),
    Items(Vec<(usize, Self)>),
    Splice(usize, usize, &'a [Value]),
}

struct Pairs<'a, K, V>(&'a [(K, V)]);

impl<K: Serialize, V: Serialize> Serialize for Pairs<'_, K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl Serialize for UndoStep<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match self {
            Self::Set(old) => map.serialize_entry("set", old)?,
            Self::SetNumber(old) => map.serialize_entry("set", old)?,
            Self::SetText(old) => map.serialize_entry("set", old)?,
            Self::Members(steps, order) => {
                map.serialize_entry("members", &Pairs(steps))?;
                order.iter().try_for_each(|old| map.serialize_entry("order", &Vec::from_iter(old.keys())))?;
            }
            Self::Items(steps) => map.serialize_entry("items", &Pairs(steps))?,
            Self::Splice(after, count, old) => map.serialize_entry("splice", &(after, count, old))?,
        }
        map.end()
    }
}

impl<'a> UndoStep<'a> {
    fn of_members(steps: impl IntoIterator<Item = (Cow<'a, str>, Option<Self>)>) -> Option<Self> {
        let steps: Vec<_> = steps.into_iter().filter(|(_, step)| step.is_some()).collect();
        (!steps.is_empty()).then_some(Self::Members(steps, None))
    }

    /// Takes in the steps of members that this one leaves alone. Both sides have objects wherever the two meet.
    fn graft(&mut self, other: Self) {
        let (Self::Members(steps, _), Self::Members(others, _)) = (self, other) else { return };
        for (name, other) in others {
            match (steps.iter_mut().find(|(own, _)| *own == name), other) {
                (Some((_, Some(step))), Some(other)) => step.graft(other),
                (_, other) => steps.push((name, other)),
            }
        }
    }
}

/// `None` if no member has a step.
fn members<'a, const N: usize>(steps: [(&'a str, Option<UndoStep<'a>>); N]) -> Option<UndoStep<'a>> {
    UndoStep::of_members(steps.map(|(name, step)| (name.into(), step)))
}

/// The entries that differ, if both maps have the same keys.
fn differing<K: PartialEq, V: PartialEq>(
    [old, new]: [&BTreeMap<K, V>; 2],
) -> Option<impl Iterator<Item = (&K, &V, &V)>> {
    let pairs = old.iter().zip(new.values()).map(|((field, was), is)| (field, was, is));
    old.keys().eq(new.keys()).then(|| pairs.filter(|(_, was, is)| was != is))
}

fn stated_step<'a>(ValueSince(was, then): &'a ValueSince, ValueSince(is, now): &'a ValueSince) -> UndoStep<'a> {
    let since = (then != now).then(|| (0, UndoStep::SetNumber((*then).into())));
    UndoStep::Items(since.into_iter().chain((was != is).then(|| (1, step(was, is)))).collect())
}

/// The step for a number that `new` has changed, which is then put back as it was.
fn take_back<T: Copy + PartialEq + Into<i128>>(old: T, new: &mut T) -> Option<UndoStep<'static>> {
    (old != std::mem::replace(new, old)).then(|| UndoStep::SetNumber(old.into()))
}

/// The step for the sources' fields and newest claims. What else they hold is added to the sheets of the `rest`.
fn sources_step<'a>(old: &'a RecordState, new: &'a RecordState, rest: [&mut RecordState; 2]) -> Option<UndoStep<'a>> {
    let [was, is] = rest;
    let mut steps = Vec::new();
    let added = new.sources.keys().filter(|source| !old.sources.contains_key(*source));
    for source in old.sources.keys().chain(added) {
        let [one, other] = [old, new].map(|record_state| record_state.sources.get(source));
        if let (Some(one), Some(other)) = (one, other)
            && let Some(fields) = differing([&one.fields, &other.fields])
            && let Some(newest) = differing([&one.newest, &other.newest])
        {
            let fields = fields.map(|(field, was, is)| (field.name(), Some(stated_step(was, is))));
            let newest = newest.map(|(input, was, _)| (input.as_str().into(), Some(UndoStep::SetText(was.as_str()))));
            let step = members([("fields", UndoStep::of_members(fields)), ("newest", UndoStep::of_members(newest))]);
            steps.push((source.as_str().into(), step));
            was.sources.insert(source.clone(), one.only_flags());
            is.sources.insert(source.clone(), other.only_flags());
        } else {
            was.sources.extend(one.map(|source_values| (source.clone(), source_values.clone())));
            is.sources.extend(other.map(|source_values| (source.clone(), source_values.clone())));
        }
    }
    UndoStep::of_members(steps)
}

/// The step for the published fields and numbers, which are taken out of the sheets of the `rest`.
fn published_step<'a>(
    old: &'a RecordState,
    new: &'a RecordState,
    [was, is]: [&mut RecordState; 2],
) -> Option<UndoStep<'a>> {
    let (one, other) = old.published.as_deref().zip(new.published.as_deref())?;
    let fields = differing([&one.fields, &other.fields])?;
    let fields = UndoStep::of_members(fields.map(|(field, was, is)| (field.name(), Some(step(was, is)))));
    let [one, mut other] = [one, other].map(|record| Published {
        fields: BTreeMap::new(),
        frozen_affiliations: record.frozen_affiliations.clone(),
        ..*record
    });
    let revision = take_back(one.revision, &mut other.revision);
    let version = one.marks.zip(other.marks.as_mut()).and_then(|(was, is)| take_back(was.version, &mut is.version));
    [was.published, is.published] = [one, other].map(|record| Some(Arc::new(record)));
    members([("fields", fields), ("revision", revision), ("marks", members([("version", version)]))])
}

/// The step that turns `new` back into `old`, as JSON text. Fields, and the few members that move with every one of
/// them, are compared where they lie. Only the rest is turned into JSON, if it differs.
pub fn between(old: &RecordState, new: &RecordState) -> String {
    let [mut was, mut is] = [old, new].map(|record_state| record_state.with_sources(BTreeMap::new()));
    let sources = sources_step(old, new, [&mut was, &mut is]);
    let published = published_step(old, new, [&mut was, &mut is]);
    // A sheet leaves out a standing that is all at its default.
    let has_official_state = was.official_state.version.min(is.official_state.version) > 0;
    let version =
        has_official_state.then(|| take_back(was.official_state.version, &mut is.official_state.version)).flatten();
    let record_state = members([("sources", sources), ("standing", members([("version", version)]))]);
    let rest = (was != is).then(|| [&was, &is].map(to_value));
    let mut all = rest.as_ref().map_or(UndoStep::Members(Vec::new(), None), |[was, is]| step(was, is));
    members([("sheet", record_state), ("published", published)]).into_iter().for_each(|step| all.graft(step));
    to_long_json(&all)
}

fn step<'a>(old: &'a Value, new: &'a Value) -> UndoStep<'a> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let changed = old.iter().filter_map(|(name, was)| match new.get(name) {
                Some(is) if is == was => None,
                is => Some((name.into(), Some(step(was, is.unwrap_or(&Value::Null))))),
            });
            if old.keys().eq(new.keys()) {
                return UndoStep::Members(changed.collect(), None);
            }
            let added = new.keys().filter(|name| !old.contains_key(*name)).map(|name| (name.into(), None));
            UndoStep::Members(changed.chain(added).collect(), Some(old).filter(|old| !keeps_order(old, new)))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            let changed = old.iter().zip(new).rev().enumerate().filter(|(_, (was, is))| was != is);
            UndoStep::Items(changed.map(|(after, (was, is))| (after, step(was, is))).collect())
        }
        (Value::Array(old), Value::Array(new)) => {
            let start = old.iter().zip(new).take_while(|(was, is)| was == is).count();
            let old = &old[start..];
            let new = &new[start..];
            let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(was, is)| was == is).count();
            UndoStep::Splice(same_end, new.len() - same_end, &old[..old.len() - same_end])
        }
        _ => UndoStep::Set(old),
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
        let ordered =
            keyed_list::rows(&step["order"]).iter().filter_map(|name| members.shift_remove_entry(name.as_str()?));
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
        items.splice(end.saturating_sub(number(1))..end, keyed_list::rows(&step["splice"][2]).iter().cloned());
    }
}
