//! Compares what the scratch database publishes with what the original had published at the same point.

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

/// The fields that are not compared. They count changes, so they would differ for ever after any other difference.
const COUNTERS: [&str; 2] = ["revision", "version"];

/// A period in which one field had one value on the day, and another in the rehearsal.
#[derive(Serialize)]
pub struct Difference {
    pub record: RecordRef,
    pub field: String,
    pub from: Timestamp,
    /// When the values agreed again, or `None` if they differ to the end.
    pub until: Option<Timestamp>,
    /// The value on the day, when the two last differed.
    pub recorded: Value,
    /// The value in the rehearsal, when the two last differed.
    pub rehearsed: Value,
}

pub(super) struct Differences<'a> {
    rehearsal: &'a Rehearsal,
    /// The original's and the scratch database's log numbers at the last comparison.
    compared: [Seq; 2],
    /// The original's log number once all the steps that have been played had ended there.
    reached: Seq,
    /// The index in `all` of each difference that has not ended, by record and field.
    lasting: HashMap<RecordRef, HashMap<String, usize>>,
    pub all: Vec<Difference>,
}

impl<'a> Differences<'a> {
    /// Starts comparing after the original's log number `recorded`, and the scratch database's present one.
    pub fn after(rehearsal: &'a Rehearsal, recorded: Seq) -> Result<Self, Refusal> {
        let compared = [recorded, rehearsal.scratch.competition_version(&rehearsal.competition)?.seq];
        Ok(Self { rehearsal, compared, reached: recorded, lasting: HashMap::new(), all: Vec::new() })
    }

    /// Compares the records that either database has published since the last comparison. A long run is played whole,
    /// so nothing is compared until the steps that came in the middle of it are played too.
    pub fn follow(&mut self, played: &RecordedStep, next: Option<&RecordedStep>) -> Result<(), Refusal> {
        self.reached = self.reached.max(played.through);
        if next.is_some_and(|next| next.after < self.reached) {
            return Ok(());
        }
        let Rehearsal { original, scratch, competition, clock, .. } = self.rehearsal;
        let engines = [original, scratch];
        let seqs = [self.reached, scratch.competition_version(competition)?.seq];
        let mut touched = BTreeSet::new();
        for side in 0..2 {
            touched.extend(
                engines[side].read(competition, |txn| Ok(txn.published_between(self.compared[side], seqs[side])?))?,
            );
        }
        let records = Vec::from_iter(touched);
        let recorded = original.read(competition, |txn| Ok(txn.published_at(&records, seqs[0])?))?;
        let rehearsed = scratch.read(competition, |txn| Ok(txn.published_at(&records, seqs[1])?))?;
        for ((record, recorded), rehearsed) in records.iter().zip(recorded).zip(rehearsed) {
            let both = [recorded, rehearsed]
                .map(|published| published.map(|published| published.to_json(&record.id)).unwrap_or_default());
            self.compare(record, &both, clock.now());
        }
        self.compared = seqs;
        Ok(())
    }

    /// Opens, updates or ends a difference for each field of a record. `both` has the original's form of it first.
    fn compare(&mut self, record: &RecordRef, both: &[RecordJson; 2], now: Timestamp) {
        let lasting = self.lasting.entry(record.clone()).or_default();
        let fields: BTreeSet<String> = both.iter().flat_map(RecordJson::keys).chain(lasting.keys()).cloned().collect();
        // If only one database has the record, only its `id` is reported as different.
        let is_one_sided = both.iter().any(RecordJson::is_empty);
        for field in fields.into_iter().filter(|field| !COUNTERS.contains(&field.as_str())) {
            let [recorded, rehearsed] =
                both.each_ref().map(|published| published.get(&field).cloned().unwrap_or_default());
            let agrees = recorded == rehearsed || (is_one_sided && field != "id");
            match (lasting.get(&field).copied(), agrees) {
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
                (Some(index), true) => {
                    lasting.remove(&field);
                    self.all[index].until = Some(now);
                }
                (Some(index), false) => {
                    self.all[index].recorded = recorded;
                    self.all[index].rehearsed = rehearsed;
                }
            }
        }
    }
}
