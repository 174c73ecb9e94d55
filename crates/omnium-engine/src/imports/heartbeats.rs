//! Records signs of life from sources, and watches for the sources that go quiet.

use std::collections::BTreeSet;
use std::sync::Arc;

use omnium_core::base::error::StoreResult;
use omnium_core::decide::command::Command;
use omnium_core::decide::{Batch, Decision, Request};
use omnium_core::model::alert::AlertChange;
use omnium_core::model::id::{Kind, RecordRef, SourceCode};
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::Sender;
use omnium_core::operations::watch::quiet;
use omnium_core::operations::watch::quiet::{LastHeard, QuietReport};
use omnium_core::state::store::State;
use serde_json::Value;

use super::Imports;
use crate::db::{Row, params};
use crate::txn::keys::HeartbeatKey;
use crate::txn::{ReadTxn, WriteTxn};

/// A source's report that it is alive, or that one of its own checks has failed.
#[derive(Clone, Debug)]
pub struct Heartbeat {
    pub source: SourceCode,
    /// The input's code, or empty for all of the source's inputs.
    pub input: String,
    /// The fixture that the heartbeat is about, if it is about one.
    pub record: Option<RecordRef>,
    /// The source's own report of a failed check.
    pub error: Option<String>,
}

impl Imports<'_> {
    /// Saves a heartbeat, and updates the alerts of quiet and failing sources.
    pub fn heartbeat(&self, competition: &str, beat: Heartbeat) -> Result<(), Refusal> {
        self.engine.write(competition, move |txn| {
            let source = txn.settings.source(beat.source.as_str())?;
            // A source with only one input has one row, whether or not the heartbeat names the input.
            let input = source.input(None).map_or(&beat.input, |only| &only.code).clone();
            match &beat.error {
                Some(error) => txn.write(
                    "INSERT INTO pulse (competition, source, input, record, failures, error, failing_since)
                     VALUES (?1, ?2, ?3, '', 1, ?4, ?5)
                     ON CONFLICT (competition, source, input, record) DO UPDATE
                     SET failures = pulse.failures + 1, error = ?4, failing_since = coalesce(pulse.failing_since, ?5)",
                    params![txn.id, &beat.source, input, error, txn.now],
                )?,
                None => {
                    // A screen may beat before its fixture is known. Only known fixtures get a row, which bounds the
                    // table.
                    let fixtures = beat.record.iter().filter(|record| record.kind == Kind::Fixture).cloned().collect();
                    let known = txn.filter_published(fixtures)?;
                    txn.note_heard(&beat.source, &input, known.iter().map(|(record, _)| record.to_string()))?;
                    if let Some(locked) = &mut txn.writer.locked {
                        locked.heartbeat_fixtures.clear();
                    }
                    txn.end_failures(&beat.source, &input)?;
                }
            }
            Ok(txn.review_quiet_alerts()?)
        })
    }

    /// Opens and resolves the alerts of quiet sources, and with `auto_switch` takes over from them. It also ends the
    /// `flapping` alerts whose values have calmed. It takes the lock only if there is something to write.
    pub fn watch(&self, competition: &str) -> Result<(), Refusal> {
        if !self.engine.read(competition, |txn| Ok(txn.calmed_alerts()?))?.is_empty() {
            self.engine.write(competition, |txn| {
                let calmed = txn.calmed_alerts()?;
                Ok(txn.change_alerts(&calmed)?)
            })?;
        }
        let (changes, take_overs) = self.engine.read(competition, |txn| Ok(txn.quiet_changes()?))?;
        if changes.is_empty() && take_overs.is_empty() {
            return Ok(());
        }
        self.engine.write(competition, |txn| {
            for take_over in txn.quiet_changes()?.1 {
                txn.decide_and_save(&Sender::Omnium, &Request::Command(Command::read(take_over, &Sender::Omnium)?))?;
            }
            Ok(txn.review_quiet_alerts()?)
        })
    }
}

impl ReadTxn<'_> {
    /// Reads when each input was last heard, as a whole and about each fixture for which it sends heartbeats.
    pub(crate) fn last_heard(&mut self) -> StoreResult<Vec<LastHeard>> {
        let sql =
            "SELECT source, input, record, heard, failures, error, failing_since FROM pulse WHERE competition = ?1";
        let last_heard = |row: &Row| {
            Ok(LastHeard {
                source: SourceCode::new(row.text(0)?),
                input: row.string(1)?,
                record: RecordRef::parse(row.text(2)?).ok(),
                heard: row.maybe_time(3)?,
                failures: row.int(4)?,
                error: row.string(5)?,
                failing_since: row.maybe_time(6)?,
            })
        };
        self.db.query(sql, params![self.id])?.iter().map(last_heard).collect()
    }

    /// Works out which sources are quiet or failing now.
    pub(crate) fn quiet_report(&mut self, last_heard: &[LastHeard]) -> StoreResult<QuietReport> {
        let settings = self.settings.clone();
        let failed = self.failed_pulls()?;
        let now = self.now;
        quiet::watch(self, &settings, last_heard, &failed, now)
    }

    /// Returns the changes that the alerts of quiet and failing sources need, and the take-over commands that are due.
    fn quiet_changes(&mut self) -> StoreResult<(Vec<AlertChange>, Vec<Value>)> {
        let last_heard = self.last_heard()?;
        let QuietReport { alerts, take_overs } = self.quiet_report(&last_heard)?;
        Ok((AlertChange::between(self.alerts_of(&quiet::KINDS)?, alerts), take_overs))
    }
}

