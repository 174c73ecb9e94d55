//! What one source said about one record, and how its claims fold into its current values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::siblings::{SiblingName, Siblings};
use crate::Seq;
use crate::base::digest::Digest;
use crate::model::field::Field;
use crate::model::id::{RecordRef, SourceCode};

/// The body of a claim. A field that it does not hold is unsaid; `Null` says that the field is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClaimBody {
    pub fields: BTreeMap<Field, Value>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub partial: BTreeSet<Field>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub official: Option<bool>,
    /// A complete run has left the record out, which ends what its input said in earlier runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withdraws: bool,
    /// A pulled page that listed the record no longer does. That takes nothing back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unlisted: bool,
    /// On a scorer's claim, which belongs to no run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent: Option<Box<DeviceStamp>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceStamp {
    pub device: String,
    pub by: String,
    pub seq: Seq,
}

/// A claim's place among those of its source. Orders are never compared across sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClaimOrder {
    /// Rises when the source is given a new way to be ordered, so that old numbers cannot outrank new ones.
    pub epoch: Seq,
    pub own: Option<i64>,
    /// The place of its run.
    pub run: i64,
    pub row: i64,
}

pub type ClaimKey = (RecordRef, Digest);

/// A repeat is the same claim with a later order, so it outranks what is older and takes no more room.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub id: Digest,
    pub source: SourceCode,
    pub input: String,
    /// The label of the pulled page that made it, if its source is ordered by arrival. Otherwise it is empty.
    pub page: String,
    pub body: Arc<ClaimBody>,
    pub order: ClaimOrder,
    /// Where the span that ends at `order` begins.
    pub since: i64,
}

impl Claim {
    pub fn new(source: SourceCode, input: &str, page: &str, body: Arc<ClaimBody>, order: ClaimOrder) -> Self {
        // Partial claims set the order of rows, so the same body at another place in the order is another claim.
        let place = (!body.partial.is_empty())
            .then(|| (order.epoch, order.own.map_or((order.run, order.row), |own| (own, -1))));
        let id = Digest::of(&(&source, SiblingName::new(input, page), &body, place));
        Self { id, source, input: input.to_owned(), page: page.to_owned(), body, order, since: order.run }
    }

    pub(crate) fn sibling(&self) -> SiblingName {
        SiblingName::new(&self.input, &self.page)
    }

    /// Those of a source's claims on one record that have not been withdrawn.
    pub(crate) fn still_standing(mut claims: Vec<Self>) -> Vec<Self> {
        let cuts: Vec<Self> = claims.extract_if(.., |claim| claim.body.withdraws).collect();
        claims.retain(|claim| cuts.iter().all(|cut| !claim.is_of_runs(&cut.input) || cut.order.run <= claim.order.run));
        claims
    }

    /// Whether a run of this input made it.
    pub(crate) fn is_of_runs(&self, input: &str) -> bool {
        self.input == input && self.body.sent.is_none()
    }

    pub fn repeat_range(&self) -> RepeatRange {
        RepeatRange { last: self.order, first: self.since }
    }

    /// Whether the same body can come again under another id. Equal values have one form, and so one fingerprint.
    pub(crate) fn is_named_by_its_run(&self) -> bool {
        !self.body.partial.is_empty() && self.order.own.is_none()
    }

    /// Whether this says just what `earlier` said, with nothing between them in the source's own order.
    pub fn directly_repeats(&self, earlier: &Self) -> bool {
        (&self.input, &self.page, &self.body, self.order.epoch, self.order.own)
            == (&earlier.input, &earlier.page, &earlier.body, earlier.order.epoch, earlier.order.own)
    }
}

/// A source's value for a field, and the log entry since which it has been that. The value is shared with earlier
/// sheets and with the published record, so that one which stays is neither copied nor compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValueSince(pub Arc<Value>, pub Seq);

/// One source's claims on one record, folded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceValues {
    pub fields: BTreeMap<Field, ValueSince>,
    /// Whether the source calls its present result (or medals) official.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub official: bool,
    /// The word came on a partial claim, so a whole result must say it again. The rows that it lay over may
    /// be gone from their place in the order, since a repeat moves a claim.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub official_in_part: bool,
    /// Some of its claims are withdrawn, so a new one may be too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_withdrawn: bool,
    /// All of them are, so the source no longer speaks for the record.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_gone: bool,
    /// The newest claim of each input, or of each page. Their orders live with the claims, so that a repeat does not
    /// rewrite the sheet.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub newest: BTreeMap<SiblingName, Digest>,
    /// For a source with several inputs or pages, what each says. `fields` and `official` are then theirs together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub siblings: Option<Box<Siblings>>,
}

impl SourceValues {
    pub fn get(&self, field: &Field) -> Option<&Value> {
        self.fields.get(field).map(|stated| &*stated.0)
    }

    /// A copy without the fields and the newest claims.
    pub(crate) fn only_flags(&self) -> Self {
        Self { fields: BTreeMap::new(), newest: BTreeMap::new(), siblings: self.siblings.clone(), ..*self }
    }

    pub(crate) fn sibling(&self, name: &SiblingName) -> Option<&Self> {
        Some(&self.siblings.as_ref()?.all.get(name)?.source_values)
    }
}

/// A run's place among its source's runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunPosition {
    pub epoch: Seq,
    /// When it was asked for or arrived, in microseconds. No two runs share one, bar a replay and its original.
    pub place: i64,
    /// The place of the input's run before it. `None` if it was applied after a later run: it is then inside no span
    /// but those of its own.
    pub previous: Option<i64>,
}

/// Said in the run of `last`, and with the same order otherwise in each of the input's runs back to the place `first`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RepeatRange {
    pub last: ClaimOrder,
    pub first: i64,
}

impl RepeatRange {
    pub fn once(order: ClaimOrder) -> Self {
        Self { last: order, first: order.run }
    }

    /// The span with `order` as its new end, if that follows straight on.
    pub(crate) fn extended(self, order: ClaimOrder, turn: RunPosition) -> Option<Self> {
        let follows = turn.previous == Some(self.last.run) && ClaimOrder { run: order.run, ..self.last } == order;
        follows.then_some(Self { last: order, ..self })
    }

    /// What is left of it once a run is taken back.
    pub(crate) fn without(self, RunPosition { place, previous, .. }: RunPosition) -> Vec<Self> {
        match previous {
            _ if (self.first, self.last.run) == (place, place) => Vec::new(),
            Some(previous) if (self.first..=self.last.run).contains(&place) => {
                let before = Self { last: ClaimOrder { run: previous, ..self.last }, ..self };
                [before, Self { first: place + 1, ..self }]
                    .into_iter()
                    .filter(|part| part.first <= part.last.run)
                    .collect()
            }
            _ => vec![self],
        }
    }
}
