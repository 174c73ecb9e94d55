//! Who stands where once a fixture or a stage is over, and how a disqualification moves the others up.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use crate::base::error::StoreResult;
use crate::base::text::slug;
use crate::model::field::{BuiltinField, Medal, RESULT_ROW, Status};
use crate::model::id::{Kind, RecordRef};
use crate::model::path::Path;
use crate::model::place::Origin;
use crate::model::record::Published;
use crate::model::rows::ResultRow;
use crate::model::{compare, keyed_list};
use crate::rules::identity;
use crate::sport::{Rules, Sports, table, winner_of};
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

/// Competitors' ids by place, best first. Competitors who are level are in one inner list.
pub(crate) type Placings = Vec<Vec<String>>;

/// The slug of the stage that a fixture is in.
pub(crate) fn stage_of(fixture: &Published) -> Option<String> {
    fixture.text(BuiltinField::Stage).map(slug)
}

/// Reads the fixtures of a stage, except those that are cancelled or are a part of another of them.
pub(crate) fn fixtures_of_stage(
    state: &mut dyn State,
    event: &RecordRef,
    stage: &str,
) -> StoreResult<Vec<(RecordRef, Arc<Published>)>> {
    let all = state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(event)])?;
    let mut fixtures = state.filter_published(all)?;
    fixtures.retain(|(_, fixture)| stage_of(fixture).as_deref() == Some(stage));
    let ids: HashSet<String> = fixtures.iter().map(|(record, _)| record.id.to_string()).collect();
    fixtures.retain(|(_, one)| {
        one.status() != Some(Status::Cancelled)
            && one.text(BuiltinField::Parent).is_none_or(|parent| !ids.contains(parent))
    });
    Ok(fixtures)
}

/// Works out the placings in a fixture or a stage. They are empty until every fixture that they rest on is over.
pub(crate) fn placings(
    state: &mut dyn State,
    sports: &Sports,
    event: Option<&RecordRef>,
    origin: &Origin,
) -> StoreResult<Placings> {
    let fixtures = match (origin, event) {
        (Origin::Fixture(record), _) => {
            let canonical_id = identity::canonical_id(state, record)?;
            state.filter_published(vec![canonical_id])?
        }
        (Origin::Stage(name), Some(event)) => fixtures_of_stage(state, event, name)?,
        (Origin::Stage(_), None) => Vec::new(),
    };
    let fixtures: Vec<&Published> = fixtures.iter().map(|(_, fixture)| fixture.as_ref()).collect();
    let is_over = |fixture: &&Published| matches!(fixture.status(), Some(Status::Finished | Status::Abandoned));
    let Some(first) = fixtures.first() else { return Ok(Placings::new()) };
    if !fixtures.iter().all(is_over) {
        return Ok(Placings::new());
    }
    let rules = sports.rules_of(first);
    Ok(match (origin, rules.as_deref().and_then(Rules::measured)) {
        (Origin::Fixture(_), _) if first.status() != Some(Status::Finished) => Placings::new(),
        (Origin::Fixture(_), _) => in_fixture(first.rows(BuiltinField::Result), rules.as_deref()),
        (Origin::Stage(_), None) => by_rank(&table::rows(rules.as_deref(), &fixtures)),
        (Origin::Stage(_), Some(measured)) => {
            let rows: Vec<Value> = fixtures.iter().flat_map(|heat| heat.rows(BuiltinField::Result)).cloned().collect();
            let (through, rest): (Vec<_>, Vec<_>) =
                rows.into_iter().partition(|row| ResultRow(row).qualified().is_some());
            [through, rest].iter().flat_map(|rows| by_rank(&measured.ranked(rows).unwrap_or_default())).collect()
        }
    })
}

/// The placings in one finished fixture: by the winner of a match, by rank, or else with the stated winners first.
fn in_fixture(rows: &[Value], rules: Option<&Rules>) -> Placings {
    let result = rows.iter().map(ResultRow);
    match winner_of(rows, rules.is_none_or(Rules::is_higher_better)) {
        Some(winner) => {
            let placed = [&rows[winner], &rows[1 - winner]].into_iter().filter(|row| !compare::is_disqualified(row));
            placed.filter_map(|row| Some(vec![ResultRow(row).competitor()?.to_owned()])).collect()
        }
        None if result.clone().all(|row| row.rank().is_none()) => {
            let winners = result.filter(|row| row.is_winner());
            group_by_rank(winners.filter_map(|row| Some((1, row.competitor()?))).collect())
        }
        None => by_rank(rows),
    }
}

/// The placings of the rows that have a rank and are not disqualified.
fn by_rank(rows: &[Value]) -> Placings {
    let placed = rows.iter().filter(|row| !compare::is_disqualified(row)).map(ResultRow);
    group_by_rank(placed.filter_map(|row| Some((row.rank()?, row.competitor()?))).collect())
}

