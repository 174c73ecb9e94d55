//! The rules of omnium. Nothing here does I/O, awaits or reads a clock: the store is the [`state::store::State`] trait,
//! and the time is an argument.

pub mod base;
pub mod decide;
pub mod feed;
pub mod formats;
pub mod model;
pub mod operations;
pub mod query;
pub mod rules;
pub mod settings;
pub mod sport;
pub mod state;

/// The number of an entry in a competition's log.
pub type Seq = i64;
