//! What a sequence is made of. The generator, the model and the driver share these words and nothing else.

use std::collections::BTreeMap;

use serde_json::Value;

pub type Name = &'static str;

/// Values by field. `Null` is a cleared field, and a `result` is an object of rows by competitor.
pub type Fields = BTreeMap<Name, Value>;

pub const HAND: Name = "hand";
pub const DERIVED: Name = "derived";
pub const EVERY_OTHER: Name = "*";

/// In declared order. Each is named for what orders its claims.
pub const SOURCES: [Name; 3] = ["number", "time", "arrival"];
pub const COMPETITORS: [Name; 2] = ["home", "away"];
pub const GROUPS: [Name; 2] = ["schedule", "result"];
pub const SCHEDULE_FIELDS: [Name; 5] = ["sport", "event", "awards", "venue", "stage"];
/// Those of the schedule that the lock holds too.
pub const PLACING_FIELDS: [Name; 4] = ["sport", "event", "awards", "stage"];
pub const RESULT_FIELDS: [Name; 3] = ["status", "result", "outcome"];

pub const FINAL: Name = "final";
pub const FRIENDLY: Name = "friendly";
pub const FIXTURES: [Name; 2] = [FINAL, FRIENDLY];
pub const EVENT: Name = "cup";

pub fn sport_of(fixture: Name) -> Name {
    if fixture == FINAL { "hockey" } else { "football" }
}

#[derive(Clone, Debug)]
pub struct Setup {
    pub trusted: Vec<Name>,
    pub second_approval: bool,
}

#[derive(Clone, Debug)]
pub enum Step {
    Claim(Claim),
    SetPriority { scope: Scope, group: Name, sources: Option<Vec<Name>> },
    Command(Command),
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub source: Name,
    pub fixture: Name,
    /// The source's own number, or its own time in seconds.
    pub order: Option<i64>,
    pub said: Fields,
    /// Fields that are sent, in a form that says nothing.
    pub silent: Fields,
    pub is_partial: bool,
    pub is_official: bool,
    pub is_reversed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Competition,
    Sport(Name),
    Fixture(Name),
}

#[derive(Clone, Debug)]
pub struct Command {
    /// The role is the start of the name.
    pub person: Name,
    pub fixture: Name,
    /// How many steps its sender had seen.
    pub seen: usize,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Path {
    Field(Name),
    ScoreOf(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Edit(Path, Value),
    Release(Option<Path>),
    TakeOver(Name, Name),
    SwitchBack,
    Hide,
    Unhide,
    MakeOfficial,
    Protest,
    CloseProtest,
    Accept,
    Reopen,
    ApproveResult,
    RejectResult,
}

impl Path {
    pub fn field(self) -> Name {
        match self {
            Self::Field(field) => field,
            Self::ScoreOf(_) => "result",
        }
    }

    pub fn covers(self, other: Self) -> bool {
        self == other || self == Self::Field(other.field())
    }
}

impl Action {
    pub fn name(&self) -> Name {
        match self {
            Self::Edit(..) => "edit",
            Self::Release(_) => "release",
            Self::TakeOver(..) => "take_over",
            Self::SwitchBack => "switch_back",
            Self::Hide => "hide",
            Self::Unhide => "unhide",
            Self::MakeOfficial => "make_official",
            Self::Protest => "protest",
            Self::CloseProtest => "close_protest",
            Self::Accept => "accept",
            Self::Reopen => "reopen",
            Self::ApproveResult => "approve_result",
            Self::RejectResult => "reject_result",
        }
    }
}
