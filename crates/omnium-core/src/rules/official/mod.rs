//! Where a result stands: its version, the lock, protests, corrections, and what waits for a second person.

mod confirmation;
mod fill;
mod shown;
mod transition;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::fill::LockComparison;
pub(crate) use self::shown::{fields_shown_of, results_showing};
pub(crate) use self::transition::ResultTransition;
use super::resolve::Resolution;
use super::siblings::SiblingName;
use crate::base::digest::Digest;
use crate::model::field::{BuiltinField, Field, Status};
use crate::model::id::{Kind, RecordRef, SourceCode};
use crate::model::keyed_list;
use crate::model::path::Path;
use crate::model::record::{Affiliations, ResultStatus, ResultVersion};
use crate::state::record_state::{Attribution, RecordState, is_default};
use crate::{Seq, named_enum};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OfficialState {
    pub version: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub correction: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub lock: Option<Lock>,
    #[serde(skip_serializing_if = "is_default")]
    pub challenge: Option<Challenge>,
    /// By source, the results for which its word no longer counts: held at the last reopening, or rejected since.
    #[serde(skip_serializing_if = "is_default")]
    pub barred: BTreeMap<SourceCode, BTreeSet<Digest>>,
    #[serde(skip_serializing_if = "is_default")]
    pub waiting: Option<PendingApproval>,
    #[serde(skip_serializing_if = "is_default")]
    pub corrections: Vec<Correction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    /// A field of the result itself that is not here is frozen empty. Any other is frozen once it has a value.
    pub fields: BTreeMap<Field, FrozenValue>,
    /// Who made it official, or last corrected it.
    pub signed: Attribution,
    pub protested: bool,
    /// The orgs and members that the result shows, for the competitors whose own records have changed since.
    #[serde(rename = "held", default, skip_serializing_if = "Affiliations::is_empty")]
    pub frozen_affiliations: Affiliations,
    /// The input or page of a trusted source that made it official, if that source has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed_by: Option<(SourceCode, SiblingName)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrozenValue {
    pub value: Value,
    pub source: SourceCode,
}

/// The winners differ from the locked values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Challenge {
    /// What `accept` would publish.
    pub values: Digest,
    /// Since when it would publish just that.
    pub seq: Seq,
    /// What the competitors' own records now give in place of what the lock holds.
    #[serde(default, skip_serializing_if = "Affiliations::is_empty")]
    pub affiliations: Affiliations,
}

/// What is done to a result under the rule of second approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultAction {
    MakeOfficial,
    Accept,
    Edit(Edits),
    Reopen,
    Hide,
    Unhide,
    /// It becomes another record, or one that it names does.
    Merge,
    /// A participant, org or event that it shows is hidden, or published again.
    SetHidden(RecordRef, bool),
    /// A trusted source's new official result.
    Correct(SourceCode),
}

/// A person's values by path, and by participant the names and orgs that came beside them. `Null` clears.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edits {
    pub values: BTreeMap<Path, Value>,
    pub mentions: Vec<(RecordRef, BuiltinField, Value)>,
    /// The mark among `values` that is a disqualification.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strike: Option<Path>,
}

