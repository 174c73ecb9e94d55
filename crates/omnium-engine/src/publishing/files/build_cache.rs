//! Builds files with the help of what earlier builds wrote out, which is checked against the log before each use.

use std::panic::{AssertUnwindSafe, catch_unwind};

use omnium_core::Seq;
use omnium_core::base::error::StoreResult;
use omnium_core::decide::overlay::Overlay;
use omnium_core::feed::{Contents, FeedBuilder, RenderCache, Rendered};
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::file_name::FeedFile;

use crate::db::params;
use crate::txn::ReadTxn;

/// Past this, it is quicker to start again.
const MAX_CHANGES_TO_FOLLOW: usize = 5_000;

type Build<'a> = dyn FnMut(&FeedFile) -> Result<Rendered, Refusal> + 'a;

/// For one competition.
#[derive(Default)]
pub struct BuildCache {
    seq: Seq,
    cache: RenderCache,
}

impl BuildCache {
    fn catch_up(&mut self, txn: &mut ReadTxn<'_>) -> StoreResult<()> {
        // An event's medals can come to count for another org with no change of its own fields.
        let sql = "SELECT record, CASE WHEN record LIKE 'fixture/%' THEN '[]' ELSE changes END FROM change
                   WHERE seq > ?2 AND competition + 0 = ?1 AND (is_published = 1 OR record LIKE 'event/%') LIMIT ?3";
        let can_follow = (1..=txn.seq).contains(&self.seq);
        let rows = txn.db.query_each(sql, can_follow.then(|| params![txn.id, self.seq, MAX_CHANGES_TO_FOLLOW]))?.pop();
        match rows.filter(|rows| rows.len() < MAX_CHANGES_TO_FOLLOW) {
            None => self.cache = RenderCache::default(),
            Some(rows) => {
                for row in rows {
                    self.cache.forget(&row.record(0)?, &row.json::<Vec<_>>(1)?);
                }
            }
        }
        self.seq = txn.seq;
        Ok(())
    }

    /// Hands `work` the means to build files. One that fails leaves the others alone.
    pub(crate) fn build<T>(&mut self, txn: &mut ReadTxn<'_>, work: impl FnOnce(&mut Build<'_>) -> T) -> StoreResult<T> {
        self.catch_up(txn)?;
        let settings = txn.settings.clone();
        let formats = txn.shared.formats;
        let render = &|contents: Contents<'_>| formats.render(contents);
        let mut builder =
            FeedBuilder { state: &mut Overlay::new(txn), settings: &settings, render, cache: &mut self.cache };
        let fault = |_| Err(Refusal::internal());
        Ok(work(&mut |file| catch_unwind(AssertUnwindSafe(|| builder.build(file))).unwrap_or_else(fault)))
    }
}
