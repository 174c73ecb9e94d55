//! A worker's lease, as a transaction checks it. `operations::lease` takes and renews leases.

use std::sync::Arc;

use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::operations::watch::worker::Worker;

use super::ReadTxn;
use crate::Engine;
use crate::db::params;

/// One server's right to run one of a competition's workers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lease {
    pub worker: Worker,
    /// A random number that identifies this holding of the lease. Each new holding gets a new term, even when a server
    /// gets the lease back.
    pub(crate) term: i64,
}

impl ReadTxn<'_> {
    /// Whether the lease is still held. A lease that has expired counts as held until another server takes it.
    pub(crate) fn holds(&mut self, lease: Lease) -> StoreResult<bool> {
        let sql = "SELECT term FROM worker WHERE competition = ?1 AND name = ?2";
        match self.db.one(sql, params![self.id, lease.worker.name()])? {
            Some(row) => Ok(row.int(0)? == lease.term),
            None => Ok(false),
        }
    }

    pub(crate) fn require_lease(&mut self, lease: Lease) -> Result<(), Refusal> {
        if self.holds(lease)? {
            return Ok(());
        }
        let cause = format!("another server has taken {} over", lease.worker);
        Err(Refusal::new(Code::WrongState, cause, "it goes on there"))
    }
}

impl Engine {
    /// Returns a clone of the engine whose writes are refused once the lease has gone to another server.
    pub fn with_lease(&self, lease: Lease) -> Arc<Self> {
        Arc::new(Self { lease: Some(lease), ..self.clone() })
    }
}
