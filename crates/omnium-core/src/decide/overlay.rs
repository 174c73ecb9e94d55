//! Changes held in memory over another state, which is read once and never written. A command is decided in one, and
//! a dry run is a decision that stays in one.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use jiff::Timestamp;

use super::{ClaimWrite, Decision};
use crate::Seq;
use crate::base::digest::Digest;
use crate::base::error::StoreResult;
use crate::model::id::{Kind, RecordRef, SourceCode};
use crate::model::record::Published;
use crate::state::claim::{Claim, ClaimKey, RepeatRange};
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::{Revision, State};

/// Among so few keys, a repeat costs less to fetch than to find.
const FEW: usize = 4;

pub struct Overlay<'a> {
    base: &'a mut dyn State,
    record_states: HashMap<RecordRef, Arc<RecordState>>,
    published: HashMap<RecordRef, Option<Arc<Published>>>,
    claims: HashMap<ClaimKey, Option<Claim>>,
    latest_claims: HashMap<ClaimKey, Option<RepeatRange>>,
    written_claims: HashMap<RecordRef, BTreeSet<Digest>>,
    indexed: HashMap<IndexKey, Vec<RecordRef>>,
    /// For each tag, the records that gained it (true) or lost it.
    reindexed: HashMap<IndexKey, BTreeMap<RecordRef, bool>>,
    revisions: HashMap<RecordRef, Vec<Revision>>,
    log_times: HashMap<Seq, Timestamp>,
}

/// Answers from `cache`, after filling its gaps with one call of `fetch`.
fn cached<K: Clone + Eq + Hash, V: Clone>(
    cache: &mut HashMap<K, V>,
    keys: &[K],
    fetch: impl FnOnce(&[K]) -> StoreResult<Vec<V>>,
) -> StoreResult<Vec<V>> {
    if !keys.is_empty() && keys.len() <= FEW && cache.is_empty() {
        let fetched = fetch(keys)?;
        cache.extend(keys.iter().cloned().zip(fetched.iter().cloned()));
        return Ok(fetched);
    }
    let mut asked = HashSet::new();
    let missing: Vec<K> = keys.iter().filter(|key| !cache.contains_key(*key) && asked.insert(*key)).cloned().collect();
    if !missing.is_empty() {
        let fetched = fetch(&missing)?;
        cache.extend(missing.into_iter().zip(fetched));
    }
    Ok(keys.iter().filter_map(|key| cache.get(key).cloned()).collect())
}

impl<'a> Overlay<'a> {
    pub fn new(base: &'a mut dyn State) -> Self {
        Self {
            base,
            record_states: HashMap::new(),
            published: HashMap::new(),
            claims: HashMap::new(),
            latest_claims: HashMap::new(),
            written_claims: HashMap::new(),
            indexed: HashMap::new(),
            reindexed: HashMap::new(),
            revisions: HashMap::new(),
            log_times: HashMap::new(),
        }
    }

    pub(crate) fn base(&mut self) -> &mut dyn State {
        self.base
    }

    pub(crate) fn put_record_state(&mut self, record: &RecordRef, record_state: Arc<RecordState>) {
        self.published.insert(record.clone(), record_state.published.clone());
        self.record_states.insert(record.clone(), record_state);
    }

    pub(crate) fn put_claim(&mut self, record: &RecordRef, id: &Digest, claim: Option<Claim>) {
        self.written_claims.entry(record.clone()).or_default().insert(id.clone());
        self.latest_claims.insert((record.clone(), id.clone()), claim.as_ref().map(Claim::repeat_range));
        self.claims.insert((record.clone(), id.clone()), claim);
    }

    pub(crate) fn retag(&mut self, index_key: &IndexKey, record: &RecordRef, has_it: bool) {
        self.reindexed.entry(index_key.clone()).or_default().insert(record.clone(), has_it);
    }

    /// Goes back to the state under it.
    pub fn forget(&mut self) {
        (self.record_states, self.published, self.claims, self.written_claims) = Default::default();
        (self.latest_claims, self.indexed, self.reindexed, self.revisions) = Default::default();
    }

