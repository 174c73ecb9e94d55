//! The server, with the API and the console that it serves.

pub(crate) mod api;
mod body;
mod console;
pub(crate) mod peer;
pub(crate) mod problem;
pub(crate) mod server;
mod ticker;
