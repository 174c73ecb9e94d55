//! Proof of delivery: which version each destination holds of each file, since when, and how far behind it is.

use std::collections::HashMap;

use jiff::Timestamp;
use omnium_core::base::error::StoreResult;
use omnium_core::model::alert::{AlertKind, Severity};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::operations::unanswered_send::UnansweredSend;
use omnium_core::settings::Destination;
use omnium_core::{Seq, named_enum};
use serde::{Deserialize, Serialize};

use super::subject;
use crate::db::{Row, params};
use crate::txn::Txn;
use crate::txn::paging::{Page, Paging};

named_enum! {
    pub enum FileState {
        Current = "current",
        /// It holds the newest version, and a change that may alter the file is not built yet.
        Building = "building",
        BuildFailing = "build_failing",
        Waiting = "waiting",
        Failing = "failing",
        Dead = "dead",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FileDelivery {
    pub file: String,
    pub state: FileState,
    /// What the destination holds, and since when.
    pub version: Option<Seq>,
    pub since: Option<Timestamp>,
    pub newest: Option<Seq>,
    /// The time of the oldest change that it lacks.
    pub behind_since: Option<Timestamp>,
    pub lag_ms: i64,
    pub error: Option<String>,
    /// Newest first.
    pub attempts: Vec<Attempt>,
    /// The log entry of a `resend` that is not carried out yet, or 0.
    #[serde(skip)]
    pub again: Seq,
    #[serde(skip)]
    pub doubt: Option<UnansweredSend>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SwitchedOff {
    pub by: String,
    pub time: Timestamp,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct DestinationState {
    pub code: String,
    pub url: String,
    pub files: Vec<String>,
    pub severity: Severity,
    pub switched_off: Option<SwitchedOff>,
    /// How many of its files are not current.
    pub behind: usize,
    pub behind_since: Option<Timestamp>,
    pub lag_ms: i64,
    pub dead_letters: usize,
    pub last_sent: Option<Timestamp>,
    pub error: Option<String>,
}

impl FileDelivery {
    /// The version to send, if it lacks one.
    pub fn lacks(&self) -> Option<Seq> {
        self.newest.filter(|_| matches!(self.state, FileState::Waiting | FileState::Failing | FileState::Dead))
    }
}

/// For one of `stored_rows`: the version that the destination is to hold, or 0.
pub(crate) fn version_for(destination: &Destination, file: &Row) -> Seq {
    if destination.gets(file.text(0), file.int(4) == 1) { file.int(1) } else { 0 }
}

/// For one of `stored_rows`. One that is not built yet may turn out to have items.
pub(crate) fn is_for(destination: &Destination, file: &Row) -> bool {
    destination.gets(file.text(0), file.int(4) == 1 && file.maybe_int(2).is_none())
}

impl Txn<'_> {
    pub(crate) fn stored_rows(&mut self) -> StoreResult<Vec<Row>> {
        let sql = "SELECT name, version, CASE WHEN touched > built THEN marked END, error, is_blank FROM file
                   WHERE competition = ?1 AND (version > 0 OR touched > built) ORDER BY name";
        self.db.query(sql, params![self.id])
    }

    /// Without their attempts.
    fn holdings_among(
        &mut self,
        destination: &Destination,
        files: &[Row],
    ) -> StoreResult<(Vec<FileDelivery>, Option<SwitchedOff>)> {
        let key = params![self.id, &destination.code];
        let sql = "SELECT since, failures, switched_off FROM destination WHERE competition = ?1 AND code = ?2";
        let Some(own) = self.db.one(sql, key.clone())? else { return Ok(Default::default()) };
        let sql = "SELECT file, version, time, again, failures, doubt_version, doubt_since FROM delivery
                   WHERE competition = ?1 AND destination = ?2";
        let deliveries = self.db.query(sql, key)?;
        let deliveries: HashMap<&str, &Row> = deliveries.iter().map(|row| (row.text(0), row)).collect();
        let (mut holdings, mut behind) = (Vec::new(), Vec::new());
        for file in files.iter().filter(|file| is_for(destination, file)) {
            let newest = version_for(destination, file);
            let held = deliveries.get(file.text(0));
            let [version, again, failures] = [1, 3, 4].map(|column| held.map_or(0, |row| row.int(column)));
            let state = match usize::try_from(failures.max(own.int(1))).unwrap_or(0) {
                _ if version >= newest && again == 0 && file.maybe_text(3).is_some() => FileState::BuildFailing,
                _ if version >= newest && again == 0 && file.maybe_int(2).is_some() => FileState::Building,
                _ if version >= newest && again == 0 => FileState::Current,
                0 => FileState::Waiting,
                failures if failures < destination.dead_after => FileState::Failing,
                _ => FileState::Dead,
            };

            behind.extend(
                (state != FileState::Current)
                    .then(|| params![self.id, file.text(0), version, again, file.maybe_int(2).unwrap_or(0)]),
            );
            holdings.push(FileDelivery {
                file: file.string(0),
                state,
                version: Some(version).filter(|version| *version > 0),
                since: held.and_then(|row| row.maybe_time(2)),
                newest: Some(newest).filter(|newest| *newest > 0),
                behind_since: None,
                lag_ms: 0,
                error: file.maybe_text(3).map(|error| format!("it cannot be built: {error}")),
                attempts: Vec::new(),
                again,
                doubt: held
                    .and_then(|row| Some(UnansweredSend { version: row.maybe_int(5)?, since: row.maybe_time(6)? })),
            });
        }
        let sql = "SELECT coalesce(
                       (SELECT time FROM file_version WHERE competition = ?1 AND name = ?2 AND version > ?3 ORDER BY version LIMIT 1),
                       (SELECT time FROM log WHERE competition = ?1 AND seq = ?4), ?5)";
        let times = self.db.query_each(sql, behind)?;
        for (holding, row) in
            holdings.iter_mut().filter(|holding| holding.state != FileState::Current).zip(times.iter().flatten())
        {
            let since = row.time(0).max(own.time(0));
            (holding.behind_since, holding.lag_ms) =
                (Some(since), (self.now.as_millisecond() - since.as_millisecond()).max(0));
        }
        Ok((holdings, own.json(2)?))
    }

    /// For each destination, its files, longest waiting first.
    pub fn queues(&mut self, destinations: &[&Destination]) -> StoreResult<Vec<Vec<FileDelivery>>> {
        let files = if destinations.is_empty() { Vec::new() } else { self.stored_rows()? };
        let queue = |destination: &&Destination| {
            let (mut holdings, _) = self.holdings_among(destination, &files)?;
            holdings.retain(|holding| holding.lacks().is_some() || !destination.pace.min_interval.is_zero());
            holdings.sort_by_key(|holding| holding.behind_since);
            Ok(holdings)
        };
        destinations.iter().map(queue).collect()
    }

    fn delivery_errors(&mut self) -> StoreResult<HashMap<String, String>> {
        let failing = self.alerts_of(&[AlertKind::DeliveryFailing])?;
        Ok(failing.into_iter().filter_map(|open| Some((open.subject, open.alert?.text))).collect())
    }

    /// By name.
    pub fn holdings(
        &mut self,
        code: &str,
        state: Option<FileState>,
        paging: &Paging,
    ) -> Result<Page<FileDelivery>, Refusal> {
        let (settings, files) = (self.settings.clone(), self.stored_rows()?);
        let destination = settings.destination(code).map_err(|fault| Refusal::of(Code::NotFound, fault))?;
        let (mut holdings, _) = self.holdings_among(destination, &files)?;
        holdings.retain(|holding| paging.is_past(&holding.file) && state.is_none_or(|state| holding.state == state));
        let mut page = paging.page(holdings, |holding| holding.file.clone());
        self.add_attempts(code, &mut page.items)?;
        Ok(page)
    }

    pub fn add_attempts(&mut self, code: &str, holdings: &mut [FileDelivery]) -> StoreResult<()> {
        let of_the_host = self.delivery_errors()?.remove(&subject(code));
        let sql = "SELECT attempts FROM delivery WHERE competition = ?1 AND destination = ?2 AND file = ?3";
        let rows = self.db.query_each(sql, holdings.iter().map(|holding| params![self.id, code, &holding.file]))?;
        for (holding, rows) in holdings.iter_mut().zip(rows) {
            holding.attempts = rows.first().map(|row| row.json(0)).transpose()?.unwrap_or_default();
            if matches!(holding.state, FileState::Failing | FileState::Dead) {
                holding.error = holding.attempts.first().and_then(|last| last.error.clone()).or(of_the_host.clone());
            }
        }
        Ok(())
    }

    /// By code.
    pub fn destinations(&mut self, paging: &Paging) -> StoreResult<Page<DestinationState>> {
        self.destinations_as(paging, |state, _| state)
    }

    /// Without their attempts.
    pub fn destinations_with_files(&mut self) -> StoreResult<Vec<(DestinationState, Vec<FileDelivery>)>> {
        Ok(self.destinations_as(&Paging::ALL, |state, holdings| (state, holdings))?.items)
    }

    fn destinations_as<T>(
        &mut self,
        paging: &Paging,
        item: impl Fn(DestinationState, Vec<FileDelivery>) -> T,
    ) -> StoreResult<Page<T>> {
        let (settings, files, mut errors) = (self.settings.clone(), self.stored_rows()?, self.delivery_errors()?);
        let mut destinations: Vec<_> = settings.destinations.iter().filter(|one| paging.is_past(&one.code)).collect();
        destinations.sort_by_key(|destination| &destination.code);
        paging.page(destinations, |destination| destination.code.clone()).try_map(|destination| {
            let (holdings, switched_off) = self.holdings_among(destination, &files)?;
            let in_state = |state| holdings.iter().filter(|holding| holding.state == state).count();
            let state = DestinationState {
                code: destination.code.clone(),
                url: destination.transport.url().to_owned(),
                files: destination.files.iter().map(|pattern| pattern.as_str().to_owned()).collect(),
                severity: destination.severity,
                switched_off,
                behind: holdings.len() - in_state(FileState::Current),
                behind_since: holdings.iter().filter_map(|holding| holding.behind_since).min(),
                lag_ms: holdings.iter().map(|holding| holding.lag_ms).max().unwrap_or(0),
                dead_letters: in_state(FileState::Dead),
                last_sent: holdings.iter().filter_map(|holding| holding.since).max(),
                error: errors
                    .remove(&subject(&destination.code))
                    .or_else(|| holdings.iter().find_map(|one| Some(format!("{}: {}", one.file, one.error.as_ref()?)))),
            };
            Ok(item(state, holdings))
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    /// When it ended.
    pub time: Timestamp,
    pub version: Seq,
    pub milliseconds: u64,
    /// The cause and the mend; none if the file landed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
