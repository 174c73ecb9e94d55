//! The fold: a fixture's actions, one by one, into its status, result and outcome.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action::{Action, ActionEffect, RuleViolation};
use super::catalogue::Sport;
use super::head_to_head::{Closing, End, Forfeit, SIDES, Score};
use super::lineup::Lineup;
use super::rules::{FamilyRules, FormatChoice, Rules};
use super::{Family, bout, cricket, measured, sets, timed};
use crate::base::error::InputError;
use crate::model::field::Status;
use crate::named_enum;

/// Enough to show what is wrong. A feed whose every action is wrong must not make the record large.
const MAX_BREACHES: usize = 20;

named_enum! {
    /// The actions that every sport has.
    pub(super) enum CommonAction {
        Start = "start",
        End = "end",
        Format = "format",
        Suspend = "suspend",
        Resume = "resume",
        Abandon = "abandon",
        Retire = "retire",
        Walkover = "walkover",
        Disqualify = "disqualify",
    }
}

/// A fold part of the way through. It can be stored, and carried on with the actions that follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Play {
    choice: FormatChoice,
    lineup: Lineup,
    game: Game,
    has_started: bool,
    /// Interrupted or abandoned.
    halt: Option<Status>,
    closing: Closing,
    #[serde(rename = "breaches")]
    violations: Vec<RuleViolation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Game {
    Timed(timed::Game),
    Sets(sets::Game),
    Cricket(cricket::Game),
    Bout(bout::Game),
    Measured(measured::Game),
}

/// What the actions amount to.
#[derive(Clone, Debug, PartialEq)]
pub struct PlayResult {
    pub status: Status,
    pub result: Vec<Value>,
    pub outcome: Option<String>,
    pub violations: Vec<RuleViolation>,
}

impl Play {
    pub(crate) fn new(sport: &Sport, choice: FormatChoice, lineup: Lineup) -> Self {
        let game = match sport.family {
            Family::Timed => Game::Timed(timed::Game::default()),
            Family::Sets => Game::Sets(sets::Game::default()),
            Family::Cricket => Game::Cricket(cricket::Game::default()),
            Family::Bout => Game::Bout(bout::Game::default()),
            Family::Measured => Game::Measured(measured::Game::default()),
        };
        Self {
            choice,
            lineup,
            game,
            has_started: false,
            halt: None,
            closing: Closing::default(),
            violations: Vec::new(),
        }
    }

    /// Whether the actions hold a `start`, without which they are no full account.
    pub(crate) fn has_started(&self) -> bool {
        self.has_started
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.closing.end.is_some()
    }

    pub(crate) fn rules(&self, sport: &Sport) -> Result<Rules, InputError> {
        sport.rules(&self.choice).map(Cow::into_owned)
    }

    /// Returns the breaches among these actions. A `start` counts from the beginning, wherever it stands in the list.
    pub(crate) fn take_all(&mut self, sport: &Sport, actions: &[Value]) -> Result<Vec<RuleViolation>, InputError> {
        let mut rules = self.rules(sport)?;
        let standing = actions.iter().map(Action).filter(|action| !action.is_void());
        let (starts, rest): (Vec<_>, Vec<_>) =
            standing.map(|action| (action, action.kind())).partition(|(_, kind)| kind == CommonAction::Start.name());
        let mut violations = Vec::new();
        for (action, kind) in starts.into_iter().chain(rest) {
            let fault = match self.take(sport, &mut rules, action, &kind) {
                Ok(ActionEffect::Counted | ActionEffect::Carried) => self.lineup.check_players(action).err(),
                Ok(ActionEffect::Doubted(fault)) | Err(fault) => Some(fault),
            };
            violations.extend(fault.map(|fault| RuleViolation::new(action.id(), fault)));
        }
        self.violations.extend(violations.iter().take(MAX_BREACHES.saturating_sub(self.violations.len())).cloned());
        Ok(violations)
    }

    fn take(
        &mut self,
        sport: &Sport,
        rules: &mut Rules,
        action: Action<'_>,
        kind: &str,
    ) -> Result<ActionEffect, InputError> {
        let is_duel = sport.family != Family::Measured;
        match CommonAction::parse(kind) {
            Some(CommonAction::Start) if self.has_started => {}
            Some(CommonAction::Start) => {
                self.has_started = true;
                self.change_format(sport, rules, action)?;
            }
            Some(CommonAction::Format) if action.has("format") => self.change_format(sport, rules, action)?,
            Some(CommonAction::Format) => {
                return Err(InputError::new("it has no format", "add format, such as {\"best_of\":3}"));
            }
            Some(CommonAction::End) => {
                let winner = if is_duel { self.lineup.find(action, SIDES)? } else { None };
                self.closing.end = Some(End { action: action.id().to_owned(), winner, reason: action.text("reason") });
            }
            Some(CommonAction::Suspend) => self.halt = Some(Status::Interrupted),
            Some(CommonAction::Abandon) => self.halt = Some(Status::Abandoned),
            Some(CommonAction::Resume) => self.halt = None,
            Some(CommonAction::Retire) if is_duel => self.forfeit(rules, action, Forfeit::Retired)?,
            Some(CommonAction::Disqualify) if is_duel => self.forfeit(rules, action, Forfeit::Disqualified)?,
            Some(CommonAction::Walkover) if is_duel => {
                self.forfeit(rules, action, Forfeit::Absent)?;
                self.has_started = true;
            }
            _ => return self.play(rules, action, kind),
        }
        Ok(ActionEffect::Counted)
    }

