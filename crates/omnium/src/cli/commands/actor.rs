//! Works out who is recorded as changing a user or a token from the shell.

use clap::Args;
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::{Role, Sender};
use omnium_engine::Engine;

#[derive(Args)]
pub(crate) struct Actor {
    /// The admin under whose name it is recorded [default: OMNIUM_USER, with the shell's rights]
    #[arg(long = "as", value_name = "NAME", global = true)]
    admin: Option<String>,
}

impl Actor {
    /// Returns the sender of the change. Whoever can open the database may make it, so `OMNIUM_USER` only supplies a
    /// name. `--as` applies that user's role too.
    pub fn sender(&self, engine: &Engine) -> Result<Sender, Refusal> {
        if let Some(name) = &self.admin {
            return Ok(engine.access().user(name)?.sender());
        }
        Ok(match std::env::var("OMNIUM_USER").ok().and_then(|name| engine.access().user(&name).ok()) {
            Some(user) => Sender::Person { name: user.name, role: Role::Admin, is_global: true },
            None => Sender::Shell,
        })
    }
}
