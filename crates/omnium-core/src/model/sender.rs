//! The senders of requests, and the roles that say what a person may do.

use std::fmt;

use super::id::SourceCode;
use super::refusal::{Code, Refusal};
use crate::named_enum;

named_enum! {
    /// A person's rights. Each role can do all that the roles before it can.
    pub enum Role {
        Viewer = "viewer",
        Scorer = "scorer",
        Operator = "operator",
        Supervisor = "supervisor",
        Admin = "admin",
    }
}

/// The person or program that a request comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Sender {
    Person {
        name: String,
        role: Role,
        /// Whether the person has the role in every competition, and not only in the one at hand.
        is_global: bool,
    },
    Source(SourceCode),
    /// A client, who may fetch feed files and do nothing else.
    Client(String),
    /// Anyone who can open the database, and applies a settings file without giving a name.
    Shell,
    /// omnium itself, when it acts unasked, as with `auto_switch`.
    Omnium,
}

impl Sender {
    /// Whether the sender has `min_role` or a higher role.
    pub fn has_role(&self, min_role: Role) -> bool {
        match self {
            Self::Person { role, .. } => *role >= min_role,
            Self::Shell => true,
            Self::Source(_) | Self::Client(_) | Self::Omnium => false,
        }
    }

    /// Like [`Self::require`], but the sender must have the role in all competitions. This guards whatever belongs to
    /// no one competition.
    pub fn require_everywhere(&self, min_role: Role, attempt: &str) -> Result<(), Refusal> {
        if let Self::Person { name, is_global: false, .. } = self {
            let cause = format!("{name} has no role for all competitions, and cannot {attempt}");
            return Err(Refusal::new(
                Code::Forbidden,
                cause,
                format!("it takes the role {min_role} for all competitions"),
            ));
        }
        self.require(min_role, attempt)
    }

    /// Refuses a source, a client, or a person whose role is below `min_role`. `attempt` completes "cannot …" in the
    /// refusal.
    pub fn require(&self, min_role: Role, attempt: &str) -> Result<(), Refusal> {
        match self {
            Self::Person { name, role, .. } if *role < min_role => Err(Refusal::new(
                Code::Forbidden,
                format!("{name} has the role {role}, and cannot {attempt}"),
                format!("it takes the role {min_role} or above"),
            )),
            Self::Source(source) => Err(Refusal::new(
                Code::Forbidden,
                format!("{source} is a source, and cannot {attempt}"),
                "sources send imports and heartbeats only; use a person's token",
            )),
            Self::Client(name) => Err(Refusal::new(
                Code::Forbidden,
                format!("{name} is a client, and cannot {attempt}"),
                "a client's token is for its feed files only",
            )),
            _ => Ok(()),
        }
    }
}

/// Writes the sender's name for the log. A person's name has no `/`, so nobody can pass for a source or for omnium.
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
