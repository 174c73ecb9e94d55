//! One competition at one moment: what the rules read, and what a write changes.

mod alerts;
mod checkpoints;
pub mod idempotency;
pub(crate) mod keys;
pub mod lease;
pub(crate) mod paging;
pub(crate) mod record_cache;
mod state;
mod write;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::base::error::{InputError, StoreError, StoreResult};
use omnium_core::base::text::quote;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::settings::Settings;

pub(crate) use self::write::{WriteTxn, WriterState};
use crate::db::{Db, params};
use crate::{Engine, Shared, lock};

/// By competition, the settings last read and their digest. The digest is checked against the database on every use.
pub(crate) type SettingsCache = Mutex<HashMap<i64, (String, Arc<Settings>)>>;

/// One competition in one unchanging picture of the database. It can only read; [`WriteTxn`] adds the writes.
pub struct ReadTxn<'a> {
    pub(crate) db: &'a mut Db,
    pub(crate) shared: &'a Shared,
    pub(crate) id: i64,
    pub(crate) seq: Seq,
    /// The time of the last log entry.
    pub(crate) logged: Timestamp,
    pub(crate) now: Timestamp,
    pub(crate) settings: Arc<Settings>,
    /// The log entry that last changed them.
    pub(crate) settings_seq: Seq,
    /// It rises whenever a token may have ended or an account changed.
    pub(crate) access: i64,
    /// Whether a record that is hidden now is absent from the past too.
    pub(crate) conceals_hidden: bool,
}

/// Where a competition stands. Its members are those of a [`View`].
#[derive(Clone)]
pub(crate) struct CompetitionRow {
    pub id: i64,
    pub seq: Seq,
    pub logged: Timestamp,
    pub settings: Arc<Settings>,
    pub settings_seq: Seq,
    pub access: i64,
}

/// All that tells whether a file, a token or settings that were looked up before still hold.
#[derive(Clone)]
pub struct CompetitionVersion {
    pub seq: Seq,
    /// It rises whenever a token may have ended or an account changed.
    pub access: i64,
    pub settings: Arc<Settings>,
    pub(crate) settings_seq: Seq,
}

impl Engine {
    pub fn head(&self, competition: &str) -> Result<CompetitionVersion, Refusal> {
        self.read(competition, |txn| {
            let ReadTxn { seq, access, settings_seq, .. } = *txn;
            Ok(CompetitionVersion { seq, access, settings: txn.settings.clone(), settings_seq })
        })
    }

    /// Runs `read` on one unchanging picture of the competition.
    pub fn read<T>(
        &self,
        competition: &str,
        read: impl FnOnce(&mut ReadTxn<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.read_global(|db| read(&mut ReadTxn::open(db, &self.shared, competition)?))
    }

    pub(crate) fn read_global<T>(&self, read: impl FnOnce(&mut Db) -> Result<T, Refusal>) -> Result<T, Refusal> {
        self.readers.snapshot(&self.shared.location, read)
    }

    /// The codes of all competitions.
    pub fn competitions(&self) -> Result<Vec<String>, Refusal> {
        self.read_global(|db| Ok(db.texts("SELECT code FROM competition ORDER BY code", Vec::new())?))
    }

    pub fn settings(&self, competition: &str) -> Result<Arc<Settings>, Refusal> {
        self.read(competition, |txn| Ok(txn.settings.clone()))
    }
}

pub(crate) fn settings_at(db: &mut Db, competition: i64, seq: Seq) -> StoreResult<Settings> {
    let sql = "SELECT saved FROM setting WHERE competition = ?1 AND seq <= ?2 ORDER BY seq DESC LIMIT 1";
    let row =
        db.one(sql, params![competition, seq])?.ok_or_else(|| StoreError("the settings are missing".to_owned()))?;
    Settings::read(row.json(0)?)
        .map_err(|error| StoreError(format!("the stored settings are damaged: {}", InputError::from(error))))
}

impl CompetitionRow {
    pub fn read(db: &mut Db, shared: &Shared, code: &str) -> Result<Self, Refusal> {
        let sql = "SELECT id, seq, time, settings_digest, settings_seq, (SELECT access FROM omnium_format)
                   FROM competition WHERE code = ?1";
        let Some(head) = db.one(sql, params![code])? else {
            let cause = format!("there is no competition {}", quote(code));
            return Err(Refusal::new(Code::NotFound, cause, "check its code; omnium apply FILE creates one"));
        };
        let id = head.int(0)?;
        let seq = head.int(1)?;
        let digest = head.text(3)?;
        let cached =
            lock(&shared.settings).get(&id).filter(|(held, _)| held == digest).map(|(_, settings)| settings.clone());
        let settings = match cached {
            Some(settings) => settings,
            None => {
                let settings = Arc::new(settings_at(db, id, seq)?);
                lock(&shared.settings).insert(id, (digest.to_owned(), settings.clone()));
                settings
            }
        };
        Ok(Self { id, seq, logged: head.time(2)?, settings, settings_seq: head.int(4)?, access: head.int(5)? })
    }
}

impl<'a> ReadTxn<'a> {
    pub(crate) fn open(db: &'a mut Db, shared: &'a Shared, code: &str) -> Result<Self, Refusal> {
        let competition_row = CompetitionRow::read(db, shared, code)?;
        Ok(Self::of(db, shared, competition_row))
    }

    pub(crate) fn of(db: &'a mut Db, shared: &'a Shared, competition_row: CompetitionRow) -> Self {
        let CompetitionRow { id, seq, logged, settings, settings_seq, access } = competition_row;
        Self {
            db,
            shared,
            id,
            seq,
            logged,
            now: whole_micros((shared.clock)()),
            settings,
            settings_seq,
            access,
            conceals_hidden: false,
        }
    }

    pub(crate) fn competition_row(&self) -> CompetitionRow {
        let Self { id, seq, logged, settings_seq, access, .. } = *self;
        CompetitionRow { id, seq, logged, settings: self.settings.clone(), settings_seq, access }
    }

    /// The log's number.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }
}

pub(crate) fn whole_micros(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time)
}