impl ResultAction {
    pub fn name(&self) -> &'static str {
        match self {
            Self::MakeOfficial => "make_official",
            Self::Accept => "accept",
            Self::Edit(_) => "edit",
            Self::Reopen => "reopen",
            Self::Hide | Self::SetHidden(_, true) => "hide",
            Self::Unhide | Self::SetHidden(_, false) => "unhide",
            Self::Merge => "merge",
            Self::Correct(_) => "correct",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingApproval {
    #[serde(rename = "deed")]
    pub result_action: ResultAction,
    /// The first person, or the trusted source.
    pub signed: Attribution,
    /// The source on whose word it waits.
    pub source: Option<SourceCode>,
    /// The values that it was asked for. It lapses when they change.
    pub basis: Digest,
}

named_enum! {
    pub enum CorrectionType {
        Correction = "correction",
        Reopened = "reopened",
        MedalTakenBack = "medal_taken_back",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Correction {
    pub kind: CorrectionType,
    pub version: u64,
    /// The fields that changed, before and after.
    pub old: Map<String, Value>,
    pub new: Map<String, Value>,
    pub signed: Attribution,
}

/// The fields whose changes `version` counts.
pub(crate) fn versioned(kind: Kind) -> &'static [BuiltinField] {
    match kind {
        Kind::Fixture => &[BuiltinField::Status, BuiltinField::Result, BuiltinField::Outcome],
        Kind::Event => &[BuiltinField::Medals],
        Kind::Participant | Kind::Org => &[],
    }
}

/// The fields of the result itself.
pub(crate) fn result_fields(kind: Kind) -> impl Iterator<Item = Field> {
    versioned(kind).iter().copied().chain((kind == Kind::Fixture).then_some(BuiltinField::Actions)).map(Field::from)
}

/// The fields that decide which files show a result, and what it counts for.
fn context_fields(kind: Kind) -> impl Iterator<Item = Field> {
    let fields: &[BuiltinField] = match kind {
        Kind::Fixture => &[
            BuiltinField::Sport,
            BuiltinField::Event,
            BuiltinField::Parent,
            BuiltinField::Stage,
            BuiltinField::Format,
            BuiltinField::Awards,
            BuiltinField::Sides,
        ],
        Kind::Event => &[BuiltinField::Sport],
        Kind::Participant | Kind::Org => &[],
    };
    fields.iter().copied().map(Field::from)
}

/// The fields that an official result freezes.
pub(crate) fn lockable(kind: Kind) -> impl Iterator<Item = Field> {
    result_fields(kind).chain(context_fields(kind))
}

/// Whether an edit at this path would change what the lock holds. Of a side, it holds the competitor and the slot.
pub(crate) fn is_lockable(kind: Kind, path: &Path) -> bool {
    let flows =
        path.field.is(BuiltinField::Sides) && matches!(path.member.as_deref(), Some("bib" | "members" | "label"));
    !flows && lockable(kind).any(|lockable| lockable == path.field)
}

/// The record's lock, with each field that it has yet to freeze frozen as it is published.
pub(crate) fn whole_lock(kind: Kind, record_state: &RecordState, resolution: &Resolution) -> Option<Lock> {
    let mut lock = record_state.official_state.lock.clone()?;
    for field in context_fields(kind) {
        if let Some(value) = record_state.published.as_ref().and_then(|published| published.fields.get(&field)) {
            let source =
                resolution.winners.get(&field).map_or_else(SourceCode::derived, |winner| winner.source.clone());
            lock.fields.entry(field).or_insert_with(|| FrozenValue { value: Value::clone(value), source });
        }
    }
    Some(lock)
}

impl Lock {
    pub(crate) fn value(&self, field: &Field) -> &Value {
        self.fields.get(field).map_or(&Value::Null, |frozen| &frozen.value)
    }

    /// Who gave the frozen value. Nobody did if the lock only keeps the field empty.
    pub(crate) fn source(&self, field: &Field) -> Option<&SourceCode> {
        let frozen = self.fields.get(field)?;
        if frozen.value.is_null() && frozen.source.is_derived() { None } else { Some(&frozen.source) }
    }

    /// Freezes the field at its winner's value.
    fn freeze(&mut self, field: &Field, resolution: &Resolution) {
        match resolution.winners.get(field) {
            Some(winner) => self.fields.insert(
                field.clone(),
                FrozenValue { value: Value::clone(&winner.value), source: winner.source.clone() },
            ),
            None => self.fields.remove(field),
        };
    }

    /// Lays a person's edits over the frozen values, so that nothing else slips in with them.
    pub(crate) fn with_edits(&self, kind: Kind, edits: &Edits) -> Self {
        let mut edited = self.clone();
        for (path, new) in edits.values.iter().filter(|(path, _)| is_lockable(kind, path)) {
            let mut value = edited.value(&path.field).clone();
            if edits.strike.as_ref() == Some(path) {
                super::derive::strike(&mut value, path);
            }
            if path.set(&mut value, new) && !keyed_list::same(&path.field, &value, edited.value(&path.field)) {
                edited.fields.insert(path.field.clone(), FrozenValue { value, source: SourceCode::hand() });
            }
        }
        edited
    }
}

/// The lock, if there is one and it holds this field.
pub(crate) fn lock_on<'a>(kind: Kind, official_state: &'a OfficialState, field: &Field) -> Option<&'a Lock> {
    let lock = official_state.lock.as_ref()?;
    let holds_it = lock.fields.contains_key(field) || result_fields(kind).any(|own| own == *field);
    if holds_it { Some(lock) } else { None }
}

/// The value that is published for a field, if the record is.
pub(crate) fn value_of<'a>(
    kind: Kind,
    official_state: &'a OfficialState,
    resolution: &'a Resolution,
    field: &Field,
) -> &'a Value {
    lock_on(kind, official_state, field).map_or_else(|| resolution.value(field), |lock| lock.value(field))
}

/// The locked fields whose winner now says something else.
pub(crate) fn challenged_fields(kind: Kind, record_state: &RecordState, resolution: &Resolution) -> Vec<Field> {
    let Some(lock) = &record_state.official_state.lock else { return Vec::new() };
    let is_held = |field: &Field| lock_on(kind, &record_state.official_state, field).is_some();
    lockable(kind)
        .filter(|field| {
            is_held(field)
                && fill::compare_with_lock(lock, &record_state.sources, field, resolution) == LockComparison::Differs
        })
        .collect()
}

fn result_status(kind: Kind, official_state: &OfficialState, resolution: &Resolution) -> ResultStatus {
    let status = resolution.value(&BuiltinField::Status.into()).as_str().and_then(Status::parse);
    match (&official_state.lock, status) {
        (Some(lock), _) if lock.protested => ResultStatus::Protested,
        (Some(_), _) => ResultStatus::Official,
        (None, Some(Status::Live | Status::Interrupted)) => ResultStatus::Live,
        (None, Some(Status::Finished | Status::Abandoned)) => ResultStatus::Unofficial,
        _ if kind == Kind::Event && resolution.value(&BuiltinField::Medals.into()).is_array() => {
            ResultStatus::Unofficial
        }
        _ => ResultStatus::None,
    }
}

/// What a fixture or an event publishes about its result.
pub(crate) fn marks(kind: Kind, official_state: &OfficialState, resolution: &Resolution) -> Option<ResultVersion> {
    (!versioned(kind).is_empty()).then(|| ResultVersion {
        result_status: result_status(kind, official_state, resolution),
        version: official_state.version,
        correction: official_state.correction,
    })
}
