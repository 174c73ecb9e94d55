//! The ids of other records inside a value.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::field::{Field, Shape};
use super::id::{Id, Kind, RecordRef};
use super::path::Path;
use super::record::Affiliations;

pub(crate) type Redirects = BTreeMap<RecordRef, Id>;

/// It takes values as sources write them too, in which a side can be a bare key.
pub(crate) fn each(shape: Shape, value: &mut Value, visit: &mut dyn FnMut(Kind, &mut Value)) {
    match (shape, value) {
        (Shape::Members | Shape::Rows(_), Value::Array(items)) => {
            items.iter_mut().for_each(|item| each(shape, item, visit))
        }
        (Shape::Rows(row), Value::Object(members)) => {
            for (name, value) in members {
                row.member(name).into_iter().for_each(|shape| each(shape, value, visit));
            }
        }
        (Shape::Ref(kind), key @ (Value::String(_) | Value::Number(_))) => visit(kind, key),
        (Shape::Members | Shape::Rows(_), key @ (Value::String(_) | Value::Number(_))) => visit(Kind::Participant, key),
        _ => {}
    }
}

pub(crate) fn in_value(shape: Shape, value: &Value, found: &mut Vec<RecordRef>) {
    if matches!(shape, Shape::Ref(_) | Shape::Members | Shape::Rows(_)) {
        each(shape, &mut value.clone(), &mut |kind, id| found.extend(RecordRef::in_value(kind, id)));
    }
}

pub(crate) fn shape_at(path: &Path) -> Shape {
    match (path.field.rows(), &path.member) {
        (Some(row), Some(member)) => row.member(member).unwrap_or(Shape::Any),
        _ => path.field.shape(),
    }
}

/// Where two ids have become one, the first of their rows stays.
pub(crate) fn redirect(shape: Shape, value: &mut Value, redirects: &Redirects) {
    let mut has_moved = false;
    each(shape, value, &mut |kind, id| {
        if let Some(home) = RecordRef::in_value(kind, id).and_then(|record| redirects.get(&record)) {
            *id = home.as_str().into();
            has_moved = true;
        }
    });
    if let Some(items) = value.as_array_mut().filter(|_| has_moved) {
        let key = |item: &Value| if let Shape::Rows(row) = shape { item[row.key].clone() } else { item.clone() };
        let mut seen = HashSet::new();
        items.retain(|item| key(item).is_null() || seen.insert(key(item)));
    }
}

pub(crate) fn redirect_field(field: &Field, value: &mut Value, redirects: &Redirects) {
    redirect(field.shape(), value, redirects);
}

/// A competitor who has been merged away takes on the org and the members of the record that stays.
pub(crate) fn redirect_affiliations(held: &mut Affiliations, redirects: &Redirects) {
    let stays = |who: &Id| !redirects.contains_key(&RecordRef::new(Kind::Participant, who.clone()));
    held.orgs.retain(|who, _| stays(who));
    held.members.retain(|team, _| stays(team));
    for org in held.orgs.values_mut() {
        if let Some(home) = redirects.get(&RecordRef::new(Kind::Org, org.clone())) {
            org.clone_from(home);
        }
    }
    for members in held.members.values_mut() {
        redirect(Shape::Members, members, redirects);
    }
}

/// The competitor whose row a path lies in.
pub(crate) fn in_path(path: &Path) -> Option<RecordRef> {
    let row = path.row.as_deref().filter(|_| path.field.rows().is_some_and(|shape| shape.key == "competitor"))?;
    RecordRef::in_value(Kind::Participant, &row.into())
}

pub(crate) fn redirect_at(mut path: Path, value: &mut Value, redirects: &Redirects) -> Path {
    redirect(shape_at(&path), value, redirects);
    path.row = in_path(&path).and_then(|row| redirects.get(&row)).map(Id::to_string).or(path.row);
    path
}
