//! What people and clients read: records, history, the status, and the check of the store against itself.

pub(crate) mod read;
pub(crate) mod status;
pub(crate) mod verify;
