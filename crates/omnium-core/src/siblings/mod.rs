//! The inputs of one source, and the pages of one input, are siblings. A site's schedule page and its result page both
//! state the result, in different words and at different moments, so each sibling's claims are folded apart. `order`
//! decides which sibling holds each field, and `combine` adds to its value what the others agree with.

mod combine;
mod medals;
mod order;
mod progress;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::combine::Combined;
pub(crate) use self::combine::adds_up;
use self::medals::DroppedMedal;
pub use self::medals::MedalPlaces;
pub(crate) use self::progress::fingerprint;
use crate::Seq;
use crate::claim::{Claim, Order, Said, Stated};
use crate::digest::Digest;
use crate::field::{Field, Known};
use crate::id::{Kind, RecordRef, SourceCode};
use crate::identity::references::{self, Redirects};
use crate::list;
use crate::settings::Settings;
use crate::sheet::is_default;
use crate::span::Span;

/// The fields that one sibling holds together. The first stands for all three.
const RESULT_FIELDS: [Known; 3] = [Known::Status, Known::Result, Known::Outcome];

/// An input's code, and for a pulled page a slash and the page's label: `results`, or `results/M1`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SiblingName(String);

impl SiblingName {
    pub fn new(input: &str, page: &str) -> Self {
        if page.is_empty() { Self(input.to_owned()) } else { Self(format!("{input}/{page}")) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The input's code, which is empty for a source that declares no inputs.
    pub fn input(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(input, _)| input)
    }

    pub fn page(&self) -> Option<&str> {
        self.0.split_once('/').map(|(_, page)| page)
    }

    /// The name that people read: `site/results`, or `site/results (page M1)`.
    pub fn title(&self, source: &SourceCode) -> String {
        let input = source.with_input(self.input());
        match self.page() {
            Some(page) => format!("{input} (page {page})"),
            None => input.to_string(),
        }
    }
}

/// What one input or page says about a record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sibling {
    pub said: Said,
    /// For each list that this sibling has only ever stated in part, the keys of the rows that it holds.
    #[serde(skip_serializing_if = "is_default")]
    partial_rows: BTreeMap<Field, BTreeSet<String>>,
    /// The page's latest reading does not list the record. Its values stay, and it no longer disagrees with anybody.
    #[serde(skip_serializing_if = "is_default")]
    pub is_unlisted: bool,
    #[serde(skip_serializing_if = "is_default")]
    dropped_medals: Vec<DroppedMedal>,
}

/// A sibling's place in the order for a field, with the place of the run in which it last changed that field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Turn(SiblingName, i64);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Siblings {
    #[serde(skip_serializing_if = "is_default")]
    pub all: BTreeMap<SiblingName, Sibling>,
    /// For each field, the siblings that state it. The first one holds it.
    #[serde(skip_serializing_if = "is_default")]
    order: BTreeMap<Field, Vec<Turn>>,
    /// For each field, the fingerprints of the last few values that the source has left.
    #[serde(skip_serializing_if = "is_default")]
    left: BTreeMap<Field, Vec<Digest>>,
    /// Actions have come one by one, as from scorers' consoles, so they form one list that belongs to no sibling.
    #[serde(skip_serializing_if = "is_default")]
    shares_actions: bool,
}

/// The field whose order decides this one.
fn lead_field(field: &Field) -> Field {
    if RESULT_FIELDS.iter().any(|known| field.is(*known)) { Known::Status.into() } else { field.clone() }
}

/// The fields that the order of a lead field decides.
fn fields_led_by(lead: &Field) -> Vec<Field> {
    if lead.is(Known::Status) { RESULT_FIELDS.map(Field::from).to_vec() } else { vec![lead.clone()] }
}

fn adds_actions(claim: &Claim) -> bool {
    claim.statement.partial.contains(&Known::Actions.into())
}

impl Siblings {
    /// Folds a claim into its own sibling. Returns the fields of that sibling which it altered.
    fn add(&mut self, claim: &Claim, seq: Seq) -> Vec<Field> {
        let name = claim.sibling();
        if claim.statement.unlisted {
            if let Some(sibling) = self.all.get_mut(&name) {
                sibling.is_unlisted = true;
            }
            return Vec::new();
        }
        let mut statement = claim.statement.clone();
        if self.shares_actions && statement.fields.contains_key(&Known::Actions.into()) {
            Arc::make_mut(&mut statement).fields.remove(&Known::Actions.into());
        }
        if statement.fields.is_empty() && !self.all.contains_key(&name) {
            return Vec::new();
        }
        let sibling = self.all.entry(name).or_default();
        sibling.is_unlisted = false;
        for field in statement.fields.keys() {
            if !statement.partial.contains(field) {
                sibling.partial_rows.remove(field);
            } else if sibling.said.get(field).is_none() {
                sibling.partial_rows.insert(field.clone(), BTreeSet::new());
            }
        }
        sibling.said.add_statement(&statement, seq)
    }

