//! Who stands where once a fixture or a stage is over.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::base::error::StoreResult;
use crate::base::text::slug;
use crate::model::field::{BuiltinField, Medal, RESULT_ROW, Status};
use crate::model::id::{Kind, RecordRef};
use crate::model::path::Path;
use crate::model::place::Origin;
use crate::model::record::Published;
use crate::model::{compare, keyed_list};
use crate::rules::identity;
use crate::sport::{Rules, Sports, table, winner_of};
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

/// Best first. Those who are level are in one list.
pub(crate) type Placings = Vec<Vec<Value>>;

pub(crate) fn stage_of(fixture: &Published) -> Option<String> {
    fixture.text(BuiltinField::Stage).map(slug)
}

/// The fixtures of a stage, but for those that are cancelled or are a part of another of them.
pub(crate) fn stage(
    state: &mut dyn State,
    event: &RecordRef,
    stage: &str,
) -> StoreResult<Vec<(RecordRef, Arc<Published>)>> {
    let all = state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(event)])?;
    let mut fixtures = state.those_published(all)?;
    fixtures.retain(|(_, fixture)| stage_of(fixture).as_deref() == Some(stage));
    let ids: HashSet<String> = fixtures.iter().map(|(record, _)| record.id.to_string()).collect();
    fixtures.retain(|(_, one)| {
        one.status() != Some(Status::Cancelled)
            && one.text(BuiltinField::Parent).is_none_or(|parent| !ids.contains(parent))
    });
    Ok(fixtures)
}

/// Empty until all that it rests on is over.
pub(crate) fn order(
    state: &mut dyn State,
    sports: &Sports,
    event: Option<&RecordRef>,
    of: &Origin,
) -> StoreResult<Placings> {
    let fixtures = match (of, event) {
        (Origin::Fixture(record), _) => {
            let home = identity::canonical_id(state, record)?;
            state.those_published(vec![home])?
        }
        (Origin::Stage(name), Some(event)) => stage(state, event, name)?,
        (Origin::Stage(_), None) => Vec::new(),
    };
    let fixtures: Vec<&Published> = fixtures.iter().map(|(_, fixture)| fixture.as_ref()).collect();
    let is_over = |fixture: &&Published| matches!(fixture.status(), Some(Status::Finished | Status::Abandoned));
    let Some(first) = fixtures.first().filter(|_| fixtures.iter().all(is_over)) else { return Ok(Placings::new()) };
    let rules = sports.rules_of(first);
    Ok(match (of, rules.as_deref().and_then(Rules::measured)) {
        (Origin::Fixture(_), _) if first.status() != Some(Status::Finished) => Placings::new(),
        (Origin::Fixture(_), _) => in_fixture(first.rows(BuiltinField::Result), rules.as_deref()),
        (Origin::Stage(_), None) => by_rank(&table::rows(rules.as_deref(), &fixtures)),
        (Origin::Stage(_), Some(measured)) => {
            let rows: Vec<Value> = fixtures.iter().flat_map(|heat| heat.rows(BuiltinField::Result)).cloned().collect();
            let (through, rest): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| !row["qualified"].is_null());
            [through, rest].iter().flat_map(|rows| by_rank(&measured.ranked(rows).unwrap_or_default())).collect()
        }
    })
}

fn in_fixture(rows: &[Value], rules: Option<&Rules>) -> Placings {
    match winner_of(rows, rules.is_none_or(Rules::is_higher_better)) {
        Some(winner) => {
            let placed = [&rows[winner], &rows[1 - winner]].into_iter().filter(|row| !compare::is_disqualified(row));
            placed.map(|row| vec![row["competitor"].clone()]).collect()
        }
        None if rows.iter().all(|row| row["rank"].is_null()) => {
            by_rank(&rows.iter().filter(|row| row["winner"] == true).map(first_placed).collect::<Vec<_>>())
        }
        None => by_rank(rows),
    }
}

fn first_placed(row: &Value) -> Value {
    json!({"competitor": row["competitor"], "rank": 1})
}

