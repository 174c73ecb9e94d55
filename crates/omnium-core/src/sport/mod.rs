//! Sports. A few families of rules are code; a sport is a family and its numbers, and is data.

mod action;
mod bout;
mod catalogue;
mod cricket;
mod duel;
mod lineup;
mod measured;
mod play;
mod rules;
mod sets;
pub(crate) mod table;
pub(crate) mod tie;
mod timed;

use serde_json::Value;

pub use self::action::{Action, Breach};
pub use self::catalogue::{Sport, Sports};
pub(crate) use self::duel::winner_of;
pub(crate) use self::lineup::Lineup;
pub(crate) use self::measured::{Heat, Mark, qualified};
pub use self::play::{Account, Play};
pub(crate) use self::rules::{Choice, FamilyRules, Rules};
use crate::field::Known;
use crate::named_enum;
use crate::record::Published;

named_enum! {
    pub enum Family {
        Timed = "timed",
        Sets = "sets",
        Cricket = "cricket",
        Bout = "bout",
        Measured = "measured",
    }
}

impl Sports {
    /// The rules that a fixture starts under, if its sport is known and its format can be read.
    pub(crate) fn rules_of(&self, fixture: &Published) -> Option<Rules> {
        let sport = self.get(fixture.text(Known::Sport)?)?;
        sport.rules(&sport.choice(&|field| fixture.get(field)).ok()?).ok()
    }

    /// The batting and bowling cards that a cricket match's published balls make.
    pub fn scorecard(&self, fixture: &Published) -> Option<Value> {
        let actions = fixture.get(Known::Actions).as_array()?;
        let sport = self.get(fixture.text(Known::Sport)?).filter(|sport| sport.family == Family::Cricket)?;
        let choice = sport.choice(&|field| fixture.get(field)).ok()?;
        let mut play = Play::new(sport, choice, Lineup::of(fixture.get(Known::Sides)));
        play.take_all(sport, actions).ok()?;
        play.scorecard(sport)
    }
}
