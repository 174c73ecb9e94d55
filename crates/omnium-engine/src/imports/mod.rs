//! How data comes in: runs, and what is remembered of pulls, doorbells and heartbeats.

pub(crate) mod doorbell;
pub(crate) mod heartbeats;
pub(crate) mod pull;
pub(crate) mod run;
