//! One competition at one moment: what the rules read, and what a write changes.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::claim::{Claim, ClaimKey, Order};
use omnium_core::digest::Digest;
use omnium_core::fault::Fault;
use omnium_core::id::{Kind, RecordRef, SourceCode};
use omnium_core::record::Published;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::settings::Settings;
use omnium_core::sheet::Sheet;
use omnium_core::span::Span;
use omnium_core::state::{Read, Revision, State, Unavailable};
use omnium_core::tag::Tag;

use crate::store::{Db, Row, cells};
use crate::{Engine, Shared, lock};

/// By competition, the settings last read and their digest. The digest is checked against the database on every use.
pub(crate) type SettingsCache = Mutex<HashMap<i64, (String, Arc<Settings>)>>;

pub struct View<'a> {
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
}

/// Where a competition stands. Its members are those of a [`View`].
#[derive(Clone)]
pub(crate) struct Standing {
    pub id: i64,
    pub seq: Seq,
    pub logged: Timestamp,
    pub settings: Arc<Settings>,
    pub settings_seq: Seq,
    pub access: i64,
}

/// All that tells whether a file, a token or settings that were looked up before still hold.
#[derive(Clone)]
pub struct Head {
    pub seq: Seq,
    /// It rises whenever a token may have ended or an account changed.
    pub access: i64,
    pub settings: Arc<Settings>,
    pub(crate) settings_seq: Seq,
}

impl Engine {
    pub fn head(&self, competition: &str) -> Result<Head, Refusal> {
        self.read(competition, |view| {
            let View { seq, access, settings_seq, .. } = *view;
            Ok(Head { seq, access, settings: view.settings.clone(), settings_seq })
        })
    }

    /// Runs `read` on one unchanging picture of the competition.
    pub fn read<T>(
        &self,
        competition: &str,
        read: impl FnOnce(&mut View<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.read_global(|db| read(&mut View::open(db, &self.shared, competition)?))
    }

    pub(crate) fn read_global<T>(&self, read: impl FnOnce(&mut Db) -> Result<T, Refusal>) -> Result<T, Refusal> {
        self.readers.snapshot(&self.shared.location, read)
    }

    /// The codes of all competitions.
    pub fn competitions(&self) -> Result<Vec<String>, Refusal> {
        self.read_global(|db| {
            Ok(db
                .query("SELECT code FROM competition ORDER BY code", Vec::new())?
                .iter()
                .map(|row| row.string(0))
                .collect())
        })
    }

    pub fn settings(&self, competition: &str) -> Result<Arc<Settings>, Refusal> {
        self.read(competition, |view| Ok(view.settings.clone()))
    }
}

pub(crate) fn settings_at(db: &mut Db, competition: i64, seq: Seq) -> Read<Settings> {
    let sql = "SELECT saved FROM setting WHERE competition = ?1 AND seq <= ?2 ORDER BY seq DESC LIMIT 1";
    let row =
        db.one(sql, cells![competition, seq])?.ok_or_else(|| Unavailable("the settings are missing".to_owned()))?;
    Settings::read(row.json(0)?)
        .map_err(|flaw| Unavailable(format!("the stored settings are damaged: {}", Fault::from(flaw))))
}

impl Standing {
    pub fn read(db: &mut Db, shared: &Shared, code: &str) -> Result<Self, Refusal> {
        let sql = "SELECT id, seq, time, settings_digest, settings_seq, (SELECT access FROM omnium_format)
                   FROM competition WHERE code = ?1";
        let Some(head) = db.one(sql, cells![code])? else {
            let cause = format!("there is no competition {}", omnium_core::text::quote(code));
            return Err(Refusal::new(Code::NotFound, cause, "check its code; omnium apply FILE creates one"));
        };
        let (id, seq, digest) = (head.int(0), head.int(1), head.text(3));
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
        Ok(Self { id, seq, logged: head.time(2), settings, settings_seq: head.int(4), access: head.int(5) })
    }
}

impl<'a> View<'a> {
    pub(crate) fn open(db: &'a mut Db, shared: &'a Shared, code: &str) -> Result<Self, Refusal> {
        let standing = Standing::read(db, shared, code)?;
        Ok(Self::of(db, shared, standing))
    }

    pub(crate) fn of(db: &'a mut Db, shared: &'a Shared, standing: Standing) -> Self {
        let Standing { id, seq, logged, settings, settings_seq, access } = standing;
        Self { db, shared, id, seq, logged, now: whole_micros((shared.clock)()), settings, settings_seq, access }
    }

    pub(crate) fn standing(&self) -> Standing {
        let Self { id, seq, logged, settings_seq, access, .. } = *self;
        Standing { id, seq, logged, settings: self.settings.clone(), settings_seq, access }
    }

    /// The log's number.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    fn by_record(&mut self, sql: &'static str, records: &[RecordRef]) -> Read<Vec<Option<Row>>> {
        let answers = self.db.recall_each(sql, records.iter().map(|record| cells![self.id, record]))?;
        Ok(answers.into_iter().map(|mut rows| rows.pop()).collect())
    }

    pub(crate) fn sheet_rows(&mut self, records: &[RecordRef]) -> Read<Vec<Option<Row>>> {
        let sql = "SELECT sheet, published, sealed_source, sealed, undo_bytes FROM record WHERE competition = ?1 AND record = ?2";
        self.by_record(sql, records)
    }

