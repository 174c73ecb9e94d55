//! Watches for what has not happened: a quiet source, an overdue result, a silent worker.

pub mod overdue;
pub mod quiet;
pub mod worker;
