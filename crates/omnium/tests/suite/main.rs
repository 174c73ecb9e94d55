//! The one suite. It runs on SQLite, or with `OMNIUM_TEST_POSTGRES` set, on PostgreSQL.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

mod access;
mod accounts;
mod approval;
mod cli;
mod delivery;
mod demo;
mod http;
mod paris;
mod pulls;
mod pulls_doorbells;
mod pulls_programs;
mod pulls_schedule;
mod pulls_settings;
mod stream;

mod arrival;
mod claims;
mod disagreement;
mod engine;
mod feeds;
mod history;
mod manual;
mod mappings;
mod medals;
mod overrides;
mod priority;
mod quiet;
mod results;
mod settings;
mod tables;
