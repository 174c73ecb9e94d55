//! The store itself: its writers, released formats and a whole Games. These run on both databases.

mod engine;
mod nodes_postgres;
mod paris;
mod released;
mod upgrade;
