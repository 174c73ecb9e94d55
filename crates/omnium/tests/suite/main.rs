//! The tests that need the engine or the binary. They use SQLite, or with `OMNIUM_TEST_POSTGRES` set, PostgreSQL.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

mod external;
mod formats;
mod project;
mod rules;
mod server;
mod storage;
