//! What an official result may take from its sources with no correction: whatever only fills a gap, and players' figures.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::model::field::{BuiltinField, Field, Medal};
use crate::model::id::{Id, SourceCode};
use crate::model::mark::Mark;
use crate::model::record::Published;
use crate::model::{compare, keyed_list};
use crate::rules::derive;
use crate::rules::resolve::Resolution;
use crate::state::claim::SourceValues;
use crate::state::official::Lock;

/// The members of a result row whose going is news. The others are implied by those that stay, or only describe them.
const MISSED_MEMBERS: [&str; 5] = ["irm", "tiebreak", "medal", "record_marks", "qualified"];

type Sources = BTreeMap<SourceCode, SourceValues>;

/// How the winner of a field stands to its frozen value.
#[derive(Debug, PartialEq)]
pub(super) enum LockComparison {
    /// The winner says the same, or less.
    Same,
    /// The frozen value with what the winner adds.
    Fills(Value),
    /// Only a correction can publish the winner.
    Differs,
}

/// `sources` is what each says of the record.
pub(super) fn compare_with_lock(
    lock: &Lock,
    sources: &Sources,
    field: &Field,
    resolution: &Resolution,
) -> LockComparison {
    let frozen = lock.value(field);
    let Some(offered) = resolution.winners.get(field).map(|winner| &*winner.value) else {
        // The value stays either way, but a supervisor must hear of a result that nobody stands behind any longer.
        let is_the_result = [BuiltinField::Status, BuiltinField::Result, BuiltinField::Actions, BuiltinField::Medals]
            .iter()
            .any(|one| field.is(*one));
        return if is_the_result && !frozen.is_null() { LockComparison::Differs } else { LockComparison::Same };
    };
    if keyed_list::same(field, frozen, offered) {
        return LockComparison::Same;
    }
    let is_cleared_by_hand = frozen.is_null() && lock.source(field).is_some_and(|source| source.is_hand());
    if offered.is_null() || is_cleared_by_hand {
        return LockComparison::Differs;
    }
    let filled = match field {
        Field::Known(BuiltinField::Result) => result(lock, sources, offered, resolution),
        Field::Known(BuiltinField::Medals) => medals(lock, offered),
        Field::Known(BuiltinField::Sides) => sides(lock, offered),
        // A parent counts the result into another, and takes it out of its own stage.
        Field::Known(BuiltinField::Status | BuiltinField::Actions | BuiltinField::Parent) => None,
        Field::Known(BuiltinField::Awards) if medals_given(lock, offered) != medals_given(lock, &Value::Null) => None,
        Field::Known(BuiltinField::Event)
            if !medals_given(lock, lock.value(&BuiltinField::Awards.into())).is_empty() =>
        {
            None
        }
        Field::Known(BuiltinField::Outcome)
            if !describes_the_result(lock, sources.get(&resolution.winners[field].source)) =>
        {
            None
        }

        _ if frozen.is_null() => Some(offered.clone()),
        _ => None,
    };
    match filled {
        Some(filled) if filled == *frozen => LockComparison::Same,
        Some(filled) => LockComparison::Fills(filled),
        None => LockComparison::Differs,
    }
}

/// Whether a source's outcome is about the frozen result, and not about some other score or moment of its own.
fn describes_the_result(lock: &Lock, source_values: Option<&SourceValues>) -> bool {
    let Some(source_values) = source_values else { return true };
    let since = |field: BuiltinField| source_values.fields.get(&field.into()).map(|stated| stated.1);
    let agrees =
        |field: Field| source_values.get(&field).is_none_or(|own| compare::agree(&field, own, lock.value(&field)));
    since(BuiltinField::Outcome) >= since(BuiltinField::Status)
        && agrees(BuiltinField::Status.into())
        && agrees(BuiltinField::Result.into())
}

/// The medals that the frozen result gives under these `awards`, once its implied winner is spelled out.
fn medals_given(lock: &Lock, awards: &Value) -> Vec<(Id, Medal)> {
    let mut result = lock.value(&BuiltinField::Result.into()).clone();
    let winners: Vec<String> = implied_winners(&result).into_iter().map(str::to_owned).collect();
    for row in result.as_array_mut().into_iter().flatten() {
        if winners.iter().any(|winner| row["competitor"] == *winner) {
            row["winner"] = true.into();
        }
    }
    let status = lock.value(&BuiltinField::Status.into()).clone();
    let fields =
        [(BuiltinField::Status, status), (BuiltinField::Result, result), (BuiltinField::Awards, awards.clone())];
    let fields = fields.into_iter().map(|(known, value)| (known.into(), Arc::new(value))).collect();
    derive::medals_given(&Published { fields, ..Published::default() })
}

/// Who has won by `winner` or by `rank`, or else in a match by the higher score. A draw has no winner.
fn implied_winners(result: &Value) -> BTreeSet<&str> {
    let rows = keyed_list::rows(result);
    let stated = compare::winners(result);
    if !stated.is_empty() {
        let is_a_draw = rows.len() == 2 && stated.len() == 2;
        return if is_a_draw { BTreeSet::new() } else { stated };
    }
    let [one, other] = rows else { return BTreeSet::new() };
    if !one["irm"].is_null() || !other["irm"].is_null() {
        return BTreeSet::new();
    }
    let marks = |row: &Value| ["score", "tiebreak"].map(|member| row[member].as_str().and_then(Mark::parse));
    let [ours, theirs] = [marks(one), marks(other)];
    if ours[0].is_none() || theirs[0].is_none() || ours == theirs {
        return BTreeSet::new();
    }
    let winner = if ours > theirs { one } else { other };
    winner["competitor"].as_str().into_iter().collect()
}

