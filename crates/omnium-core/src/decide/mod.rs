//! `decide`: from a state and a request to what is to be saved, or a refusal. It changes nothing itself.

pub mod command;
mod confirmation;
mod draft;
pub mod import;
mod lost_edit;
pub mod overlay;
mod publish;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use self::command::alerts::AlertCommand;
use self::command::{
    Command, CommandType, destination, disqualify, edit, link, priority, reread, result, score, settings,
};
use self::draft::DecisionDraft;
use self::import::identify;
pub use self::import::{Batch, ClaimKind, ClaimPrefetch, IncomingClaim, RowOutcome, prefetch};
pub(crate) use self::publish::published_form;
pub(crate) use self::publish::redirect::projection;
use crate::Seq;
use crate::base::error::InputError;
use crate::model::alert::AlertChange;
use crate::model::change::Change;
use crate::model::id::RecordRef;
use crate::model::refusal::Refusal;
use crate::model::sender::Sender;
use crate::rules::identity;
use crate::settings::{SettingChange, Settings, SettingsCheck, SettingsFile};
use crate::state::claim::{Claim, RepeatRange};
use crate::state::index_key::IndexKey;
use crate::state::record_state::{Attribution, RecordState};
use crate::state::store::State;

#[derive(Clone, Debug)]
pub enum Request {
    Command(Command),
    Rows(Batch),
    Apply {
        file: Box<SettingsFile>,
        is_confirmed: bool,
    },
    /// Publishes every record again, for a copy of a database that takes the place of its original.
    Adopt,
}

/// Who asks, when, and under which settings.
#[derive(Clone, Copy)]
pub struct DecideContext<'a> {
    pub settings: &'a Arc<Settings>,
    pub sender: &'a Sender,
    /// The log's number now. The decision takes the next.
    pub seq: Seq,
    pub now: Timestamp,
    pub check: SettingsCheck,
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub signed: Attribution,
    /// The records whose sheet changed.
    pub records: Vec<ChangedRecord>,
    pub claims: Vec<SavedClaim>,
    /// Tags that a record gains (true) or loses.
    pub index_keys: Vec<(IndexKey, RecordRef, bool)>,
    pub alerts: Vec<AlertChange>,
    pub settings: Option<Arc<Settings>>,
    pub setting_changes: Vec<SettingChange>,
    /// After `apply`, the live changes that stay: `old` is what the file says.
    pub kept_settings: Vec<SettingChange>,
    /// By row number.
    pub outcomes: BTreeMap<i64, RowOutcome>,
    /// Whether what was asked for waits for a second person.
    pub waits: bool,
    pub warnings: Vec<String>,
    pub verdict: ScorerVerdict,
    /// Why it may not be saved until a supervisor confirms it.
    pub unconfirmed: Option<Refusal>,
    /// What the alert service is asked to do.
    pub alert_command: Option<AlertCommand>,
}

/// What became of a scorer's command. Every other that is decided is taken.
#[derive(Clone, Debug, PartialEq)]
pub enum ScorerVerdict {
    Taken,
    /// Its device has sent it before, so there is nothing to log.
    Repeat,
    /// The rules of the sport forbid it. It is logged, and changes nothing.
    Refused(Refusal),
}

#[derive(Clone, Debug)]
pub struct ChangedRecord {
    pub record: RecordRef,
    pub before: Arc<RecordState>,
    pub after: Arc<RecordState>,
    /// Empty when nothing published changed.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub struct SavedClaim {
    pub record: RecordRef,
    pub claim: Claim,
    pub save: ClaimWrite,
    /// Other times that it was said, to add to those stored, or with `forgets_spans` to take their place.
    pub repeat_ranges: Vec<RepeatRange>,
    pub forgets_repeat_ranges: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClaimWrite {
    New,
    /// Only its order changes.
    Move,
    Drop,
}

impl Decision {
    /// Whether anything changed but the order of repeated claims.
    pub fn changes_anything(&self) -> bool {
        !self.records.is_empty()
            || self.settings.is_some()
            || self.claims.iter().any(|saved| saved.save != ClaimWrite::Move)
    }
}

pub fn decide(state: &mut dyn State, context: &DecideContext<'_>, request: &Request) -> Result<Decision, Refusal> {
    let reason = match request {
        Request::Command(command) => command.reason(),
        _ => None,
    };
    let mut draft = DecisionDraft::new(state, *context, reason);
    match request {
        Request::Rows(batch) => return import::decide_batch(draft, batch),
        Request::Apply { file, .. } => settings::apply(&mut draft, file)?,
        Request::Adopt => {
            draft.republishes = true;
            draft.draft_everything()?;
        }
        Request::Command(command) => {
            admit(&draft, command)?;
            if command.kind == CommandType::AddActions {
                return score::add_actions(draft, &named(command)?, command);
            }
            carry_out(&mut draft, command)?;
        }
    }
    if draft.settings.aliases != draft.old_settings.aliases {
        identify::after_aliases(&mut draft)?;
    }
    let mut decision = draft.publish()?;
    confirmation::check(context, request, &mut decision)?;
    Ok(decision)
}

fn admit(draft: &DecisionDraft<'_>, command: &Command) -> Result<(), Refusal> {
    draft.sender.require(command.kind.spec().least_role, &format!("send {}", command.kind))?;
    if command.seen().is_some_and(|seen| seen >= draft.signed.seq) {
        let cause = format!("seen is ahead of the log, which is at {}", draft.signed.seq - 1);
        return Err(InputError::new(cause, "send the competition's seq as you saw it").into());
    }
    Ok(())
}

fn named(command: &Command) -> Result<RecordRef, InputError> {
    command.record().ok_or_else(|| InputError::new("the command names no record", "add record"))
}

fn carry_out(draft: &mut DecisionDraft<'_>, command: &Command) -> Result<(), Refusal> {
    use CommandType::*;
    let named = || named(command);
    let home = command.record().map(|record| identity::canonical_id(&mut draft.state, &record)).transpose()?;
    let record = || home.clone().map_or_else(named, Ok);
    match command.kind {
        SetPriority => priority::set_priority(draft, home.clone(), command),
        ResetOrder => priority::reset_order(draft, command),
        DismissRejected => reread::dismiss_rejected(draft, command),
        Link => link::link(draft, &named()?, command),
        Unlink => link::unlink(draft, &named()?),
        Merge => link::merge(draft, &named()?, command),
        // Runs are the engine's. Their rows come as requests of their own, after this one is logged.
        ApproveRun | DiscardRun | ReplayRun | RetractRun => Ok(()),
        // It settles on its own, with a claim.
        AddActions => Ok(()),
        Disqualify => disqualify::disqualify(draft, &record()?, command),
        Rederive => disqualify::rederive(draft, home.clone(), command),
        Acknowledge | Silence | Unsilence | TakeDuty | LeaveDuty => {
            draft.alert_command = AlertCommand::of(&draft.settings, command, &draft.signed)?;
            Ok(())
        }
        SetSetting => settings::set_setting(draft, command),
        Reread => reread::check(draft, command),
        SwitchOff | SwitchOn | Resend => destination::check(draft, command),
        Edit => edit::edit(draft, &record()?, command),
        Release => edit::release(draft, &record()?, command),
        Hide | Unhide => edit::hide(draft, &record()?, command),
        Dismiss => edit::dismiss(draft, &record()?, command),
        TakeOver => priority::take_over(draft, &record()?, command),
        SwitchBack => priority::switch_back(draft, &record()?, command),
        MakeOfficial | Protest | CloseProtest | Accept | Reopen | ApproveResult | RejectResult => {
            result::step(draft, &record()?, command)
        }
    }
}
