//! What the rules may ask of the store. Questions come in batches, so that a remote database is asked once.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::claim::{Claim, ClaimKey, RepeatRange};
use super::index_key::IndexKey;
use super::record_state::RecordState;
use crate::Seq;
use crate::base::digest::Digest;
use crate::base::error::StoreResult;
use crate::model::change::Change;
use crate::model::id::{Kind, RecordRef, SourceCode};
use crate::model::record::Published;

/// What one log entry changed in one record.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub seq: Seq,
    pub time: Timestamp,
    pub by: String,
    pub changes: Vec<Change>,
}

/// One competition at one moment. Each batch is answered in the order asked.
pub trait State {
    /// An empty sheet for a record that nobody has mentioned.
    fn record_states(&mut self, records: &[RecordRef]) -> StoreResult<Vec<Arc<RecordState>>>;
    fn published(&mut self, records: &[RecordRef]) -> StoreResult<Vec<Option<Arc<Published>>>>;
    fn claims(&mut self, keys: &[ClaimKey]) -> StoreResult<Vec<Option<Claim>>>;
    /// Each claim's newest span, which spares reading what it says.
    fn latest_claims(&mut self, keys: &[ClaimKey]) -> StoreResult<Vec<Option<RepeatRange>>>;
    fn claims_by(&mut self, record: &RecordRef, source: &SourceCode) -> StoreResult<Vec<Claim>>;
    /// By claim, the spans other than its newest.
    fn repeat_ranges(&mut self, record: &RecordRef) -> StoreResult<BTreeMap<Digest, Vec<RepeatRange>>>;

    fn indexed(&mut self, index_keys: &[IndexKey]) -> StoreResult<Vec<Vec<RecordRef>>>;
    /// Every record of the kind that has a sheet, published or not, by id.
    fn records(&mut self, kind: Kind) -> StoreResult<Vec<RecordRef>>;
    /// Oldest first.
    fn revisions_after(&mut self, record: &RecordRef, seq: Seq) -> StoreResult<Vec<Revision>>;

    /// When each log entry was made.
    fn log_times(&mut self, entries: &[Seq]) -> StoreResult<Vec<Timestamp>>;

    /// The sheet without its older actions, if it is stored so and none of those has any of the ids.
    fn truncated_state(&mut self, _record: &RecordRef, _ids: &[&str]) -> StoreResult<Option<Arc<RecordState>>> {
        Ok(None)
    }

    fn record_state(&mut self, record: &RecordRef) -> StoreResult<Arc<RecordState>> {
        Ok(self.record_states(std::slice::from_ref(record))?.pop().unwrap_or_default())
    }

    fn one_published(&mut self, record: &RecordRef) -> StoreResult<Option<Arc<Published>>> {
        Ok(self.published(std::slice::from_ref(record))?.pop().flatten())
    }

    /// The records of one kind that have any of the tags, by id.
    fn with_any_index_key(&mut self, kind: Kind, index_keys: &[IndexKey]) -> StoreResult<Vec<RecordRef>> {
        let mut records: Vec<_> =
            self.indexed(index_keys)?.into_iter().flatten().filter(|record| record.kind == kind).collect();
        records.sort();
        records.dedup();
        Ok(records)
    }

    /// Those of `records` that are published, each with its values.
    fn those_published(&mut self, records: Vec<RecordRef>) -> StoreResult<Vec<(RecordRef, Arc<Published>)>> {
        let published = self.published(&records)?;
        Ok(records.into_iter().zip(published).filter_map(|(record, values)| Some((record, values?))).collect())
    }
}
