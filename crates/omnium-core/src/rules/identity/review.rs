//! What a person should look at: keys that wait, and placeholders, each with what it could be.

use schemars::JsonSchema;
use serde::Serialize;

use super::fixture::NameOptions;
use super::{fixture, named};
use crate::base::error::StoreResult;
use crate::base::folded_name::NameFit;
use crate::base::text;
use crate::model::field::BuiltinField;
use crate::model::id::{Kind, RecordRef, SourceCode};
use crate::model::record;
use crate::named_enum;
use crate::settings::Settings;
use crate::state::identity::Identity;
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

const MAX_SUGGESTIONS: usize = 5;
/// How many of a competitor's fixtures are searched for a hint at who the competitor is.
const MAX_FIXTURES_CHECKED: usize = 10;
/// A record whose name does not fit is still suggested if the name is at least this alike.
const MIN_LIKENESS: f64 = 0.7;

named_enum! {
    pub enum ReviewState {
        Waiting = "waiting",
        Placeholder = "placeholder",
    }
}

/// A source's own key that a person should look at, with the records that it could mean.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Review")]
pub struct IdentityReview {
    pub record: RecordRef,
    pub state: ReviewState,
    pub source: SourceCode,
    pub key: String,
    pub name: String,
    /// The records that the key could mean, best first.
    pub suggestions: Vec<Suggestion>,
}

/// A record that a source's key could mean.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Suggestion {
    pub record: RecordRef,
    pub name: String,
    pub why: &'static str,
}

impl RecordState {
    /// Why a person should review the record's identity, if they should. A fixture that is plainly new needs no review.
    pub(crate) fn review_state(&self, kind: Kind) -> Option<ReviewState> {
        self.key_source_values()?;
        match self.identity.as_ref()? {
            Identity::Waiting => Some(ReviewState::Waiting),
            Identity::New if kind != Kind::Fixture && self.aliases.is_empty() => Some(ReviewState::Placeholder),
            _ => None,
        }
    }
}

/// The name to show for a record. A fixture's name is made of its competitors' names and its time.
fn name_of(state: &mut dyn State, record: &RecordRef) -> StoreResult<String> {
    let record_state = state.record_state(record)?;
    let value = |field| {
        record_state.published.as_ref().map_or(record_state.key_source_value(field), |published| published.get(field))
    };
    if record.kind != Kind::Fixture {
        return Ok(value(BuiltinField::Name)
            .as_str()
            .or(record_state.own_name())
            .unwrap_or(record.id.as_str())
            .to_owned());
    }
    let rows = [BuiltinField::Sides, BuiltinField::Result].into_iter().find_map(|field| value(field).as_array());
    let mut names = Vec::new();
    for row in rows.into_iter().flatten().take(3) {
        names.push(match record::competitor(row) {
            Some(competitor) => name_of(state, &competitor)?,
            None => text::describe(row),
        });
    }
    let time = value(BuiltinField::Start).as_str().or(value(BuiltinField::Day).as_str()).unwrap_or("no time");
    Ok(format!("{} ({time})", names.join(" v ")))
}

/// Lists the records that the key of `record` could mean, best first, each with the reason.
fn suggestions(
    state: &mut dyn State,
    settings: &Settings,
    record: &RecordRef,
) -> StoreResult<Vec<(RecordRef, &'static str)>> {
    let options = NameOptions::new();
    if record.kind == Kind::Fixture {
        let why = |near: &fixture::Candidate| {
            if near.unmatched.0.is_empty() && near.unmatched.1.is_empty() {
                "the same competitors"
            } else {
                "near in time"
            }
        };
        return Ok(fixture::candidates(state, settings, record, &options)?
            .iter()
            .map(|near| (near.record.clone(), why(near)))
            .collect());
    }
    let mut by_fixture = Vec::new();
    for waiting in
        state.with_any_index_key(Kind::Fixture, &[IndexKey::using(record)])?.iter().take(MAX_FIXTURES_CHECKED)
    {
        let Some(best) = fixture::candidates(state, settings, waiting, &options)?.into_iter().next() else { continue };
        let (own, theirs) = best.unmatched;
        if own == std::slice::from_ref(record) && theirs.len() == 1 {
            by_fixture.extend(theirs);
        }
    }
    let by_name = named::candidates(state, settings, record, true)?
        .into_iter()
        .filter(|candidate| candidate.fit.is_some() || candidate.likeness >= MIN_LIKENESS);
    let why = |fit| match fit {
        Some(NameFit::Same) => "the same name",
        Some(NameFit::Shortened) => "a shorter or longer name",
        _ => "a like name",
    };
    Ok(by_fixture
        .into_iter()
        .map(|candidate| (candidate, "has the same opponent at that time"))
        .chain(by_name.map(|candidate| (candidate.record, why(candidate.fit))))
        .collect())
}

impl IdentityReview {
    /// Makes the review of a record. Returns `None` if its identity needs none.
    pub fn of(state: &mut dyn State, settings: &Settings, record: &RecordRef) -> StoreResult<Option<Self>> {
        let record_state = state.record_state(record)?;
        let Some((review_state, key)) = record_state.review_state(record.kind).zip(record_state.key.clone()) else {
            return Ok(None);
        };
        let mut best: Vec<Suggestion> = Vec::new();
        for (candidate, why) in suggestions(state, settings, record)? {
            if best.len() < MAX_SUGGESTIONS && best.iter().all(|other| other.record != candidate) {
                best.push(Suggestion { name: name_of(state, &candidate)?, record: candidate, why });
            }
        }
        Ok(Some(Self {
            record: record.clone(),
            state: review_state,
            source: key.source,
            key: key.text,
            name: name_of(state, record)?,
            suggestions: best,
        }))
    }
}
