//! Whether two values mean the same, looking only at the parts that both state.

use std::collections::BTreeSet;

use serde_json::Value;

use super::field::{BuiltinField, Field, Medal, Shape};
use super::keyed_list;
use super::mark::Mark;

/// The members of a result row that say how it ended.
const DECIDING: [&str; 6] = ["score", "rank", "winner", "irm", "tiebreak", "medal"];

/// Free text, play and extra fields differ between sources all day long, so they are compared only on request.
pub(crate) fn is_compared_by_default(field: &Field) -> bool {
    !matches!(field.shape(), Shape::Text | Shape::Any) && !field.is(BuiltinField::Actions)
}

pub(crate) fn agree(field: &Field, a: &Value, b: &Value) -> bool {
    match field {
        _ if keyed_list::is_equal(a, b) => true,
        _ if a.is_null() || b.is_null() => false,
        Field::Known(BuiltinField::Result) => results_agree(field, a, b),
        Field::Known(BuiltinField::Medals) => medals_agree(a, b),
        Field::Known(BuiltinField::Sides | BuiltinField::Entries) => lineups_agree(a, b),
        Field::Known(BuiltinField::Members) => texts(keyed_list::rows(a).iter()) == texts(keyed_list::rows(b).iter()),
        Field::Known(BuiltinField::Actions) => shared_rows(field, a, b).iter().all(|(a, b)| a == b),
        _ => plain_values_agree(a, b),
    }
}

fn texts<'a>(values: impl Iterator<Item = &'a Value>) -> BTreeSet<&'a str> {
    values.filter_map(Value::as_str).collect()
}

pub(crate) fn competitors(rows: &Value) -> BTreeSet<&str> {
    competitors_where(rows, |_| true)
}

fn competitors_where(rows: &Value, wanted: impl Fn(&Value) -> bool) -> BTreeSet<&str> {
    texts(keyed_list::rows(rows).iter().filter(|row| wanted(row)).map(|row| &row["competitor"]))
}

/// Whether every side is known.
pub(crate) fn is_complete_lineup(sides: &Value) -> bool {
    sides.is_array() && competitors(sides).len() == keyed_list::rows(sides).len()
}

pub(crate) fn shared_rows<'a>(field: &Field, a: &'a Value, b: &'a Value) -> Vec<(&'a Value, &'a Value)> {
    let in_b = keyed_list::by_key(field, b);
    keyed_list::keyed(field, a).into_iter().filter_map(|(key, row)| Some((row, *in_b.get(&key)?))).collect()
}

/// Whether a row that both lists have gives any member, deciding or not, two different values.
pub(crate) fn any_member_differs(field: &Field, a: &Value, b: &Value) -> bool {
    shared_rows(field, a, b).iter().any(|(a, b)| clash(a, b))
}

/// Whether two values differ in a part that both state.
pub(crate) fn clash(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Null, _) | (_, Value::Null) => false,
        (Value::Object(members), Value::Object(_)) => members.iter().any(|(name, value)| clash(value, &b[name])),
        _ => !plain_values_agree(a, b),
    }
}

/// A side that is still a label agrees with anybody.
fn lineups_agree(a: &Value, b: &Value) -> bool {
    let fits_in =
        |some: &Value, all: &Value| !is_complete_lineup(all) || competitors(some).is_subset(&competitors(all));
    fits_in(a, b) && fits_in(b, a)
}

fn medals_agree(a: &Value, b: &Value) -> bool {
    let same_holders = Medal::NAMES.iter().all(|medal| {
        let [a, b] = [a, b].map(|rows| competitors_where(rows, |row| row["medal"] == *medal));
        a.is_empty() || b.is_empty() || a == b
    });
    same_holders && shared_rows(&BuiltinField::Medals.into(), a, b).iter().all(|(a, b)| a["medal"] == b["medal"])
}

pub(crate) fn is_disqualified(row: &Value) -> bool {
    row["irm"].as_str().is_some_and(|irm| ["DSQ", "DQ", "DQB"].contains(&irm))
}

/// As stated, or else by rank. The winner of a match for bronze is ranked third.
pub(crate) fn winners(rows: &Value) -> BTreeSet<&str> {
    let stated = competitors_where(rows, |row| row["winner"] == true);
    let ranks: Vec<u64> = keyed_list::rows(rows).iter().filter_map(|row| row["rank"].as_u64()).collect();
    let best = match ranks[..] {
        [one, other] if keyed_list::rows(rows).len() == 2 => one.min(other),
        _ => 1,
    };
    if stated.is_empty() { competitors_where(rows, |row| row["rank"] == best) } else { stated }
}

/// Two results that state nothing in common agree, and neither bears the other out.
pub(crate) fn bears_out(field: &Field, a: &Value, b: &Value) -> bool {
    let both_state =
        |(a, b): &(&Value, &Value)| DECIDING.iter().any(|member| !a[member].is_null() && !b[member].is_null());
    let overlaps = shared_rows(field, a, b).iter().any(both_state) || !(winners(a).is_empty() || winners(b).is_empty());
    keyed_list::same(field, a, b) || (overlaps && agree(field, a, b))
}

/// Whether `all` has every row of `some`, with every member.
pub(crate) fn states_all_of(field: &Field, all: &Value, some: &Value) -> bool {
    let shared = shared_rows(field, all, some);
    let has_members = |(all, some): &(&Value, &Value)| {
        some.as_object().into_iter().flatten().all(|(member, value)| plain_values_agree(&all[member], value))
    };
    shared.len() == keyed_list::rows(some).len() && shared.iter().all(has_members)
}

fn results_agree(field: &Field, a: &Value, b: &Value) -> bool {
    let shared = shared_rows(field, a, b);
    let names_winner = [a, b].iter().any(|rows| keyed_list::rows(rows).iter().any(|row| row["winner"] == true));
    let [a_winners, b_winners] = [a, b].map(|rows| if names_winner { winners(rows) } else { BTreeSet::new() });
    let is_placed = |row: &Value| row["irm"].is_null() && (row["winner"] == true || !row["rank"].is_null());
    let rows_agree = |(a, b): &(&Value, &Value)| {
        let is_out_and_placed = (is_disqualified(a) && is_placed(b)) || (is_disqualified(b) && is_placed(a));
        !is_out_and_placed
            && DECIDING
                .iter()
                .all(|member| a[member].is_null() || b[member].is_null() || plain_values_agree(&a[member], &b[member]))
    };
    !shared.is_empty()
        && shared.iter().all(rows_agree)
        && (a_winners.is_empty() || b_winners.is_empty() || a_winners == b_winners)
}

pub(crate) fn plain_values_agree(a: &Value, b: &Value) -> bool {
    let (Some(a), Some(b)) = (a.as_str(), b.as_str()) else { return a == b };
    match (Mark::parse(a), Mark::parse(b)) {
        (Some(a), Some(b)) => a == b,
        _ => a.to_lowercase().split_whitespace().eq(b.to_lowercase().split_whitespace()),
    }
}
