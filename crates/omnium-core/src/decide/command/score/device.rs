//! A device's counter orders and de-duplicates that device's commands, and no other's.

use serde_json::Value;

use super::message::DeviceMessage;
use crate::base::digest::Digest;
use crate::base::error::StoreResult;
use crate::base::text::quote;
use crate::decide::draft::DecisionDraft;
use crate::decide::lost_edit;
use crate::decide::lost_edit::UnseenChange;
use crate::model::field::{BuiltinField, Field};
use crate::model::id::{RecordRef, SourceCode};
use crate::model::path::Path;
use crate::model::refusal::{Code, Refusal};
use crate::sport::Action;
use crate::state::claim::{Claim, ClaimBody, ClaimOrder, DeviceStamp};
use crate::state::record_state::RecordState;
use crate::state::store::State;

const MAX_DEVICES: usize = 100;

pub(super) enum CounterPosition {
    Repeat,
    Next(Claim),
    /// It belongs before a command of its device that came earlier.
    Late(Claim),
}

fn highest(record_state: &RecordState, sending: &DeviceMessage<'_>) -> Option<i64> {
    record_state.scoring.devices.get(&sending.source.code)?.get(sending.device).copied()
}

pub(super) fn is_next(record_state: &RecordState, sending: &DeviceMessage<'_>) -> bool {
    highest(record_state, sending).is_none_or(|highest| highest < sending.number)
}

/// Claims stay under the id that they were made for, which may have been merged into this one since.
fn ids(record: &RecordRef, record_state: &RecordState) -> Vec<RecordRef> {
    let aliases = record_state.aliases.iter().map(|id| RecordRef::new(record.kind, id.clone()));
    std::iter::once(record.clone()).chain(aliases).collect()
}

fn all_claims(draft: &mut DecisionDraft<'_>, record: &RecordRef, source: &SourceCode) -> StoreResult<Vec<Claim>> {
    let record_state = draft.state.record_state(record)?;
    let mut claims = Vec::new();
    for id in ids(record, &record_state) {
        claims.extend(draft.state.claims_by(&id, source)?);
    }
    claims.sort_by_key(|claim| claim.order);
    Ok(claims)
}

/// A claim's row is its number, so that a late one can share the place of the next from its device and still go first.
pub(super) fn turn(
    draft: &mut DecisionDraft<'_>,
    record: &RecordRef,
    record_state: &RecordState,
    sending: &DeviceMessage<'_>,
) -> Result<CounterPosition, Refusal> {
    let DeviceMessage { source, input, device, number, actions } = sending;
    let source = &source.code;
    let number = *number;
    let field = Field::from(BuiltinField::Actions);
    if highest(record_state, sending).is_none()
        && record_state.scoring.devices.get(source).is_some_and(|all| all.len() >= MAX_DEVICES)
    {
        let cause = format!("{MAX_DEVICES} devices have scored {record} for {source}");
        return Err(Refusal::new(Code::TooLarge, cause, "keep one name for a device, and let its number rise"));
    }
    let body = ClaimBody {
        fields: [(field.clone(), actions.clone().into())].into(),
        partial: [field].into(),
        sent: Some(Box::new(DeviceStamp {
            device: (*device).to_owned(),
            by: draft.signed.by.clone(),
            seq: draft.signed.seq,
        })),
        ..ClaimBody::default()
    };
    let id = Digest::of(&(source, device, number));
    let heads =
        record_state.own_sources().get(source).into_iter().flat_map(|source_values| source_values.newest.values());
    let heads = draft.state.claims(&heads.map(|id| (record.clone(), id.clone())).collect::<Vec<_>>())?;
    let ids = ids(record, record_state);
    let highest =
        draft.state.record_states(&ids)?.iter().filter_map(|record_state| highest(record_state, sending)).max();
    let keys: Vec<_> = ids.into_iter().map(|record| (record, id.clone())).collect();
    if let Some(earlier) = draft.state.claims(&keys)?.into_iter().flatten().next() {
        if earlier.body.fields == body.fields {
            return Ok(CounterPosition::Repeat);
        }
        let next = highest.unwrap_or(number).saturating_add(1);
        let cause = format!("device {} has sent number {number} before, with other actions", quote(device));
        let hint = format!("send these as number {next}; each command needs a number of its own");
        return Err(Refusal::new(Code::Conflict, cause, hint).with("next_number", next));
    }
    let claim = |order: ClaimOrder| Claim {
        id,
        source: source.clone(),
        input: input.code.clone(),
        page: String::new(),
        body: body.into(),
        order,
        since: order.run,
    };
    if highest.is_some_and(|highest| highest > number) {
        let all = all_claims(draft, record, source)?;
        let own = all.iter().filter(|claim| claim.body.sent.as_ref().is_some_and(|sent| sent.device == *device));
        if let Some(next) = own.map(|claim| claim.order).filter(|order| order.row > number).min() {
            return Ok(CounterPosition::Late(claim(ClaimOrder { row: number, ..next })));
        }
    }
    let now = ClaimOrder {
        epoch: draft.settings.epoch(source),
        own: None,
        run: draft.signed.time.as_microsecond(),
        row: number,
    };
    let after = |head: &Claim| ClaimOrder { run: now.run.max(head.order.run + 1), row: number, ..head.order };
    Ok(CounterPosition::Next(claim(heads.iter().flatten().map(after).fold(now, ClaimOrder::max))))
}

