//! Each correction, and each medal taken back.

use serde_json::{Map, Value, json};

use crate::base::error::StoreResult;
use crate::feed::names::Names;
use crate::model::field::Field;
use crate::model::keyed_list;
use crate::model::record::Affiliations;
use crate::state::index_key::IndexKey;
use crate::state::store::State;

pub(crate) fn list(state: &mut dyn State) -> StoreResult<Vec<Value>> {
    let mut records = state.indexed(&[IndexKey::corrected()])?.concat();
    records.sort();
    let record_states = state.record_states(&records)?;
    let all = records.iter().zip(&record_states).flat_map(|(record, record_state)| {
        record_state.official_state.corrections.iter().map(move |one| (record, record_state, one))
    });
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(.., correction)| correction.signed.seq);
    let mut names = Names::default();
    names.load_rows(
        state,
        all.iter().flat_map(|(.., one)| one.old.values().chain(one.new.values())).flat_map(keyed_list::rows),
    )?;
    names.load_held(state, record_states.iter().filter_map(|record_state| record_state.published.as_deref()))?;
    let joined = |values: &Map<String, Value>, held: &Affiliations| -> Map<String, Value> {
        let has_rows = |name: &str, value: &Value| {
            value.is_array() && Field::parse(name).is_ok_and(|field| field.rows().is_some())
        };
        let join = |(name, value): (&String, &Value)| {
            (
                name.clone(),
                if has_rows(name, value) { names.rows(keyed_list::rows(value), held) } else { value.clone() },
            )
        };
        values.iter().map(join).collect()
    };
    let items = all.into_iter().map(|(record, record_state, correction)| {
        let held =
            record_state.published.as_ref().map(|published| published.frozen_affiliations.clone()).unwrap_or_default();
        json!({
            "record": record,
            "type": correction.kind,
            "seq": correction.signed.seq,
            "time": correction.signed.time,
            "version": correction.version,
            "old": joined(&correction.old, &held),
            "new": joined(&correction.new, &held),
            "reason": correction.signed.reason,
        })
    });
    Ok(items.collect())
}
