//! What omnium reads from other systems and sends to them. Importing and delivering never call each other: they meet in
//! the store.

pub mod deliver;
mod expression;
pub mod import;
pub mod pull;
mod secret;
