//! Cuts a run's rows into commands. A run that was cut off skips those that it has done by their count, so where the
//! cuts fall is part of the stored format.

use std::sync::Arc;

use super::native_row::NativeRow;
use crate::base::digest::Digest;
use crate::model::id::{RecordRef, SourceCode};
use crate::model::parse;
use crate::state::claim::{ClaimBody, RunPosition};

/// One command holds the competition's lock for at most this many rows, so that live commands get in between.
const MAX_ROWS: usize = 1_000;
/// Past a run's first window. It has kept live commands waiting for seconds by then, and may go on for minutes.
const MAX_ROWS_LATER: usize = 500;
const MAX_CLAIMS_KEPT_TOGETHER: usize = MAX_ROWS_LATER;
/// A name or org given beside a competitor is much less work than a row.
const MENTIONS_PER_ROW: usize = 4;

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
    pub fn plan(mut all: Vec<Self>, window: i64) -> Vec<Vec<Self>> {
        let (first_position, most_rows) = (window << 32, if window == 0 { MAX_ROWS } else { MAX_ROWS_LATER });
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
            let weight = if received.kind == ClaimKind::Mention { 1 } else { MENTIONS_PER_ROW };
            match batches.last_mut() {
                Some(batch) if weight <= room => batch.push(received),
                last => {
                    let same_record = |batch: &mut Vec<Self>| {
                        let start = batch.partition_point(|earlier| earlier.record < received.record);
                        if batch.len() - start < MAX_CLAIMS_KEPT_TOGETHER { batch.split_off(start) } else { Vec::new() }
                    };
                    let mut batch = last.map(same_record).unwrap_or_default();
                    room = MENTIONS_PER_ROW * (most_rows - batch.len());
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
        IncomingClaim::plan(all.collect(), window).iter().map(Vec::len).collect()
    }

    #[test]
    fn the_cuts_fall_where_stored_runs_count_on_them() {
        assert_eq!(sizes(&[1; 1_200], ClaimKind::Row, 0), [1_000, 200]);
        assert_eq!(sizes(&[1; 1_200], ClaimKind::Row, 1), [500, 500, 200]);
        assert_eq!(sizes(&[1; 4_100], ClaimKind::Mention, 0), [4_000, 100]);
        assert_eq!(sizes(&[501, 600], ClaimKind::Row, 0), [501, 600]);
        assert_eq!(sizes(&[500, 600], ClaimKind::Row, 0), [1_000, 100]);
        assert_eq!(sizes(&[1, 500, 1], ClaimKind::Row, 1), [1, 500, 1]);
    }
}
