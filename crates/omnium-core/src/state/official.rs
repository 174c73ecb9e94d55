//! What is stored about where a result stands: its version, lock, corrections and pending approval.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::record_state::{Attribution, is_default};
use super::siblings::SiblingName;
use crate::base::digest::Digest;
use crate::model::field::{BuiltinField, Field};
use crate::model::id::{RecordRef, SourceCode};
use crate::model::path::Path;
use crate::model::record::Affiliations;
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

/// A person's values by path, and by participant the names and orgs that came beside them. `Null` clears.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edits {
    pub values: BTreeMap<Path, Value>,
    pub mentions: Vec<(RecordRef, BuiltinField, Value)>,
    /// The mark among `values` that is a disqualification.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strike: Option<Path>,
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
