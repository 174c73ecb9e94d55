//! Team games against the clock. The order of the scoring actions makes no difference, so a feed may list them in any.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::action::{Action, ActionEffect, RuleViolation};
use super::head_to_head::{Closing, SIDES, Score, leader};
use super::keypad::{BlankType, Keypad};
use super::lineup::Lineup;
use super::rules::{ActionPoints, count, counts, worths};
use crate::base::document::{Node, SettingsError};
use crate::base::error::InputError;
use crate::base::text::snake_case;

pub(super) const KEYS: &[&str] = &["periods", "extra_periods", "scores", "concedes", "cards", "shootout", "draws"];
const YELLOW: &str = "yellow";
const SECOND_YELLOW: &str = "second_yellow";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rules {
    periods: u32,
    extra_periods: u32,
    scores: ActionPoints,
    /// Actions that score for the other side.
    concedes: ActionPoints,
    /// By colour, what a card costs in a fair-play ranking.
    cards: BTreeMap<String, u32>,
    has_shootout: bool,
    has_draws: bool,
}

impl Rules {
    pub(super) fn read(node: &Node<'_>) -> Result<Self, SettingsError> {
        let mut scores = worths(node, "scores")?;
        if node.get("scores").is_none() {
            scores.insert("goal".to_owned(), vec![1]);
        }
        Ok(Self {
            periods: count(node, "periods", 1..=20, 2)?,
            extra_periods: count(node, "extra_periods", 0..=20, 0)?,
            scores,
            concedes: worths(node, "concedes")?,
            cards: counts(node, "cards")?,
            has_shootout: node.maybe("shootout", Node::flag)?.unwrap_or(false),
            has_draws: node.maybe("draws", Node::flag)?.unwrap_or(true),
        })
    }

    pub(super) fn action_types(&self) -> Vec<String> {
        let cards = self.cards.keys().map(|colour| format!("{colour}_card"));
        let named = self.scores.keys().chain(self.concedes.keys()).cloned().chain(cards);
        named.chain(["card", "period", "shootout"].map(str::to_owned)).collect()
    }

    pub(super) fn lay_out(&self, keypad: &mut Keypad) {
        keypad.keys[0].actions.push(json!({"type": "period", "period": "1"}));
        keypad.blanks(&["player"], &BlankType::Player, true, false);
        keypad.worths(&self.scores, true, &["player"]);
        keypad.worths(&self.concedes, false, &["player"]);
        for colour in self.cards.keys() {
            keypad
                .key(&format!("{colour} card"), json!({"type": "card", "colour": colour}))
                .of_a_side()
                .taking(&["player"]);
        }
        for (label, scored) in
            [("shoot-out: scored", true), ("shoot-out: missed", false)].into_iter().filter(|_| self.has_shootout)
        {
            keypad.key(label, json!({"type": "shootout", "scored": scored})).of_a_side().taking(&["player"]);
        }
        keypad.key("next period", json!({"type": "period"})).main(true);
        keypad.plain("end").main(true);
    }

    /// `2`, `Q3` and `2H` are periods of normal time; `ET1`, `OT` and `OT2` follow them.
    fn period(&self, text: &str) -> Period {
        let text = snake_case(text);
        let number = text.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u32>().ok().filter(|number| *number > 0);
        match text.trim_matches(|c: char| !c.is_alphabetic()) {
            "so" | "pso" | "shootout" | "shoot_out" | "penalties" => Period::Shootout,
            "et" | "ot" => Period::Numbered(self.periods.saturating_add(number.unwrap_or(1))),
            _ => number.map_or(Period::Unknown, Period::Numbered),
        }
    }

