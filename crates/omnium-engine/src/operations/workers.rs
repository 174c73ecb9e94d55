//! Stores the beats of workers and servers, and raises the alerts about omnium itself.

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::base::schema::TimeSchema;
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::watch::worker::{Beat, Worker, review_servers};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Node, Operations};
use crate::db::params;
use crate::txn::ReadTxn;

const MIB: u64 = 1024 * 1024;

/// How long a dead server's row is kept after the server has stopped counting as running.
const DEAD_SERVER_RETENTION: SignedDuration = SignedDuration::from_hours(1);

impl Operations<'_> {
    /// Notes that the node is running and is ready for some workers, and returns every worker's beat. If the node has
    /// been watching since some time, it also updates the alerts about silent workers, too few servers and a low disk.
    pub fn review_workers(
        &self,
        competition: &str,
        (node, ready_for): (&Node, &[Worker]),
        watching_since: Option<Timestamp>,
    ) -> Result<Vec<Beat>, Refusal> {
        let free = self.engine.shared.location.free_bytes();
        let server_values = params![&node.server_id, &node.name, to_json(&ready_for)];
        self.engine.write(competition, move |txn| {
            let settings = txn.settings.clone();
            let now = txn.now;
            let forget_before =
                now.checked_sub(settings.alerting.worker_after.saturating_add(DEAD_SERVER_RETENTION)).ok();
            txn.write("DELETE FROM server WHERE competition = ?1 AND beat < ?2", params![txn.id, forget_before])?;
            txn.write(
                "INSERT INTO server (competition, beat, seat, node, workers) VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT (competition, seat) DO UPDATE SET beat = ?2, node = ?4, workers = ?5",
                [params![txn.id, now], server_values.clone()].concat(),
            )?;
            let beats = txn.beats()?;
            if let Some(since) = watching_since {
                let mut changes: Vec<AlertChange> =
                    beats.iter().filter_map(|beat| beat.review(&settings, since, now)).collect();
                let nodes: Vec<_> = txn.servers()?.into_iter().map(|server| server.node).collect();
                let servers_change = review_servers(&nodes, &settings, now);
                // A server that has only just begun to watch opens no such alert, since the others may be starting too.
                if servers_change.alert.is_none() || now.duration_since(since) > settings.alerting.worker_after {
                    changes.push(servers_change);
                }
                changes.push(match free.filter(|free| *free < settings.alerting.least_free_mib * MIB) {
                    Some(free) => {
                        let text = format!("the database's disk has {} MiB free; make room", free / MIB);
                        AlertChange::of("database", Alert::new(AlertKind::DiskLow, text, now))
                    }
                    None => AlertChange::ending("database", AlertKind::DiskLow),
                });
                txn.change_alerts(&changes)?;
            }
            Ok(beats)
        })
    }
}

/// A server that is running.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Server {
    /// The server's name.
    pub node: String,
    /// When the server last reported that it is running.
    #[schemars(with = "TimeSchema")]
    pub beat: Timestamp,
    /// The workers that the server runs, or stands by for.
    pub workers: Vec<Worker>,
}

impl ReadTxn<'_> {
    /// Lists the servers that have beaten lately, by name.
    pub(crate) fn servers(&mut self) -> StoreResult<Vec<Server>> {
        let sql = "SELECT node, beat, workers FROM server WHERE competition = ?1 ORDER BY node";
        let limit = self.settings.alerting.worker_after.min(self.settings.lease);
        let mut servers = Vec::new();
        for row in self.db.query(sql, params![self.id])? {
            let beat = row.time(1)?;
            if self.now.duration_since(beat) <= limit {
                servers.push(Server { node: row.string(0)?, beat, workers: row.json(2)? });
            }
        }
        Ok(servers)
    }

    /// Returns the last beat of every worker, including workers that have never run.
    pub(crate) fn beats(&mut self) -> StoreResult<Vec<Beat>> {
        let sql = "SELECT name, node, beat, is_stopped, restarts, error, unstuck FROM worker WHERE competition = ?1";
        let servers = self.servers()?;
        let mut beats: Vec<Beat> = Worker::ALL.iter().map(|name| Beat::never(*name)).collect();
        for row in self.db.query(sql, params![self.id])? {
            let name = row.named(0, Worker::parse)?;
            let node = row.string(1)?;
            let standbys = servers.iter().filter(|server| server.node != node && server.workers.contains(&name));
            beats[name as usize] = Beat {
                name,
                standbys: standbys.map(|server| server.node.clone()).collect(),
                node: Some(node),
                beat: row.maybe_time(2)?,
                stopped: row.flag(3)?,
                restarts: row.int(4)? as u32,
                error: row.maybe_string(5)?,
                unstuck: row.maybe_time(6)?,
            };
        }
        Ok(beats)
    }
}