fn result(lock: &Lock, sources: &Sources, offered: &Value, resolution: &Resolution) -> Option<Value> {
    let field = Field::from(BuiltinField::Result);
    let frozen = lock.value(&field);
    let offered_rows = keyed_list::by_key(&field, offered);
    if keyed_list::rows(frozen).len() != offered_rows.len() || !compare::agree(&field, frozen, offered) {
        return None;
    }
    let is_a_match = offered_rows.len() == 2;
    let given = medals_given(lock, lock.value(&BuiltinField::Awards.into()));

    let mut rows = Vec::new();
    for (key, ours) in keyed_list::keyed(&field, frozen) {
        let theirs = *offered_rows.get(&key)?;
        let mut row = ours.clone();
        if !theirs["stats"].is_null() {
            row["stats"] = theirs["stats"].clone();
        }
        if compare::clash(&row, theirs)
            || MISSED_MEMBERS.iter().any(|name| !ours[name].is_null() && theirs[name].is_null())
        {
            return None;
        }
        let is_new = |name: &str| ours[name].is_null() && !theirs[name].is_null();
        let has_the_medal = given.iter().any(|(who, medal)| who.as_str() == key && theirs["medal"] == medal.name());
        // In a field, only first place can be implied.
        let is_implied_rank = is_a_match || (ours["winner"] == true && theirs["rank"] == 1);
        if is_new("score")
            || is_new("irm")
            || (is_new("medal") && !has_the_medal)
            || (is_new("rank") && !is_implied_rank)
        {
            return None;
        }
        keyed_list::fill_row(&field, &mut row, theirs);
        rows.push(row);
    }

    let filled = Value::from(rows);
    let offered_winners = implied_winners(offered);
    let winners = implied_winners(frozen);
    if implied_winners(&filled) != winners || (!offered_winners.is_empty() && offered_winners != winners) {
        return None;
    }
    // Figures that are worked out from play after the lock must not slip in.
    let actions = Field::from(BuiltinField::Actions);
    let has_later_play = compare_with_lock(lock, sources, &actions, resolution) == LockComparison::Differs;
    Some(if has_later_play { frozen.clone() } else { filled })
}

fn medals(lock: &Lock, offered: &Value) -> Option<Value> {
    let field = Field::from(BuiltinField::Medals);
    let frozen = lock.value(&field);
    let offered_rows = keyed_list::by_key(&field, offered);
    if keyed_list::rows(frozen).len() != offered_rows.len() {
        return None;
    }
    let mut rows = Vec::new();
    for (key, ours) in keyed_list::keyed(&field, frozen) {
        let theirs = *offered_rows.get(&key)?;
        let held =
            lock.frozen_affiliations.members.iter().find(|(team, _)| team.as_str() == key).map(|(_, members)| members);
        let shown = ours.get("members").or(held);
        let members_differ =
            shown.zip(theirs.get("members")).is_some_and(|(shown, new)| !are_the_same_members(shown, new));
        if ours["medal"] != theirs["medal"] || members_differ {
            return None;
        }
        let mut row = ours.clone();
        keyed_list::fill_row(&field, &mut row, theirs);
        rows.push(row);
    }
    Some(rows.into())
}

pub(super) fn are_the_same_members(one: &Value, other: &Value) -> bool {
    compare::agree(&BuiltinField::Members.into(), one, other)
}

/// The competitors, their slots and so who is at home all stay. The rest of each row is the winner's.
fn sides(lock: &Lock, offered: &Value) -> Option<Value> {
    let field = Field::from(BuiltinField::Sides);
    let frozen = lock.value(&field);
    let result = lock.value(&BuiltinField::Result.into());
    let ours = compare::competitors(frozen);
    let theirs = compare::competitors(offered);
    if !compare::is_complete_lineup(offered) && theirs.is_subset(&ours) && frozen.is_array() {
        return Some(frozen.clone());
    }
    let fits = if compare::is_complete_lineup(frozen) {
        ours == theirs
    } else {
        let played = compare::competitors(result);
        ours.is_subset(&theirs) && (played.is_subset(&theirs) || theirs.is_subset(&played))
    };
    if !fits {
        return None;
    }

    let shown = if compare::is_complete_lineup(frozen) { frozen } else { result };
    let place_of = |row: &Value| keyed_list::rows(shown).iter().position(|own| own["competitor"] == row["competitor"]);
    let mut rows = keyed_list::rows(offered).to_vec();
    if rows.iter().all(|row| place_of(row).is_some()) {
        rows.sort_by_key(place_of);
    }
    for row in &mut rows {
        let Some(own) = keyed_list::rows(frozen).iter().find(|own| own["competitor"] == row["competitor"]) else {
            continue;
        };
        if !own["slot"].is_null() && !row["slot"].is_null() && own["slot"] != row["slot"] {
            return None;
        }
        keyed_list::fill_row(&field, row, own);
    }
    let filled = Value::from(rows);
    let home_moves = home(shown).zip(home(&filled)).is_some_and(|(was, is)| was != is);
    if home_moves { None } else { Some(filled) }
}

/// The competitor whom a client's feed gives as `home`: the one with that slot, or else the first of two.
fn home(sides: &Value) -> Option<&str> {
    let [one, other] = keyed_list::rows(sides) else { return None };
    let has_slot = |row: &Value, slot: &str| row["slot"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(slot));
    let is_reversed = has_slot(other, "home") || has_slot(one, "away");
    if is_reversed { other["competitor"].as_str() } else { one["competitor"].as_str() }
}
