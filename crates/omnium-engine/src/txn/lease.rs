//! A worker's lease, as a transaction checks it. `operations::lease` takes and renews leases.

use std::sync::Arc;

use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::operations::watch::worker::Worker;

use super::ReadTxn;
use crate::Engine;
use crate::db::params;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lease {
    pub worker: Worker,
    /// Another holder has another, even if this one gets the lease back later.
    pub(crate) term: i64,
}

impl ReadTxn<'_> {
    /// One that has run out holds until another takes it.
    pub(crate) fn holds(&mut self, lease: Lease) -> StoreResult<bool> {
        let sql = "SELECT term FROM worker WHERE competition = ?1 AND name = ?2";
        match self.db.one(sql, params![self.id, lease.worker.name()])? {
            Some(row) => Ok(row.int(0)? == lease.term),
            None => Ok(false),
        }
    }

    pub(crate) fn require_lease(&mut self, lease: Lease) -> Result<(), Refusal> {
        let lost = || {
            Refusal::new(
                Code::WrongState,
                format!("another server has taken {} over", lease.worker),
                "it goes on there",
            )
        };
        self.holds(lease)?.then_some(()).ok_or_else(lost)
    }
}

impl Engine {
    /// The same engine, whose writes are refused once the lease has gone to another server.
    pub fn under(&self, lease: Lease) -> Arc<Self> {
        Arc::new(Self { lease: Some(lease), ..self.clone() })
    }
}
