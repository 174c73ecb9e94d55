//! Two rows of one run that give one key to different things. Neither may replace the other, so both are rejected.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::import::native_row::{NativeRow, Rejected};
use omnium_core::model::field::BuiltinField;
use omnium_core::model::id::RecordRef;

use super::MAX_REJECTED_IN_REPLY;
use super::archive::Archive;
use super::parse::{ArchivedRow, ParsedRun, kept_rows};

const MEND: &str = "give each its own key, such as one made of both the sport and the code";

/// It holds hashes, since a run can have millions of records.
#[derive(Default)]
pub(crate) struct Clashes {
    hasher: RandomState,
    first: HashMap<u64, (u32, u32)>,
    causes: BTreeMap<RecordRef, String>,
}

impl Clashes {
    pub fn note(&mut self, line: u64, row: &NativeRow) {
        let stated = |field: BuiltinField| Some((field, row.body.fields.get(&field.into())?.as_str()?));
        let Some((field, value)) = stated(BuiltinField::Sport).or_else(|| stated(BuiltinField::Type)) else { return };
        let this = (self.hasher.hash_one(value) as u32, line as u32);
        let (first, first_line) = *self.first.entry(self.hasher.hash_one(&row.record)).or_insert(this);
        if first != this.0 {
            let cause = || format!("lines {first_line} and {line} have the same key, and each gives another {field}");
            self.causes.entry(row.record.clone()).or_insert_with(cause);
        }
    }

    pub fn reject(self, parsed: &mut ParsedRun) -> StoreResult<()> {
        if self.causes.is_empty() {
            return Ok(());
        }
        let mut rows = Archive::default();
        for row in kept_rows(&parsed.rows) {
            let (_, line, mut row): (_, _, ArchivedRow) = row?;
            if let Some(cause) =
                row.record.as_ref().and_then(|record| self.causes.get(record)).filter(|_| row.fault.is_none())
            {
                row.fault = Some((cause.clone(), MEND.to_owned()));
                parsed.stored.run.counts.rejected += 1;
                let listed = || Rejected { line, cause: cause.clone(), hint: MEND.to_owned(), raw: row.raw.clone() };
                parsed.rejected.extend((parsed.rejected.len() < MAX_REJECTED_IN_REPLY).then(listed));
            }
            rows.add((to_json(&row) + "\n").as_bytes());
        }
        rows.close();
        parsed.rows = rows;
        Ok(())
    }
}