/// Another device's action is changed only by one who has seen it. Without `seen`, the id may be taken by mistake, so
/// only a void goes through.
pub(super) fn guard_others(
    draft: &mut DecisionDraft<'_>,
    record: &RecordRef,
    held: &[Value],
    sending: &DeviceMessage<'_>,
) -> Result<(), Refusal> {
    let old = |action: &Value| held.iter().find(|old| Action(old).id() == Action(action).id() && *old != action);
    let changes: Vec<(&Value, &Value)> = sending.actions.iter().filter_map(|new| Some((old(new)?, new))).collect();
    if changes.is_empty() {
        return Ok(());
    }
    let field = Field::from(BuiltinField::Actions);
    let claims = all_claims(draft, record, &sending.source.code)?;
    for (old, new) in changes {
        let path = Path { field: field.clone(), row: Some(Action(old).id().to_owned()), member: None };
        // Each device that has sent it as it now stands may call it its own.
        let source_values = claims.iter().filter_map(|claim| Some((claim, path.get(claim.body.fields.get(&field)?))));
        let source_values: Vec<(&Claim, &Value)> = source_values.filter(|(_, action)| !action.is_null()).collect();
        let last = source_values.chunk_by(|a, b| a.1 == b.1).next_back().unwrap_or_default();
        let senders = || last.iter().filter_map(|(claim, _)| claim.body.sent.as_deref());
        let sent = senders().find(|sent| sent.device == sending.device).or_else(|| senders().next());
        match (sent, draft.seen) {
            (Some(sent), _) if sent.device == sending.device => {}
            (Some(sent), Some(seen)) if sent.seq > seen => {
                let time = draft.state.log_times(&[sent.seq])?.pop().unwrap_or_default();
                let newer = UnseenChange { path: path.to_string(), value: old, by: &sent.by, seq: sent.seq, time };
                return Err(newer.refuse(record, seen));
            }
            (None, Some(_)) => lost_edit::check(draft, record, &[path], false)?,
            (_, None) if !Action(new).is_void() => {
                let cause = format!("{record} has another device's action with the id {}", quote(Action(old).id()));
                let hint =
                    "give a new action an id of its own; to change that one, add seen, the log number that you saw";
                return Err(Refusal::new(Code::Conflict, cause, hint).with("action", old.clone()));
            }
            _ => {}
        }
    }
    Ok(())
}