    fn change_format(&mut self, sport: &Sport, rules: &mut Rules, action: Action<'_>) -> Result<(), InputError> {
        let choice = self.choice.then(FormatChoice::read(&action.0["format"])?);
        *rules = sport.rules(&choice)?.into_owned();
        self.choice = choice;
        Ok(())
    }

    fn forfeit(&mut self, rules: &Rules, action: Action<'_>, how: Forfeit) -> Result<(), InputError> {
        let side = self.lineup.need(action, SIDES)?;
        if how != Forfeit::Disqualified && self.score(rules).is_some_and(|score| score.is_decided) {
            return Err(InputError::new("the match is already decided", "void the action that decided it first"));
        }
        self.closing.forfeits[side] = Some(how);
        Ok(())
    }

    fn play(&mut self, rules: &Rules, action: Action<'_>, kind: &str) -> Result<ActionEffect, InputError> {
        let lineup = &mut self.lineup;
        let taken = match (&mut self.game, &rules.family) {
            (Game::Timed(game), FamilyRules::Timed(rules)) => game.take(rules, action, kind, lineup),
            (Game::Sets(game), FamilyRules::Sets(rules)) => game.take(rules, action, kind, lineup),
            (Game::Cricket(game), FamilyRules::Cricket(rules)) => game.take(rules, action, kind, lineup),
            (Game::Bout(game), FamilyRules::Bout(rules)) => game.take(rules, action, kind, lineup),
            (Game::Measured(game), FamilyRules::Measured(rules)) => game.take(rules, action, kind, lineup),
            _ => Ok(ActionEffect::Carried),
        }?;
        if matches!(taken, ActionEffect::Counted) && self.halt == Some(Status::Interrupted) {
            self.halt = None;
        }
        Ok(taken)
    }

    fn score(&self, rules: &Rules) -> Option<Score> {
        let closing = &self.closing;
        let mut score = match (&self.game, &rules.family) {
            (Game::Timed(game), FamilyRules::Timed(rules)) => game.score(rules, closing),
            (Game::Sets(game), FamilyRules::Sets(rules)) => return Some(game.score(rules, closing)),
            (Game::Cricket(game), FamilyRules::Cricket(rules)) => game.score(rules, closing),
            (Game::Bout(game), FamilyRules::Bout(rules)) => game.score(rules, closing),
            _ => return None,
        };
        score.close(closing);
        Some(score)
    }

    /// Whether play is over by a word, and not by the score, so that nothing more is to be played.
    pub(crate) fn is_closed(&self) -> bool {
        self.has_ended() || self.closing.has_forfeit() || self.halt == Some(Status::Abandoned)
    }

    pub(crate) fn account(&self, sport: &Sport) -> Result<PlayResult, InputError> {
        let rules = self.rules(sport)?;
        let mut score = self.score(&rules);
        let is_abandoned = self.halt == Some(Status::Abandoned) && self.closing.winner().is_none();
        let is_decided = score.as_ref().is_some_and(|score| score.is_decided);
        let is_over = is_decided || self.closing.has_forfeit() || (self.has_ended() && !is_abandoned);
        let status = if is_over { Status::Finished } else { self.halt.unwrap_or(Status::Live) };
        let violation = score.as_mut().and_then(|score| score.violation.take()).filter(|_| !is_abandoned);
        let reason = self.closing.end.as_ref().and_then(|end| end.reason.clone());
        let outcome = score.as_mut().and_then(|score| score.outcome.take()).filter(|_| is_over).or(reason);
        let result = match (score, &self.game, &rules.family) {
            (Some(score), ..) => score.result(&self.lineup, &self.closing, is_over),
            (None, Game::Measured(game), FamilyRules::Measured(rules)) => game.result(rules, &self.lineup, is_over),
            _ => Vec::new(),
        };
        Ok(PlayResult {
            status,
            result,
            outcome,
            violations: self.violations.iter().cloned().chain(violation).collect(),
        })
    }

    pub(super) fn scorecard(&self, sport: &Sport) -> Option<Value> {
        match (&self.game, &self.rules(sport).ok()?.family) {
            (Game::Cricket(game), FamilyRules::Cricket(rules)) => game.scorecard(rules, &self.lineup),
            _ => None,
        }
    }

    /// Every type of action that means something here.
    pub(crate) fn action_types(rules: &Rules) -> Vec<String> {
        CommonAction::NAMES.iter().map(ToString::to_string).chain(rules.action_types()).collect()
    }
}
