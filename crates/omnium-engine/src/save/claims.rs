//! Saves the claims that a decision adds, moves or drops.

use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::{ClaimWrite, SavedClaim};
use omnium_core::state::claim::RepeatRange;

use super::MAX_OF_LIVE_PLAY;
use crate::db::params;
use crate::txn::Txn;

impl Txn<'_> {
    pub(crate) fn save_claims(&mut self, claims: &[SavedClaim]) -> StoreResult<()> {
        let id = self.id;
        let key = |saved: &SavedClaim| params![id, &saved.record, saved.claim.id.as_str()];
        let said = |saved: &SavedClaim, RepeatRange { last, first }: RepeatRange| {
            params![id, &saved.record, saved.claim.id.as_str(), last.epoch, last.own, last.run, last.row, first]
        };
        let whole = |saved: &SavedClaim| {
            let claim = &saved.claim;
            let mut params = said(saved, claim.repeat_range());
            params.extend(params![&claim.source, &claim.input, to_json(&claim.body), &claim.page]);
            params
        };
        let to = |save: ClaimWrite| claims.iter().filter(move |saved| saved.save == save);
        self.db.defer_each(
            "INSERT INTO claim (competition, record, id, epoch, own, run, number, since, source, input, statement, page)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
            to(ClaimWrite::New).map(whole),
        )?;
        self.db.defer_each(
            "UPDATE claim SET epoch = ?4, own = ?5, run = ?6, number = ?7, since = ?8
             WHERE competition = ?1 AND record = ?2 AND id = ?3",
            to(ClaimWrite::Move).map(|saved| said(saved, saved.claim.repeat_range())),
        )?;
        self.db.write_each(
            "DELETE FROM claim WHERE competition = ?1 AND record = ?2 AND id = ?3",
            to(ClaimWrite::Drop).map(key),
        )?;
        let kept = claims.iter().filter(|saved| saved.save != ClaimWrite::Drop && claims.len() <= MAX_OF_LIVE_PLAY);
        kept.for_each(|saved| self.assume_claim(&saved.record, &saved.claim));
        let forgotten = claims.iter().filter(|saved| saved.forgets_repeat_ranges);
        self.db
            .write_each("DELETE FROM span WHERE competition = ?1 AND record = ?2 AND claim = ?3", forgotten.map(key))?;
        self.db.write_each(
            "INSERT INTO span (competition, record, claim, epoch, own, run, number, since)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING",
            claims
                .iter()
                .flat_map(|saved| saved.repeat_ranges.iter().map(move |repeat_range| said(saved, *repeat_range))),
        )
    }
}