    /// Makes the state what it would be with the decision saved.
    pub fn absorb(&mut self, decision: &Decision) {
        self.log_times.insert(decision.signed.seq, decision.signed.time);
        for changed in &decision.records {
            self.put_record_state(&changed.record, changed.after.clone());
            let signed = &decision.signed;
            let changes = changed.changes.clone();
            let revision = Revision { seq: signed.seq, time: signed.time, by: signed.by.clone(), changes };
            self.revisions.entry(changed.record.clone()).or_default().push(revision);
        }
        for saved in &decision.claims {
            self.put_claim(
                &saved.record,
                &saved.claim.id,
                (saved.save != ClaimWrite::Drop).then(|| saved.claim.clone()),
            );
        }
        for (index_key, record, has_it) in &decision.index_keys {
            self.retag(index_key, record, *has_it);
        }
    }
}

impl State for Overlay<'_> {
    fn record_states(&mut self, records: &[RecordRef]) -> StoreResult<Vec<Arc<RecordState>>> {
        cached(&mut self.record_states, records, |missing| self.base.record_states(missing))
    }

    fn record_state(&mut self, record: &RecordRef) -> StoreResult<Arc<RecordState>> {
        match self.record_states.get(record) {
            Some(record_state) => Ok(record_state.clone()),
            None => Ok(self.record_states(std::slice::from_ref(record))?.pop().unwrap_or_default()),
        }
    }

    fn published(&mut self, records: &[RecordRef]) -> StoreResult<Vec<Option<Arc<Published>>>> {
        cached(&mut self.published, records, |missing| self.base.published(missing))
    }

    fn claims(&mut self, keys: &[ClaimKey]) -> StoreResult<Vec<Option<Claim>>> {
        cached(&mut self.claims, keys, |missing| self.base.claims(missing))
    }

    fn latest_claims(&mut self, keys: &[ClaimKey]) -> StoreResult<Vec<Option<RepeatRange>>> {
        cached(&mut self.latest_claims, keys, |missing| self.base.latest_claims(missing))
    }

    fn claims_by(&mut self, record: &RecordRef, source: &SourceCode) -> StoreResult<Vec<Claim>> {
        let mut claims = self.base.claims_by(record, source)?;
        if let Some(written) = self.written_claims.get(record) {
            claims.retain(|claim| !written.contains(&claim.id));
            let newer = written.iter().filter_map(|id| self.claims.get(&(record.clone(), id.clone()))?.as_ref());
            claims.extend(newer.filter(|claim| claim.source == *source).cloned());
        }
        Ok(claims)
    }

    /// Only unsaying reads these, and a run unsays a record before it says anything of it.
    fn repeat_ranges(&mut self, record: &RecordRef) -> StoreResult<BTreeMap<Digest, Vec<RepeatRange>>> {
        self.base.repeat_ranges(record)
    }

    fn indexed(&mut self, index_keys: &[IndexKey]) -> StoreResult<Vec<Vec<RecordRef>>> {
        let mut lists = cached(&mut self.indexed, index_keys, |missing| self.base.indexed(missing))?;
        for (index_key, records) in index_keys.iter().zip(&mut lists) {
            if let Some(reindexed) = self.reindexed.get(index_key) {
                records.retain(|record| !reindexed.contains_key(record));
                records.extend(reindexed.iter().filter(|(_, has_it)| **has_it).map(|(record, _)| record.clone()));
            }
        }
        Ok(lists)
    }

    fn records(&mut self, kind: Kind) -> StoreResult<Vec<RecordRef>> {
        let mut records: BTreeSet<_> = self.base.records(kind)?.into_iter().collect();
        let held =
            self.record_states.iter().filter(|(record, record_state)| record.kind == kind && record_state.exists());
        records.extend(held.map(|(record, _)| record.clone()));
        Ok(records.into_iter().collect())
    }

    fn log_times(&mut self, entries: &[Seq]) -> StoreResult<Vec<Timestamp>> {
        cached(&mut self.log_times, entries, |missing| self.base.log_times(missing))
    }

    fn revisions_after(&mut self, record: &RecordRef, seq: Seq) -> StoreResult<Vec<Revision>> {
        let mut revisions = self.base.revisions_after(record, seq)?;
        revisions.extend(self.revisions.get(record).into_iter().flatten().filter(|later| later.seq > seq).cloned());
        Ok(revisions)
    }
}
