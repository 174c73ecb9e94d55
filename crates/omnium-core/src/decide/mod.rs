//! `decide`: from a state and a request to what is to be saved, or a refusal. It changes nothing itself.

mod configure;
mod edit;
mod rank;
mod receive;
mod reread;
mod result;
mod seen;
mod settle;
mod work;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

pub use self::receive::{Batch, Outcome, Received};
pub(crate) use self::settle::publish;
use self::work::Work;
use crate::Seq;
use crate::alert::AlertChange;
use crate::change::Change;
use crate::claim::Claim;
use crate::command::{Command, CommandType};
use crate::fault::Fault;
use crate::id::RecordRef;
use crate::refusal::Refusal;
use crate::sender::Sender;
use crate::settings::{InputCheck, SettingChange, Settings, SettingsFile};
use crate::sheet::{Sheet, Signature};
use crate::state::State;
use crate::tag::Tag;

#[derive(Clone, Debug)]
pub enum Request {
    Command(Command),
    Rows(Batch),
    Apply(Box<SettingsFile>),
}

/// Who asks, when, and under which settings.
pub struct Occasion<'a> {
    pub settings: &'a Arc<Settings>,
    pub sender: &'a Sender,
    /// The log's number now. The decision takes the next.
    pub seq: Seq,
    pub now: Timestamp,
    pub check: InputCheck,
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub signed: Signature,
    /// The records whose sheet changed.
    pub records: Vec<ChangedRecord>,
    pub claims: Vec<SavedClaim>,
    /// Tags that a record gains (true) or loses.
    pub tags: Vec<(Tag, RecordRef, bool)>,
    pub alerts: Vec<AlertChange>,
    pub settings: Option<Arc<Settings>>,
    pub setting_changes: Vec<SettingChange>,
    /// After `apply`, the live changes that stay: `old` is what the file says.
    pub kept: Vec<SettingChange>,
    /// By row number.
    pub outcomes: BTreeMap<i64, Outcome>,
    /// Whether what was asked for waits for a second person.
    pub waits: bool,
}

#[derive(Clone, Debug)]
pub struct ChangedRecord {
    pub record: RecordRef,
    pub before: Arc<Sheet>,
    pub after: Arc<Sheet>,
    /// Empty when nothing published changed.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub struct SavedClaim {
    pub record: RecordRef,
    pub claim: Claim,
    /// False for a repeat, of which only the order is saved.
    pub is_new: bool,
}

impl Decision {
    /// Whether anything changed but the order of repeated claims.
    pub fn changes_anything(&self) -> bool {
        !self.records.is_empty() || self.settings.is_some() || self.claims.iter().any(|saved| saved.is_new)
    }
}

pub fn decide(state: &mut dyn State, occasion: &Occasion<'_>, request: &Request) -> Result<Decision, Refusal> {
    let reason = match request {
        Request::Command(command) => command.reason(),
        _ => None,
    };
    let mut work = Work::new(state, occasion, reason);
    match request {
        Request::Rows(batch) => return receive::receive(work, batch),
        Request::Apply(file) => configure::apply(&mut work, file)?,
        Request::Command(command) => carry_out(&mut work, command)?,
    }
    Ok(work.settle()?)
}

fn carry_out(work: &mut Work<'_>, command: &Command) -> Result<(), Refusal> {
    use CommandType::*;
    work.sender.require(command.kind.spec().least_role, &format!("send {}", command.kind))?;
    if command.seen().is_some_and(|seen| seen >= work.signed.seq) {
        let cause = format!("seen is ahead of the log, which is at {}", work.signed.seq - 1);
        return Err(Fault::new(cause, "send the competition's seq as you saw it").into());
    }
    let record = || command.record().ok_or_else(|| Fault::new("the command names no record", "add record"));
    match command.kind {
        SetPriority => rank::set_priority(work, command),
        SetSetting => configure::set_setting(work, command),
        Reread => reread::check(work, command),
        Edit => edit::edit(work, &record()?, command),
        Release => edit::release(work, &record()?, command),
        Hide | Unhide => edit::hide(work, &record()?, command),
        Dismiss => edit::dismiss(work, &record()?, command),
        TakeOver => rank::take_over(work, &record()?, command),
        SwitchBack => rank::switch_back(work, &record()?, command),
        MakeOfficial | Protest | CloseProtest | Accept | Reopen | ApproveResult | RejectResult => {
            result::step(work, &record()?, command)
        }
    }
}
