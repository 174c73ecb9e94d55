//! What keeps a server running and people informed: alerts, workers and their leases, backups and copies.

pub(crate) mod alerts;
pub(crate) mod backup;
pub(crate) mod delivery;
pub(crate) mod lease;
pub(crate) mod overdue;
pub(crate) mod site;
pub(crate) mod workers;
