//! Records what senders have tried, and opens and resolves their alerts.

mod unanswered;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use omnium_core::Seq;
use omnium_core::base::digest::Digest;
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::Request;
use omnium_core::decide::command::Command;
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::Sender;
use serde_json::json;

use crate::db::params;
use crate::publishing::Publishing;
use crate::publishing::outbox::proof::Attempt;
use crate::publishing::outbox::subject;
use crate::txn::lease::Lease;
use crate::txn::{WriteTxn, whole_micros};

const MAX_ATTEMPTS_KEPT: usize = 10;
const MAX_FILES_AN_ORDER: usize = 1_000;

#[derive(Clone, Debug)]
pub struct AttemptRecord {
    pub destination: Arc<str>,
    /// The log's number when the sender started. It knows of no later order.
    pub seen: Seq,
    pub file: Arc<str>,
    pub attempt: Attempt,
    /// For a failure, whether no file would have got through.
    pub is_of_host: bool,
    /// Whether the receiver asked for no more.
    pub is_gone: bool,
    /// For a failure, whether the host gave no answer, and may yet store the file.
    pub may_land: bool,
}

/// A send that was stopped before it had an answer.
#[derive(Clone, Debug)]
pub struct CutOffSend {
    pub destination: Arc<str>,
    pub file: Arc<str>,
    pub version: Seq,
}

impl Publishing<'_> {
    /// The settings cannot show that a secret URL has changed, so its fingerprint is kept. A new address gets every file.
    pub fn note_address(&self, competition: &str, destination: &str, address: Digest) -> Result<(), Refusal> {
        let destination = destination.to_owned();
        self.engine.write(competition, move |txn| {
            let sql = "SELECT address_digest FROM destination WHERE competition = ?1 AND code = ?2";
            let row = txn.one(sql, params![txn.id, &destination])?;
            let has_moved = match &row {
                Some(row) => row.maybe_text(0)?.is_some_and(|old| old != address.as_str()),
                None => false,
            };
            let sql = "UPDATE destination SET address_digest = ?3 WHERE competition = ?1 AND code = ?2";
            txn.write(sql, params![txn.id, &destination, address.as_str()])?;
            if has_moved {
                let order =
                    json!({"type": "resend", "destination": destination, "reason": "its secret URL has changed"});
                txn.carry_out(&Sender::Omnium, &Request::Command(Command::read(order, &Sender::Omnium)?))?;
            }
            Ok(())
        })
    }
    /// The store shows the files of sends that were cut off as lacking, which is enough unless another server has sent them
    /// meanwhile, or the host stores one late.
    pub fn abandon_sends(&self, competition: &str, lease: Lease, sends: Vec<CutOffSend>) -> Result<(), Refusal> {
        self.engine.write(competition, move |txn| {
            for send in &sends {
                txn.note_doubt(&send.destination, &send.file, send.version, txn.now)?;
            }
            if txn.holds(lease)? {
                return Ok(());
            }
            txn.send_again(sends.iter().map(|send| (&*send.destination, &*send.file)))
        })
    }

    /// Oldest first. `lease` is the one under which they were begun.
    pub fn record_attempts(
        &self,
        competition: &str,
        lease: Option<Lease>,
        tried: Arc<Vec<AttemptRecord>>,
    ) -> Result<(), Refusal> {
        self.engine.write(competition, move |txn| {
            for one in tried.iter().filter(|one| one.may_land) {
                txn.note_doubt(&one.destination, &one.file, one.attempt.version, one.attempt.time)?;
            }
            if let Some(lease) = lease
                && !txn.holds(lease)?
            {
                return txn.send_again(tried.iter().map(|one| (&*one.destination, &*one.file)));
            }
            let mut by_destination: BTreeMap<&str, Vec<&AttemptRecord>> = BTreeMap::new();
            tried.iter().for_each(|one| by_destination.entry(&one.destination).or_default().push(one));
            let sql = "SELECT placed, turn, failures FROM destination WHERE competition = ?1 AND code = ?2";
            let id = txn.id;
            let rows = txn.db.query_each(sql, by_destination.keys().map(|code| params![id, *code]))?;
            let mut current = Vec::new();
            for (mut tried, row) in
                by_destination.into_values().zip(&rows).filter_map(|(tried, rows)| Some((tried, rows.first()?)))
            {
                // What landed under earlier orders still did, unless it was elsewhere. What failed under them is past.
                let last_moved = row.int(0)?;
                let last_command = row.int(1)?;
                tried.retain(|one| one.seen >= if one.attempt.error.is_some() { last_command } else { last_moved });
                tried.retain(|one| one.attempt.error.is_none() || txn.settings.file(&one.file).is_ok());
                current.push((tried, row.int(2)?));
            }
            txn.save_attempts(current.iter().flat_map(|(tried, _)| tried).copied())?;
            let failing = txn.alerts_of(&[AlertKind::DeliveryFailing])?;
            current.iter().try_for_each(|(tried, failures)| txn.review_destination(tried, *failures, &failing))
        })
    }
}