    /// Folds each sibling again from its claims, which are in order. Who holds what is left for [`Self::follow`].
    fn refold(&mut self, claims: &[Claim], seq: Seq) {
        let earlier = std::mem::take(&mut self.all);
        self.shares_actions = claims.iter().any(adds_actions);
        for claim in claims {
            self.add(claim, seq);
        }
        self.inherit(&earlier);
    }

    /// Gives siblings that have been folded afresh what only the order of their changes could tell.
    fn inherit(&mut self, earlier: &BTreeMap<SiblingName, Sibling>) {
        for (name, sibling) in &mut self.all {
            let Some(earlier) = earlier.get(name) else { continue };
            sibling.dropped_medals.clone_from(&earlier.dropped_medals);
            for (field, rows) in &mut sibling.partial_rows {
                *rows = earlier.partial_rows.get(field).cloned().unwrap_or_default();
            }
        }
    }

    /// The order alone, for claims that a replay is about to say again.
    pub(crate) fn without_values(&self) -> Self {
        Self { order: self.order.clone(), left: self.left.clone(), ..Self::default() }
    }

    /// The siblings that still speak: their input is declared, and their page lists the record.
    pub(crate) fn listed<'a>(
        &'a self,
        settings: &'a Settings,
        source: &SourceCode,
    ) -> impl Iterator<Item = (&'a SiblingName, &'a Sibling)> + use<'a> {
        let inputs = settings.source(source.as_str()).map_or(&[][..], |source| &source.inputs);
        let is_declared = |name: &SiblingName| inputs.iter().any(|input| input.code == name.input());
        self.all.iter().filter(move |(name, sibling)| !sibling.is_unlisted && is_declared(name))
    }

    /// The siblings that have a place in the order for a field, the holder first.
    pub(crate) fn in_order(&self, field: &Field) -> impl Iterator<Item = (&SiblingName, &Sibling)> {
        let turns = self.order.get(&lead_field(field)).into_iter().flatten();
        turns.filter_map(|Turn(name, _)| self.all.get_key_value(name))
    }

    /// Whether the siblings hold a field, which they do unless it is a shared list of actions.
    pub(crate) fn hold(&self, field: &Field) -> bool {
        !(self.shares_actions && field.is(Known::Actions))
    }

    /// The place of the last run in which any sibling changed anything.
    pub(crate) fn last_change(&self) -> i64 {
        self.order.values().flatten().map(|Turn(_, place)| *place).max().unwrap_or_default()
    }

    /// Whether each sibling says the same in both, whoever holds what.
    pub(crate) fn says_the_same(&self, other: &Self) -> bool {
        let is_same = |(one, other): (&Sibling, &Sibling)| {
            one.is_unlisted == other.is_unlisted && one.said.says_the_same(&other.said)
        };
        self.all.keys().eq(other.all.keys()) && self.all.values().zip(other.all.values()).all(is_same)
    }

    pub(crate) fn redirect(&mut self, redirects: &Redirects) {
        let redirected = |id: &str| {
            let home = RecordRef::in_value(Kind::Participant, &id.into()).and_then(|record| redirects.get(&record));
            home.map_or_else(|| id.to_owned(), ToString::to_string)
        };
        for sibling in self.all.values_mut() {
            references::redirect_said(&mut sibling.said, redirects);
            for rows in sibling.partial_rows.values_mut() {
                *rows = rows.iter().map(|key| redirected(key)).collect();
            }
            for dropped in &mut sibling.dropped_medals {
                dropped.competitor = redirected(&dropped.competitor);
            }
        }
    }
}

impl Said {
    /// Whether the claim must be folded with all the others, because it makes the actions one shared list.
    pub(crate) fn needs_refold_for(&self, claim: &Claim) -> bool {
        self.siblings.as_ref().is_some_and(|siblings| !siblings.shares_actions && adds_actions(claim))
    }

