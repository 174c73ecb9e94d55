//! Games won by sets. Points win a set outright, or in tennis win games that do (ITF Rules of Tennis 5 to 7).

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::action::{Action, ActionEffect};
use super::head_to_head::{Closing, Forfeit, SIDES, Score, leader};
use super::lineup::Lineup;
use super::rules::count;
use crate::base::document::{Node, SettingsError};
use crate::base::error::InputError;

pub(super) const KEYS: &[&str] = &[
    "best_of",
    "points",
    "lead",
    "cap",
    "final_points",
    "final_cap",
    "games",
    "tiebreak_at",
    "tiebreak_points",
    "final_tiebreak_at",
    "final_tiebreak_points",
    "match_tiebreak",
];
pub(super) const ACTIONS: &[&str] = &["point", "game"];
const CALLS: [&str; 4] = ["0", "15", "30", "40"];

/// First to `to` with a lead of `lead`, or first to `cap` if that is not 0.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Race {
    to: u32,
    lead: u32,
    cap: u32,
}

impl Race {
    fn to(to: u32) -> Self {
        Self { to, lead: 2, cap: 0 }
    }

    fn is_won(self, counts: [u32; SIDES], side: usize) -> bool {
        let own = counts[side];
        let other = counts[1 - side];
        (own >= self.to && own >= other + self.lead) || (self.cap > 0 && own >= self.cap && own > other)
    }
}

