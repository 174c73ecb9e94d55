//! Answers that people ask for: why a value won, which records pass a filter, and how each source did.

pub mod filter;
pub mod overrides;
pub mod report_card;
pub mod verify;
pub mod why;
