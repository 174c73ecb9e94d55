//! Who has won a cricket match, and by how much (Law 16).

use serde_json::json;

use super::innings::Innings;
use super::{Game, Rules};
use crate::base::text::counted;
use crate::sport::head_to_head::{Closing, SIDES, Score, leader};

impl Game {
    fn of_side(&self, side: usize) -> impl Iterator<Item = &Innings> {
        self.innings.iter().filter(move |innings| innings.side == side)
    }

    fn total(&self, side: usize) -> u32 {
        self.of_side(side).map(|innings| innings.runs).sum::<u32>() + self.owed[side]
    }

    /// The last innings, and the runs in it that win. These are 0 if penalty runs have put the side ahead already.
    fn chase(&self, rules: &Rules) -> Option<(&Innings, u32)> {
        let last = self.innings.get(SIDES * rules.innings - 1)?;
        let needed = (self.total(1 - last.side) + 1).saturating_sub(self.total(last.side) - last.runs);
        Some((last, self.target.as_ref().and_then(|target| target.runs).unwrap_or(needed)))
    }

    /// The super overs of the last round of them, once both sides have begun.
    fn last_super_overs(&self) -> Option<(&Innings, &Innings)> {
        match self.super_overs.chunks(SIDES).last()? {
            [first, second] => Some((first, second)),
            _ => None,
        }
    }

    pub(super) fn has_reached_target(&self, rules: &Rules) -> bool {
        match self.last_super_overs() {
            Some((first, second)) => second.runs > first.runs,
            None => self.super_overs.is_empty() && self.chase(rules).is_some_and(|(last, needed)| last.runs >= needed),
        }
    }

    pub(super) fn is_tied(&self, rules: &Rules) -> bool {
        self.chase(rules).is_some_and(|(last, needed)| last.is_complete(rules) && last.runs + 1 == needed)
    }

    /// The winner, and the margin in words.
    pub(super) fn winner(&self, rules: &Rules) -> Option<(usize, String)> {
        let Some((last, needed)) = self.chase(rules) else { return self.winner_by_an_innings(rules) };
        let method = self.target.as_ref().and_then(|target| target.method.as_ref());
        let by =
            |margin: String| method.map_or(format!("won by {margin}"), |method| format!("won by {margin} ({method})"));
        if last.runs >= needed {
            return Some((
                last.side,
                by(counted(last.most_wickets(rules).saturating_sub(last.wickets) as usize, "wicket")),
            ));
        }
        if !self.is_tied(rules) {
            return last
                .is_complete(rules)
                .then(|| (1 - last.side, by(counted((needed - 1 - last.runs) as usize, "run"))));
        }
        let (first, second) = self.last_super_overs()?;
        let ahead = [first, second][leader([first.runs, second.runs])?];
        (second.is_complete(rules) || second.runs > first.runs).then(|| (ahead.side, "won in a super over".to_owned()))
    }

    fn winner_by_an_innings(&self, rules: &Rules) -> Option<(usize, String)> {
        let third = self.innings.get(2).filter(|third| third.is_complete(rules))?;
        let short = self.total(1 - third.side).checked_sub(self.total(third.side)).filter(|short| *short > 0)?;
        Some((1 - third.side, format!("won by an innings and {}", counted(short as usize, "run"))))
    }

    pub(in crate::sport) fn score(&self, rules: &Rules, closing: &Closing) -> Score {
        let mut score = Score::default();
        let winner = self.winner(rules);
        let is_tied = self.is_tied(rules);
        let chase = self.chase(rules);
        for (side, row) in score.rows.iter_mut().enumerate() {
            let texts: Vec<String> = self.of_side(side).map(|innings| innings.text(rules)).collect();
            row.score = (!texts.is_empty()).then(|| texts.join(" & "));
            for (number, innings) in (1..).zip(self.of_side(side)) {
                let overs = rules.overs_text(innings.balls(rules));
                row.periods.push(json!({"period": number.to_string(), "score": innings.text(rules), "overs": overs}));
            }
            let super_overs = self.super_overs.chunks(SIDES).last().unwrap_or_default();
            row.tiebreak = super_overs.iter().find(|innings| innings.side == side).map(|innings| innings.text(rules));
            if let Some((_, needed)) = chase.filter(|(last, _)| last.side == side) {
                row.stats.insert("target".to_owned(), needed.into());
            }
            if let Some((runs, overs)) = self.run_rate(rules, side).filter(|_| winner.is_some() || is_tied) {
                row.stats.insert("run_rate".to_owned(), json!({"runs": runs, "balls": overs}));
            }
        }
        score.is_decided = winner.is_some() || (is_tied && !rules.has_super_overs);
        let level = match rules.innings {
            _ if is_tied => "tie",
            1 => "no result",
            _ => "draw",
        };
        let level = (score.is_decided || closing.end.is_some()).then(|| level.to_owned());
        (score.winner, score.outcome) = winner.map_or((None, level), |(side, margin)| (Some(side), Some(margin)));
        score
    }

    /// The runs and balls that count towards net run rate. A side that is all out has used all its overs, and under
    /// a revised target the first side has one run less than it, off the same overs (ICC playing conditions 16.10).
    fn run_rate(&self, rules: &Rules, side: usize) -> Option<(u32, u32)> {
        let (last, needed) = self.chase(rules).filter(|_| rules.innings == 1)?;
        let own = self.of_side(side).next()?;
        let allowed = last.most_balls(rules).unwrap_or(own.balls(rules));
        Some(match self.target.as_ref().and_then(|target| target.runs) {
            Some(_) if side != last.side => (needed - 1, allowed),
            _ => (own.runs, if own.is_all_out(rules) { allowed } else { own.balls(rules) }),
        })
    }
}
