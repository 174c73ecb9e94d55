//! The rules of omnium. Nothing here does I/O, awaits or reads a clock: the store is the [`state::State`] trait, and
//! the time is an argument.

mod named;

pub mod alert;
pub mod audit;
pub mod change;
pub mod claim;
pub mod command;
mod compare;
mod concern;
pub mod decide;
mod derive;
pub mod digest;
pub mod doubt;
pub mod fault;
pub mod feed;
pub mod field;
pub mod filter;
pub mod guard;
pub mod id;
pub mod identity;
mod list;
pub mod official;
pub mod overdue;
pub mod overlay;
pub mod overrides;
pub mod path;
pub mod priority;
pub mod pull;
pub mod queue;
pub mod quiet;
pub mod record;
pub mod refusal;
pub mod report_card;
mod resolve;
pub mod row;
pub mod scoring;
pub mod seal;
pub mod sender;
pub mod settings;
pub mod sheet;
pub mod siblings;
pub mod span;
pub mod sport;
pub mod state;
pub mod tag;
pub mod text;
pub mod trust;
pub mod undo;
pub mod value;
pub mod why;
pub mod worker;

/// A number in a competition's log.
pub type Seq = i64;
