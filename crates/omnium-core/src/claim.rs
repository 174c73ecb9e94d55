//! What one source said about one record, and how its claims fold into its current values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Seq;
use crate::digest::Digest;
use crate::field::{Field, Known};
use crate::id::{RecordRef, SourceCode};
use crate::list;
use crate::span::Span;

/// The body of a claim. A field that it does not hold is unsaid; `Null` says that the field is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub fields: BTreeMap<Field, Value>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub partial: BTreeSet<Field>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub official: Option<bool>,
    /// A complete run has left the record out, which ends what its input said in earlier runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withdraws: bool,
    /// On a scorer's claim, which belongs to no run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent: Option<Box<Sent>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub device: String,
    pub by: String,
    pub seq: Seq,
}

/// A claim's place among those of its source. Orders are never compared across sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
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
    pub statement: Arc<Statement>,
    pub order: Order,
    /// Where the span that ends at `order` begins.
    pub since: i64,
}

impl Claim {
    pub fn new(source: SourceCode, input: &str, statement: Arc<Statement>, order: Order) -> Self {
        // Partial claims set the order of rows, so the same body at another place in the order is another claim.
        let place = (!statement.partial.is_empty())
            .then(|| (order.epoch, order.own.map_or((order.run, order.row), |own| (own, -1))));
        let id = Digest::of(&(&source, input, &statement, place));
        Self { id, source, input: input.to_owned(), statement, order, since: order.run }
    }

    /// Those of a source's claims on one record that have not been withdrawn.
    pub(crate) fn standing(mut claims: Vec<Self>) -> Vec<Self> {
        let cuts: Vec<Self> = claims.extract_if(.., |claim| claim.statement.withdraws).collect();
        claims.retain(|claim| cuts.iter().all(|cut| !claim.is_of_runs(&cut.input) || cut.order.run <= claim.order.run));
        claims
    }

    /// Whether a run of this input made it.
    pub(crate) fn is_of_runs(&self, input: &str) -> bool {
        self.input == input && self.statement.sent.is_none()
    }

    pub fn span(&self) -> Span {
        Span { last: self.order, first: self.since }
    }

    /// Whether the same body can come again under another id. Equal values have one form, and so one fingerprint.
    pub(crate) fn is_named_by_its_run(&self) -> bool {
        !self.statement.partial.is_empty() && self.order.own.is_none()
    }

    /// Whether this says just what `earlier` said, with nothing between them in the source's own order.
    pub fn directly_repeats(&self, earlier: &Self) -> bool {
        (&self.input, &self.statement, self.order.epoch, self.order.own)
            == (&earlier.input, &earlier.statement, earlier.order.epoch, earlier.order.own)
    }
}

/// A source's value for a field, and the log entry since which it has been that. The value is shared with earlier
/// sheets and with the published record, so that one which stays is neither copied nor compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stated(pub Arc<Value>, pub Seq);

/// One source's claims on one record, folded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Said {
    pub fields: BTreeMap<Field, Stated>,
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
    /// Each input's newest claim. Their orders live with the claims, so that a repeat does not rewrite the sheet.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub newest: BTreeMap<String, Digest>,
}

impl Said {
    pub fn get(&self, field: &Field) -> Option<&Value> {
        self.fields.get(field).map(|stated| &*stated.0)
    }

    pub(crate) fn only_flags(&self) -> Self {
        Self { fields: BTreeMap::new(), newest: BTreeMap::new(), ..*self }
    }

    /// Folds in a statement that is newer than all before it. Returns the fields that it altered.
    pub fn add(&mut self, statement: &Statement, seq: Seq) -> Vec<Field> {
        let mut altered = Vec::new();
        for (field, value) in &statement.fields {
            let changed = match self.get(field).filter(|_| statement.partial.contains(field)) {
                Some(_) if field.is(Known::Actions) => self.merge_actions(field, value, seq),
                Some(earlier) => self.state(field, list::merge(field, earlier, value), seq),
                None if self.get(field) == Some(value) => false,
                None => self.state(field, value.clone(), seq),
            };
            if field.is(Known::Result) || field.is(Known::Medals) {
                let is_partial = statement.partial.contains(field);
                let stands = self.official && !changed && (is_partial || !self.official_in_part);
                let covers_all = self.get(field).is_some_and(|all| list::rows(all).len() == list::rows(value).len());
                self.official =
                    !value.is_null() && statement.official.filter(|word| covers_all || !word).unwrap_or(stands);
                self.official_in_part = self.official && is_partial && (self.official_in_part || !stands);
            }
            altered.extend(changed.then(|| field.clone()));
        }
        altered
    }

    /// In place, since a match can have thousands of claims of one action each.
    fn merge_actions(&mut self, field: &Field, update: &Value, seq: Seq) -> bool {
        let Some(Stated(held, since)) = self.fields.get_mut(field) else { return false };
        let is_new = list::merge_actions(Arc::make_mut(held), update);
        *since = if is_new { seq } else { *since };
        is_new
    }

    /// Returns whether the value is a new one. The same rows in another order are not.
    pub fn state(&mut self, field: &Field, value: Value, seq: Seq) -> bool {
        let is_new = !self.get(field).is_some_and(|earlier| list::same(field, earlier, &value));
        if is_new {
            self.fields.insert(field.clone(), Stated(Arc::new(value), seq));
        }
        is_new
    }

    /// Folds all of the source's claims again, as a late one requires. Returns the fields that this altered.
    pub fn refold(&mut self, mut claims: Vec<Claim>, seq: Seq) -> Vec<Field> {
        claims.sort_by_key(|claim| claim.order);
        let stated = claims.iter().filter(|claim| !claim.statement.withdraws);
        let newest = stated.map(|claim| (claim.input.clone(), claim.id.clone())).collect();
        let has_withdrawn = claims.iter().any(|claim| claim.statement.withdraws);
        let standing = Claim::standing(claims);
        let mut fresh = Self { newest, has_withdrawn, is_gone: standing.is_empty(), ..Self::default() };
        standing.iter().for_each(|claim| drop(fresh.add(&claim.statement, seq)));
        let earlier = std::mem::replace(self, fresh);
        self.keep_what_came_back(&earlier);
        self.fields.keys().filter(|field| self.get(field) != earlier.get(field)).cloned().collect()
    }

    /// A value that is the same as in `earlier`, whatever came between, has been so since then.
    pub fn keep_what_came_back(&mut self, earlier: &Self) {
        for (field, stated) in &mut self.fields {
            if let Some(earlier) = earlier.fields.get(field).filter(|earlier| list::same(field, &earlier.0, &stated.0))
            {
                stated.clone_from(earlier);
            }
        }
    }
}
