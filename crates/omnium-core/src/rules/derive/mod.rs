//! What the source `derived` works out.

mod fixture;
mod format;
mod medals;
mod places;
mod play;
mod sides;
mod tie;

use serde_json::Value;

pub(crate) use self::fixture::{Findings, FixtureDerivation};
pub(crate) use self::format::event_for_format;
pub(crate) use self::medals::{
    award, event_of_won_key, medal_count, medal_total, medals_given, medals_in, medals_of, medals_won, tally, won_key,
};
pub(crate) use self::places::{stage_of, strike, strike_out};
pub(crate) use self::play::FoldStart;
use crate::Seq;
use crate::model::field::BuiltinField;
use crate::model::id::SourceCode;
use crate::state::record_state::RecordState;

/// Sets what `derived` says about a field; `None` makes it say nothing. Returns whether that is a change.
pub(crate) fn set_derived_value(
    record_state: &mut RecordState,
    field: BuiltinField,
    value: Option<Value>,
    seq: Seq,
) -> bool {
    let source = SourceCode::derived();
    let field = field.into();
    let Some(value) = value else {
        let Some(source_values) = record_state.sources.get_mut(&source) else { return false };
        let had_said = source_values.fields.remove(&field).is_some();
        if source_values.fields.is_empty() {
            record_state.sources.remove(&source);
        }
        return had_said;
    };
    record_state.sources.entry(source).or_default().state(&field, value, seq)
}

/// What `derived` says about a field.
pub(crate) fn derived_value(record_state: &RecordState, field: BuiltinField) -> Option<&Value> {
    record_state.sources.get(&SourceCode::derived())?.get(&field.into())
}
