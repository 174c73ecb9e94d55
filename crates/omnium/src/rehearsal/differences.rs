//! Holds what the scratch database publishes against what the original had published at the same point.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::model::id::RecordRef;
use omnium_core::model::refusal::Refusal;
use omnium_engine::imports::RecordedStep;
use omnium_engine::queries::RecordJson;
use serde::Serialize;
use serde_json::Value;

use super::Rehearsal;

/// They count changes, so they stay apart for ever after any difference.
const COUNTERS: [&str; 2] = ["revision", "version"];

/// A time for which one field had two values.
#[derive(Serialize)]
pub struct Difference {
    pub record: RecordRef,
    pub field: String,
    pub from: Timestamp,
    /// `None` if it lasts to the end.
    pub until: Option<Timestamp>,
    /// The last values that differed.
    pub recorded: Value,
    pub rehearsed: Value,
}

pub(super) struct Differences<'a> {
    rehearsal: &'a Rehearsal,
    /// The original's and the scratch database's log numbers at the last comparison.
    compared: [Seq; 2],
    /// The original's, once all that has been played had ended there.
    reached: Seq,
    /// The places in `all` of those that last.
    lasting: HashMap<RecordRef, HashMap<String, usize>>,
    pub all: Vec<Difference>,
}

impl<'a> Differences<'a> {
    pub fn after(rehearsal: &'a Rehearsal, recorded: Seq) -> Result<Self, Refusal> {
        let compared = [recorded, rehearsal.scratch.head(&rehearsal.competition)?.seq];
        Ok(Self { rehearsal, compared, reached: recorded, lasting: HashMap::new(), all: Vec::new() })
    }

    /// A long run is played whole, so nothing is compared until the steps that came in the middle of it are played too.
    pub fn follow(&mut self, played: &RecordedStep, next: Option<&RecordedStep>) -> Result<(), Refusal> {
        self.reached = self.reached.max(played.through);
        if next.is_some_and(|next| next.after < self.reached) {
            return Ok(());
        }
        let Rehearsal { original, scratch, competition, clock, .. } = self.rehearsal;
        let engines = [original, scratch];
        let seqs = [self.reached, scratch.head(competition)?.seq];
        let mut touched = BTreeSet::new();
        for side in 0..2 {
            touched.extend(
                engines[side].read(competition, |txn| Ok(txn.published_between(self.compared[side], seqs[side])?))?,
            );
        }
        let records = Vec::from_iter(touched);
        let [recorded, rehearsed] =
            [0, 1].map(|side| engines[side].read(competition, |txn| Ok(txn.published_at(&records, seqs[side])?)));
        for ((record, recorded), rehearsed) in records.iter().zip(recorded?).zip(rehearsed?) {
            let both = [recorded, rehearsed].map(|one| one.map(|one| one.to_json(&record.id)).unwrap_or_default());
            self.compare(record, &both, clock.now());
        }
        self.compared = seqs;
        Ok(())
    }

    fn compare(&mut self, record: &RecordRef, both: &[RecordJson; 2], now: Timestamp) {
        let lasting = self.lasting.entry(record.clone()).or_default();
        let fields: BTreeSet<String> = both.iter().flat_map(RecordJson::keys).chain(lasting.keys()).cloned().collect();
        // Of a record that only one of them has, that is all there is to say.
        let is_one_sided = both.iter().any(RecordJson::is_empty);
        for field in fields.into_iter().filter(|field| !COUNTERS.contains(&field.as_str())) {
            let [recorded, rehearsed] = both.each_ref().map(|one| one.get(&field).cloned().unwrap_or_default());
            match (lasting.get(&field).copied(), recorded == rehearsed || is_one_sided && field != "id") {
                (None, true) => {}
                (None, false) => {
                    lasting.insert(field.clone(), self.all.len());
                    self.all.push(Difference {
                        record: record.clone(),
                        field,
                        from: now,
                        until: None,
                        recorded,
                        rehearsed,
                    });
                }
                (Some(place), true) => {
                    lasting.remove(&field);
                    self.all[place].until = Some(now);
                }
                (Some(place), false) => (self.all[place].recorded, self.all[place].rehearsed) = (recorded, rehearsed),
            }
        }
    }
}
