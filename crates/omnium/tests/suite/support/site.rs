//! A served competition with a few records, and tokens for it.

use omnium_core::model::sender::{Role, Sender};

use super::*;

/// The server has the real clock, so the desk's is moved to it.
pub struct Site {
    pub server: Server,
    pub desk: Desk,
    pub admin: String,
    pub feed: String,
}

impl Site {
    /// `competition` holds keys of `[competition]`, and `more` follows the sources.
    pub fn with(competition: &str, more: &str) -> Self {
        let settings = format!("{competition}\n{}scorers = true\n{more}", sources(["feed", "court"]));
        let desk = Desk::starting(jiff::Timestamp::now(), &settings);
        desk.load("feed", super::HARBOUR);
        let feed = desk.engine.access().create_source_token(&Sender::Shell, GAMES, "feed").unwrap();
        Self { server: Server::on(&desk.database), admin: token_for(&desk, Role::Admin), feed, desk }
    }

    pub fn new() -> Self {
        Self::with("", "")
    }
}

/// Adds a person who is named for their role.
pub fn token_for(desk: &Desk, role: Role) -> String {
    desk.engine.access().add_user(&Sender::Shell, role.name(), role, None).unwrap();
    desk.engine.access().create_user_token(&Sender::Shell, role.name()).unwrap()
}
