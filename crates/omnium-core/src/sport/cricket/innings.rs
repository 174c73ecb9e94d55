//! One side's turn to bat.

use serde::{Deserialize, Serialize};

use super::ball::{Ball, Dismissal, Extras};
use super::cards::Cards;
use super::{Rules, SUPER_OVER_WICKETS};
use crate::base::error::InputError;
use crate::base::text::quote;
use crate::sport::action::ActionEffect;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Target {
    pub runs: Option<u32>,
    pub balls: Option<u32>,
    pub method: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Close {
    Declared,
    Closed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Innings {
    pub side: usize,
    pub is_super_over: bool,
    pub runs: u32,
    pub wickets: u32,
    pub extras: Extras,
    pub close: Option<Close>,
    /// Limits in place of the format's: a side with fewer players, a chase that was shortened.
    pub own_wickets: Option<u32>,
    pub own_balls: Option<u32>,
    pub cards: Cards,
    over: Over,
}

/// The over in progress, or the last if that is complete.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Over {
    before_it: u32,
    balls: u32,
    conceded: u32,
    bowler: Option<String>,
}

impl Innings {
    pub fn new(side: usize, is_super_over: bool) -> Self {
        Self { side, is_super_over, ..Self::default() }
    }

    pub fn most_wickets(&self, rules: &Rules) -> u32 {
        self.own_wickets.unwrap_or(if self.is_super_over { SUPER_OVER_WICKETS } else { rules.wickets })
    }

    pub fn most_balls(&self, rules: &Rules) -> Option<u32> {
        let overs = if self.is_super_over { 1 } else { rules.overs };
        self.own_balls.or((overs > 0).then(|| overs * rules.balls_per_over))
    }

    pub fn balls(&self, rules: &Rules) -> u32 {
        self.over.before_it * rules.balls_per_over + self.over.balls.min(rules.balls_per_over)
    }

    pub fn is_all_out(&self, rules: &Rules) -> bool {
        self.wickets >= self.most_wickets(rules)
    }

    pub fn is_complete(&self, rules: &Rules) -> bool {
        let is_out_of_balls = self.most_balls(rules).is_some_and(|most| self.balls(rules) >= most);
        self.close.is_some() || self.is_all_out(rules) || is_out_of_balls
    }

    /// `187/4`; `187` when all out; `450/7d` when declared.
    pub fn text(&self, rules: &Rules) -> String {
        match self.close {
            _ if self.is_all_out(rules) && !self.is_super_over => self.runs.to_string(),
            Some(Close::Declared) => format!("{}/{}d", self.runs, self.wickets),
            _ => format!("{}/{}", self.runs, self.wickets),
        }
    }

    pub fn award(&mut self, penalty_runs: u32) {
        self.runs += penalty_runs;
        self.extras.penalty += penalty_runs;
    }

    pub fn check_batting(&self, rules: &Rules) -> Result<(), InputError> {
        match self.close {
            _ if self.is_all_out(rules) => Err(over("the side is all out")),
            Some(_) => Err(over("it is closed")),
            None => Ok(()),
        }
    }

    pub fn bowl(&mut self, rules: &Rules, ball: &Ball) -> Result<ActionEffect, InputError> {
        self.check_batting(rules)?;
        let next = self.over.before_it + u32::from(self.over.balls >= rules.balls_per_over);
        let before_it = ball.over.unwrap_or(next).max(self.over.before_it);
        let is_new_over = before_it > self.over.before_it;
        let in_over = if is_new_over { 0 } else { self.over.balls.min(rules.balls_per_over - 1) };
        if let Some(most) = self.most_balls(rules).filter(|most| before_it * rules.balls_per_over + in_over >= *most) {
            return Err(over(&format!("its {} overs are bowled", rules.overs_text(most))));
        }
        let doubt = self.doubt(ball, is_new_over);
        if is_new_over {
            self.over = Over { before_it, ..Over::default() };
        }
        self.over.balls += u32::from(ball.is_legal());
        self.over.conceded += ball.conceded();
        self.over.bowler.clone_from(&ball.bowler);
        self.runs = self.runs.saturating_add(ball.runs + ball.extras.total());
        self.extras.add(ball.extras);
        let ends_a_maiden = ball.is_legal() && self.over.balls == rules.balls_per_over && self.over.conceded == 0;
        self.cards.note(ball, ends_a_maiden);
        ball.dismissal.iter().for_each(|dismissal| self.dismiss(dismissal, ball.bowler.as_deref()));
        Ok(doubt.map_or(ActionEffect::Counted, ActionEffect::Doubted))
    }

    fn doubt(&self, ball: &Ball, is_new_over: bool) -> Option<InputError> {
        if let Some(batter) = ball.batter.as_deref().filter(|batter| self.cards.is_out(batter)) {
            return Some(InputError::new(format!("{} is out, and cannot bat again", quote(batter)), "mend the batter"));
        }
        let again = ball.bowler.as_deref().filter(|_| is_new_over && ball.bowler == self.over.bowler)?;
        Some(InputError::new(format!("{} cannot bowl two overs running (Law 17.6)", quote(again)), "mend the bowler"))
    }

    pub fn dismiss(&mut self, dismissal: &Dismissal, bowler: Option<&str>) {
        self.wickets += u32::from(dismissal.how.costs_a_wicket());
        self.cards.note_dismissal(dismissal, bowler, (self.runs, self.wickets));
    }
}

fn over(why: &str) -> InputError {
    InputError::new(format!("the innings is over: {why}"), "begin the next innings, or mend an earlier ball")
}
