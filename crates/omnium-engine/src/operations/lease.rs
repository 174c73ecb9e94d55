//! Takes, renews and gives up leases. Each of a competition's workers runs on the one server that holds its lease. On
//! PostgreSQL, leases are written without the competition's lock, so that neither a long command nor a server that
//! stalls in one makes them expire.

use std::fs::File;
use std::sync::Arc;

use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::watch::worker::{Beat, Worker};

use super::Operations;
use crate::db::{Row, params};
use crate::txn::ReadTxn;
use crate::txn::lease::Lease;

/// The name of the writer queue for leases. No competition's queue has this name, since a code has no slash.
const LEASE_QUEUE: &str = "/leases";

/// A server, as the store knows it.
#[derive(Clone)]
pub struct Node {
    /// The server's name, which people see.
    pub name: String,
    /// An id that no other running server has.
    pub(crate) server_id: String,
    /// The locked file that reserves the id, on SQLite.
    _lock: Option<Arc<File>>,
}

impl Operations<'_> {
    /// Gives this server an id. On SQLite, a server that is started again gets the id that it had, and so takes its
    /// leases back at once.
    pub fn join(&self, name: String) -> Node {
        match self.engine.shared.location.take_server_id() {
            Some((number, lock)) => Node { name, server_id: number.to_string(), _lock: Some(lock.into()) },
            None => Node { name, server_id: format!("{:x}", fastrand::u128(..)), _lock: None },
        }
    }

    /// Takes or renews leases, and returns those that the node then holds. Each bid is a worker's beat, with the lease
    /// that the node has for it so far. The beat is saved if the node holds that lease or can take it.
    pub fn renew(
        &self,
        competition: &str,
        node: &Node,
        bids: Vec<(Beat, Option<Lease>)>,
    ) -> Result<Vec<Lease>, Refusal> {
        let code = competition.to_owned();
        let node = node.clone();
        self.engine.submit(LEASE_QUEUE, move |connection, shared| {
            let mut txn = connection.open_unlocked(shared, &code)?;
            let now = txn.now;
            let stored_leases = txn.stored_leases(&node)?;
            let expires = now.checked_add(txn.settings.lease).unwrap_or(now);
            let mut leases = Vec::new();
            for (beat, held) in &bids {
                let stored = stored_leases.iter().find(|stored| stored.lease.worker == beat.name);
                if stored.is_some_and(|stored| !stored.is_available) {
                    continue;
                }
                let is_renewal = |held: &Lease| stored.is_some_and(|stored| stored.lease == *held);
                let lease = held.filter(is_renewal).unwrap_or(Lease { worker: beat.name, term: fastrand::i64(..) });
                let mut values = params![txn.id, beat.name.name(), &node.name, beat.beat, i64::from(beat.restarts)];
                values.extend(params![beat.error.as_ref(), &node.server_id, lease.term, expires]);
                values.extend(params![stored.map(|stored| stored.lease.term), stored.map(|stored| stored.expires)]);
                let is_taken_from_stuck = stored.is_some_and(|stored| stored.is_stuck && stored.lease != lease);
                values.extend(params![is_taken_from_stuck.then_some(now)]);
                // The update requires the term and expiry that were read, so only the first of two servers that saw the
                // same row gets the lease.
                let sql = "INSERT INTO worker (competition, name, node, beat, is_stopped, restarts, error, seat, term, expires)
                           VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (competition, name) DO UPDATE
                           SET node = ?3, beat = ?4, is_stopped = 0, restarts = ?5, error = ?6, seat = ?7, term = ?8, expires = ?9,
                               unstuck = coalesce(?12, worker.unstuck)
                           WHERE worker.term = ?10 AND worker.expires = ?11 RETURNING term";
                if txn.write_returning(sql, values)?.is_some() {
                    leases.push(lease);
                }
            }
            Ok(leases)
        })
    }

    /// Gives up the node's leases, so that another server takes them at once.
    pub fn leave(&self, competition: &str, node: &Node) -> Result<(), Refusal> {
        let code = competition.to_owned();
        let server_id = node.server_id.clone();
        self.engine.submit(LEASE_QUEUE, move |connection, shared| {
            let mut txn = connection.open_unlocked(shared, &code)?;
            let sql = "UPDATE worker SET is_stopped = 1, beat = ?3 WHERE competition = ?1 AND seat = ?2";
            txn.write(sql, params![txn.id, &server_id, txn.now])?;
            Ok(txn.write("DELETE FROM server WHERE competition = ?1 AND seat = ?2", params![txn.id, &server_id])?)
        })
    }

    /// Frees the locks of any server that has stalled in the middle of a write.
    pub fn end_stalled_writes(&self) -> Result<(), Refusal> {
        self.engine.read_global(|db| {
            if let Some(sql) = db.dialect().end_stalled {
                db.query(sql, Vec::new())?;
            }
            Ok(())
        })
    }
}

/// A worker's stored lease, as one node sees it.
struct StoredLease {
    lease: Lease,
    /// When the lease expires, in microseconds since 1970.
    expires: i64,
    /// Whether the node may take or renew the lease.
    is_available: bool,
    /// Whether the worker has stopped beating, although its server still renews the lease.
    is_stuck: bool,
}

impl ReadTxn<'_> {
    /// Reads the workers' leases. The node may take a lease that is its own, given up or expired, or whose worker is
    /// stuck. A worker whose steps fail keeps its lease, since it would fail on any server, and needs a person's
    /// attention.
    fn stored_leases(&mut self, node: &Node) -> StoreResult<Vec<StoredLease>> {
        let sql = "SELECT name, term, expires, seat, is_stopped, beat, error FROM worker WHERE competition = ?1";
        let rows = self.db.query(sql, params![self.id])?;
        let stored = |row: &Row| {
            let is_free = row.text(3)? == node.server_id || row.flag(4)? || row.time(2)? < self.now;
            let is_late =
                self.now.duration_since(row.time(5)?) > self.settings.alerting.worker_after.max(self.settings.lease);
            let is_stuck = !is_free && is_late && row.maybe_text(6)?.is_none();
            let is_available = is_free || is_stuck;
            Ok(StoredLease {
                lease: Lease { worker: row.named(0, Worker::parse)?, term: row.int(1)? },
                expires: row.int(2)?,
                is_available,
                is_stuck,
            })
        };
        rows.iter().map(stored).collect()
    }

    /// Lists the workers whose leases the node holds, or could take now.
    pub fn workers_open_to(&mut self, node: &Node) -> StoreResult<Vec<Worker>> {
        let stored_leases = self.stored_leases(node)?;
        let is_open =
            |worker: &Worker| stored_leases.iter().all(|stored| stored.lease.worker != *worker || stored.is_available);
        Ok(Worker::ALL.iter().copied().filter(is_open).collect())
    }
}
