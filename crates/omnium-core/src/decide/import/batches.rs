//! Cuts a run's rows into batches, each of which is decided and saved as one command.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::native_row::NativeRow;
use crate::base::digest::Digest;
use crate::model::id::{RecordRef, SourceCode};
use crate::model::parse;
use crate::state::claim::{ClaimBody, RunPosition};

/// Where a run is cut. A run that is resumed skips the batches that it has done by their count, so an unfinished run
/// stores the limits that it began with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchLimits {
    /// How many rows are read and planned at a time. A window's end is also a batch's.
    pub window_rows: usize,
    /// The most rows in a batch of the first window. A batch holds the competition's lock, and live commands wait.
    pub first_window_batch_rows: usize,
    /// The most rows in a batch of a later window. By then the run has kept live commands waiting for seconds.
    pub later_batch_rows: usize,
    /// Fewer claims than this about one record are never split between batches.
    pub claims_kept_together: usize,
    /// How many mentions count as one row. A name or org given beside a competitor is much less work than a row.
    pub mentions_per_row: usize,
}

impl BatchLimits {
    /// The limits that a new run gets.
    pub const DEFAULT: Self = Self {
        window_rows: 20_000,
        first_window_batch_rows: 1_000,
        later_batch_rows: 500,
        claims_kept_together: 500,
        mentions_per_row: 4,
    };
}

/// In the order in which they act on one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimKind {
    /// Takes back what the run said of the record.
    Retraction,
    Row,
    /// Said of a record that another record's row names.
    Mention,
    /// A complete run leaves the record out.
    Omission,
    /// A pulled page no longer lists the record.
    Unlisting,
}

/// What a run says about one record.
#[derive(Clone, Debug)]
pub struct IncomingClaim {
    /// The number of its row in the run; 0 if it has none.
    pub number: i64,
    pub kind: ClaimKind,
    pub record: RecordRef,
    /// The key as written, if the source has keys of its own.
    pub key: Option<String>,
    pub body: Arc<ClaimBody>,
    pub own_order: Option<i64>,
    /// Its place among what the run says of this record. Unlike `number`, it stays when other rows come and go.
    pub position: i64,
    /// Its claim's id, where that has been worked out ahead.
    pub(super) id: Option<Digest>,
}

/// A part of a run that is one command.
#[derive(Clone, Debug)]
pub struct Batch {
    pub source: SourceCode,
    pub input: String,
    /// The label of a pulled page; empty for any other run.
    pub page: String,
    pub run: i64,
    pub turn: RunPosition,
    pub rows: Vec<IncomingClaim>,
}

impl IncomingClaim {
    pub fn about(record: RecordRef, claim_kind: ClaimKind) -> Self {
        let body = Arc::new(ClaimBody {
            withdraws: claim_kind == ClaimKind::Omission,
            unlisted: claim_kind == ClaimKind::Unlisting,
            ..ClaimBody::default()
        });
        Self { number: 0, kind: claim_kind, record, key: None, body, own_order: None, position: 0, id: None }
    }

    /// The row's claim on its own record comes last.
    pub fn all_of(number: i64, NativeRow { record, body, own_order, mentions, mut keys }: NativeRow) -> Vec<Self> {
        let mut source_values = |record: RecordRef, claim_kind, body| Self {
            number,
            key: keys.remove(&record),
            record,
            kind: claim_kind,
            body: Arc::new(body),
            own_order,
            position: 0,
            id: None,
        };
        let own = source_values(record, ClaimKind::Row, body);
        let mention = |mention: parse::Mention| {
            let fields = mention.fields.into_iter().map(|(known, value)| (known.into(), value)).collect();
            source_values(mention.participant, ClaimKind::Mention, ClaimBody { fields, ..ClaimBody::default() })
        };
        let mut all: Vec<Self> = mentions.into_iter().map(mention).collect();
        let bare =
            |(record, key)| Self { number, key: Some(key), own_order, ..Self::about(record, ClaimKind::Mention) };
        all.extend(keys.into_iter().map(bare).chain([own]));
        all
    }

    /// What is said of one record stays together, so that nobody sees a value that the same run goes on to replace, and
    /// names come before the results that show them. A long run is planned in windows, which count from 0.
    pub fn plan(mut all: Vec<Self>, window: i64, limits: BatchLimits) -> Vec<Vec<Self>> {
        let first_position = window << 32;
        let most_rows = if window == 0 { limits.first_window_batch_rows } else { limits.later_batch_rows };
        all.sort_by(|a, b| {
            (&a.record, a.kind != ClaimKind::Retraction).cmp(&(&b.record, b.kind != ClaimKind::Retraction))
        });
        // Of a run of equal mentions, only the last can matter.
        all.dedup_by(|later, earlier| {
            let repeats = (later.kind, earlier.kind) == (ClaimKind::Mention, ClaimKind::Mention)
                && (&later.record, &later.body) == (&earlier.record, &earlier.body)
                && later.own_order >= earlier.own_order;
            earlier.own_order = if repeats { later.own_order } else { earlier.own_order };
            repeats
        });
        for of_one_record in all.chunk_by_mut(|a, b| a.record == b.record) {
            let source_values = of_one_record.iter_mut().filter(|received| received.kind != ClaimKind::Retraction);
            source_values.zip(first_position..).for_each(|(received, position)| received.position = position);
        }
        let (mut batches, mut room): (Vec<Vec<Self>>, usize) = (Vec::new(), 0);
        for received in all {
            let weight = if received.kind == ClaimKind::Mention { 1 } else { limits.mentions_per_row };
            match batches.last_mut() {
                Some(batch) if weight <= room => batch.push(received),
                last => {
                    let same_record = |batch: &mut Vec<Self>| {
                        let start = batch.partition_point(|earlier| earlier.record < received.record);
                        if batch.len() - start < limits.claims_kept_together {
                            batch.split_off(start)
                        } else {
                            Vec::new()
                        }
                    };
                    let mut batch = last.map(same_record).unwrap_or_default();
                    room = limits.mentions_per_row * (most_rows - batch.len());
                    batch.push(received);
                    batches.push(batch);
                }
            }
            room -= weight;
        }
        batches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes of the commands, for so many claims about each record in turn.
    fn sizes(claims: &[usize], claim_kind: ClaimKind, window: i64) -> Vec<usize> {
        let source_values =
            |key| IncomingClaim::about(RecordRef::parse(&format!("fixture/M{key:04}")).unwrap(), claim_kind);
        let all = claims.iter().enumerate().flat_map(|(key, count)| vec![source_values(key); *count]);
        IncomingClaim::plan(all.collect(), window, BatchLimits::DEFAULT).iter().map(Vec::len).collect()
    }

    #[test]
    fn batches_are_as_large_as_the_limits_allow_and_keep_a_records_claims_together() {
        assert_eq!(sizes(&[1; 1_200], ClaimKind::Row, 0), [1_000, 200]);
        assert_eq!(sizes(&[1; 1_200], ClaimKind::Row, 1), [500, 500, 200]);
        assert_eq!(sizes(&[1; 4_100], ClaimKind::Mention, 0), [4_000, 100]);
        assert_eq!(sizes(&[501, 600], ClaimKind::Row, 0), [501, 600]);
        assert_eq!(sizes(&[500, 600], ClaimKind::Row, 0), [1_000, 100]);
        assert_eq!(sizes(&[1, 500, 1], ClaimKind::Row, 1), [1, 500, 1]);
    }
}
