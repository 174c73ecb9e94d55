//! Decides whether two values mean the same, looking only at the parts that both state.

use std::collections::BTreeSet;

use serde_json::Value;

use super::field::{BuiltinField, Field, Medal, Shape};
use super::keyed_list;
use super::mark::Mark;
use super::rows::{MedalRow, ResultRow};

/// The members of a result row that say how the fixture ended for the competitor.
const DECIDING_MEMBERS: [&str; 6] = ["score", "rank", "winner", "irm", "tiebreak", "medal"];

/// Whether sources' values for a field are compared without a setting that asks for it. Free text, actions and extra
/// fields differ between sources all day long, so they are compared only on request.
pub(crate) fn is_compared_by_default(field: &Field) -> bool {
    !matches!(field.shape(), Shape::Text | Shape::Any) && !field.is(BuiltinField::Actions)
}

/// Whether two values of a field mean the same, in the parts that both state.
pub(crate) fn agree(field: &Field, a: &Value, b: &Value) -> bool {
    match field {
        _ if keyed_list::is_equal(a, b) => true,
        _ if a.is_null() || b.is_null() => false,
        Field::Builtin(BuiltinField::Result) => results_agree(field, a, b),
        Field::Builtin(BuiltinField::Medals) => medals_agree(a, b),
        Field::Builtin(BuiltinField::Sides | BuiltinField::Entries) => lineups_agree(a, b),
        Field::Builtin(BuiltinField::Members) => texts(keyed_list::rows(a).iter()) == texts(keyed_list::rows(b).iter()),
        Field::Builtin(BuiltinField::Actions) => shared_rows(field, a, b).iter().all(|(a, b)| a == b),
        _ => plain_values_agree(a, b),
    }
}

fn texts<'a>(values: impl Iterator<Item = &'a Value>) -> BTreeSet<&'a str> {
    values.filter_map(Value::as_str).collect()
}

/// The ids of the competitors in a list of rows of any kind.
pub(crate) fn competitors(rows: &Value) -> BTreeSet<&str> {
    texts(keyed_list::rows(rows).iter().map(|row| &row["competitor"]))
}

/// Whether every side names its competitor.
pub(crate) fn is_complete_lineup(sides: &Value) -> bool {
    sides.is_array() && competitors(sides).len() == keyed_list::rows(sides).len()
}

/// The pairs of rows that have the same key in both lists.
pub(crate) fn shared_rows<'a>(field: &Field, a: &'a Value, b: &'a Value) -> Vec<(&'a Value, &'a Value)> {
    let in_b = keyed_list::by_key(field, b);
    keyed_list::keyed(field, a).into_iter().filter_map(|(key, row)| Some((row, *in_b.get(&key)?))).collect()
}

/// Whether the two lists give different values to any member of a row that both have, even a member that does not
/// decide the result.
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

/// Whether two lists of sides can name the same competitors. A side that is still a label agrees with anybody.
fn lineups_agree(a: &Value, b: &Value) -> bool {
    let fits_in =
        |some: &Value, all: &Value| !is_complete_lineup(all) || competitors(some).is_subset(&competitors(all));
    fits_in(a, b) && fits_in(b, a)
}

/// Whether each medal that both lists award has the same holders, and nobody has a different medal in each.
fn medals_agree(a: &Value, b: &Value) -> bool {
    let same_holders = Medal::ALL.iter().all(|medal| {
        let a_holders = holders(a, *medal);
        let b_holders = holders(b, *medal);
        a_holders.is_empty() || b_holders.is_empty() || a_holders == b_holders
    });
    same_holders
        && shared_rows(&BuiltinField::Medals.into(), a, b)
            .iter()
            .all(|(a, b)| MedalRow(a).medal() == MedalRow(b).medal())
}

fn holders(medals: &Value, medal: Medal) -> BTreeSet<&str> {
    MedalRow::all(medals).filter(|row| row.medal() == Some(medal)).filter_map(MedalRow::competitor).collect()
}

pub(crate) fn is_disqualified(row: &Value) -> bool {
    ResultRow(row).irm().is_some_and(|irm| ["DSQ", "DQ", "DQB"].contains(&irm))
}

/// The winners of a result: the competitors that it marks as winners, or else those ranked first. Of two ranked rows
/// the better rank wins, since the winner of a match for bronze is ranked third.
pub(crate) fn winners(result: &Value) -> BTreeSet<&str> {
    let rows = ResultRow::all(result);
    let stated: BTreeSet<&str> = rows.clone().filter(|row| row.is_winner()).filter_map(ResultRow::competitor).collect();
    if !stated.is_empty() {
        return stated;
    }
    let ranks: Vec<u64> = rows.clone().filter_map(ResultRow::rank).collect();
    let best = match ranks[..] {
        [one, other] if rows.len() == 2 => one.min(other),
        _ => 1,
    };
    rows.filter(|row| row.rank() == Some(best)).filter_map(ResultRow::competitor).collect()
}

/// Whether one result confirms the other: they agree, and state something in common. Two results that state nothing in
/// common agree, but neither confirms the other.
pub(crate) fn confirms(field: &Field, a: &Value, b: &Value) -> bool {
    let both_state =
        |(a, b): &(&Value, &Value)| DECIDING_MEMBERS.iter().any(|member| !a[member].is_null() && !b[member].is_null());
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

/// Whether two results share a competitor, agree on the deciding members of each shared row, and have the same winners.
/// A competitor who is disqualified in one and placed in the other is a disagreement.
fn results_agree(field: &Field, a: &Value, b: &Value) -> bool {
    let shared = shared_rows(field, a, b);
    if shared.is_empty() || !shared.iter().all(|(a, b)| result_rows_agree(ResultRow(a), ResultRow(b))) {
        return false;
    }
    let names_winner = ResultRow::all(a).chain(ResultRow::all(b)).any(ResultRow::is_winner);
    if !names_winner {
        return true;
    }
    let a_winners = winners(a);
    let b_winners = winners(b);
    a_winners.is_empty() || b_winners.is_empty() || a_winners == b_winners
}

fn result_rows_agree(a: ResultRow<'_>, b: ResultRow<'_>) -> bool {
    let is_placed = |row: ResultRow<'_>| row.irm().is_none() && (row.is_winner() || row.rank().is_some());
    if (is_disqualified(a.0) && is_placed(b)) || (is_disqualified(b.0) && is_placed(a)) {
        return false;
    }
    DECIDING_MEMBERS
        .iter()
        .all(|member| a.0[member].is_null() || b.0[member].is_null() || plain_values_agree(&a.0[member], &b.0[member]))
}

/// Whether two values are equal. Marks are compared as numbers, and other text without regard to case or spacing.
pub(crate) fn plain_values_agree(a: &Value, b: &Value) -> bool {
    let (Some(a), Some(b)) = (a.as_str(), b.as_str()) else { return a == b };
    match (Mark::parse(a), Mark::parse(b)) {
        (Some(a), Some(b)) => a == b,
        _ => a.to_lowercase().split_whitespace().eq(b.to_lowercase().split_whitespace()),
    }
}
