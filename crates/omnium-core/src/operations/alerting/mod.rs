//! Decides who is told of each alert, when, and in which words.

pub mod duty;
pub mod message;
pub mod plan;
pub mod snapshot;
