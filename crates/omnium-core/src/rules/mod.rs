pub mod checkpoint;
pub(crate) mod derive;
pub mod identity;
pub(crate) mod official;
pub mod priority;
pub(crate) mod record_alerts;
pub(crate) mod resolve;
pub(crate) mod siblings;
