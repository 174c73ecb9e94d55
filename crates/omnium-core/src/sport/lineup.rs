//! Who is playing, as far as the fixture and its actions tell.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action::Action;
use crate::base::error::InputError;
use crate::base::text::quote;
use crate::model::id::Id;
use crate::model::{compare, keyed_list};

/// The members of an action that name somebody who must be in a line-up. A fielder may be a substitute who is not.
const PLAYERS: [&str; 6] = ["player", "assist", "batter", "non_striker", "bowler", "out"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lineup {
    sides: Vec<LineupSide>,
    /// Whether the fixture names every side, so that an action cannot add one.
    is_whole: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct LineupSide {
    competitor: String,
    slot: Option<String>,
    members: Vec<String>,
}

impl Lineup {
    pub fn of(sides: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let side = |row: &Value| {
            let members = keyed_list::rows(&row["members"]).iter().filter_map(text).collect();
            Some(LineupSide { competitor: text(&row["competitor"])?, slot: text(&row["slot"]), members })
        };
        let known: Vec<LineupSide> = keyed_list::rows(sides).iter().filter_map(side).collect();
        Self { is_whole: known.len() > 1 && compare::is_complete_lineup(sides), sides: known }
    }

    /// For players whose names cannot be held against ids.
    pub fn without_members(mut self) -> Self {
        self.sides.iter_mut().for_each(|side| side.members.clear());
        self
    }

    pub(super) fn competitors(&self) -> impl Iterator<Item = &str> {
        self.sides.iter().map(|side| side.competitor.as_str())
    }

    pub(super) fn competitor(&self, side: usize) -> &str {
        self.sides.get(side).map_or("the other side", |side| &side.competitor)
    }

    /// The side that the action names, by `competitor` or by `slot`, among at most `most`.
    pub(super) fn find(&mut self, action: Action<'_>, most: usize) -> Result<Option<usize>, InputError> {
        let place = match (action.text("competitor"), action.text("slot")) {
            (Some(competitor), _) => self.place_of(competitor, most)?,
            (None, Some(slot)) => self.place_in(&slot)?,
            (None, None) => return Ok(None),
        };
        if place >= most {
            return Err(InputError::new(format!("this sport is played by {most} sides"), "mend the fixture's sides"));
        }
        Ok(Some(place))
    }

    pub(super) fn need(&mut self, action: Action<'_>, most: usize) -> Result<usize, InputError> {
        self.find(action, most)?.ok_or_else(|| InputError::new("it names no side", "add competitor"))
    }

    fn place_of(&mut self, competitor: String, most: usize) -> Result<usize, InputError> {
        let has = |side: &LineupSide| side.members.contains(&competitor);
        let place = self.competitors().position(|own| own == competitor).or_else(|| self.sides.iter().position(has));
        if let Some(place) = place {
            return Ok(place);
        }
        if self.is_whole || self.sides.len() >= most {
            let hint = InputError::unknown("side", &competitor, &self.competitors().collect::<Vec<_>>()).hint;
            return Err(InputError::new(format!("{} is not a side of this fixture", quote(&competitor)), hint));
        }
        self.sides.push(LineupSide { competitor, ..LineupSide::default() });
        Ok(self.sides.len() - 1)
    }

    fn place_in(&self, slot: &str) -> Result<usize, InputError> {
        let has = |side: &LineupSide| side.slot.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(slot));
        let hint = "give the fixture's sides their slots, or name the competitor";
        self.sides
            .iter()
            .position(has)
            .ok_or_else(|| InputError::new(format!("no side has the slot {}", quote(slot)), hint))
    }

    /// A player is unknown only if the sides that he could play for list their members.
    pub fn check_players(&self, action: Action<'_>) -> Result<(), InputError> {
        if !PLAYERS.iter().any(|role| action.has(role)) {
            return Ok(());
        }
        let own = self.sides.iter().find(|side| action.0["competitor"] == side.competitor.as_str());
        let all_listed = self.is_whole && self.sides.iter().all(|side| !side.members.is_empty());
        let own_listed = own.is_some_and(|side| !side.members.is_empty()) && !action.has("own_goal");
        for role in PLAYERS.into_iter().filter(|role| all_listed || (own_listed && *role != "bowler")) {
            let Some(player) = action.text(role) else { continue };
            let is_own = own_listed && ["player", "assist"].contains(&role);
            let sides = self.sides.iter().filter(|side| !is_own || Some(*side) == own);
            let id = Id::of_key(&player, None);
            let members = || sides.clone().flat_map(|side| &side.members);
            if !members().any(|member| member == id.as_str() || *member == player) {
                let hint = InputError::unknown(role, &player, &members().collect::<Vec<_>>()).hint;
                return Err(InputError::new(format!("unknown {role} {}: not in the line-up", quote(&player)), hint));
            }
        }
        Ok(())
    }
}
