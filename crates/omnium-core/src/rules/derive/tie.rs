//! Finds the rubbers of a team tie, and which team won each.

use serde_json::Value;

use crate::base::error::StoreResult;
use crate::model::field::{BuiltinField, Status};
use crate::model::id::{Kind, RecordRef};
use crate::model::record::Published;
use crate::model::{compare, keyed_list, record};
use crate::sport::tie::Rubber;
use crate::sport::{PlayResult, Rules, tie, winner_of};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

pub(crate) fn can_be_one(rules: &Rules, sides: &Value) -> bool {
    rules.rubbers > 0 && keyed_list::rows(sides).len() == 2 && compare::is_complete_lineup(sides)
}

/// Nothing if a rubber's winner cannot be placed in a team, since the count would then be wrong.
pub(crate) fn account(
    state: &mut dyn State,
    tie: &RecordRef,
    rules: &Rules,
    sides: &Value,
) -> StoreResult<Option<PlayResult>> {
    let naming = state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(tie)])?;
    let mut rubbers = Vec::new();
    for (_, rubber) in state.those_published(naming)? {
        if rubber.text(BuiltinField::Parent) != Some(tie.id.as_str()) {
            continue;
        }
        let status = rubber.status();
        let rows = rubber.rows(BuiltinField::Result);
        let won = winner_of(rows, rules.is_higher_better()).filter(|_| status == Some(Status::Finished));
        let winner = won.map(|won| team_of(state, sides, &rubber, &rows[won])).transpose()?;
        if winner == Some(None) {
            return Ok(None);
        }
        rubbers.push(Rubber { status, winner: winner.flatten() });
    }
    Ok(tie::account(sides, rules.rubbers, &rubbers))
}

/// By the first of these that fits just one team: its id, its members, its org, its slot.
fn team_of(state: &mut dyn State, teams: &Value, rubber: &Published, winner: &Value) -> StoreResult<Option<usize>> {
    let teams = keyed_list::rows(teams);
    let named: Vec<RecordRef> = teams.iter().chain([winner]).filter_map(record::competitor).collect();
    let profiles = state.published(&named)?;
    let profile =
        |index: usize, field| profiles.get(index).and_then(Option::as_ref).map_or(&Value::Null, |one| one.get(field));
    let who = &winner["competitor"];
    let side = rubber.rows(BuiltinField::Sides).iter().find(|side| side["competitor"] == *who).unwrap_or(&Value::Null);
    let players =
        [&side["members"], profile(2, BuiltinField::Members)].map(keyed_list::rows).into_iter().flatten().chain([who]);
    let players: Vec<&Value> = players.collect();
    let same = |a: &Value, b: &Value| !a.is_null() && a == b;
    let members = |team: usize| {
        [&teams[team]["members"], profile(team, BuiltinField::Members)].map(keyed_list::rows).into_iter().flatten()
    };
    let signs: [&dyn Fn(usize) -> bool; 4] = [
        &|team| teams[team]["competitor"] == *who,
        &|team| members(team).any(|member| players.contains(&member)),
        &|team| same(profile(team, BuiltinField::Org), profile(2, BuiltinField::Org)),
        &|team| same(&teams[team]["slot"], &side["slot"]),
    ];
    Ok(signs.iter().find(|fits| fits(0) != fits(1)).map(|fits| usize::from(fits(1))))
}
