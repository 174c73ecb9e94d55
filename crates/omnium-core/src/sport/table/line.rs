//! One competitor's record over some of a group's matches.

use serde_json::Value;

use super::Rules;
use crate::model::field::{BuiltinField, Status};
use crate::model::keyed_list;
use crate::model::record::Published;
use crate::sport::rules::FamilyRules;
use crate::sport::winner_of;
use crate::{named_enum, sport};

/// Ratios are compared in billionths, which is finer than any two that a group can give.
const SCALE: i128 = 1_000_000_000;
const BALLS_PER_OVER: i128 = 6;

named_enum! {
    pub(super) enum Criterion {
        Points = "points",
        Wins = "wins",
        Difference = "difference",
        For = "for",
        FewestAgainst = "fewest_against",
        Ratio = "ratio",
        PeriodDifference = "period_difference",
        PeriodRatio = "period_ratio",
        NetRunRate = "net_run_rate",
        FairPlay = "fair_play",
    }
}

pub(super) struct Match<'a> {
    pub sides: [&'a str; 2],
    rows: [&'a Value; 2],
    winner: Option<usize>,
    is_close: bool,
    has_no_result: bool,
}

impl<'a> Match<'a> {
    /// `None` for a fixture that does not count yet, or at all.
    pub fn of(table: &Rules, rules: Option<&sport::Rules>, fixture: &'a Published) -> Option<Self> {
        let has_no_result =
            fixture.status() == Some(Status::Abandoned) || fixture.text(BuiltinField::Outcome) == Some("no result");
        let counts = if has_no_result { table.no_result.is_some() } else { fixture.status() == Some(Status::Finished) };
        let field = if has_no_result && fixture.rows(BuiltinField::Result).is_empty() {
            BuiltinField::Sides
        } else {
            BuiltinField::Result
        };
        let all @ [one, other] = fixture.rows(field) else { return None };
        let went_the_distance = match rules.map(|rules| &rules.family) {
            Some(FamilyRules::Sets(sets)) => {
                number(&one["score"]) + number(&other["score"]) == i128::from(sets.best_of)
            }
            _ => !one["tiebreak"].is_null(),
        };
        counts.then_some(Self {
            sides: [one["competitor"].as_str()?, other["competitor"].as_str()?],
            rows: [one, other],
            winner: winner_of(all, rules.is_none_or(sport::Rules::is_higher_better)),
            is_close: went_the_distance,
            has_no_result,
        })
    }
}

/// A whole number, or the runs of `187/4`. Anything else adds nothing.
fn number(value: &Value) -> i128 {
    let text = || value.as_str()?.split('/').next()?.parse::<i32>().ok();
    value.as_i64().and_then(|number| i32::try_from(number).ok()).or_else(text).unwrap_or(0).into()
}

/// Each pair is for and against.
#[derive(Default)]
pub(super) struct TableLine {
    won: u32,
    drawn: u32,
    lost: u32,
    no_result: u32,
    points: u32,
    score: [i128; 2],
    in_periods: [i128; 2],
    runs: [i128; 2],
    balls: [i128; 2],
    fair_play: i128,
}

fn ratio(over: i128, under: i128) -> i128 {
    (over * SCALE).checked_div(under).unwrap_or(if over > 0 { i128::MAX } else { 0 })
}

impl TableLine {
    pub fn of<'a>(rules: &Rules, competitor: &str, matches: impl Iterator<Item = &'a Match<'a>>) -> Self {
        let mut line = Self::default();
        for game in matches {
            let Some(side) = game.sides.iter().position(|side| *side == competitor) else { continue };
            let (count, points) = match game.winner {
                _ if game.has_no_result => (&mut line.no_result, rules.no_result.unwrap_or(0)),
                Some(winner) if winner == side => {
                    (&mut line.won, if game.is_close { rules.close_win } else { rules.win })
                }
                None if game.rows[side]["irm"].is_null() => (&mut line.drawn, rules.draw),
                _ if !game.rows[side]["irm"].is_null() => (&mut line.lost, 0),
                _ => (&mut line.lost, if game.is_close { rules.close_loss } else { rules.loss }),
            };
            *count += 1;
            line.points += points;
            line.fair_play += number(&game.rows[side]["stats"]["fair_play"]);
            for (way, row) in
                [game.rows[side], game.rows[1 - side]].into_iter().enumerate().filter(|_| !game.has_no_result)
            {
                line.score[way] += number(&row["score"]);
                line.in_periods[way] +=
                    keyed_list::rows(&row["periods"]).iter().map(|period| number(&period["score"])).sum::<i128>();
                line.runs[way] += number(&row["stats"]["run_rate"]["runs"]);
                line.balls[way] += number(&row["stats"]["run_rate"]["balls"]);
            }
        }
        line
    }

    /// Higher is better.
    pub fn measure(&self, criterion: Criterion) -> i128 {
        let rate = |way: usize| (self.runs[way] * BALLS_PER_OVER * SCALE).checked_div(self.balls[way]).unwrap_or(0);
        match criterion {
            Criterion::Points => self.points.into(),
            Criterion::Wins => self.won.into(),
            Criterion::Difference => self.score[0] - self.score[1],
            Criterion::For => self.score[0],
            Criterion::FewestAgainst => -self.score[1],
            Criterion::Ratio => ratio(self.score[0], self.score[1]),
            Criterion::PeriodDifference => self.in_periods[0] - self.in_periods[1],
            Criterion::PeriodRatio => ratio(self.in_periods[0], self.in_periods[1]),
            Criterion::NetRunRate => rate(0) - rate(1),
            Criterion::FairPlay => self.fair_play,
        }
    }

    /// The usual columns, and one for each further criterion that the order has.
    pub fn write(&self, rules: &Rules, row: &mut Value) {
        let counts = [("won", self.won), ("drawn", self.drawn), ("lost", self.lost)];
        row["played"] = (self.won + self.drawn + self.lost + self.no_result).into();
        for (name, count) in counts.into_iter().chain(rules.no_result.map(|_| ("no_result", self.no_result))) {
            row[name] = count.into();
        }
        let scores =
            [("for", self.score[0]), ("against", self.score[1]), ("difference", self.score[0] - self.score[1])];
        scores.into_iter().for_each(|(name, score)| row[name] = (score as i64).into());
        row["points"] = self.points.into();
        for step in rules.order.iter().filter(|step| !step.is_head_to_head) {
            let measure = self.measure(step.criterion);
            row[step.criterion.name()] = match step.criterion {
                Criterion::Ratio | Criterion::PeriodRatio | Criterion::NetRunRate => thousandths(measure).into(),
                Criterion::PeriodDifference | Criterion::FairPlay => (measure as i64).into(),
                _ => continue,
            };
        }
    }
}

fn thousandths(billionths: i128) -> String {
    if billionths == i128::MAX {
        return "MAX".to_owned();
    }
    let rounded = (billionths.abs() + SCALE / 2_000) / (SCALE / 1_000);
    format!("{}{}.{:03}", if billionths < 0 && rounded > 0 { "-" } else { "" }, rounded / 1_000, rounded % 1_000)
}
