//! Each of a competition's workers runs on the one server that holds its lease. On PostgreSQL, leases are written
//! beside the competition's lock, so that neither a long command nor a server that stalls in one makes them run out.

use std::fs::File;
use std::sync::Arc;

use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::watch::worker::{Beat, Worker};

use super::Operations;
use crate::db::{Row, params};
use crate::txn::ReadTxn;
use crate::txn::lease::Lease;

/// No competition's code has a slash.
const LANE: &str = "/leases";

/// A server, as the store knows it.
#[derive(Clone)]
pub struct Node {
    /// For people.
    pub name: String,
    /// No two servers that are running have the same.
    pub(crate) server_id: String,
    _lock: Option<Arc<File>>,
}

impl Operations<'_> {
    /// On SQLite, a server that is started again has the seat that it had, and so takes its leases at once.
    pub fn join(&self, name: String) -> Node {
        match self.engine.shared.location.take_server_id() {
            Some((number, lock)) => Node { name, server_id: number.to_string(), _lock: Some(lock.into()) },
            None => Node { name, server_id: format!("{:x}", fastrand::u128(..)), _lock: None },
        }
    }

    /// Saves each beat whose worker the node holds or can take, and gives the leases that it then has.
    pub fn renew(
        &self,
        competition: &str,
        node: &Node,
        bids: Vec<(Beat, Option<Lease>)>,
    ) -> Result<Vec<Lease>, Refusal> {
        let code = competition.to_owned();
        let node = node.clone();
        self.engine.submit(LANE, move |connection, shared| { let mut txn = connection.open_unlocked(shared, &code)?;
            let now = txn.now;
            let holders = txn.holders(&node)?;
            let expires = now.checked_add(txn.settings.lease).unwrap_or(now);
            let mut leases = Vec::new();
            for (beat, held) in &bids {
                let holder = holders.iter().find(|holder| holder.lease.worker == beat.name);
                if holder.is_some_and(|holder| !holder.gives_way) {
                    continue;
                }
                let is_renewal = |held: &Lease| holder.is_some_and(|holder| holder.lease == *held);
                let lease = held.filter(is_renewal).unwrap_or(Lease { worker: beat.name, term: fastrand::i64(..) });
                let mut values = params![txn.id, beat.name.name(), &node.name, beat.beat, i64::from(beat.restarts)];
                values.extend(params![beat.error.as_ref(), &node.server_id, lease.term, expires]);
                values.extend(params![holder.map(|holder| holder.lease.term), holder.map(|holder| holder.expires)]);
                values.extend(params![holder.filter(|holder| holder.is_stuck && holder.lease != lease).map(|_| now)]);
                // Of two servers that saw the same row, the second finds it changed.
                let sql = "INSERT INTO worker (competition, name, node, beat, is_stopped, restarts, error, seat, term, expires)
                           VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (competition, name) DO UPDATE
                           SET node = ?3, beat = ?4, is_stopped = 0, restarts = ?5, error = ?6, seat = ?7, term = ?8, expires = ?9,
                               unstuck = coalesce(?12, worker.unstuck)
                           WHERE worker.term = ?10 AND worker.expires = ?11 RETURNING term";
                if txn.write_returning(sql, values)?.is_some() { leases.push(lease); }
            }
            Ok(leases)
        })
    }

    /// Gives up the node's leases, so that another server takes them at once.
    pub fn leave(&self, competition: &str, node: &Node) -> Result<(), Refusal> {
        let code = competition.to_owned();
        let server_id = node.server_id.clone();
        self.engine.submit(LANE, move |connection, shared| {
            let mut txn = connection.open_unlocked(shared, &code)?;
            let sql = "UPDATE worker SET is_stopped = 1, beat = ?3 WHERE competition = ?1 AND seat = ?2";
            txn.write(sql, params![txn.id, &server_id, txn.now])?;
            Ok(txn.write("DELETE FROM server WHERE competition = ?1 AND seat = ?2", params![txn.id, &server_id])?)
        })
    }

    /// Frees the locks of any server that has stalled in the middle of a write.
    pub fn end_stalled_writes(&self) -> Result<(), Refusal> {
        self.engine.read_global(|db| {
            Ok(db.dialect().end_stalled.iter().try_for_each(|sql| db.query(sql, Vec::new()).map(drop))?)
        })
    }
}

struct Holder {
    lease: Lease,
    expires: i64,
    /// Whether the node that asks may have it.
    gives_way: bool,
    /// Its server runs on.
    is_stuck: bool,
}

impl ReadTxn<'_> {
    /// A worker that is stuck gives way too. One whose turns fail stays, since it would fail anywhere, and must be seen
    /// to.
    fn holders(&mut self, node: &Node) -> StoreResult<Vec<Holder>> {
        let sql = "SELECT name, term, expires, seat, is_stopped, beat, error FROM worker WHERE competition = ?1";
        let rows = self.db.query(sql, params![self.id])?;
        let holder = |row: &Row| {
            let is_free = row.text(3)? == node.server_id || row.flag(4)? || row.time(2)? < self.now;
            let is_late =
                self.now.duration_since(row.time(5)?) > self.settings.alerting.worker_after.max(self.settings.lease);
            let is_stuck = !is_free && is_late && row.maybe_text(6)?.is_none();
            let gives_way = is_free || is_stuck;
            Ok(Holder {
                lease: Lease { worker: row.named(0, Worker::parse)?, term: row.int(1)? },
                expires: row.int(2)?,
                gives_way,
                is_stuck,
            })
        };
        rows.iter().map(holder).collect()
    }

    /// Those that the node holds, or could take now.
    pub fn workers_open_to(&mut self, node: &Node) -> StoreResult<Vec<Worker>> {
        let holders = self.holders(node)?;
        let is_open = |worker: &Worker| holders.iter().all(|holder| holder.lease.worker != *worker || holder.gives_way);
        Ok(Worker::ALL.iter().copied().filter(is_open).collect())
    }
}
