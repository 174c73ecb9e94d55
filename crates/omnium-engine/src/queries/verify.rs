//! Checks the store against itself.

use std::collections::BTreeSet;

use omnium_core::base::digest::Digest;
use omnium_core::base::error::StoreResult;
use omnium_core::feed;
use omnium_core::feed::Rendered;
use omnium_core::model::id::Kind;
use omnium_core::model::refusal::Refusal;
use omnium_core::query::verify;
use omnium_core::settings::file_name::FeedFile;
use omnium_core::state::index_key::IndexKey;
use omnium_core::state::store::State;
use serde::Serialize;

use crate::db::{Row, params};
use crate::publishing::files::{BuildCache, is_wanted};
use crate::txn::Txn;

const RECORDS_AT_A_TIME: usize = 1_000;
const FILES_AT_A_TIME: usize = 100;

#[derive(Clone, Debug, Serialize)]
pub struct Verified {
    pub competition: String,
    pub seq: i64,
    pub records: usize,
    pub files: usize,
    pub faults: Vec<String>,
}

impl Txn<'_> {
    pub fn verify(&mut self) -> StoreResult<Verified> {
        let settings = self.settings.clone();
        let mut verified =
            Verified { competition: settings.code.clone(), seq: self.seq, records: 0, files: 0, faults: Vec::new() };
        let mut index_keys = BTreeSet::new();
        for kind in Kind::ALL {
            for records in self.records(*kind)?.chunks(RECORDS_AT_A_TIME) {
                for (record, record_state) in records.iter().zip(self.record_states(records)?) {
                    verified.faults.extend(verify::record(self, &settings, record, &record_state)?);
                    index_keys.extend(
                        IndexKey::all_of(*kind, &record_state, &settings)
                            .into_iter()
                            .map(|index_key| (record.to_string(), index_key)),
                    );
                }
                verified.records += records.len();
            }
        }
        let rows = self.db.query("SELECT record, tag FROM tag WHERE competition = ?1", params![self.id])?;
        let stored: BTreeSet<_> =
            rows.iter().map(|row| (row.string(0), IndexKey::from_stored(row.string(1)))).collect();
        let misfiled = index_keys
            .symmetric_difference(&stored)
            .map(|(record, index_key)| format!("{record}: the index is wrong at {}", index_key.as_str()));
        verified.faults.extend(misfiled);
        let sql = "SELECT count(*) FROM change WHERE competition = ?1
                   AND NOT EXISTS (SELECT 1 FROM record WHERE record.competition = ?1 AND record.record = change.record)";
        let orphans = self.db.number(sql, params![self.id])?;
        verified.faults.extend((orphans > 0).then(|| format!("{orphans} changes belong to records that are missing")));
        let sql = "SELECT count(*) FROM log AS entry WHERE competition = ?1 AND seq > 1 AND type <> 'adopt'
                   AND NOT EXISTS (SELECT 1 FROM log WHERE competition = ?1 AND seq = entry.seq - 1)";
        let last = self.db.number("SELECT max(seq) FROM log WHERE competition = ?1", params![self.id])?;
        let gaps = self.db.number(sql, params![self.id])? + i64::from(last != self.seq);
        verified
            .faults
            .extend((gaps > 0).then(|| format!("the log is at {}, and lacks entries in {gaps} places", self.seq)));
        self.verify_files(&mut verified)?;
        Ok(verified)
    }

    /// A file that is marked to be built again is behind, not wrong.
    fn verify_files(&mut self, verified: &mut Verified) -> StoreResult<()> {
        let settings = self.settings.clone();
        let rows = self.db.query("SELECT name FROM file WHERE competition = ?1 AND touched > 0", params![self.id])?;
        let mut files: BTreeSet<FeedFile> = rows.iter().filter_map(|row| settings.file(row.text(0)).ok()).collect();
        if !settings.destinations.is_empty() || !settings.feeds.is_empty() {
            files.extend(feed::all_files(self, &settings)?.into_iter().filter(|file| is_wanted(&settings, file)));
        }
        for files in Vec::from_iter(files).chunks(FILES_AT_A_TIME) {
            let sql =
                "SELECT touched - built, digest, (SELECT body FROM file_body WHERE competition = ?1 AND name = ?2),
                           error FROM file WHERE competition = ?1 AND name = ?2";
            let stored = self.db.query_each(sql, files.iter().map(|file| params![self.id, file.to_string()]))?;
            BuildCache::default().build(self, |build| {
                let is_behind = |row: &Row| row.int(0) > 0 && row.maybe_text(3).is_none();
                for (file, stored) in files.iter().zip(&stored).filter(|(_, stored)| !stored.iter().any(is_behind)) {
                    verified.files += 1;
                    verified.faults.extend(fault(stored.first(), build(file)).map(|fault| format!("{file}: {fault}")));
                }
            })?;
        }
        Ok(())
    }
}

fn fault(stored: Option<&Row>, built: Result<Rendered, Refusal>) -> Option<String> {
    let is_right = match (stored, built) {
        (_, Err(refusal)) => return Some(format!("it cannot be built: {}", refusal.cause)),
        (None, Ok(built)) => built.is_empty,
        (Some(row), Ok(Rendered { body, .. })) => {
            row.int(0) > 0 || row.text(2) == body && row.text(1) == Digest::of_bytes(body.as_bytes()).as_str()
        }
    };
    (!is_right).then(|| "the stored file differs from a full rebuild".to_owned())
}