    /// Folds in a claim that is newer than all before it. With siblings, [`Self::follow_siblings`] must come next.
    pub(crate) fn add_to_siblings(&mut self, claim: &Claim, seq: Seq) -> Vec<Field> {
        let Some(siblings) = &mut self.siblings else { return self.add_statement(&claim.statement, seq) };
        let mut altered = siblings.add(claim, seq);
        if siblings.shares_actions {
            altered.extend(self.add_shared_actions(claim, seq));
        }
        altered
    }

    fn add_shared_actions(&mut self, claim: &Claim, seq: Seq) -> Option<Field> {
        let field = Field::from(Known::Actions);
        let actions = claim.statement.fields.get(&field)?;
        self.add_field(&field, actions, adds_actions(claim), seq).then_some(field)
    }

    /// Folds the siblings again from the claims that stand, which are in order.
    pub(crate) fn refold_siblings(&mut self, claims: &[Claim], seq: Seq) {
        let Some(siblings) = &mut self.siblings else { return };
        siblings.refold(claims, seq);
        if siblings.shares_actions {
            self.fields.remove(&Known::Actions.into());
            for claim in claims {
                self.add_shared_actions(claim, seq);
            }
        }
    }

    /// Works out who holds each field now that siblings have changed since `earlier`, in the run at `place`.
    pub(crate) fn follow_siblings(&mut self, earlier: &Siblings, place: i64, seq: Seq) {
        if let Some(siblings) = &mut self.siblings {
            siblings.follow(earlier, place);
            self.combine_siblings(seq);
        }
    }

    /// Makes the source's own values those of its siblings together.
    pub(crate) fn combine_siblings(&mut self, seq: Seq) {
        let Some(siblings) = &self.siblings else { return };
        let mut fields = BTreeMap::new();
        let mut is_official = false;
        for field in siblings.order.keys().flat_map(fields_led_by) {
            let Some(combined) = siblings.combined(&field, &|_| true, MedalPlaces::default()) else { continue };
            if field.is(Known::Result) || field.is(Known::Medals) {
                is_official = !siblings.vouching(&field, &combined, &|_| true).is_empty();
            }
            let stated = match self.fields.get(&field) {
                Some(earlier) if list::same(&field, &earlier.0, &combined.value) => earlier.clone(),
                _ => Stated(combined.value, seq),
            };
            fields.insert(field, stated);
        }
        if siblings.shares_actions {
            fields.extend(self.fields.remove_entry(&Known::Actions.into()));
        }
        self.fields = fields;
        self.official = is_official;
        self.official_in_part = false;
    }

    /// Folds the source's claims as siblings, by playing their runs again in order. `spans` has the earlier times that
    /// each claim was said. It reads the record's whole history, so it is for a retraction, and for a record that was
    /// folded before its source had siblings.
    pub(crate) fn replay_siblings(&mut self, claims: Vec<Claim>, spans: &BTreeMap<Digest, Vec<Span>>, seq: Seq) {
        let standing = Claim::standing(claims.clone());
        let mut sayings: Vec<(Order, &Claim)> = Vec::new();
        for claim in &standing {
            for span in spans.get(&claim.id).into_iter().flatten().chain([&claim.span()]) {
                sayings.push((Order { run: span.first, ..span.last }, claim));
                sayings.push((span.last, claim));
            }
        }
        sayings.sort_by_key(|(order, _)| *order);
        let mut siblings = Siblings { shares_actions: standing.iter().any(adds_actions), ..Siblings::default() };
        for run in sayings.chunk_by(|(one, _), (other, _)| one.run == other.run) {
            let before_the_run = siblings.clone();
            for (_, claim) in run {
                siblings.add(claim, seq);
            }
            siblings.follow(&before_the_run, run[0].0.run);
        }

        let earlier = self.clone();
        self.siblings = Some(Box::new(siblings.clone()));
        self.refold(claims, seq);
        self.follow_siblings(&siblings, siblings.last_change(), seq);
        self.keep_what_came_back(&earlier);
    }

    /// The value that one input or page states, if the source has siblings, and else the source's own.
    pub(crate) fn value_by(&self, name: &SiblingName, field: &Field) -> Option<&Value> {
        self.sibling(name).and_then(|own| own.get(field)).or_else(|| self.get(field))
    }

    /// The source's own fold, then that of each sibling.
    pub(crate) fn with_siblings(&self) -> impl Iterator<Item = &Self> {
        let siblings = self.siblings.iter().flat_map(|siblings| siblings.all.values());
        std::iter::once(self).chain(siblings.map(|sibling| &sibling.said))
    }
}