/// How one set is played.
#[derive(Clone, Copy, Debug, PartialEq)]
struct SetRules {
    points: Race,
    /// 0 when points win the set.
    games: u32,
    /// The games all at which a tie-break is played, and its points.
    tiebreak: Option<(u32, Race)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rules {
    pub(super) best_of: u32,
    set: SetRules,
    final_set: SetRules,
}

impl Rules {
    pub(super) fn read(node: &Node<'_>) -> Result<Self, SettingsError> {
        let best_of = count(node, "best_of", 1..=21, 3)?;
        if best_of % 2 == 0 {
            let place = node.get("best_of").unwrap_or_else(|| node.clone());
            return Err(place.wrong(format!("the best of {best_of} sets can end level"), "use an odd number"));
        }
        let number = |key, default| count(node, key, 0..=999, default);
        let length = |key, default| count(node, key, 1..=999, default);
        let points = Race { to: length("points", 11)?, lead: length("lead", 2)?, cap: number("cap", 0)? };
        let games = number("games", 0)?;
        let at = number("tiebreak_at", games)?;
        let to = length("tiebreak_points", 7)?;
        let tiebreak = |at, to| (games > 0 && at > 0).then_some((at, Race::to(to)));
        let final_points =
            Race { to: length("final_points", points.to)?, cap: number("final_cap", points.cap)?, ..points };
        let final_tiebreak = match number("match_tiebreak", 0)? {
            0 => tiebreak(number("final_tiebreak_at", at)?, length("final_tiebreak_points", to)?),
            to => Some((0, Race::to(to))).filter(|_| games > 0),
        };
        Ok(Self {
            best_of,
            set: SetRules { points, games, tiebreak: tiebreak(at, to) },
            final_set: SetRules { points: final_points, games, tiebreak: final_tiebreak },
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Set {
    /// Games, or points where there are no games.
    score: [u32; SIDES],
    tiebreak: Option<[u32; SIDES]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Game {
    finished: Vec<Set>,
    games: [u32; SIDES],
    points: [u32; SIDES],
}

impl Game {
    fn sets(&self) -> [u32; SIDES] {
        [0, 1].map(|side| self.finished.iter().filter(|set| leader(set.score) == Some(side)).count() as u32)
    }

    fn winner(&self, rules: &Rules) -> Option<usize> {
        let sets = self.sets();
        leader(sets).filter(|side| sets[*side] > rules.best_of / 2)
    }

    fn set_rules(&self, rules: &Rules) -> SetRules {
        if self.finished.len() as u32 + 1 >= rules.best_of { rules.final_set } else { rules.set }
    }

    fn tiebreak(&self, set: SetRules) -> Option<Race> {
        set.tiebreak.filter(|(at, _)| self.games[0] == self.games[1] && self.games[0] >= *at).map(|(_, race)| race)
    }

    pub fn take(
        &mut self,
        rules: &Rules,
        action: Action<'_>,
        kind: &str,
        lineup: &mut Lineup,
    ) -> Result<ActionEffect, InputError> {
        if !ACTIONS.contains(&kind) {
            return Ok(ActionEffect::Carried);
        }
        let side = lineup.need(action, SIDES)?;
        if let Some(winner) = self.winner(rules) {
            return Err(InputError::new(
                format!("no {kind} can follow match point: {} has won the match", lineup.competitor(winner)),
                "if the match is not over, void the wrong point, or change the format",
            ));
        }
        let set = self.set_rules(rules);
        let tiebreak = self.tiebreak(set);
        if kind == "game" && set.games == 0 {
            return Err(InputError::new("sets are won by points here, and have no games", "send each point"));
        }
        self.points[side] += u32::from(kind == "point");
        if kind == "game" || tiebreak.unwrap_or(set.points).is_won(self.points, side) {
            let points = std::mem::take(&mut self.points);
            self.games[side] += 1;
            if set.games == 0 || tiebreak.is_some() || Race::to(set.games).is_won(self.games, side) {
                let games = std::mem::take(&mut self.games);
                let tiebreak = tiebreak.filter(|_| kind == "point").map(|_| points);
                self.finished.push(Set { score: if set.games == 0 { points } else { games }, tiebreak });
            }
        }
        Ok(ActionEffect::Counted)
    }

    pub fn score(&self, rules: &Rules, closing: &Closing) -> Score {
        let mut score = Score::of(self.sets());
        let set = self.set_rules(rules);
        score.winner = self.winner(rules);
        score.is_decided = score.winner.is_some();
        let is_live = !score.is_decided && closing.end.is_none() && !closing.has_forfeit();
        let open = Set { score: if set.games == 0 { self.points } else { self.games }, tiebreak: None };
        let is_shown = is_live || (!score.is_decided && open.score != [0; SIDES]);
        let sets: Vec<&Set> = self.finished.iter().chain(is_shown.then_some(&open)).collect();
        for (number, set) in (1..).zip(&sets) {
            for (side, row) in score.rows.iter_mut().enumerate() {
                let mut period = json!({"period": number.to_string(), "score": set.score[side].to_string()});
                set.tiebreak.into_iter().for_each(|points| period["tiebreak"] = points[side].to_string().into());
                row.periods.push(period);
            }
        }
        for (side, row) in score.rows.iter_mut().enumerate().filter(|_| is_live && set.games > 0) {
            row.stats.insert("points".to_owned(), self.call(set, side).into());
        }
        score.need_winner(closing, "nobody has won the match yet");
        let by_play = score.winner;
        score.close(closing);
        let has_reason = closing.end.as_ref().is_some_and(|end| end.reason.is_some());
        let mark = closing.forfeits.iter().flatten().next();
        let is_told_by_sets = mark.map_or(score.winner == by_play, |mark| *mark != Forfeit::Absent);
        if let Some(winner) = score.winner.filter(|_| is_told_by_sets && !has_reason) {
            let words = sets.iter().map(|set| set.text(winner)).chain(mark.map(ToString::to_string));
            score.outcome = Some(words.collect::<Vec<_>>().join(" "));
        }
        score
    }

    /// The umpire's call for one side in the game being played.
    fn call(&self, set: SetRules, side: usize) -> String {
        let own = self.points[side];
        let other = self.points[1 - side];
        match CALLS.get(own as usize) {
            _ if self.tiebreak(set).is_some() || set.points.to as usize != CALLS.len() => own.to_string(),
            Some(call) => (*call).to_owned(),
            None => if own > other { "AD" } else { "40" }.to_owned(),
        }
    }
}

impl Set {
    /// As `side` would tell it: `6-4`, `7-6(5)`, or `[10-8]` for a tie-break in place of a set.
    fn text(&self, side: usize) -> String {
        let pair = |counts: [u32; SIDES]| format!("{}-{}", counts[side], counts[1 - side]);
        match self.tiebreak {
            Some(points) if self.score[0] + self.score[1] == 1 => format!("[{}]", pair(points)),
            Some(points) => format!("{}({})", pair(self.score), points[0].min(points[1])),
            None => pair(self.score),
        }
    }
}
