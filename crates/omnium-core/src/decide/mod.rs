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
use self::command::{Command, CommandArgs, dispatch, score, settings};
use self::draft::DecisionDraft;
use self::import::identify;
pub use self::import::{Batch, ClaimKind, ClaimPrefetch, IncomingClaim, RowOutcome, prefetch};
pub(crate) use self::publish::published_form;
pub(crate) use self::publish::redirect::projection;
use crate::Seq;
use crate::model::alert::AlertChange;
use crate::model::change::Change;
use crate::model::id::RecordRef;
use crate::model::refusal::Refusal;
use crate::model::sender::Sender;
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
    pub check: SettingsCheck<'a>,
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
    /// Whether the decision gets a log entry. A person's command does, unless its device has sent it before. Rows and
    /// settings files do when they change something.
    pub fn is_logged(&self, request: &Request) -> bool {
        let is_deliberate = matches!(request, Request::Command(_) | Request::Adopt);
        (is_deliberate && self.verdict != ScorerVerdict::Repeat) || self.changes_anything()
    }

    /// Whether anything changed but the order of repeated claims.
    pub fn changes_anything(&self) -> bool {
        !self.records.is_empty()
            || self.settings.is_some()
            || self.claims.iter().any(|saved| saved.save != ClaimWrite::Move)
    }
}

pub fn decide(state: &mut dyn State, context: &DecideContext<'_>, request: &Request) -> Result<Decision, Refusal> {
    let mut draft = DecisionDraft::new(state, *context);

    match request {
        Request::Rows(batch) => return import::decide_batch(draft, batch),
        Request::Apply { file, .. } => settings::apply(&mut draft, file)?,
        Request::Adopt => {
            draft.republishes = true;
            draft.draft_everything()?;
        }
        Request::Command(command) => {
            draft.signed.reason.clone_from(&command.reason);
            draft.seen = command.seen;
            dispatch::admit(&draft, command)?;
            if let CommandArgs::AddActions(args) = &command.args {
                return score::add_actions(draft, args);
            }
            dispatch::carry_out(&mut draft, command)?;
        }
    }
    if draft.settings.aliases != draft.old_settings.aliases {
        identify::after_aliases(&mut draft)?;
    }
    let mut decision = draft.publish()?;
    confirmation::check(context, request, &mut decision)?;
    Ok(decision)
}
