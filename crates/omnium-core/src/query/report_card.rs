//! Measures how each source did on the results that are now official: how often it had them, and how late.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Seq;
use crate::base::error::StoreResult;
use crate::model::compare;
use crate::model::field::{BuiltinField, Field, Status};
use crate::model::id::{Kind, SourceCode};
use crate::settings::Settings;
use crate::state::index_key::IndexKey;
use crate::state::store::State;

const FIXTURES_PER_READ: usize = 500;

/// How often one source matched the official results, and how soon.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ReportCard {
    pub source: SourceCode,
    /// The number of finished fixtures whose result is official.
    pub official: usize,
    /// For how many of the official results the source states a result.
    pub stated: usize,
    /// For how many of the official results the source's result agrees.
    pub matched: usize,
    /// For how many of the matched results no other source had the result sooner.
    pub first: usize,
    /// The median delay of the matched results after the first source that had them, in milliseconds. It is null if the
    /// source matched none.
    pub median_late_ms: Option<i64>,
    /// The longest such delay, in milliseconds. It is null if the source matched no result.
    pub worst_late_ms: Option<i64>,
}

/// One source's counts so far.
#[derive(Default)]
struct Tally {
    stated: usize,
    /// For each result that the source matched, how long after the first source it had that result.
    late_ms: Vec<i64>,
}

impl ReportCard {
    /// Makes a report card for each declared source, and then one for `derived`, which stands for the scorers.
    pub fn all(state: &mut dyn State, settings: &Settings, sport: Option<&str>) -> StoreResult<Vec<Self>> {
        let index_key = sport.map_or(IndexKey::status(Status::Finished), IndexKey::sport);
        let field = Field::from(BuiltinField::Result);
        let mut official = 0;
        let mut tallies = BTreeMap::<SourceCode, Tally>::new();
        for records in state.with_any_index_key(Kind::Fixture, &[index_key])?.chunks(FIXTURES_PER_READ) {
            for record_state in state.record_states(records)? {
                let is_finished = record_state
                    .published
                    .as_ref()
                    .is_some_and(|published| published.status() == Some(Status::Finished));
                if !is_finished {
                    continue;
                }
                let Some(lock) = &record_state.official_state.lock else { continue };
                official += 1;
                let mut matching: Vec<(&SourceCode, Seq)> = Vec::new();
                for (source, source_values) in record_state
                    .sources
                    .iter()
                    .filter(|(source, _)| !source.is_derived() || record_state.ranked_for.is_none())
                {
                    let Some(result) = source_values.fields.get(&field) else { continue };
                    tallies.entry(source.clone()).or_default().stated += 1;
                    // A live score is not the result until the source says that play is over.
                    let status = source_values.fields.get(&BuiltinField::Status.into());
                    let is_match = status.is_none_or(|status| *status.0 != Status::Live.name())
                        && compare::confirms(&field, &result.0, lock.value(&field));
                    if is_match {
                        let since = result.1.max(status.map_or(0, |status| status.1));
                        matching.push((source, since));
                    }
                }
                let times: Vec<Timestamp> =
                    state.log_times(&matching.iter().map(|(_, seq)| *seq).collect::<Vec<_>>())?;
                let first = times.iter().min().copied().unwrap_or_default();
                for ((source, _), time) in matching.into_iter().zip(times) {
                    let late_ms = time.duration_since(first).as_millis() as i64;
                    tallies.entry(source.clone()).or_default().late_ms.push(late_ms);
                }
            }
        }
        let card = |source: SourceCode| {
            let Tally { stated, mut late_ms } = tallies.remove(&source).unwrap_or_default();
            late_ms.sort_unstable();
            let matched = late_ms.len();
            let first = late_ms.partition_point(|late| *late == 0);
            let median_late_ms = late_ms.get(matched / 2).copied();
            let worst_late_ms = late_ms.last().copied();
            Self { source, official, stated, matched, first, median_late_ms, worst_late_ms }
        };
        Ok(settings.source_codes().into_iter().chain([SourceCode::derived()]).map(card).collect())
    }
}
