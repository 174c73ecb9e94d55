//! Decides when each page of a pulled input is read.

mod schedule;

pub use self::schedule::{DuePage, LastRead, PullOutcome, PullRequest, PullTrigger, due, paused_until};
