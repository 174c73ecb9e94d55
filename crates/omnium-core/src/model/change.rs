//! Published changes, by path, so that a ball is one change and not the whole innings.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::field::Field;
use super::id::{Id, SourceCode};
use super::keyed_list;
use super::path::Path;
use super::record::{Published, ResultVersion};
use crate::named_enum;

/// The last part of the path of a change that only puts a list's rows in another order.
const ORDER: &str = "/~order";
/// The path of a change that publishes a record again as it is.
pub(crate) const REVISION: &str = "revision";

named_enum! {
    /// Why a value won.
    pub enum WinReason {
        Only = "only",
        Highest = "highest",
        Override = "override",
        TakeOver = "take_over",
        Filled = "filled",
        Official = "official",
Kept = "kept",
        Unsaid = "unsaid",
        Hidden = "hidden",
    }
}

impl WinReason {
    pub fn sentence(self, source: Option<&SourceCode>) -> String {
        let source = source.map_or("nobody", SourceCode::as_str);
        match self {
            Self::Only => format!("{source} is the only source on the list that says anything"),
            Self::Highest => format!("{source} is the highest source on the list that says anything"),
            Self::Override => "set by hand".to_owned(),
            Self::TakeOver => format!("{source} has taken over"),
            Self::Filled => format!("{source} has filled in the sides that other fixtures decide"),
            Self::Official => format!("official, and locked at the value from {source}"),
            Self::Kept => "kept as it was, since an official result shows it".to_owned(),
            Self::Unsaid => "no source on the list says anything".to_owned(),
            Self::Hidden => "the record is hidden".to_owned(),
        }
    }
}

/// Beside fields and their parts, a path can be `id` (the record appears or goes), `result_status`, `version` or
/// `correction`. `Null` is no value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub old: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub new: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceCode>,
    #[serde(rename = "ground", default, skip_serializing_if = "Option::is_none")]
    pub win_reason: Option<WinReason>,
}

impl Change {
    pub fn new(path: impl ToString, old: &Value, new: &Value) -> Self {
        Self { path: path.to_string(), old: old.clone(), new: new.clone(), source: None, win_reason: None }
    }

    /// The value that changed, unless it was only an order or one of the record's marks.
    pub fn value_path(&self) -> Option<Path> {
        Some(&self.path).filter(|path| !path.ends_with(ORDER)).and_then(|path| Path::parse(path).ok())
    }

    /// Whether the record stopped being published.
    pub fn removes_record(&self) -> bool {
        self.path == "id" && self.new.is_null()
    }
}

/// A record as paths of one part and their values: what its changes must add up to.
pub(crate) fn flatten(id: &Id, published: Option<&Published>) -> BTreeMap<String, Value> {
    let fields = published.iter().flat_map(|record| &record.fields);
    let mut flat: BTreeMap<_, _> = fields.map(|(field, value)| (field.to_string(), Value::clone(value))).collect();
    let own = own_members(id, published).into_iter().filter(|(_, value)| !value.is_null());
    flat.extend(own.map(|(name, value)| (name.to_owned(), value)));
    flat
}

/// `Null` for one that the record lacks.
fn own_members(id: &Id, published: Option<&Published>) -> [(&'static str, Value); 4] {
    let unmarked = || ResultVersion::NAMES.map(|name| (name, Value::Null));
    let [status, version, correction] =
        published.and_then(|record| record.marks).map_or_else(unmarked, ResultVersion::members);
    [("id", published.map(|_| id.as_str()).into()), status, version, correction]
}

/// The changes that lead from `old` to `new`. `explain` gives the source and ground of a changed value.
pub(crate) fn between(
    id: &Id,
    old: Option<&Published>,
    new: Option<&Published>,
    explain: impl Fn(&Path) -> (Option<SourceCode>, WinReason),
) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut fields: Vec<&Field> = old.iter().chain(&new).flat_map(|record| record.fields.keys()).collect();
    fields.sort();
    fields.dedup();
    for field in fields {
        let [was, is] = [old, new].map(|record| record.map_or(&Value::Null, |record| record.value(field)));
        let mut note = |path: Path, suffix: &str, old: &Value, new: &Value| {
            let (source, win_reason) = explain(&path);
            let path = format!("{path}{suffix}");
            changes.push(Change { path, old: old.clone(), new: new.clone(), source, win_reason: Some(win_reason) });
        };
        if keyed_list::is_equal(was, is) {
            continue;
        } else if field.rows().is_some() && was.is_array() && is.is_array() {
            between_rows(field, was, is, &mut note);
        } else {
            note(field.clone().into(), "", was, is);
        }
    }
    let [was, is] = [old, new].map(|record| own_members(id, record));
    for ((name, was), (_, is)) in was.iter().zip(&is).filter(|(was, is)| was.1 != is.1) {
        changes.push(Change::new(name, was, is));
    }
    changes
}

