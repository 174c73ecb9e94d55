//! A decision in the making: working copies of the sheets that a request touches.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::DecideContext;
use super::command::alerts::AlertCommand;
use super::overlay::Overlay;
use crate::Seq;
use crate::base::error::StoreResult;
use crate::model::alert::AlertChange;
use crate::model::id::{Kind, RecordRef, SourceCode};
use crate::model::refusal::{Code, Refusal};
use crate::model::sender::Sender;
use crate::settings::{SettingChange, Settings, SettingsCheck};
use crate::state::official::ResultAction;
use crate::state::record_state::{Attribution, RecordState};
use crate::state::store::State;

pub(crate) struct DecisionDraft<'a> {
    pub state: Overlay<'a>,
    pub context: DecideContext<'a>,
    pub sender: &'a Sender,
    pub check: SettingsCheck<'a>,
    pub old_settings: &'a Arc<Settings>,
    pub settings: Arc<Settings>,
    pub kept_settings: Vec<SettingChange>,
    pub signed: Attribution,
    /// The log number that a command's sender saw, for the guard against lost edits.
    pub seen: Option<Seq>,
    pub record_drafts: BTreeMap<RecordRef, RecordDraft>,
    /// Events whose medals are to be worked out again.
    pub to_derive: BTreeSet<RecordRef>,
    pub waits: bool,
    pub alerts: Vec<AlertChange>,
    /// A run is being taken back, so nothing is to remember that it came.
    pub is_retracting: bool,
    /// The fixture that a person has told to follow those that feed it, although it has started.
    pub follows_anyway: Option<RecordRef>,
    pub warnings: Vec<String>,
    pub alert_command: Option<AlertCommand>,
    /// Those that this decision changes.
    pub event_names: BTreeMap<RecordRef, serde_json::Value>,
    /// Every published record gets a new revision, changed or not.
    pub republishes: bool,
    /// The source whose rows or actions these are.
    pub speaker: Option<SourceCode>,
    /// The result that this decision reopens, which then no longer keeps what it shows.
    pub reopened: Option<RecordRef>,
}

#[derive(Clone)]
pub(crate) struct RecordDraft {
    pub before: Arc<RecordState>,
    pub record_state: RecordState,
    pub intent: Option<ResultIntent>,
}

#[derive(Clone)]
pub(crate) enum ResultIntent {
    Do(ResultAction, Attribution),
    Await(ResultAction),
}

impl RecordDraft {
    pub fn of(before: Arc<RecordState>) -> Self {
        Self { record_state: RecordState::clone(&before), before, intent: None }
    }
}

impl<'a> DecisionDraft<'a> {
    pub fn new(state: &'a mut dyn State, context: DecideContext<'a>) -> Self {
        Self {
            state: Overlay::new(state),
            context,
            sender: context.sender,
            check: context.check,
            old_settings: context.settings,
            settings: context.settings.clone(),
            kept_settings: Vec::new(),
            signed: Attribution {
                by: context.sender.to_string(),
                seq: context.seq + 1,
                time: context.now,
                reason: None,
            },
            seen: None,
            record_drafts: BTreeMap::new(),
            to_derive: BTreeSet::new(),
            waits: false,
            alerts: Vec::new(),
            is_retracting: false,
            follows_anyway: None,
            warnings: Vec::new(),
            alert_command: None,
            event_names: BTreeMap::new(),
            republishes: false,
            speaker: None,
            reopened: None,
        }
    }

    /// The record's working copy. It is settled at the end, changed or not.
    pub fn record_draft(&mut self, record: &RecordRef) -> StoreResult<&mut RecordDraft> {
        let before = self.state.record_state(record)?;
        Ok(self.record_drafts.entry(record.clone()).or_insert_with(|| RecordDraft::of(before)))
    }

    pub fn take_drafts(&mut self, kind: Kind) -> Vec<(RecordRef, RecordDraft)> {
        self.record_drafts.extract_if(.., |record, _| record.kind == kind).collect()
    }

    /// Changes the working copy, and lets the rest of the decision read it.
    pub fn update<T>(&mut self, record: &RecordRef, change: impl FnOnce(&mut RecordState) -> T) -> StoreResult<T> {
        let record_state = &mut self.record_draft(record)?.record_state;
        let answer = change(record_state);
        let record_state = Arc::new(record_state.clone());
        self.state.put_record_state(record, record_state);
        Ok(answer)
    }

    /// Makes working copies with one question to the store.
    pub fn draft_all(&mut self, records: &[RecordRef]) -> StoreResult<()> {
        self.state.record_states(records)?;
        records.iter().try_for_each(|record| self.record_draft(record).map(drop))
    }

    pub fn draft_everything(&mut self) -> StoreResult<()> {
        Kind::ALL.iter().try_for_each(|kind| self.state.records(*kind).and_then(|records| self.draft_all(&records)))
    }

    /// The sheet of a record that a command cannot create.
    pub fn existing(&mut self, record: &RecordRef) -> Result<Arc<RecordState>, Refusal> {
        let record_state = self.state.record_state(record)?;
        if record_state.exists() { Ok(record_state) } else { Err(Refusal::no_record(record)) }
    }
}

pub(crate) fn wrong_state(cause: String, hint: &str) -> Refusal {
    Refusal::new(Code::WrongState, cause, hint)
}