fn group_by_rank(mut ranked: Vec<(u64, &str)>) -> Placings {
    ranked.sort();
    ranked.chunk_by(|a, b| a.0 == b.0).map(|level| level.iter().map(|(_, who)| (*who).to_owned()).collect()).collect()
}

/// Sets a member of a result row, or removes it if `value` is `None`.
fn set_member(row: &mut Value, member: &str, value: Option<Value>) {
    if let Some(members) = row.as_object_mut() {
        members.shift_remove(member);
        members.extend(value.map(|value| (member.to_owned(), value)));
        keyed_list::order_members(&RESULT_ROW, members);
    }
}

/// Takes the row at index `out` out of the places. The rows behind it move up, and the medals and the win go with the
/// places. It serves for an event's medal rows too.
pub(crate) fn strike_out(rows: &mut [Value], out: usize) {
    let snapshot = rows.to_vec();
    let old: Vec<ResultRow<'_>> = snapshot.iter().map(ResultRow).collect();
    let has_ranks = old.iter().any(|row| row.rank().is_some());
    // A result with no ranks is placed by its medals, or else in a match by its winner.
    let place = |row: ResultRow<'_>| {
        if has_ranks {
            return row.rank();
        }
        if let Some(medal) = row.medal() {
            let ahead = old.iter().filter_map(|other| other.medal()).filter(|other| *other < medal).count();
            return Some(1 + ahead as u64);
        }
        if old.len() == 2 { Some(1 + u64::from(!row.is_winner())) } else { None }
    };
    // A shared place skips the medal below it, which comes back once the place is no longer shared.
    let medals: Vec<(u64, Medal)> =
        old.iter().filter_map(|row| row.medal().and_then(|medal| Some((place(*row)?, medal)))).collect();
    let medal_at = |at: u64| {
        let (above, medal) = medals.iter().copied().filter(|(own, _)| *own <= at).max()?;
        let sharing = medals.iter().filter(|(own, _)| *own == above).count() as u64;
        if at >= above + sharing {
            return None;
        }
        Medal::ALL.get(medal as usize + (at - above) as usize).copied()
    };
    let wins_alone = old[out].is_winner() && old.iter().filter(|row| row.is_winner()).count() == 1;
    let vacated = place(old[out]);
    for (row, old_row) in rows.iter_mut().zip(&old).filter(|(_, old_row)| old_row.irm().is_none()) {
        let (Some(old_place), Some(vacated)) = (place(*old_row), vacated) else { continue };
        if old_place <= vacated {
            continue;
        }
        let new_place = old_place - 1;
        set_member(row, "rank", has_ranks.then(|| new_place.into()));
        set_member(row, "medal", medal_at(new_place).or(old_row.medal()).map(|medal| medal.name().into()));
        if wins_alone && new_place == vacated {
            set_member(row, "winner", Some(true.into()));
        }
    }
    for member in ["rank", "medal", "qualified"] {
        set_member(&mut rows[out], member, None);
    }
    set_member(&mut rows[out], "winner", old[out].winner().map(|_| false.into()));
}

/// Takes the row that `path` lies in out of a result's places, unless its source has already disqualified it. In a
/// match, the opponent wins.
pub(crate) fn strike(result: &mut Value, path: &Path) {
    let Some(rows) = result.as_array_mut() else { return };
    let is_out = |row: &Value| ResultRow(row).competitor() == path.row.as_deref() && !compare::is_disqualified(row);
    let Some(out) = rows.iter().position(is_out) else { return };
    let is_match = rows.len() == 2 && rows.iter().all(|row| ResultRow(row).rank().is_none());
    strike_out(rows, out);
    if is_match {
        let opponent_wins = ResultRow(&rows[1 - out]).irm().is_none();
        set_member(&mut rows[out], "winner", Some(false.into()));
        set_member(&mut rows[1 - out], "winner", Some(opponent_wins.into()));
    }
}

/// Applies the marks that people have set to the result of play. A disqualification takes its row out of the places,
/// and in a field so does any mark, such as `DNF`.
pub(crate) fn apply_hand_marks(rows: Vec<Value>, record_state: &RecordState, is_field: bool) -> Vec<Value> {
    let is_mark = |path: &Path| path.field.is(BuiltinField::Result) && path.member.as_deref() == Some("irm");
    let mut result = Value::from(rows);
    for (path, edit) in record_state.overrides.iter().filter(|(path, edit)| is_mark(path) && !edit.value.is_null()) {
        if edit.strikes || is_field {
            strike(&mut result, path);
            path.set(&mut result, &edit.value);
        }
    }
    result.as_array_mut().map(std::mem::take).unwrap_or_default()
}
