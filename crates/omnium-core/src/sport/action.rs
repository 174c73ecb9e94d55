//! A typed view of one action of play, and the types that say what the rules made of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::play::CommonAction;
use crate::base::error::{InputError, nearest};
use crate::base::text::{quote, snake_case};
use crate::model::parse;

/// The largest number that a member of an action may hold. It is above anything that one action is worth, and low
/// enough that no list of actions can overflow a total.
const MAX_COUNT: i64 = 10_000;

/// The members that an action of any type may have.
const COMMON_MEMBERS: [&str; 7] = ["id", "type", "void", "competitor", "slot", "player", "period"];
/// The members that the rules read, for each type of action that counts even if all of them are left out. A misspelt
/// member of such an action would go unseen, so the scorer is warned of one.
#[rustfmt::skip]
const MEMBERS_BY_TYPE: [(&str, &[&str]); 3] = [
    ("shootout", &["scored"]),
    ("mark", &["mark", "foul", "part"]),
    ("ball", &[
        "batter", "non_striker", "bowler", "runs", "all_run", "wides", "no_balls", "byes", "leg_byes", "penalty",
        "wicket", "out", "fielder", "over",
    ]),
];

/// One row of a fixture's `actions`, such as a goal or a ball.
#[derive(Clone, Copy, Debug)]
pub struct Action<'a>(pub &'a Value);

/// An action that the rules forbid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleViolation {
    /// The action's id.
    pub action: String,
    /// The broken rule, in words.
    pub rule: String,
    pub hint: String,
}

impl RuleViolation {
    pub(crate) fn new(action: &str, InputError { cause, hint }: InputError) -> Self {
        Self { action: action.to_owned(), rule: cause, hint }
    }
}

/// What a family's rules did with an action. For an action that they cannot count at all, they return an `Err` instead.
pub(super) enum ActionEffect {
    Counted,
    /// The action breaks a rule but is counted, since leaving it out would make the score more wrong.
    Doubted(InputError),
    /// The family has no rule for the action's type, so the action is kept and not counted.
    Carried,
}

impl<'a> Action<'a> {
    pub fn id(self) -> &'a str {
        self.0["id"].as_str().unwrap_or_default()
    }

    /// The action's `type` in snake case, whatever letter case and spacing it was sent with.
    pub fn kind(self) -> String {
        snake_case(self.0["type"].as_str().unwrap_or_default())
    }

    /// The id of the competitor that the action names.
    pub(super) fn competitor(self) -> Option<&'a str> {
        self.0["competitor"].as_str()
    }

    /// The format that a `start` or `format` action changes to; `Null` if it is not stated.
    pub(super) fn format(self) -> &'a Value {
        &self.0["format"]
    }

    pub fn is_void(self) -> bool {
        self.0["void"] == true
    }

    /// Whether the action is play: it is not void, and is none of the actions that every sport has, such as `start`.
    pub fn is_play(self) -> bool {
        !self.is_void() && CommonAction::parse(&self.kind()).is_none()
    }

    /// A warning if the action has a member that no rule reads, and that looks meant to be read: a flag, or a name that
    /// is close to a known one.
    pub(crate) fn misspelt_member_warning(self) -> Option<String> {
        let kind = self.kind();
        let (_, known) = MEMBERS_BY_TYPE.iter().find(|(listed, _)| *listed == kind)?;
        let mut unknown = self
            .0
            .as_object()?
            .iter()
            .filter(|(name, _)| !known.contains(&name.as_str()) && !COMMON_MEMBERS.contains(&name.as_str()));
        let (name, _) = unknown.find(|(name, value)| value.is_boolean() || nearest(name, known).is_some())?;
        Some(format!(
            "action {} has {}, which is not counted; a {kind} has: {}",
            quote(self.id()),
            quote(name),
            known.join(", ")
        ))
    }

    pub(super) fn has(self, member: &str) -> bool {
        !self.0[member].is_null()
    }

    pub(super) fn text(self, member: &str) -> Option<String> {
        if !self.has(member) {
            return None;
        }
        parse::key_text(&self.0[member]).ok()
    }

    /// The text of a member that the action must have. `example` goes into the hint if it is missing.
    pub(super) fn require_text(self, member: &str, example: &str) -> Result<String, InputError> {
        self.text(member).ok_or_else(|| {
            InputError::new(format!("it has no {member}"), format!("add {member}, such as {}", quote(example)))
        })
    }

    pub(super) fn flag(self, member: &str) -> Result<Option<bool>, InputError> {
        if !self.has(member) {
            return Ok(None);
        }
        parse::flag(&self.0[member]).map(Some).map_err(|error| error.about(member))
    }

    /// The whole number in a member, if the action has that member.
    pub(super) fn count(self, member: &str) -> Result<Option<u32>, InputError> {
        if !self.has(member) {
            return Ok(None);
        }
        match parse::whole_number(&self.0[member]).map_err(|error| error.about(member))? {
            count @ 0..=MAX_COUNT => Ok(Some(count as u32)),
            count => {
                Err(InputError::new(format!("{member} is {count}"), format!("use a number from 0 to {MAX_COUNT}")))
            }
        }
    }

    /// The action's `points`, which must be one of `allowed`. The action may leave them out if only one value is
    /// allowed.
    pub(super) fn worth(self, allowed: &[u32]) -> Result<u32, InputError> {
        let allowed_text = || allowed.iter().map(u32::to_string).collect::<Vec<_>>().join(" or ");
        match (self.count("points")?, allowed) {
            (None, [only]) => Ok(*only),
            (Some(points), _) if allowed.contains(&points) => Ok(points),
            (Some(points), _) => Err(InputError::new(
                format!("{} is worth {}, not {points}", self.kind(), allowed_text()),
                "mend its points, or its type",
            )),
            (None, _) => {
                Err(InputError::new("it does not say what it is worth", format!("add points: {}", allowed_text())))
            }
        }
    }
}