/// Takes a change's path, an ending for it, and the old value and the new.
type ChangeSink<'a> = &'a mut dyn FnMut(Path, &str, &Value, &Value);

fn row_path(field: &Field, key: &str, member: Option<&String>) -> Path {
    Path { field: field.clone(), row: Some(key.to_owned()), member: member.cloned() }
}

fn between_members(field: &Field, key: &str, old: &Value, new: &Value, note: ChangeSink<'_>) {
    if old == new {
        return;
    }
    let members: BTreeSet<_> = [old, new].into_iter().filter_map(Value::as_object).flat_map(|row| row.keys()).collect();
    for member in members.into_iter().filter(|member| old[*member] != new[*member]) {
        note(row_path(field, key, Some(member)), "", &old[member], &new[member]);
    }
}

fn between_rows(field: &Field, old: &Value, new: &Value, note: ChangeSink<'_>) {
    let old_rows = keyed_list::keyed(field, old);
    let new_rows = keyed_list::keyed(field, new);
    if old_rows.iter().map(|(key, _)| key).eq(new_rows.iter().map(|(key, _)| key)) {
        let pairs = old_rows.iter().zip(&new_rows).rev();
        return pairs.for_each(|((key, was), (_, is))| between_members(field, key, was, is, note));
    }
    let old_by_key = keyed_list::by_key(field, old);
    let new_by_key = keyed_list::by_key(field, new);
    let mut order = Vec::new();
    // From the end, so that removing one of two like labels does not change the key of the other.
    for (key, was) in old_rows.iter().rev() {
        let Some(is) = new_by_key.get(key) else {
            note(row_path(field, key, None), "", was, &Value::Null);
            continue;
        };
        order.push(key);
        between_members(field, key, was, is, note);
    }
    order.reverse();
    for (key, row) in new_rows.iter().filter(|(key, _)| !old_by_key.contains_key(key)) {
        note(row_path(field, key, None), "", &Value::Null, row);
        order.push(key);
    }
    if !order.iter().copied().eq(new_rows.iter().map(|(key, _)| key)) {
        let was = order.iter().map(|key| key.as_ref()).collect();
        note(field.clone().into(), ORDER, &was, &new_rows.iter().map(|(key, _)| key.as_ref()).collect());
    }
}

/// Plays one change onto a flattened record. Returns false if the record does not hold the change's old value.
pub(crate) fn replay(flat: &mut BTreeMap<String, Value>, change: &Change) -> bool {
    let reordered = change.path.strip_suffix(ORDER);
    let path = Path::parse(reordered.unwrap_or(&change.path)).ok();
    let name = path.as_ref().map_or_else(|| change.path.clone(), |path| path.field.to_string());
    let mut value = flat.remove(&name).unwrap_or_default();
    let fits = match &path {
        Some(path) if reordered.is_some() => {
            let rows = keyed_list::by_key(&path.field, &value);
            let keys = keyed_list::rows(&change.new).iter();
            let ordered: Option<Value> = keys.map(|key| rows.get(key.as_str()?).copied().cloned()).collect();
            drop(rows);
            ordered.map(|ordered| value = ordered).is_some()
        }
        Some(path) if *path.get(&value) != change.old => false,
        Some(path) if path.row.is_some() && path.member.is_none() && change.old.is_null() => {
            value = keyed_list::rows(&value).iter().chain([&change.new]).cloned().collect();
            true
        }
        Some(path) => path.set(&mut value, &change.new),
        None => std::mem::replace(&mut value, change.new.clone()) == change.old,
    };
    if !value.is_null() {
        flat.insert(name, value);
    }
    fits
}
