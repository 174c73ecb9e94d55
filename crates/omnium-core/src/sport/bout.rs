//! Two fighters: won on points, on rounds or on the judges' cards, unless something stops it first.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::action::{Action, ActionEffect};
use super::head_to_head::{Closing, SIDES, Score, leader};
use super::keypad::{BlankType, Keypad};
use super::lineup::Lineup;
use super::rules::{ActionPoints, count, counts, names, worths};
use crate::base::document::{Node, SettingsError};
use crate::base::error::InputError;
use crate::named_enum;

pub(super) const KEYS: &[&str] =
    &["won_on", "rounds", "scores", "concedes", "both", "target", "lead", "wins_at", "loses_at", "level", "draws"];

named_enum! {
    enum WonOn {
        Points = "points",
        Rounds = "rounds",
        Judges = "judges",
    }
}

named_enum! {
    /// What parts fighters who are level on points (UWW wrestling rules, article 40).
    enum Criterion {
        BestMove = "best_move",
        FewestPenalties = "fewest_penalties",
        LastPoint = "last_point",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rules {
    won_on: WonOn,
    rounds: u32,
    scores: ActionPoints,
    concedes: ActionPoints,
    /// Actions that score for both, as a double touch does in épée.
    both: BTreeMap<String, u32>,
    /// The points, and the lead, that end the bout or the round; 0 for none.
    target: u32,
    lead: u32,
    /// By type of action, how many of them win the bout for their maker.
    wins_at: BTreeMap<String, u32>,
    /// And how many lose the bout, or the round.
    loses_at: BTreeMap<String, u32>,
    level: Vec<Criterion>,
    has_draws: bool,
}

impl Rules {
    pub(super) fn read(node: &Node<'_>) -> Result<Self, SettingsError> {
        let won_on = node.maybe("won_on", |node| node.parsed(|name| WonOn::read("way to win", name)))?;
        Ok(Self {
            won_on: won_on.unwrap_or(WonOn::Points),
            rounds: count(node, "rounds", 1..=99, 1)?,
            scores: worths(node, "scores")?,
            concedes: worths(node, "concedes")?,
            both: counts(node, "both")?,
            target: count(node, "target", 0..=999, 0)?,
            lead: count(node, "lead", 0..=999, 0)?,
            wins_at: counts(node, "wins_at")?,
            loses_at: counts(node, "loses_at")?,
            level: names(node, "level", |name| Criterion::read("criterion", name))?,
            has_draws: node.maybe("draws", Node::flag)?.unwrap_or(false),
        })
    }

    pub(super) fn lay_out(&self, keypad: &mut Keypad) {
        keypad.worths(&self.scores, true, &[]);
        keypad.worths(&self.concedes, self.scores.is_empty(), &[]);
        if self.won_on == WonOn::Judges {
            keypad.blanks(&["judge"], &BlankType::Number, true, false);
            keypad.blanks(&["against"], &BlankType::Number, false, false);
            keypad.key("wins the round", json!({"type": "judge"})).of_a_side().main(true).taking(&["judge", "against"]);
            keypad.plain("deduction").of_a_side();
        }
        let has_key = |kind: &&String| self.scores.contains_key(*kind) || self.concedes.contains_key(*kind);
        for kind in self.wins_at.keys().chain(self.loses_at.keys()).filter(|kind| !has_key(kind)) {
            keypad.plain(kind).of_a_side();
        }
        for kind in self.both.keys() {
            keypad.plain(kind).main(true);
        }
        keypad.key("wins by decision", json!({"type": "decision"})).of_a_side();
        keypad.key("takes a level round", json!({"type": "end_round"})).of_a_side();
        keypad.plain("end_round").main(self.rounds > 1);
        keypad.plain("end").main(true);
    }

    pub(super) fn action_types(&self) -> Vec<String> {
        let named = self.scores.keys().chain(self.concedes.keys()).chain(self.both.keys()).chain(self.wins_at.keys());
        let judged = ["judge", "deduction"].into_iter().filter(|_| self.won_on == WonOn::Judges);
        let fixed = ["end_round", "decision"].into_iter().chain(judged).map(str::to_owned);
        named.chain(self.loses_at.keys()).cloned().chain(fixed).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Game {
    /// The points of each round that is over, and who took it.
    rounds: Vec<([u32; SIDES], Option<usize>)>,
    points: [u32; SIDES],
    /// How many of each type of action each side has made.
    made: BTreeMap<String, [u32; SIDES]>,
    /// What each of a side's own moves was worth, highest first.
    moves: [Vec<u32>; SIDES],
    last_to_score: Option<usize>,
    /// By judge and round.
    cards: BTreeMap<String, BTreeMap<u32, [u32; SIDES]>>,
    deductions: [u32; SIDES],
    /// Who won before the end, and by what.
    stopped: Option<(usize, String)>,
}

impl Game {
    pub fn take(
        &mut self,
        rules: &Rules,
        action: Action<'_>,
        kind: &str,
        lineup: &mut Lineup,
    ) -> Result<ActionEffect, InputError> {
        if !rules.action_types().iter().any(|known| known == kind) {
            return Ok(ActionEffect::Carried);
        }
        if let Some((winner, how)) = &self.stopped {
            let cause = format!("the bout is over: {} has {how}", lineup.competitor(*winner));
            return Err(InputError::new(cause, "if it is not, void the action that ended it"));
        }
        match kind {
            "end_round" => self.end_round(rules, lineup.find(action, SIDES)?)?,
            "decision" => self.stopped = Some((lineup.need(action, SIDES)?, "won by decision".to_owned())),
            "deduction" => self.deductions[lineup.need(action, SIDES)?] += action.count("points")?.unwrap_or(1),
            "judge" => self.card(rules, action, lineup.need(action, SIDES)?)?,
            _ if let Some(worth) = rules.both.get(kind) => self.double(rules, *worth),
            _ => self.exchange(rules, action, kind, lineup.need(action, SIDES)?)?,
        }
        Ok(ActionEffect::Counted)
    }

    /// One that would bring both to the target is annulled (FIE technical rules, t.38).
    fn double(&mut self, rules: &Rules, worth: u32) {
        let through = self.totals().map(|points| (1..=points + worth).contains(&rules.target));
        if through != [true; SIDES] {
            self.points = self.points.map(|points| points + worth);
            self.stopped = leader(through).map(|side| (side, "won on points".to_owned()));
        }
    }

    /// The ten-point must system: the round's winner has 10, and the other 9 or fewer.
    fn card(&mut self, rules: &Rules, action: Action<'_>, side: usize) -> Result<(), InputError> {
        let judge = action.need_text("judge", "1")?;
        let round = action.count("round")?.unwrap_or(self.rounds.len() as u32 + 1);
        let mut card = [action.count("against")?.unwrap_or(9); SIDES];
        if !(1..=rules.rounds).contains(&round) || card[0] > 10 {
            let cause = format!("a card is for a round from 1 to {}, and gives at most 10", rules.rounds);
            return Err(InputError::new(cause, "mend its round, or against"));
        }
        if self.cards.get(&judge).is_some_and(|rounds| rounds.contains_key(&round)) {
            return Err(InputError::new(
                format!("judge {judge} has scored round {round} already"),
                "amend that action",
            ));
        }
        card[side] = 10;
        self.cards.entry(judge).or_default().insert(round, card);
        Ok(())
    }

    fn exchange(&mut self, rules: &Rules, action: Action<'_>, kind: &str, side: usize) -> Result<(), InputError> {
        let gains = [(rules.scores.get(kind), side), (rules.concedes.get(kind), 1 - side)];
        if let Some((worths, scorer)) = gains.into_iter().find_map(|(worths, scorer)| Some((worths?, scorer))) {
            let worth = action.worth(worths)?;
            self.points[scorer] += worth;
            self.moves[scorer].extend((scorer == side).then_some(worth));
            self.moves[scorer].sort_unstable_by(|a, b| b.cmp(a));
            self.last_to_score = Some(scorer);
        }
        let made = self.made.entry(kind.to_owned()).or_default();
        made[side] += 1;
        let reaches = |limits: &BTreeMap<String, u32>| limits.get(kind).is_some_and(|at| (1..=made[side]).contains(at));
        let wins = reaches(&rules.wins_at);
        let loses = reaches(&rules.loses_at);
        let words = kind.replace('_', " ");
        let points = if rules.won_on == WonOn::Rounds { self.points } else { self.totals() };
        let ahead = leader(points);
        let ending = match ahead {
            _ if wins => Some((side, format!("won by {words}"))),
            _ if loses => Some((1 - side, "won on penalties".to_owned())),
            Some(side) if (1..=points[side]).contains(&rules.target) => Some((side, "won on points".to_owned())),
            Some(side) if (1..=points[side] - points[1 - side]).contains(&rules.lead) => {
                Some((side, "won by superiority".to_owned()))
            }
            _ => None,
        };
        match ending {
            Some((winner, _)) if rules.won_on == WonOn::Rounds && !wins => self.end_round(rules, Some(winner))?,
            ending => self.stopped = ending,
        }
        Ok(())
    }

    fn end_round(&mut self, rules: &Rules, declared: Option<usize>) -> Result<(), InputError> {
        let winner = declared.or(leader(self.points));
        if rules.won_on == WonOn::Rounds && winner.is_none() {
            return Err(InputError::new("the round is level", "name the one who takes it as the competitor"));
        }
        if self.rounds.len() as u32 >= rules.rounds {
            return Err(InputError::new(format!("all {} rounds are over", rules.rounds), "send end"));
        }
        self.rounds.push((std::mem::take(&mut self.points), winner));
        if rules.won_on == WonOn::Rounds {
            self.made.retain(|kind, _| !rules.loses_at.contains_key(kind));
            let won = self.rounds_won(None);
            let through = leader(won).filter(|side| won[*side] > rules.rounds / 2);
            self.stopped = through.map(|side| (side, "won on rounds".to_owned()));
        }
        Ok(())
    }

    fn totals(&self) -> [u32; SIDES] {
        [0, 1].map(|side| self.points[side] + self.rounds.iter().map(|(points, _)| points[side]).sum::<u32>())
    }

    fn rounds_won(&self, open_round: Option<usize>) -> [u32; SIDES] {
        let winners = || self.rounds.iter().map(|(_, winner)| *winner).chain([open_round]);
        [0, 1].map(|side| winners().filter(|winner| *winner == Some(side)).count() as u32)
    }

    fn judges_totals(&self) -> impl Iterator<Item = (&String, [u32; SIDES])> {
        let total = |rounds: &BTreeMap<u32, [u32; SIDES]>, side: usize| {
            rounds.values().map(|card| card[side]).sum::<u32>().saturating_sub(self.deductions[side])
        };
        self.cards.iter().map(move |(judge, rounds)| (judge, [0, 1].map(|side| total(rounds, side))))
    }

    fn on_criteria(&self, rules: &Rules) -> Option<usize> {
        let penalties = |side: usize| rules.loses_at.keys().filter_map(|kind| Some(self.made.get(kind)?[side])).sum();
        rules.level.iter().find_map(|criterion| match criterion {
            Criterion::BestMove => leader(
                self.moves.each_ref().map(|moves| moves.chunk_by(u32::eq).next().map(|best| (best[0], best.len()))),
            ),
            Criterion::FewestPenalties => leader::<u32>([penalties(1), penalties(0)]),
            Criterion::LastPoint => self.last_to_score,
        })
    }

    pub fn score(&self, rules: &Rules, closing: &Closing) -> Score {
        let has_gone_the_distance = closing.end.is_some() && !closing.has_forfeit() && self.stopped.is_none();
        let judges_for = |side| self.judges_totals().filter(|(_, card)| leader(*card) == Some(side)).count() as u32;
        let counts = match rules.won_on {
            WonOn::Points => self.totals(),
            WonOn::Rounds => self.rounds_won(leader(self.points).filter(|_| has_gone_the_distance)),
            WonOn::Judges => [0, 1].map(judges_for),
        };
        let mut score = Score::of(counts);
        let open = Some(self.points).filter(|points| !self.rounds.is_empty() && *points != [0; SIDES]);
        let open = open.or(Some(self.points).filter(|_| rules.won_on == WonOn::Rounds && self.rounds.is_empty()));
        let rounds = self.rounds.iter().map(|(points, _)| *points).chain(open);
        for (number, points) in (1..).zip(rounds).filter(|_| rules.won_on != WonOn::Judges) {
            score.add_period(number, points);
        }
        for (side, row) in score.rows.iter_mut().enumerate() {
            let judges: serde_json::Map<_, _> =
                self.judges_totals().map(|(judge, card)| (judge.clone(), card[side].into())).collect();
            row.stats.extend((!judges.is_empty()).then(|| ("judges".to_owned(), judges.into())));
            let made = self.made.iter().filter(|(kind, made)| rules.loses_at.contains_key(*kind) && made[side] > 0);
            row.stats.extend(made.map(|(kind, made)| (kind.clone(), made[side].into())));
        }
        let verdict = match (&self.stopped, leader(counts)) {
            (Some(stopped), _) => Some(stopped.clone()),
            _ if !has_gone_the_distance => return score,
            (_, Some(side)) if rules.won_on != WonOn::Judges => Some((side, format!("won on {}", rules.won_on))),
            (_, Some(side)) if counts[side] as usize == self.cards.len() => {
                Some((side, "won by unanimous decision".to_owned()))
            }
            (_, Some(side)) => Some((side, "won by split decision".to_owned())),
            _ if closing.winner().is_some() => closing.winner().map(|side| (side, "won by decision".to_owned())),
            _ => self.on_criteria(rules).map(|side| (side, "won on criteria".to_owned())),
        };
        score.is_decided = self.stopped.is_some();
        (score.winner, score.outcome) =
            verdict.map_or((None, Some("draw".to_owned())), |(side, how)| (Some(side), Some(how)));
        if !rules.has_draws {
            score.need_winner(closing, "the bout is level, and cannot be drawn");
        }
        score
    }
}
