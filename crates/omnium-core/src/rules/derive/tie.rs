//! Finds the rubbers of a team tie, and which team won each.

use serde_json::Value;

use crate::base::error::StoreResult;
use crate::model::field::{BuiltinField, Status};
use crate::model::id::{Kind, RecordRef};
use crate::model::record::Published;
use crate::model::rows::{ResultRow, SideRow};
use crate::model::{compare, keyed_list, record};
use crate::sport::tie::Rubber;
use crate::sport::{PlayResult, Rules, tie, winner_of};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// Whether a fixture can be a team tie: its rules have rubbers, and both of its two sides are known.
pub(crate) fn can_be_a_tie(rules: &Rules, sides: &Value) -> bool {
    rules.rubbers > 0 && keyed_list::rows(sides).len() == 2 && compare::is_complete_lineup(sides)
}

/// Derives a tie's result from its rubbers. Returns `None` if a rubber's winner cannot be placed in a team, since the
/// count would then be wrong.
pub(crate) fn result_of_rubbers(
    state: &mut dyn State,
    tie: &RecordRef,
    rules: &Rules,
    sides: &Value,
) -> StoreResult<Option<PlayResult>> {
    let naming = state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(tie)])?;
    let mut rubbers = Vec::new();
    for (_, rubber) in state.filter_published(naming)? {
        if rubber.text(BuiltinField::Parent) != Some(tie.id.as_str()) {
            continue;
        }
        let status = rubber.status();
        let rows = rubber.rows(BuiltinField::Result);
        let mut winner = None;
        if status == Some(Status::Finished)
            && let Some(won) = winner_of(rows, rules.is_higher_better())
        {
            let Some(team) = team_of(state, sides, &rubber, ResultRow(&rows[won]))? else { return Ok(None) };
            winner = Some(team);
        }
        rubbers.push(Rubber { status, winner });
    }
    Ok(tie::result_of(sides, rules.rubbers, &rubbers))
}

/// Finds which of the two teams a rubber's winner plays for. The first of these signs that fits just one team decides:
/// its id, its members, its org, its slot.
fn team_of(
    state: &mut dyn State,
    teams: &Value,
    rubber: &Published,
    winner: ResultRow<'_>,
) -> StoreResult<Option<usize>> {
    /// The index of the winner's profile, which follows those of the two teams.
    const WINNER: usize = 2;
    let teams: Vec<SideRow<'_>> = SideRow::all(teams).collect();
    let named: Vec<RecordRef> =
        teams.iter().map(|team| team.0).chain([winner.0]).filter_map(record::competitor).collect();
    let profiles = state.published(&named)?;
    let profile =
        |index: usize, field| profiles.get(index).and_then(Option::as_ref).map_or(&Value::Null, |one| one.get(field));
    let members_of =
        |index: usize| keyed_list::rows(profile(index, BuiltinField::Members)).iter().filter_map(Value::as_str);
    let org_of = |index: usize| profile(index, BuiltinField::Org).as_str();
    let who = winner.competitor();
    let side = SideRow::all(rubber.get(BuiltinField::Sides)).find(|side| side.competitor() == who);
    let players: Vec<&str> = side.into_iter().flat_map(SideRow::members).chain(members_of(WINNER)).chain(who).collect();
    let same = |a: Option<&str>, b: Option<&str>| a.is_some() && a == b;
    let signs: [&dyn Fn(usize) -> bool; 4] = [
        &|team| teams[team].competitor() == who,
        &|team| teams[team].members().chain(members_of(team)).any(|member| players.contains(&member)),
        &|team| same(org_of(team), org_of(WINNER)),
        &|team| same(teams[team].slot(), side.and_then(SideRow::slot)),
    ];
    Ok(signs.iter().find(|fits| fits(0) != fits(1)).map(|fits| usize::from(fits(1))))
}