impl WriteTxn<'_> {
    /// What a server sent without its lease may have landed on top of what the next one sent.
    fn send_again<'a>(&mut self, sends: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(), Refusal> {
        let settings = self.settings.clone();
        let mut by_destination = BTreeMap::<&str, BTreeSet<&str>>::new();
        for (code, file) in sends {
            if settings.destination(code).is_ok_and(|destination| destination.takes(file))
                && settings.file(file).is_ok()
            {
                by_destination.entry(code).or_default().insert(file);
            }
        }
        for (code, files) in by_destination {
            for files in Vec::from_iter(files).chunks(MAX_FILES_AN_ORDER) {
                let reason = "a server was sending these when it lost its lease";
                let order = json!({"type": "resend", "destination": code, "files": files, "reason": reason});
                self.carry_out(&Sender::Omnium, &Request::Command(Command::read(order, &Sender::Omnium)?))?;
            }
        }
        Ok(())
    }

    fn save_attempts<'a>(&mut self, tried: impl Iterator<Item = &'a AttemptRecord>) -> StoreResult<()> {
        let mut by_file: BTreeMap<(&str, &str), Vec<&AttemptRecord>> = BTreeMap::new();
        tried.for_each(|one| by_file.entry((&one.destination, &one.file)).or_default().push(one));
        let sql = "SELECT version, time, again, failures, attempts FROM delivery
                   WHERE competition = ?1 AND destination = ?2 AND file = ?3";
        let id = self.id;
        let stored = self.db.query_each(sql, by_file.keys().map(|(code, file)| params![id, *code, *file]))?;
        let mut rows = Vec::new();
        for (((code, file), tried), stored) in by_file.into_iter().zip(&stored) {
            let (mut version, mut time, mut again, mut failures, mut attempts) = match stored.first() {
                Some(row) => (row.int(0)?, row.maybe_time(1)?, row.int(2)?, row.int(3)?, row.json::<Vec<Attempt>>(4)?),
                None => Default::default(),
            };
            for AttemptRecord { attempt, seen, .. } in tried {
                failures += 1;
                if attempt.error.is_none() {
                    version = attempt.version;
                    time = Some(attempt.time);
                    failures = 0;
                    again = if again > *seen { again } else { 0 };
                }
                attempts.insert(0, Attempt { time: whole_micros(attempt.time), ..attempt.clone() });
                attempts.truncate(MAX_ATTEMPTS_KEPT);
            }
            rows.push(params![self.id, code, file, version, time, again, failures, to_json(&attempts)]);
        }
        self.write_each(
            "INSERT INTO delivery (competition, destination, file, version, time, again, failures, attempts)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (competition, destination, file)
             DO UPDATE SET version = ?4, time = ?5, again = ?6, failures = ?7, attempts = ?8",
            rows,
        )
    }

    /// `had_failed` counts the host's failures in a row before these.
    fn review_destination(
        &mut self,
        tried: &[&AttemptRecord],
        had_failed: i64,
        failing: &[AlertChange],
    ) -> Result<(), Refusal> {
        let settings = self.settings.clone();
        let Some(Ok(destination)) = tried.first().map(|one| settings.destination(&one.destination)) else {
            return Ok(());
        };
        let code = destination.code.as_str();
        let failures = tried.iter().fold(had_failed, |count, one| if one.is_of_host { count + 1 } else { 0 });
        let sql = "UPDATE destination SET failures = ?3 WHERE competition = ?1 AND code = ?2";
        self.write_each(sql, Vec::from_iter((failures != had_failed).then(|| params![self.id, code, failures])))?;
        let last_failure = tried.iter().rev().find_map(|one| Some((one, one.attempt.error.as_ref()?)));
        if let Some((one, error)) = last_failure {
            let what = if one.is_of_host { "its files" } else { &one.file };
            let text = format!("{code} is not getting {what}: {error}");
            let mut alert =
                Alert::new(AlertKind::DeliveryFailing, text, self.now).with("severity", destination.severity.name());
            if one.is_gone {
                let order =
                    json!({"type": "switch_off", "destination": code, "reason": "the receiver answered 410 Gone"});
                self.carry_out(&Sender::Omnium, &Request::Command(Command::read(order, &Sender::Omnium)?))?;
                alert = alert.with("offer", json!({"type": "switch_on", "destination": code}));
            }
            self.change_alerts(&[AlertChange {
                subject: subject(code),
                cause: "delivery".to_owned(),
                alert: Some(alert),
            }])?;
        }
        let is_open = last_failure.is_some() || failing.iter().any(|open| open.subject == subject(code));
        if is_open && tried.last().is_some_and(|one| one.attempt.error.is_none()) {
            self.resolve_if_sound(code)?;
        }
        Ok(())
    }
}
