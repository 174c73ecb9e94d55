//! Workers' beats, and the alerts about omnium itself.

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::watch::worker::{Beat, Worker, review_servers};
use serde::Serialize;

use crate::db::params;
use crate::txn::Txn;
use crate::{Engine, Node};

const MIB: u64 = 1024 * 1024;

/// A dead server's row stays this long after it has ceased to count.
const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_hours(1);

impl Engine {
    /// Notes that the node is running, ready for these workers, and looks at everybody's beats. Returns those.
    pub fn review_workers(
        &self,
        competition: &str,
        (node, ready_for): (&Node, &[Worker]),
        watching_since: Option<Timestamp>,
    ) -> Result<Vec<Beat>, Refusal> {
        let (free, own) =
            (self.shared.location.free_bytes(), params![&node.server_id, &node.name, to_json(&ready_for)]);
        self.write(competition, move |txn| {
            let (settings, now) = (txn.settings.clone(), txn.now);
            let forgotten = now.checked_sub(settings.alerting.worker_after.saturating_add(FORGOTTEN_AFTER)).ok();
            txn.db.write("DELETE FROM server WHERE competition = ?1 AND beat < ?2", params![txn.id, forgotten])?;
            txn.db.write(
                "INSERT INTO server (competition, beat, seat, node, workers) VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT (competition, seat) DO UPDATE SET beat = ?2, node = ?4, workers = ?5",
                [params![txn.id, now], own.clone()].concat(),
            )?;
            let all = txn.beats()?;
            if let Some(since) = watching_since {
                let mut changes: Vec<AlertChange> =
                    all.iter().filter_map(|beat| beat.review(&settings, since, now)).collect();
                let servers = review_servers(
                    &txn.servers()?.into_iter().map(|server| server.node).collect::<Vec<_>>(),
                    &settings,
                    now,
                );
                // The others may be starting too.
                changes.extend(Some(servers).filter(|change| {
                    change.alert.is_none() || now.duration_since(since) > settings.alerting.worker_after
                }));
                changes.push(match free.filter(|free| *free < settings.alerting.least_free_mib * MIB) {
                    Some(free) => {
                        let text = format!("the database's disk has {} MiB free; make room", free / MIB);
                        AlertChange::of("database", Alert::new(AlertKind::DiskLow, text, now))
                    }
                    None => AlertChange::ending("database", AlertKind::DiskLow),
                });
                txn.change_alerts(&changes)?;
            }
            Ok(all)
        })
    }
}

/// One that is running.
#[derive(Clone, Debug, Serialize)]
pub struct Server {
    pub node: String,
    pub beat: Timestamp,
    /// Those that it runs, or stands by for.
    pub workers: Vec<Worker>,
}

impl Txn<'_> {
    pub(crate) fn servers(&mut self) -> StoreResult<Vec<Server>> {
        let sql = "SELECT node, beat, workers FROM server WHERE competition = ?1 ORDER BY node";
        let mut rows = self.db.query(sql, params![self.id])?;
        let limit = self.settings.alerting.worker_after.min(self.settings.lease);
        rows.retain(|row| self.now.duration_since(row.time(1)) <= limit);
        rows.iter().map(|row| Ok(Server { node: row.string(0), beat: row.time(1), workers: row.json(2)? })).collect()
    }

    pub(crate) fn beats(&mut self) -> StoreResult<Vec<Beat>> {
        let sql = "SELECT name, node, beat, is_stopped, restarts, error, unstuck FROM worker WHERE competition = ?1";
        let (rows, servers) = (self.db.query(sql, params![self.id])?, self.servers()?);
        let beat = |name: &Worker| {
            rows.iter().find(|row| row.text(0) == name.name()).map_or(Beat::never(*name), |row| Beat {
                name: *name,
                node: Some(row.string(1)),
                beat: row.maybe_time(2),
                stopped: row.int(3) == 1,
                restarts: row.int(4) as u32,
                error: row.maybe_text(5).map(str::to_owned),
                unstuck: row.maybe_time(6),
                standbys: servers
                    .iter()
                    .filter(|server| server.node != row.text(1) && server.workers.contains(name))
                    .map(|server| server.node.clone())
                    .collect(),
            })
        };
        Ok(Worker::ALL.iter().map(beat).collect())
    }
}
