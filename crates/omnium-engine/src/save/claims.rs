//! Saves the claims that a decision adds, moves or drops.

use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::{ClaimWrite, SavedClaim};
use omnium_core::state::claim::RepeatRange;

use super::MAX_LIVE_PLAY_ITEMS;
use crate::db::{SqlValue, TableKey, params};
use crate::txn::WriteTxn;
use crate::txn::keys::{ClaimRowKey, RepeatRangesKey};

const INSERT: &str =
    "INSERT INTO claim (competition, record, id, epoch, own, run, number, since, source, input, statement, page)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)";
const MOVE: &str = "UPDATE claim SET epoch = ?4, own = ?5, run = ?6, number = ?7, since = ?8
     WHERE competition = ?1 AND record = ?2 AND id = ?3";
const DELETE: &str = "DELETE FROM claim WHERE competition = ?1 AND record = ?2 AND id = ?3";
const INSERT_RANGE: &str = "INSERT INTO span (competition, record, claim, epoch, own, run, number, since)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING";
const DELETE_RANGES: &str = "DELETE FROM span WHERE competition = ?1 AND record = ?2 AND claim = ?3";

/// Returns a repeat range as values for the columns `epoch, own, run, number, since`.
fn range_columns(RepeatRange { last, first }: RepeatRange) -> Vec<SqlValue> {
    params![last.epoch, last.source_order, last.run, last.row, first]
}

fn key(competition: i64, saved: &SavedClaim) -> ClaimRowKey<'_> {
    ClaimRowKey { competition, record: &saved.record, id: &saved.claim.id }
}

impl WriteTxn<'_> {
    pub(super) fn save_claims(&mut self, claims: &[SavedClaim]) -> StoreResult<()> {
        let competition = self.id;
        let claims_to = |write: ClaimWrite| claims.iter().filter(move |saved| saved.save == write);
        for saved in claims_to(ClaimWrite::New) {
            let claim = &saved.claim;
            let mut values = range_columns(claim.repeat_range());
            values.extend(params![&claim.source, &claim.input, to_json(&claim.body), &claim.page]);
            self.write_buffered(INSERT, key(competition, saved), values)?;
        }
        for saved in claims_to(ClaimWrite::Move) {
            self.write_buffered(MOVE, key(competition, saved), range_columns(saved.claim.repeat_range()))?;
        }
        self.write_each(DELETE, claims_to(ClaimWrite::Drop).map(|saved| key(competition, saved).params()).collect())?;
        self.save_repeat_ranges(claims)?;
        if claims.len() <= MAX_LIVE_PLAY_ITEMS {
            for saved in claims.iter().filter(|saved| saved.save != ClaimWrite::Drop) {
                self.prime_claim_cache(&saved.record, &saved.claim);
            }
        }
        Ok(())
    }

    fn save_repeat_ranges(&mut self, claims: &[SavedClaim]) -> StoreResult<()> {
        let competition = self.id;
        let forgotten = claims.iter().filter(|saved| saved.replaces_repeat_ranges);
        for saved in forgotten {
            self.write_buffered(DELETE_RANGES, RepeatRangesKey(key(competition, saved)), Vec::new())?;
        }
        for saved in claims {
            for range in &saved.repeat_ranges {
                self.write_buffered(INSERT_RANGE, RepeatRangesKey(key(competition, saved)), range_columns(*range))?;
            }
        }
        Ok(())
    }
}
