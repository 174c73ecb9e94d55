//! Each correction, and each medal taken back.

use serde_json::{Map, Value, json};

use super::names::Names;
use crate::field::Field;
use crate::list;
use crate::state::{Read, State};
use crate::tag::Tag;

pub(super) fn list(state: &mut dyn State) -> Read<Vec<Value>> {
    let mut records = state.tagged(&[Tag::corrected()])?.concat();
    records.sort();
    let sheets = state.sheets(&records)?;
    let all = records
        .iter()
        .zip(&sheets)
        .flat_map(|(record, sheet)| sheet.standing.corrections.iter().map(move |one| (record, one)));
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(_, correction)| correction.signed.seq);
    let mut names = Names::default();
    names.load_rows(
        state,
        all.iter().flat_map(|(_, one)| one.old.values().chain(one.new.values())).flat_map(list::rows),
    )?;
    let joined = |values: &Map<String, Value>| -> Map<String, Value> {
        let has_rows = |name: &str, value: &Value| {
            value.is_array() && Field::parse(name).is_ok_and(|field| field.rows().is_some())
        };
        let join = |(name, value): (&String, &Value)| {
            (name.clone(), if has_rows(name, value) { names.rows(list::rows(value)) } else { value.clone() })
        };
        values.iter().map(join).collect()
    };
    let items = all.into_iter().map(|(record, correction)| {
        json!({
            "record": record,
            "type": correction.kind,
            "seq": correction.signed.seq,
            "time": correction.signed.time,
            "version": correction.version,
            "old": joined(&correction.old),
            "new": joined(&correction.new),
            "reason": correction.signed.reason,
        })
    });
    Ok(items.collect())
}
