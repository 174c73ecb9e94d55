//! One competitor's line in a table, added up over some of a group's matches.

use serde_json::Value;

use super::Rules;
use crate::model::field::{BuiltinField, Status};
use crate::model::keyed_list;
use crate::model::record::Published;
use crate::model::rows::ResultRow;
use crate::sport::rules::FamilyRules;
use crate::sport::winner_of;
use crate::{named_enum, sport};

/// The scale of ratios. They are compared in billionths, which is finer than the gap between any two that a group can
/// give.
const SCALE: i128 = 1_000_000_000;
/// The length of an over in a match whose format is not known.
const DEFAULT_BALLS_PER_OVER: u32 = 6;

named_enum! {
    /// A figure by which a table can be ordered.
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

/// A fixture between two sides that counts in a table.
pub(super) struct Match<'a> {
    pub sides: [&'a str; 2],
    rows: [ResultRow<'a>; 2],
    winner: Option<usize>,
    /// Whether the match went to a shoot-out or to its last set.
    is_close: bool,
    has_no_result: bool,
    balls_per_over: u32,
}

impl<'a> Match<'a> {
    /// The match that a fixture makes, or `None` if the fixture does not count yet, or at all.
    pub fn of(table: &Rules, rules: Option<&sport::Rules>, fixture: &'a Published) -> Option<Self> {
        let has_no_result =
            fixture.status() == Some(Status::Abandoned) || fixture.text(BuiltinField::Outcome) == Some("no result");
        let counts = if has_no_result { table.no_result.is_some() } else { fixture.status() == Some(Status::Finished) };
        if !counts {
            return None;
        }
        // A match that was abandoned before it had a result is read from its sides, as rows with only a competitor.
        let field = if has_no_result && fixture.rows(BuiltinField::Result).is_empty() {
            BuiltinField::Sides
        } else {
            BuiltinField::Result
        };
        let both @ [one, other] = fixture.rows(field) else { return None };
        let one = ResultRow(one);
        let other = ResultRow(other);
        let is_close = match rules.map(|rules| &rules.family) {
            Some(FamilyRules::Sets(sets)) => score_of(one) + score_of(other) == i128::from(sets.best_of),
            _ => one.tiebreak().is_some(),
        };
        let balls_per_over = match rules.map(|rules| &rules.family) {
            Some(FamilyRules::Cricket(cricket)) => cricket.balls_per_over,
            _ => DEFAULT_BALLS_PER_OVER,
        };
        Some(Self {
            sides: [one.competitor()?, other.competitor()?],
            rows: [one, other],
            winner: winner_of(both, rules.is_none_or(sport::Rules::is_higher_better)),
            is_close,
            has_no_result,
            balls_per_over,
        })
    }
}

/// The whole number in a value of `stats` or `periods`, which may be a number or text. Anything else counts as 0.
fn number(value: &Value) -> i128 {
    match value.as_str() {
        Some(text) => number_in_text(text),
        None => value.as_i64().and_then(|number| i32::try_from(number).ok()).unwrap_or(0).into(),
    }
}

/// The whole number that `text` is, or the runs of a score such as `187/4`. Anything else counts as 0.
fn number_in_text(text: &str) -> i128 {
    text.split('/').next().and_then(|runs| runs.parse::<i32>().ok()).unwrap_or(0).into()
}

fn score_of(row: ResultRow<'_>) -> i128 {
    row.score().map_or(0, number_in_text)
}

/// One competitor's totals. Each pair holds the total for the competitor, then the total against.
#[derive(Default)]
pub(super) struct TableLine {
    won: u32,
    drawn: u32,
    lost: u32,
    no_result: u32,
    points: u32,
    score: [i128; 2],
    /// The sums of the scores of all periods, such as the points of all sets.
    in_periods: [i128; 2],
    /// The runs that count towards net run rate, off the balls in `balls`.
    runs: [i128; 2],
    balls: [i128; 2],
    /// The length of an over in the matches that those were bowled in.
    balls_per_over: i128,
    fair_play: i128,
}

/// A ratio in billionths. A positive number over 0 gives `i128::MAX`, which beats every other ratio.
fn ratio(dividend: i128, divisor: i128) -> i128 {
    (dividend * SCALE).checked_div(divisor).unwrap_or(if dividend > 0 { i128::MAX } else { 0 })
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
                None if game.rows[side].irm().is_none() => (&mut line.drawn, rules.draw),
                _ if game.rows[side].irm().is_some() => (&mut line.lost, 0),
                _ => (&mut line.lost, if game.is_close { rules.close_loss } else { rules.loss }),
            };
            *count += 1;
            line.points += points;
            line.fair_play += number(&game.rows[side].stats()["fair_play"]);
            if game.has_no_result {
                continue;
            }
            line.balls_per_over = game.balls_per_over.into();
            for (direction, row) in [game.rows[side], game.rows[1 - side]].into_iter().enumerate() {
                line.score[direction] += score_of(row);
                line.in_periods[direction] +=
                    keyed_list::rows(row.periods()).iter().map(|period| number(&period["score"])).sum::<i128>();
                line.runs[direction] += number(&row.stats()["run_rate"]["runs"]);
                line.balls[direction] += number(&row.stats()["run_rate"]["balls"]);
            }
        }
        line
    }

    /// The line's figure for a criterion. Higher is better.
    pub fn measure(&self, criterion: Criterion) -> i128 {
        let rate = |direction: usize| {
            (self.runs[direction] * self.balls_per_over * SCALE).checked_div(self.balls[direction]).unwrap_or(0)
        };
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

    /// Writes the usual columns into `row`, and one more for each further criterion in the table's order.
    pub fn write(&self, rules: &Rules, row: &mut Value) {
        row["played"] = (self.won + self.drawn + self.lost + self.no_result).into();
        row["won"] = self.won.into();
        row["drawn"] = self.drawn.into();
        row["lost"] = self.lost.into();
        if rules.no_result.is_some() {
            row["no_result"] = self.no_result.into();
        }
        row["for"] = (self.score[0] as i64).into();
        row["against"] = (self.score[1] as i64).into();
        row["difference"] = ((self.score[0] - self.score[1]) as i64).into();
        row["points"] = self.points.into();
        for tie_break in rules.order.iter().filter(|tie_break| !tie_break.is_head_to_head) {
            let measure = self.measure(tie_break.criterion);
            row[tie_break.criterion.name()] = match tie_break.criterion {
                Criterion::Ratio | Criterion::PeriodRatio | Criterion::NetRunRate => thousandths(measure).into(),
                Criterion::PeriodDifference | Criterion::FairPlay => (measure as i64).into(),
                _ => continue,
            };
        }
    }
}

/// Writes a ratio with three decimals, or `MAX` for one whose divisor was 0.
fn thousandths(billionths: i128) -> String {
    if billionths == i128::MAX {
        return "MAX".to_owned();
    }
    let rounded = (billionths.abs() + SCALE / 2_000) / (SCALE / 1_000);
    format!("{}{}.{:03}", if billionths < 0 && rounded > 0 { "-" } else { "" }, rounded / 1_000, rounded % 1_000)
}
