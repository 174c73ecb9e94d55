//! Who may do what: accounts, tokens, signing in, and the log of changes to them.

pub(crate) mod account;
pub(crate) mod log;
mod sign_in;
pub(crate) mod token;

pub use self::account::{Account, AccountChange, Grant, MAX_PASSWORD_BYTES};
pub use self::log::{AccessEntry, AccessEvent};
pub use self::token::{Bearer, Session, TokenInfo, token_id};
use crate::Engine;

/// The engine's calls about accounts, tokens and signing in.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub(crate) engine: &'a Engine,
}

impl Engine {
    pub fn access(&self) -> Access<'_> {
        Access { engine: self }
    }
}
