//! Who may do what: accounts, tokens, signing in, and the log of changes to them.

pub(crate) mod account;
pub(crate) mod log;
mod sign_in;
pub(crate) mod token;