    fn check_period(&self, period: u32) -> Result<(), InputError> {
        let most = self.periods + self.extra_periods;
        let hint = "mend the period, or change the fixture's format";
        if period > most { Err(InputError::new(format!("the game has at most {most} periods"), hint)) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Period {
    Numbered(u32),
    Shootout,
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Game {
    /// By period. Under 0 are the points of actions that came before any period was named.
    points: BTreeMap<u32, [u32; SIDES]>,
    /// The period that the last `period` action began.
    current: u32,
    has_unplaced_points: bool,
    shootout: Option<Shootout>,
    /// For each side, by player and colour.
    cards: [BTreeMap<String, BTreeMap<String, u32>>; SIDES],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Shootout {
    scored: [u32; SIDES],
    last_action: String,
}

impl Game {
    pub fn take(
        &mut self,
        rules: &Rules,
        action: Action<'_>,
        kind: &str,
        lineup: &mut Lineup,
    ) -> Result<ActionEffect, InputError> {
        if let Some(worths) = rules.scores.get(kind) {
            return self.add(rules, action, lineup.need(action, SIDES)?, action.worth(worths)?);
        }
        if let Some(worths) = rules.concedes.get(kind) {
            return self.add(rules, action, 1 - lineup.need(action, SIDES)?, action.worth(worths)?);
        }
        match (kind, kind.strip_suffix("_card")) {
            ("period", _) => self.begin_period(rules, action),
            ("shootout", _) => self.kick(rules, action, lineup.need(action, SIDES)?),
            ("card", _) => self.card(rules, action, snake_case(&action.need_text("colour", YELLOW)?), lineup),
            (_, Some(colour)) => self.card(rules, action, colour.to_owned(), lineup),
            _ => Ok(ActionEffect::Carried),
        }
    }

    fn add(&mut self, rules: &Rules, action: Action<'_>, side: usize, points: u32) -> Result<ActionEffect, InputError> {
        let period = match action.text("period").map_or(Period::Numbered(self.current), |text| rules.period(&text)) {
            Period::Shootout => return self.kick(rules, action, side),
            Period::Numbered(period) => rules.check_period(period).map(|()| Some(period)),
            Period::Unknown => Ok(None),
        };
        let placed = period.clone().ok().flatten();
        self.has_unplaced_points |= placed.is_none();
        self.points.entry(placed.unwrap_or(0)).or_default()[side] += points;
        Ok(period.map_or_else(ActionEffect::Doubted, |_| ActionEffect::Counted))
    }

    fn begin_period(&mut self, rules: &Rules, action: Action<'_>) -> Result<ActionEffect, InputError> {
        let next = self.current.max(u32::from(self.points.contains_key(&0))) + 1;
        match action.text("period").map_or(Period::Numbered(next), |text| rules.period(&text)) {
            Period::Numbered(period) => {
                rules.check_period(period)?;
                self.current = period;
                self.points.entry(period).or_default();
                Ok(ActionEffect::Counted)
            }
            Period::Shootout => Ok(ActionEffect::Counted),
            Period::Unknown => Err(InputError::new("its period cannot be read", "write a number from 1, or ET1")),
        }
    }

    fn kick(&mut self, rules: &Rules, action: Action<'_>, side: usize) -> Result<ActionEffect, InputError> {
        if !rules.has_shootout {
            return Err(InputError::new(
                "the game has no shoot-out",
                "give the fixture the format {\"shootout\":true}",
            ));
        }
        let is_scored = action.flag("scored")?.unwrap_or(true);
        let shootout = self.shootout.get_or_insert_default();
        shootout.scored[side] += u32::from(is_scored);
        action.id().clone_into(&mut shootout.last_action);
        Ok(ActionEffect::Counted)
    }

    fn card(
        &mut self,
        rules: &Rules,
        action: Action<'_>,
        colour: String,
        lineup: &mut Lineup,
    ) -> Result<ActionEffect, InputError> {
        if !rules.cards.contains_key(&colour) {
            return Err(InputError::unknown("card", &colour, &rules.cards.keys().collect::<Vec<_>>()));
        }
        let of_side = &mut self.cards[lineup.need(action, SIDES)?];
        *of_side.entry(action.text("player").unwrap_or_default()).or_default().entry(colour).or_default() += 1;
        Ok(ActionEffect::Counted)
    }

    pub fn score(&self, rules: &Rules, closing: &Closing) -> Score {
        let totals = [0, 1].map(|side| self.points.values().map(|points| points[side]).sum::<u32>());
        let mut score = Score::of(totals);
        let last_period = self.points.keys().next_back().copied().unwrap_or(0);
        self.show_periods(rules, closing, last_period, &mut score);
        for (side, row) in score.rows.iter_mut().enumerate() {
            row.tiebreak = self.shootout.as_ref().map(|shootout| shootout.scored[side].to_string());
            row.stats.extend(self.discipline(rules, side));
        }
        if let Some(shootout) = self.shootout.as_ref().filter(|_| leader(totals).is_some()) {
            let cause = format!("a shoot-out needs a level score, and it is {}-{}", totals[0], totals[1]);
            score.violation =
                Some(RuleViolation::new(&shootout.last_action, InputError::new(cause, "mend the score first")));
        }
        if closing.end.is_some() {
            let kicks = self.shootout.as_ref().map_or([0; SIDES], |shootout| shootout.scored);
            score.winner = leader(totals).or(leader(kicks));
            score.outcome = match score.winner {
                None => Some("draw".to_owned()),
                Some(side) if leader(totals).is_none() => {
                    Some(format!("won {}-{} in a shoot-out", kicks[side], kicks[1 - side]))
                }
                Some(_) => (last_period > rules.periods).then(|| "won in extra time".to_owned()),
            };
            if !rules.has_draws || self.shootout.is_some() {
                score.need_winner(closing, "the game cannot end level");
            }
        }
        score
    }

    /// Periods are shown only when every point is known to be in one.
    fn show_periods(&self, rules: &Rules, closing: &Closing, last_period: u32, score: &mut Score) {
        let early = self.points.get(&0);
        if last_period == 0 || self.has_unplaced_points || (early.is_some() && self.current == 0) {
            return;
        }
        let played = if closing.by_play().is_some() { last_period.max(rules.periods) } else { last_period };
        for period in 1..=played {
            let parts = [self.points.get(&period), early.filter(|_| period == 1)];
            let points = [0, 1].map(|side| parts.iter().flatten().map(|points| points[side]).sum());
            match period.checked_sub(rules.periods) {
                Some(extra @ 1..) => score.add_period(format!("ET{extra}"), points),
                _ => score.add_period(period, points),
            }
        }
    }

    /// A second caution takes the place of both (FIFA World Cup 2022 regulations, article 12).
    fn discipline(&self, rules: &Rules, side: usize) -> Vec<(String, Value)> {
        let mut shown: BTreeMap<&str, u32> = BTreeMap::new();
        for (player, cards) in &self.cards[side] {
            let is_twice_booked = !player.is_empty()
                && rules.cards.contains_key(SECOND_YELLOW)
                && (cards.contains_key(SECOND_YELLOW) || cards.get(YELLOW).is_some_and(|count| *count > 1));
            for (colour, count) in cards.iter().filter(|_| !is_twice_booked) {
                *shown.entry(colour).or_default() += count;
            }
            if is_twice_booked {
                *shown.entry(SECOND_YELLOW).or_default() += 1;
            }
        }
        if shown.is_empty() {
            return Vec::new();
        }
        let cost: u32 = shown.iter().map(|(colour, count)| rules.cards.get(*colour).unwrap_or(&0) * count).sum();
        vec![("cards".to_owned(), json!(shown)), ("fair_play".to_owned(), (-i64::from(cost)).into())]
    }
}
