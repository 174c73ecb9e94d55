//! What a writer knows of a competition for as long as it holds the lock, so that the jobs of one commit ask for it
//! once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use omnium_core::model::id::SourceCode;
use omnium_core::model::refusal::Refusal;

use super::{CompetitionRow, Txn};
use crate::Shared;
use crate::db::{Db, params};

pub(crate) struct LockCache {
    pub competition_row: CompetitionRow,
    /// The highest id and place of any run.
    pub newest_run: Option<(i64, i64)>,
    /// By source and input, the place of the last run that has spoken.
    pub last_spoken: HashMap<(SourceCode, String), i64>,
    /// The fixtures for which each source sends heartbeats.
    pub beating: HashMap<SourceCode, Arc<BTreeSet<String>>>,
}

impl<'a> Txn<'a> {
    pub(crate) fn locked(db: &'a mut Db, shared: &'a Shared, code: &str) -> Result<Self, Refusal> {
        if let Some(locked) = db.locked.as_ref().filter(|locked| locked.competition_row.settings.code == code) {
            let competition_row = locked.competition_row.clone();
            return Ok(Self::of(db, shared, competition_row));
        }
        if let Some(sql) = db.dialect().lock_competition {
            db.query(sql, params![code])?;
        }
        let competition_row = CompetitionRow::read(db, shared, code)?;
        let (last_spoken, beating) = Default::default();
        db.locked =
            Some(LockCache { competition_row: competition_row.clone(), newest_run: None, last_spoken, beating });
        Ok(Self::of(db, shared, competition_row))
    }

    /// To be called when the log or the settings have moved.
    pub(crate) fn note_competition_row(&mut self) {
        let competition_row = self.competition_row();
        self.db.locked.iter_mut().for_each(|locked| locked.competition_row = competition_row.clone());
    }
}
