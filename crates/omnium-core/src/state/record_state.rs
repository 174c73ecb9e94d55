//! Everything that the rules need to know about one record, so that a command never reads its history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::claim::SourceValues;
use super::devices::DeviceState;
use super::identity::{Identity, OwnKey};
use super::official::OfficialState;
use super::siblings::MedalPlaces;
use crate::Seq;
use crate::base::digest::Digest;
use crate::base::schema::TimeSchema;
use crate::model::alert::RecordAlert;
use crate::model::field::{BuiltinField, Field, Group, Medal};
use crate::model::id::{Id, SourceCode};
use crate::model::path::Path;
use crate::model::record::Published;
use crate::settings::priority_lists::Lists;
use crate::sport::Play;

/// Who did something, when and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attribution {
    pub by: String,
    pub seq: Seq,
    #[schemars(with = "TimeSchema")]
    pub time: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// A person's claim on a field or a part. `Null` says that it is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub value: Value,
    pub signed: Attribution,
    /// It is a disqualification, which takes its row out of the places, whatever they come to be.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strikes: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TakeOver {
    pub source: SourceCode,
    pub signed: Attribution,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordState {
    /// What each source says, `derived` included.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: BTreeMap<SourceCode, SourceValues>,
    /// What each says under this very id, and with the ids that it used. `None` while that is just `sources`.
    #[serde(rename = "as_said", skip_serializing_if = "is_default")]
    pub own_sources: Option<BTreeMap<SourceCode, SourceValues>>,
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<OwnKey>,
    #[serde(skip_serializing_if = "is_default")]
    pub identity: Option<Identity>,
    /// The ids that are linked to this one, or merged into it.
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: BTreeSet<Id>,
    /// What `hand` says.
    #[serde(skip_serializing_if = "is_default")]
    pub overrides: BTreeMap<Path, Override>,
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: Option<Attribution>,
    /// For a placeholder that only a person can link, a record that has come since and may be the same.
    #[serde(skip_serializing_if = "is_default")]
    pub twin: Option<Id>,
    /// The record's own priority lists.
    #[serde(skip_serializing_if = "is_default")]
    pub lists: Lists,
    #[serde(skip_serializing_if = "is_default")]
    pub taken_over: BTreeMap<Group, TakeOver>,
    /// When a person last switched back, which `auto_switch` must not undo for the same silence.
    #[serde(skip_serializing_if = "is_default")]
    pub switched_back: Option<Timestamp>,
    #[serde(rename = "standing", skip_serializing_if = "is_default")]
    pub official_state: OfficialState,
    /// Values that stay published because an official result shows them, although the sources no longer give them.
    #[serde(rename = "kept", skip_serializing_if = "is_default")]
    pub retained_fields: BTreeMap<Field, Arc<Value>>,
    /// For an event, the orgs that its fixtures' official results hold for their competitors.
    #[serde(skip_serializing_if = "is_default")]
    pub awarded_for: BTreeMap<Id, Id>,
    /// For an event whose medals several inputs add up to, how many can hold each colour.
    #[serde(skip_serializing_if = "is_default")]
    pub medal_places: MedalPlaces,
    /// By source and field, the last few values, from which `flapping` is told.
    #[serde(rename = "recent", skip_serializing_if = "is_default")]
    pub recent_values: BTreeMap<SourceCode, BTreeMap<Field, RecentValues>>,
    /// An org's medals by `EVENT/COMPETITOR`, from which its tally is counted.
    #[serde(rename = "won", skip_serializing_if = "is_default")]
    pub medals_won: BTreeMap<String, Medal>,
    /// What is amiss with the record, by cause.
    #[serde(rename = "concerns", skip_serializing_if = "is_default")]
    pub record_alerts: BTreeMap<String, RecordAlert>,
    /// By cause, the pair of values that a person has dismissed.
    #[serde(skip_serializing_if = "is_default")]
    pub dismissed: BTreeMap<String, Digest>,
    #[serde(skip_serializing_if = "is_default")]
    pub scoring: DeviceState,
    /// The source whose marks `derived` has ranked, so that the result is still that source's.
    #[serde(skip_serializing_if = "is_default")]
    pub ranked_for: Option<SourceCode>,
    /// Whether `derived` says who goes through, which rests on the other heats of its stage.
    #[serde(skip_serializing_if = "is_default")]
    pub qualifies: bool,
    /// Only on a short sheet.
    #[serde(skip)]
    pub checkpoint: Option<Arc<ActionCheckpoint>>,
    /// Stored beside the rest, so that readers need not parse the claims.
    #[serde(skip)]
    pub published: Option<Arc<Published>>,
}

impl RecordState {
    pub(crate) fn published_value(&self, field: BuiltinField) -> &Value {
        self.published.as_ref().map_or(&Value::Null, |published| published.get(field))
    }

    /// Whether anybody has ever said anything about the record that still stands.
    pub fn exists(&self) -> bool {
        !is_default(self)
    }

    /// A copy that does not pay for copying the sources.
    pub(crate) fn with_sources(&self, sources: BTreeMap<SourceCode, SourceValues>) -> Self {
        Self {
            sources,
            own_sources: self.own_sources.clone(),
            key: self.key.clone(),
            identity: self.identity.clone(),
            aliases: self.aliases.clone(),
            overrides: self.overrides.clone(),
            hidden: self.hidden.clone(),

            twin: self.twin.clone(),
            lists: self.lists.clone(),
            taken_over: self.taken_over.clone(),
            official_state: self.official_state.clone(),
            retained_fields: self.retained_fields.clone(),
            awarded_for: self.awarded_for.clone(),
            recent_values: self.recent_values.clone(),
            medals_won: self.medals_won.clone(),
            record_alerts: self.record_alerts.clone(),
            dismissed: self.dismissed.clone(),
            scoring: self.scoring.clone(),
            ranked_for: self.ranked_for.clone(),
            checkpoint: self.checkpoint.clone(),
            published: self.published.clone(),
            ..*self
        }
    }

    /// What the claims under this id fold to.
    pub fn own_sources(&self) -> &BTreeMap<SourceCode, SourceValues> {
        self.own_sources.as_ref().unwrap_or(&self.sources)
    }

    pub(crate) fn own_sources_mut(&mut self) -> &mut BTreeMap<SourceCode, SourceValues> {
        self.own_sources.as_mut().unwrap_or(&mut self.sources)
    }

    /// To be called before `sources` comes to differ from it.
    pub(crate) fn keep_own_sources(&mut self) {
        let own = self.sources.iter().filter(|(source, _)| !source.is_derived());
        self.own_sources.get_or_insert_with(|| {
            own.map(|(source, source_values)| (source.clone(), source_values.clone())).collect()
        });
    }
}

/// Says that a source's list of actions, and the published one, lack their first `count`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionCheckpoint {
    pub source: SourceCode,
    pub count: usize,
    pub(crate) basis: Digest,
    pub(crate) play: Play,
}

/// What one source has lately said of one field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecentValues {
    /// Fingerprints, the present value's last.
    pub(crate) values: Vec<String>,
    /// When the value last returned to an earlier one, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) returns: Vec<Timestamp>,
}
