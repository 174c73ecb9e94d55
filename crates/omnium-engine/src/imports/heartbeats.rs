//! Signs of life from sources, and the watch for those that stop.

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

#[derive(Clone, Debug)]
pub struct Heartbeat {
    pub source: SourceCode,
    /// Empty for all of the source's inputs.
    pub input: String,
    pub record: Option<RecordRef>,
    /// The source's own report of a failed check.
    pub error: Option<String>,
}

impl Imports<'_> {
    pub fn heartbeat(&self, competition: &str, beat: Heartbeat) -> Result<(), Refusal> {
        self.engine.write(competition, move |txn| {
            let source = txn.settings.source(beat.source.as_str())?;
            // With one input there is one pulse, whether or not the input is named.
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
                    // A screen may beat before its fixture is known. Only known ones get a pulse, which bounds the
                    // table.
                    let known = txn.those_published(
                        beat.record.iter().filter(|record| record.kind == Kind::Fixture).cloned().collect(),
                    )?;
                    txn.hear(&beat.source, &input, known.iter().map(|(record, _)| record.to_string()))?;
                    if let Some(locked) = &mut txn.writer.locked {
                        locked.beating.clear();
                    }
                    txn.end_failures(&beat.source, &input)?;
                }
            }
            Ok(txn.review_silences()?)
        })
    }

    /// Opens and resolves the alerts of quiet sources, and with `auto_switch` takes over from them.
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
                txn.carry_out(&Sender::Omnium, &Request::Command(Command::read(take_over, &Sender::Omnium)?))?;
            }
            Ok(txn.review_silences()?)
        })
    }
}

impl ReadTxn<'_> {
    pub(crate) fn pulses(&mut self) -> StoreResult<Vec<LastHeard>> {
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

    pub(crate) fn quiet_watch(&mut self, pulses: &[LastHeard]) -> StoreResult<QuietReport> {
        let settings = self.settings.clone();
        let failed = self.failed_pulls()?;
        let now = self.now;
        quiet::watch(self, &settings, pulses, &failed, now)
    }

    /// The changes that the alerts of quiet and failing sources need, and the take-overs that are due.
    fn quiet_changes(&mut self) -> StoreResult<(Vec<AlertChange>, Vec<Value>)> {
        let pulses = self.pulses()?;
        let QuietReport { alerts, take_overs } = self.quiet_watch(&pulses)?;
        Ok((AlertChange::between(self.alerts_of(&quiet::KINDS)?, alerts), take_overs))
    }
}

impl WriteTxn<'_> {
    pub(crate) fn hear(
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

    fn end_failures(&mut self, source: &SourceCode, input: &str) -> StoreResult<()> {
        let sql = "UPDATE pulse SET failures = 0, error = '', failing_since = NULL
                   WHERE competition = ?1 AND source = ?2 AND input IN ('', ?3) AND record = '' AND failures > 0";
        self.write(sql, params![self.id, source, input])
    }

    fn beating(&mut self, source: &SourceCode) -> StoreResult<Arc<BTreeSet<String>>> {
        if let Some(known) = self.writer.locked.as_ref().and_then(|locked| locked.beating.get(source)) {
            return Ok(known.clone());
        }
        let sql = "SELECT record FROM pulse WHERE competition = ?1 AND source = ?2 AND record <> ''";
        let key = params![self.id, source];
        let beating = Arc::new(BTreeSet::from_iter(self.db.texts(sql, key)?));
        if let Some(locked) = &mut self.writer.locked {
            locked.beating.insert(source.clone(), beating.clone());
        }

        Ok(beating)
    }

    /// Claims are a sign of life, on the fixtures for which the source sends heartbeats too.
    fn hear_claims<'r>(
        &mut self,
        source: &SourceCode,
        input: &str,
        on: impl Iterator<Item = &'r RecordRef>,
    ) -> StoreResult<()> {
        let beating = self.beating(source)?;
        let spoken_of = on.filter(|_| !beating.is_empty()).map(RecordRef::to_string);
        let both: BTreeSet<String> = spoken_of.filter(|record| beating.contains(record.as_str())).collect();
        self.hear(source, input, both.into_iter())
    }

    pub(crate) fn hear_scorers(&mut self, decision: &Decision) -> StoreResult<()> {
        let mut claims = decision.claims.iter();
        claims.try_for_each(|saved| {
            self.hear_claims(&saved.claim.source, &saved.claim.input, [&saved.record].into_iter())
        })
    }

    /// They end no failed check, since a scraper whose checks fail goes on sending its last good rows.
    pub(crate) fn hear_rows(&mut self, batch: &Batch) -> StoreResult<()> {
        self.hear_claims(&batch.source, &batch.input, batch.rows.iter().map(|row| &row.record))
    }

    /// Ends, in the same commit, an alert whose cause a write has just ended.
    pub(crate) fn review_open_silences(&mut self) -> StoreResult<()> {
        if self.alerts_of(&quiet::KINDS)?.is_empty() {
            return Ok(());
        }
        self.review_silences()
    }

    pub(crate) fn review_silences(&mut self) -> StoreResult<()> {
        let changes = self.quiet_changes()?.0;
        self.change_alerts(&changes)
    }
}