impl WriteTxn<'_> {
    /// Records that an input has been heard now, as a whole and about each of `records`.
    pub(crate) fn note_heard(
        &mut self,
        source: &SourceCode,
        input: &str,
        records: impl Iterator<Item = String>,
    ) -> StoreResult<()> {
        let sql =
            "INSERT INTO pulse (competition, source, input, record, heard, failures, error) VALUES (?1, ?2, ?3, ?4, ?5, 0, '')
             ON CONFLICT (competition, source, input, record) DO UPDATE SET heard = ?5";
        for record in records.chain([String::new()]) {
            let key = HeartbeatKey { competition: self.id, source, input, record: &record };
            self.write_buffered(sql, key, params![self.now])?;
        }
        Ok(())
    }

    /// Clears the failed checks that a source has reported for an input, or for all its inputs.
    fn end_failures(&mut self, source: &SourceCode, input: &str) -> StoreResult<()> {
        let sql = "UPDATE pulse SET failures = 0, error = '', failing_since = NULL
                   WHERE competition = ?1 AND source = ?2 AND input IN ('', ?3) AND record = '' AND failures > 0";
        self.write(sql, params![self.id, source, input])
    }

    /// Lists the fixtures for which a source sends heartbeats. They are queried once for as long as the lock is held.
    fn heartbeat_fixtures(&mut self, source: &SourceCode) -> StoreResult<Arc<BTreeSet<String>>> {
        if let Some(known) = self.writer.locked.as_ref().and_then(|locked| locked.heartbeat_fixtures.get(source)) {
            return Ok(known.clone());
        }
        let sql = "SELECT record FROM pulse WHERE competition = ?1 AND source = ?2 AND record <> ''";
        let key = params![self.id, source];
        let heartbeat_fixtures = Arc::new(BTreeSet::from_iter(self.db.texts(sql, key)?));
        if let Some(locked) = &mut self.writer.locked {
            locked.heartbeat_fixtures.insert(source.clone(), heartbeat_fixtures.clone());
        }
        Ok(heartbeat_fixtures)
    }

    /// Records claims as a sign of life from their input. That counts for each of `records` too, if the source sends
    /// heartbeats for it.
    fn note_claims_heard<'r>(
        &mut self,
        source: &SourceCode,
        input: &str,
        records: impl Iterator<Item = &'r RecordRef>,
    ) -> StoreResult<()> {
        let heartbeat_fixtures = self.heartbeat_fixtures(source)?;
        let mut heard_fixtures = BTreeSet::new();
        if !heartbeat_fixtures.is_empty() {
            heard_fixtures.extend(
                records.map(RecordRef::to_string).filter(|record| heartbeat_fixtures.contains(record.as_str())),
            );
        }
        self.note_heard(source, input, heard_fixtures.into_iter())
    }

    /// Records the claims that a command has made, such as a scorer's actions, as signs of life.
    pub(crate) fn note_scorers_heard(&mut self, decision: &Decision) -> StoreResult<()> {
        for saved in &decision.claims {
            self.note_claims_heard(&saved.claim.source, &saved.claim.input, std::iter::once(&saved.record))?;
        }
        Ok(())
    }

    /// Records a batch of rows as a sign of life. Rows end no failed check, since a scraper whose checks fail goes on
    /// sending its last good rows.
    pub(crate) fn note_rows_heard(&mut self, batch: &Batch) -> StoreResult<()> {
        self.note_claims_heard(&batch.source, &batch.input, batch.rows.iter().map(|row| &row.record))
    }

    /// Reviews the alerts of quiet and failing sources only if one is open. A write calls this to end, in its own
    /// commit, an alert whose cause it has ended.
    pub(crate) fn review_open_quiet_alerts(&mut self) -> StoreResult<()> {
        if self.alerts_of(&quiet::KINDS)?.is_empty() {
            return Ok(());
        }
        self.review_quiet_alerts()
    }

    /// Opens, updates and resolves the alerts of quiet and failing sources.
    pub(crate) fn review_quiet_alerts(&mut self) -> StoreResult<()> {
        let changes = self.quiet_changes()?.0;
        self.change_alerts(&changes)
    }
}
