//! How data goes out: the files that are built, and what each destination has been sent.

pub(crate) mod files;
pub(crate) mod outbox;
