//! The one suite. It runs on SQLite, or with `OMNIUM_TEST_POSTGRES` set, on PostgreSQL.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

mod claims;
