pub(crate) mod account;
pub(crate) mod log;
mod sign_in;
pub(crate) mod token;