    /// Up to `limit` records of a kind whose ids come after `after`, published or not.
    pub(crate) fn records_after(&mut self, kind: Kind, after: &str, limit: usize) -> Read<Vec<RecordRef>> {
        let sql =
            "SELECT record FROM record WHERE competition = ?1 AND record > ?2 AND record < ?3 ORDER BY record LIMIT ?4";
        // '0' is the character after '/'.
        let rows = self.db.query(sql, cells![self.id, format!("{kind}/{after}"), format!("{kind}0"), limit])?;
        rows.iter().map(|row| row.record(0)).collect()
    }
}

pub(crate) fn whole_micros(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time)
}

fn claim(row: &Row) -> Read<Claim> {
    Ok(Claim {
        id: Digest::from_stored(row.string(0)),
        source: SourceCode::new(row.text(1)),
        input: row.string(2),
        order: Order { epoch: row.int(3), own: row.maybe_int(4), run: row.int(5), row: row.int(6) },
        statement: row.json(7)?,
        since: row.int(8),
    })
}

impl State for View<'_> {
    fn sheets(&mut self, records: &[RecordRef]) -> Read<Vec<Arc<Sheet>>> {
        let rows = records.iter().zip(self.sheet_rows(records)?);
        rows.map(|(record, row)| {
            row.map_or_else(|| Ok(Sheet::default()), |row| self.whole_sheet(record, &row)).map(Arc::new)
        })
        .collect()
    }

    fn short_sheet(&mut self, record: &RecordRef, ids: &[&str]) -> Read<Option<Arc<Sheet>>> {
        self.stored_sheet(record, ids)
    }

    fn published(&mut self, records: &[RecordRef]) -> Read<Vec<Option<Arc<Published>>>> {
        let rows =
            self.by_record("SELECT published, sealed FROM record WHERE competition = ?1 AND record = ?2", records)?;
        records
            .iter()
            .zip(rows)
            .map(|(record, row)| row.map_or(Ok(None), |row| self.whole_published(record, &row)))
            .collect()
    }

    fn claims(&mut self, keys: &[ClaimKey]) -> Read<Vec<Option<Claim>>> {
        let sql = "SELECT id, source, input, epoch, own, run, number, statement, since FROM claim
                   WHERE competition = ?1 AND record = ?2 AND id = ?3";
        let answers = self.db.recall_each(sql, keys.iter().map(|(record, id)| cells![self.id, record, id.as_str()]))?;
        answers.iter().map(|rows| rows.first().map(claim).transpose()).collect()
    }

    fn claims_by(&mut self, record: &RecordRef, source: &SourceCode) -> Read<Vec<Claim>> {
        let sql = "SELECT id, source, input, epoch, own, run, number, statement, since FROM claim
                   WHERE competition = ?1 AND record = ?2 AND source = ?3";
        self.db.query(sql, cells![self.id, record, source])?.iter().map(claim).collect()
    }

    fn spans(&mut self, record: &RecordRef) -> Read<BTreeMap<Digest, Vec<Span>>> {
        let sql = "SELECT claim, epoch, own, run, number, since FROM span WHERE competition = ?1 AND record = ?2";
        let mut spans: BTreeMap<Digest, Vec<Span>> = BTreeMap::new();
        for row in self.db.query(sql, cells![self.id, record])? {
            let last = Order { epoch: row.int(1), own: row.maybe_int(2), run: row.int(3), row: row.int(4) };
            spans.entry(Digest::from_stored(row.string(0))).or_default().push(Span { last, first: row.int(5) });
        }
        Ok(spans)
    }

    fn tagged(&mut self, tags: &[Tag]) -> Read<Vec<Vec<RecordRef>>> {
        let sql = "SELECT record FROM tag WHERE competition = ?1 AND tag = ?2 ORDER BY record";
        let answers = self.db.recall_each(sql, tags.iter().map(|tag| cells![self.id, tag.as_str()]))?;
        answers.iter().map(|rows| rows.iter().map(|row| row.record(0)).collect()).collect()
    }

    fn records(&mut self, kind: Kind) -> Read<Vec<RecordRef>> {
        self.records_after(kind, "", usize::MAX)
    }

    fn log_times(&mut self, entries: &[Seq]) -> Read<Vec<Timestamp>> {
        let sql = "SELECT time FROM log WHERE competition = ?1 AND seq = ?2";
        let answers = self.db.query_each(sql, entries.iter().map(|seq| cells![self.id, *seq]))?;
        Ok(answers.iter().map(|rows| rows.first().map(|row| row.time(0)).unwrap_or_default()).collect())
    }

    fn revisions_after(&mut self, record: &RecordRef, seq: Seq) -> Read<Vec<Revision>> {
        let sql = "SELECT change.seq, log.time, log.sender, change.changes
                   FROM change CROSS JOIN log
                   WHERE change.competition = ?1 AND change.record = ?2 AND change.seq > ?3
                     AND log.competition = ?1 AND log.seq = change.seq
                   ORDER BY change.seq";
        let revision =
            |row: &Row| Ok(Revision { seq: row.int(0), time: row.time(1), by: row.string(2), changes: row.json(3)? });
        self.db.query(sql, cells![self.id, record, seq])?.iter().map(revision).collect()
    }
}
