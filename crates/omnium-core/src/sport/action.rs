//! One thing that happened in play, and what the rules made of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::play::CommonAction;
use crate::base::error::{InputError, nearest};
use crate::base::text::{quote, snake_case};
use crate::model::parse;

/// Above anything that one action is worth, and low enough that no list of actions can overflow a total.
const MAX_COUNT: i64 = 10_000;

const COMMON: [&str; 7] = ["id", "type", "void", "competitor", "slot", "player", "period"];
/// The actions that count even if all their members are left out, so that a slip in one would go unseen.
#[rustfmt::skip]
const READ: [(&str, &[&str]); 3] = [
    ("shootout", &["scored"]),
    ("mark", &["mark", "foul", "part"]),
    ("ball", &[
        "batter", "non_striker", "bowler", "runs", "all_run", "wides", "no_balls", "byes", "leg_byes", "penalty", "wicket",
        "out", "fielder", "over",
    ]),
];

#[derive(Clone, Copy, Debug)]
pub struct Action<'a>(pub &'a Value);

/// An action that the rules forbid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleViolation {
    pub action: String,
    pub rule: String,
    pub hint: String,
}

impl RuleViolation {
    pub(crate) fn new(action: &str, InputError { cause, hint }: InputError) -> Self {
        Self { action: action.to_owned(), rule: cause, hint }
    }
}

/// What a family did with an action. One that it cannot count at all is an `Err`.
pub(super) enum ActionEffect {
    Counted,
    /// It breaks a rule, and leaving it out would make the score more wrong than counting it.
    Doubted(InputError),
    /// The family has no rule for its type.
    Carried,
}

impl<'a> Action<'a> {
    pub fn id(self) -> &'a str {
        self.0["id"].as_str().unwrap_or_default()
    }

    /// Its type, whatever the letter case and spacing.
    pub fn kind(self) -> String {
        snake_case(self.0["type"].as_str().unwrap_or_default())
    }

    pub fn is_void(self) -> bool {
        self.0["void"] == true
    }

    /// Whether it stands, and is none of the actions that every sport has.
    pub fn is_play(self) -> bool {
        !self.is_void() && CommonAction::parse(&self.kind()).is_none()
    }

    /// A member that no rule reads, and that looks as if one was meant to.
    pub(crate) fn slip(self) -> Option<String> {
        let kind = self.kind();
        let (_, read) = READ.iter().find(|(own, _)| *own == kind)?;
        let mut strange = self
            .0
            .as_object()?
            .iter()
            .filter(|(name, _)| !read.contains(&name.as_str()) && !COMMON.contains(&name.as_str()));
        let (name, _) = strange.find(|(name, value)| value.is_boolean() || nearest(name, read).is_some())?;
        Some(format!(
            "action {} has {}, which is not counted; a {kind} has: {}",
            quote(self.id()),
            quote(name),
            read.join(", ")
        ))
    }

    pub(super) fn has(self, member: &str) -> bool {
        !self.0[member].is_null()
    }

    pub(super) fn text(self, member: &str) -> Option<String> {
        self.has(member).then(|| parse::key_text(&self.0[member]).ok()).flatten()
    }

    pub(super) fn need_text(self, member: &str, example: &str) -> Result<String, InputError> {
        let missing =
            || InputError::new(format!("it has no {member}"), format!("add {member}, such as {}", quote(example)));
        self.text(member).ok_or_else(missing)
    }

    pub(super) fn flag(self, member: &str) -> Result<Option<bool>, InputError> {
        self.has(member).then(|| parse::flag(&self.0[member]).map_err(|fault| fault.about(member))).transpose()
    }

    pub(super) fn count(self, member: &str) -> Result<Option<u32>, InputError> {
        let read = || match parse::whole_number(&self.0[member]).map_err(|fault| fault.about(member))? {
            count @ 0..=MAX_COUNT => Ok(count as u32),
            count => {
                Err(InputError::new(format!("{member} is {count}"), format!("use a number from 0 to {MAX_COUNT}")))
            }
        };
        self.has(member).then(read).transpose()
    }

    /// Its `points`, which it may leave out if its type has only one worth.
    pub(super) fn worth(self, allowed: &[u32]) -> Result<u32, InputError> {
        let choice = || allowed.iter().map(u32::to_string).collect::<Vec<_>>().join(" or ");
        match (self.count("points")?, allowed) {
            (None, [only]) => Ok(*only),
            (Some(points), _) if allowed.contains(&points) => Ok(points),
            (Some(points), _) => Err(InputError::new(
                format!("{} is worth {}, not {points}", self.kind(), choice()),
                "mend its points, or its type",
            )),
            (None, _) => Err(InputError::new("it does not say what it is worth", format!("add points: {}", choice()))),
        }
    }
}
