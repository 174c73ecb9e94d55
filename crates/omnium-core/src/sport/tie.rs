//! A team tie, from its rubbers.

use serde_json::Value;

use super::head_to_head::{Closing, SIDES, Score, leader};
use super::lineup::Lineup;
use super::play::PlayResult;
use crate::model::field::Status;

pub(crate) struct Rubber {
    pub status: Option<Status>,
    /// Which side of the tie won it.
    pub winner: Option<usize>,
}

/// Nothing until a rubber has begun. The tie is over once a side has won most of `best_of`, or all have been played.
pub(crate) fn account(sides: &Value, best_of: u32, rubbers: &[Rubber]) -> Option<PlayResult> {
    let has_begun =
        |rubber: &Rubber| matches!(rubber.status, Some(Status::Live | Status::Interrupted | Status::Finished));
    if !rubbers.iter().any(has_begun) {
        return None;
    }
    let finished = || rubbers.iter().filter(|rubber| rubber.status == Some(Status::Finished));
    let wins: [u32; SIDES] = [0, 1].map(|side| finished().filter(|rubber| rubber.winner == Some(side)).count() as u32);
    let cancelled = rubbers.iter().filter(|rubber| rubber.status == Some(Status::Cancelled)).count() as u32;
    let best_of = best_of.max(rubbers.len() as u32) - cancelled;
    let is_over = wins.iter().any(|wins| *wins > best_of / 2) || finished().count() as u32 == best_of;
    let score = Score { winner: leader(wins).filter(|_| is_over), ..Score::of(wins) };
    Some(PlayResult {
        status: if is_over { Status::Finished } else { Status::Live },
        outcome: (is_over && score.winner.is_none()).then(|| "draw".to_owned()),
        result: score.result(&Lineup::of(sides), &Closing::default(), is_over),
        violations: Vec::new(),
    })
}
