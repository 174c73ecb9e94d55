pub(crate) mod doorbell;
pub(crate) mod heartbeats;
pub(crate) mod pull;
pub(crate) mod run;