fn by_rank(rows: &[Value]) -> Placings {
    let placed = rows.iter().filter(|row| !compare::is_disqualified(row));
    let mut placed: Vec<_> = placed.filter_map(|row| Some((row["rank"].as_u64()?, &row["competitor"]))).collect();
    placed.sort_by_key(|(rank, competitor)| (*rank, competitor.as_str()));
    placed.chunk_by(|a, b| a.0 == b.0).map(|level| level.iter().map(|(_, who)| (*who).clone()).collect()).collect()
}

fn set(row: &mut Value, member: &str, value: Option<Value>) {
    if let Some(members) = row.as_object_mut() {
        members.shift_remove(member);
        members.extend(value.map(|value| (member.to_owned(), value)));
        keyed_list::order_members(&RESULT_ROW, members);
    }
}

/// Takes the row at `out` out of the places. Those behind it move up, and the medals and the win go with the places.
pub(crate) fn strike_out(rows: &mut [Value], out: usize) {
    let old = rows.to_vec();
    let medal_of = |row: &Value| row["medal"].as_str().and_then(Medal::parse);
    let duel_place = |row: &Value| (old.len() == 2).then(|| 1 + u64::from(row["winner"] != true));
    let by_medal =
        |row: &Value| Some(1 + old.iter().filter_map(medal_of).filter(|own| Some(*own) < medal_of(row)).count());
    let has_ranks = old.iter().any(|row| !row["rank"].is_null());
    let place = |row: &Value| match row["rank"].as_u64() {
        None if has_ranks => None,
        None => medal_of(row).and_then(|_| by_medal(row)).map(|place| place as u64).or_else(|| duel_place(row)),
        rank => rank,
    };
    // A shared place skips the medal below it, which comes back once the place is no longer shared.
    let medals: Vec<(u64, Medal)> =
        old.iter().filter_map(|row| medal_of(row).and_then(|medal| Some((place(row)?, medal)))).collect();
    let medal_at = |at: u64| {
        let given = || medals.iter().copied();
        let (above, medal) = given().filter(|(own, _)| *own <= at).max()?;
        let sharing = given().filter(|(own, _)| *own == above).count() as u64;
        Medal::ALL.get(medal as usize + (at - above) as usize).copied().filter(|_| at < above + sharing)
    };
    let wins_alone = old[out]["winner"] == true && old.iter().filter(|row| row["winner"] == true).count() == 1;
    let vacated = place(&old[out]);
    for (row, was) in rows.iter_mut().zip(&old).filter(|(_, was)| was["irm"].is_null()) {
        let Some(now) = place(was).filter(|own| vacated.is_some_and(|vacated| *own > vacated)).map(|own| own - 1)
        else {
            continue;
        };
        set(row, "rank", has_ranks.then(|| now.into()));
        set(row, "medal", medal_at(now).or(medal_of(was)).map(|medal| medal.name().into()));
        if wins_alone && Some(now) == vacated {
            set(row, "winner", Some(true.into()));
        }
    }
    ["rank", "medal", "qualified"].into_iter().for_each(|member| set(&mut rows[out], member, None));
    set(&mut rows[out], "winner", old[out]["winner"].as_bool().map(|_| false.into()));
}

/// Takes the row that a path lies in out of a result's places, unless its source has done so. In a match, the other
/// wins.
pub(crate) fn strike(result: &mut Value, path: &Path) {
    let Some(rows) = result.as_array_mut() else { return };
    let is_out = |row: &Value| row["competitor"].as_str() == path.row.as_deref() && !compare::is_disqualified(row);
    let Some(out) = rows.iter().position(is_out) else { return };
    let is_match = rows.len() == 2 && rows.iter().all(|row| row["rank"].is_null());
    strike_out(rows, out);
    if is_match {
        let opponent_wins = rows[1 - out]["irm"].is_null();
        set(&mut rows[out], "winner", Some(false.into()));
        set(&mut rows[1 - out], "winner", Some(opponent_wins.into()));
    }
}

/// What play gave, without those whom a person has disqualified, or in a field has given any mark such as `DNF`.
pub(crate) fn heed_marks(rows: Vec<Value>, record_state: &RecordState, is_field: bool) -> Vec<Value> {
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
