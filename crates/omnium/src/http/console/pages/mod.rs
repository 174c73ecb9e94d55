//! The pages, with one file for each page or for a few that belong together.

pub(crate) mod account;
pub(crate) mod alerts;
pub(crate) mod clients;
pub(crate) mod desk;
pub(crate) mod edit;
pub(crate) mod fixtures;
pub(crate) mod home;
pub(crate) mod lists;
pub(crate) mod log;
pub(crate) mod medals;
pub(crate) mod open;
mod prelude;
pub(crate) mod priority;
pub(crate) mod public;
pub(crate) mod record;
mod record_head;
mod related;
pub(crate) mod runs;
pub(crate) mod scorer;
pub(crate) mod scorer_sync;
pub(crate) mod settings;
pub(crate) mod sign_in;
pub(crate) mod sources;
pub(crate) mod upload;
pub(crate) mod users;
pub(crate) mod why;
