//! What a writer knows of a competition for as long as it holds the lock, so that the jobs of one commit ask for it
//! once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use omnium_core::id::SourceCode;
use omnium_core::refusal::Refusal;

use crate::Shared;
use crate::store::{Db, cells};
use crate::view::{CompetitionRow, Txn};

pub(crate) struct LockCache {
    pub standing: CompetitionRow,
    /// The highest id and place of any run.
    pub newest_run: Option<(i64, i64)>,
    /// By source and input, the place of the last run that has spoken.
    pub last_spoken: HashMap<(SourceCode, String), i64>,
    /// The fixtures for which each source sends heartbeats.
    pub beating: HashMap<SourceCode, Arc<BTreeSet<String>>>,
}

impl<'a> Txn<'a> {
    pub(crate) fn locked(db: &'a mut Db, shared: &'a Shared, code: &str) -> Result<Self, Refusal> {
        if let Some(locked) = db.locked.as_ref().filter(|locked| locked.standing.settings.code == code) {
            let standing = locked.standing.clone();
            return Ok(Self::of(db, shared, standing));
        }
        if let Some(sql) = db.dialect().lock_competition {
            db.query(sql, cells![code])?;
        }
        let standing = CompetitionRow::read(db, shared, code)?;
        let (last_spoken, beating) = Default::default();
        db.locked = Some(LockCache { standing: standing.clone(), newest_run: None, last_spoken, beating });
        Ok(Self::of(db, shared, standing))
    }

    /// To be called when the log or the settings have moved.
    pub(crate) fn note_standing(&mut self) {
        let standing = self.standing();
        self.db.locked.iter_mut().for_each(|locked| locked.standing = standing.clone());
    }
}
