pub(crate) mod files;
pub(crate) mod outbox;
