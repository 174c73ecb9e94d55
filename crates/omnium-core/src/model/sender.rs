//! Who sends a command.

use std::fmt;

use super::id::SourceCode;
use super::refusal::{Code, Refusal};
use crate::named_enum;

named_enum! {
    /// Each role can do all that those before it can.
    pub enum Role {
        Viewer = "viewer",
        Scorer = "scorer",
        Operator = "operator",
        Supervisor = "supervisor",
        Admin = "admin",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sender {
    Person {
        name: String,
        role: Role,
        /// Whether they have that role in every competition, and not only in the one at hand.
        is_global: bool,
    },
    Source(SourceCode),
    /// Someone who may fetch feed files, and nothing else.
    Client(String),
    /// Whoever can open the database, applying a settings file without naming themselves.
    Shell,
    /// omnium itself, as with `auto_switch`.
    Omnium,
}

impl Sender {
    pub fn has_role(&self, least: Role) -> bool {
        match self {
            Self::Person { role, .. } => *role >= least,
            Self::Shell => true,
            Self::Source(_) | Self::Client(_) | Self::Omnium => false,
        }
    }

    /// As [`Self::require`], for what belongs to no one competition.
    pub fn require_everywhere(&self, least: Role, result_action: &str) -> Result<(), Refusal> {
        if let Self::Person { name, is_global: false, .. } = self {
            let cause = format!("{name} has no role for all competitions, and cannot {result_action}");
            return Err(Refusal::new(
                Code::Forbidden,
                cause,
                format!("it takes the role {least} for all competitions"),
            ));
        }
        self.require(least, result_action)
    }

    /// Refuses anyone below `least`. `deed` completes "cannot …".
    pub fn require(&self, least: Role, result_action: &str) -> Result<(), Refusal> {
        match self {
            Self::Person { name, role, .. } if *role < least => Err(Refusal::new(
                Code::Forbidden,
                format!("{name} has the role {role}, and cannot {result_action}"),
                format!("it takes the role {least} or above"),
            )),
            Self::Source(source) => Err(Refusal::new(
                Code::Forbidden,
                format!("{source} is a source, and cannot {result_action}"),
                "sources send imports and heartbeats only; use a person's token",
            )),
            Self::Client(name) => Err(Refusal::new(
                Code::Forbidden,
                format!("{name} is a client, and cannot {result_action}"),
                "a client's token is for its feed files only",
            )),
            _ => Ok(()),
        }
    }
}

/// The name in the log. A person's has no `/`, so nobody can pass for a source or for omnium.
impl fmt::Display for Sender {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person { name, .. } => formatter.write_str(name),
            Self::Source(source) => write!(formatter, "source/{source}"),
            Self::Client(name) => write!(formatter, "client/{name}"),
            Self::Shell => formatter.write_str("omnium/shell"),
            Self::Omnium => formatter.write_str("omnium/auto"),
        }
    }
}
