//! What the tests stand on.

pub mod browser;
pub mod client;
pub mod database;
pub mod desk;
pub mod hosts;
mod night;
pub mod real_data;
pub mod server;
pub mod shell;
mod site;
pub mod tablet;
pub mod upstream;

pub use omnium_core::model::refusal::Code;
pub use serde_json::{Value, json};

pub use self::database::Database;
pub use self::desk::*;
pub use self::night::{AT_ONCE, Night};
pub use self::server::{Server, eventually};
pub use self::site::{Site, token_for};
pub use self::tablet::*;
