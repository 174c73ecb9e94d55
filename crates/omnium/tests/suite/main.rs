//! The one suite. It runs on SQLite, or with `OMNIUM_TEST_POSTGRES` set, on PostgreSQL.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

mod access;
mod accounts;
mod approval;
mod cli;
mod delivery;
mod delivery_proof;
mod demo;
mod draft;
mod http;
mod paris;
mod pulls;
mod pulls_doorbells;
mod pulls_programs;
mod pulls_schedule;
mod pulls_settings;
mod rio;
mod stream;

mod arrival;
mod claims;
mod disagreement;
mod engine;
mod feeds;
mod feeds_http;
mod feeds_own;
mod feeds_rebuilt;
mod guards;
mod history;
mod identity;
mod layouts;
mod layouts_ical;
mod layouts_sportsml;
mod live_data;
mod manual;
mod mappings;
mod medals;
mod odf;
mod overrides;
mod priority;
mod queue;
mod quiet;
mod results;
mod retraction;
mod runs;
mod settings;
mod sportsml;
mod tables;
mod workbooks;
mod world_cup;
mod xml;
