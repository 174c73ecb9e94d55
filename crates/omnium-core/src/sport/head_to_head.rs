//! What all games between two sides share: how they close, and the two rows that they make.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::action::RuleViolation;
use super::lineup::Lineup;
use crate::base::error::InputError;
use crate::model::field::RESULT_ROW;
use crate::model::keyed_list;
use crate::model::mark::Mark;
use crate::named_enum;

pub(super) const SIDES: usize = 2;

named_enum! {
    /// How a side can lose without play deciding it. Each is named by its mark.
    pub(super) enum Forfeit {
        Retired = "RET",
        Absent = "WO",
        Disqualified = "DSQ",
    }
}

/// An `end` action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct End {
    pub action: String,
    pub winner: Option<usize>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Closing {
    pub end: Option<End>,
    pub forfeits: [Option<Forfeit>; SIDES],
}

impl Closing {
    pub fn has_forfeit(&self) -> bool {
        self.forfeits.iter().any(Option::is_some)
    }

    /// The end, if it is left to the score to say who won.
    pub fn by_play(&self) -> Option<&End> {
        self.end.as_ref().filter(|end| end.winner.is_none() && end.reason.is_none() && !self.has_forfeit())
    }

    /// The winner, whatever the score.
    pub fn winner(&self) -> Option<usize> {
        match self.forfeits {
            [Some(_), None] => Some(1),
            [None, Some(_)] => Some(0),
            _ => self.end.as_ref()?.winner,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct SideScore {
    pub score: Option<String>,
    pub tiebreak: Option<String>,
    pub periods: Vec<Value>,
    pub stats: Map<String, Value>,
}

/// Where a game stands by its play alone.
#[derive(Clone, Debug, Default)]
pub(super) struct Score {
    pub rows: [SideScore; SIDES],
    /// Whether the rules have ended it, with no `end` needed.
    pub is_decided: bool,
    pub winner: Option<usize>,
    pub outcome: Option<String>,
    /// A rule that the actions break together, and not one by one.
    pub violation: Option<RuleViolation>,
}

impl Score {
    pub fn of(scores: [u32; SIDES]) -> Self {
        Self {
            rows: scores.map(|score| SideScore { score: Some(score.to_string()), ..SideScore::default() }),
            ..Self::default()
        }
    }

    pub fn add_period(&mut self, name: impl ToString, scores: [u32; SIDES]) {
        for (row, score) in self.rows.iter_mut().zip(scores) {
            row.periods.push(json!({"period": name.to_string(), "score": score.to_string()}));
        }
    }

    /// For a game that must have a winner, and was ended without one.
    pub fn need_winner(&mut self, closing: &Closing, cause: &str) {
        let hint = "play on, or give the end the winner as its competitor, or a reason";
        let end = closing.by_play().filter(|_| self.winner.is_none());
        self.violation =
            self.violation.take().or(end.map(|end| RuleViolation::new(&end.action, InputError::new(cause, hint))));
    }

    /// Lays what was declared over what was played.
    pub fn close(&mut self, closing: &Closing) {
        let declared = closing.winner();
        if closing.has_forfeit() || declared.is_some_and(|winner| Some(winner) != self.winner) {
            self.winner = declared;
            self.outcome = match closing.forfeits.iter().flatten().next() {
                Some(Forfeit::Absent) => Some("walkover".to_owned()),
                Some(Forfeit::Retired) => Some("won by retirement".to_owned()),
                Some(Forfeit::Disqualified) if declared.is_some() => Some("won by disqualification".to_owned()),
                Some(Forfeit::Disqualified) => Some("both disqualified".to_owned()),
                None => Some("awarded".to_owned()),
            };
        }
        if closing.forfeits.contains(&Some(Forfeit::Absent)) {
            self.rows = <[SideScore; SIDES]>::default();
        }
        self.outcome = closing.end.as_ref().and_then(|end| end.reason.clone()).or(self.outcome.take());
    }

    pub fn result(self, lineup: &Lineup, closing: &Closing, is_over: bool) -> Vec<Value> {
        let winner = self.winner;
        let row = |(side, (competitor, row)): (usize, (&str, SideScore))| {
            let members = [
                ("competitor", Some(competitor.into())),
                ("score", row.score.map(Value::from)),
                ("winner", is_over.then(|| (winner == Some(side)).into())),
                ("irm", closing.forfeits[side].map(|mark| mark.name().into())),
                ("tiebreak", row.tiebreak.map(Value::from)),
                ("periods", (!row.periods.is_empty()).then(|| row.periods.into())),
                ("stats", (!row.stats.is_empty()).then(|| row.stats.into())),
            ];
            result_row(members)
        };
        lineup.competitors().zip(self.rows).enumerate().map(row).collect()
    }
}

/// A row in the one spelling that stated rows are stored in.
pub(super) fn result_row(members: impl IntoIterator<Item = (&'static str, Option<Value>)>) -> Value {
    let mut row: Map<_, _> = members.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
    row.values_mut().for_each(Value::sort_all_objects);
    keyed_list::order_members(&RESULT_ROW, &mut row);
    row.into()
}

pub(super) fn leader<T: Ord>(scores: [T; SIDES]) -> Option<usize> {
    match scores[0].cmp(&scores[1]) {
        Ordering::Greater => Some(0),
        Ordering::Less => Some(1),
        Ordering::Equal => None,
    }
}

fn leader_by(rows: &[Value], member: &str) -> Option<usize> {
    let [one, other] = rows else { return None };
    let mark = |row: &Value| Mark::parse(row[member].as_str()?);
    leader([mark(one)?, mark(other)?])
}

/// Which of a finished duel's two rows won: as stated, else by rank, else by a mark against the other, else by score.
pub(crate) fn winner_of(rows: &[Value], higher_wins: bool) -> Option<usize> {
    let [one, other] = rows else { return None };
    if one["winner"].is_boolean() && one["winner"] == other["winner"] {
        return None;
    }
    let by_rank = || leader([other["rank"].as_u64()?, one["rank"].as_u64()?]);
    let by_score = || leader_by(rows, "score").or_else(|| leader_by(rows, "tiebreak")).filter(|_| higher_wins);
    leader([one, other].map(|row| row["winner"] == true))
        .or_else(by_rank)
        .or_else(|| leader([one, other].map(|row| row["irm"].is_null())))
        .or_else(by_score)
}

/// A stated winner whom the stated score has losing.
pub(crate) fn contradiction(rows: &[Value]) -> Option<String> {
    let winner = leader([rows.first()?, rows.get(1)?].map(|row| row["winner"] == true))?;
    let member = if rows[0]["score"] == rows[1]["score"] { "tiebreak" } else { "score" };
    let ahead = leader_by(rows, member).filter(|_| rows.iter().all(|row| row["irm"].is_null()))?;
    let [name, own, other] = [&rows[winner]["competitor"], &rows[winner][member], &rows[ahead][member]]
        .map(|value| value.as_str().unwrap_or_default());
    (ahead != winner).then(|| format!("{name} is the winner with a {member} of {own} against {other}"))
}
