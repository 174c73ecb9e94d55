//! The batting and bowling cards of an innings.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Rules;
use super::ball::{Ball, Dismissal, HowOut};
use super::innings::Innings;
use crate::sport::lineup::Lineup;

/// More than any side fields. It bounds the cards of a feed that names somebody new with each ball.
const MAX_PLAYERS: usize = 40;

/// Players stand in the order in which they came on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cards {
    batting: Vec<(String, Batting)>,
    bowling: Vec<(String, Bowling)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Batting {
    runs: u32,
    balls: u32,
    fours: u32,
    sixes: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    out: Option<Out>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Out {
    how: HowOut,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bowler: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fielder: Option<String>,
    /// The side's score then.
    at: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Bowling {
    balls: u32,
    maidens: u32,
    runs: u32,
    wickets: u32,
    wides: u32,
    no_balls: u32,
}

fn line<'a, T: Default>(card: &'a mut Vec<(String, T)>, player: Option<&str>) -> Option<&'a mut T> {
    let player = player?;
    let place = card.iter().position(|(own, _)| own == player).unwrap_or(card.len());
    if place == card.len() && place < MAX_PLAYERS {
        card.push((player.to_owned(), T::default()));
    }
    card.get_mut(place).map(|(_, line)| line)
}

impl Cards {
    pub fn is_out(&self, batter: &str) -> bool {
        let is_out = |line: &Batting| line.out.as_ref().is_some_and(|out| out.how.costs_a_wicket());
        self.batting.iter().any(|(own, line)| own == batter && is_out(line))
    }

    pub fn note(&mut self, ball: &Ball, ends_a_maiden: bool) {
        if let Some(batting) = line(&mut self.batting, ball.batter.as_deref()) {
            batting.runs += ball.runs;
            batting.balls += u32::from(ball.extras.wides == 0);
            batting.fours += u32::from(ball.runs == 4 && !ball.is_all_run);
            batting.sixes += u32::from(ball.runs == 6 && !ball.is_all_run);
            batting.out.take_if(|out| !out.how.costs_a_wicket());
        }
        line(&mut self.batting, ball.non_striker.as_deref());
        if let Some(bowling) = line(&mut self.bowling, ball.bowler.as_deref()) {
            bowling.balls += u32::from(ball.is_legal());
            bowling.maidens += u32::from(ends_a_maiden);
            bowling.runs += ball.conceded();
            bowling.wides += ball.extras.wides;
            bowling.no_balls += ball.extras.no_balls;
        }
    }

    pub fn note_dismissal(&mut self, dismissal: &Dismissal, bowler: Option<&str>, (runs, wickets): (u32, u32)) {
        let bowler = bowler.filter(|_| dismissal.how.is_bowlers());
        if let Some(bowling) = line(&mut self.bowling, bowler) {
            bowling.wickets += 1;
        }
        if let Some(batting) = line(&mut self.batting, dismissal.batter.as_deref()) {
            let bowler = bowler.map(str::to_owned);
            let fielder = dismissal.fielder.clone();
            batting.out = Some(Out { how: dismissal.how, bowler, fielder, at: format!("{runs}/{wickets}") });
        }
    }
}

pub(super) fn of(rules: &Rules, innings: &Innings, lineup: &Lineup) -> Value {
    let batting = innings.cards.batting.iter().map(|(player, Batting { runs, balls, fours, sixes, out })| {
        json!({"player": player, "runs": runs, "balls": balls, "fours": fours, "sixes": sixes, "out": out})
    });
    let bowling = innings.cards.bowling.iter().map(|(player, line)| {
        let Bowling { balls, maidens, runs, wickets, wides, no_balls } = line;
        json!({"player": player, "overs": rules.overs_text(*balls), "maidens": maidens, "runs": runs,
            "wickets": wickets, "wides": wides, "no_balls": no_balls})
    });
    json!({
        "competitor": lineup.competitor(innings.side),
        "super_over": innings.is_super_over,
        "score": innings.text(rules),
        "runs": innings.runs,
        "wickets": innings.wickets,
        "overs": rules.overs_text(innings.balls(rules)),
        "extras": innings.extras,
        "batting": batting.collect::<Value>(),
        "bowling": bowling.collect::<Value>(),
    })
}
