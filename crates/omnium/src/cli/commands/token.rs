//! `omnium token` creates, lists and revokes tokens.

use clap::Subcommand;
use omnium_engine::Page;
use omnium_engine::access::TokenInfo;
use serde_json::json;

use super::actor::Actor;
use crate::cli::{Context, Outcome};
use crate::plain_text::table::Table;
use crate::plain_text::time;

#[derive(Subcommand)]
pub(crate) enum Token {
    /// Print a new token; only its hash is stored, so it cannot be shown again
    Create {
        /// For this person, with their role
        #[arg(long, value_name = "NAME", group = "holder", required_unless_present_any = ["source", "client"])]
        user: Option<String>,
        /// For this source, to send imports and heartbeats
        #[arg(long, value_name = "COMPETITION/SOURCE", group = "holder", value_parser = two_codes)]
        source: Option<(String, String)>,
        /// For a client, under a name of your choice, to fetch feed files and nothing else
        #[arg(long, value_name = "COMPETITION/NAME", group = "holder", requires = "files", value_parser = two_codes)]
        client: Option<(String, String)>,
        /// The client's files, such as medal_table.json,results/*
        #[arg(long, requires = "client", conflicts_with_all = ["user", "source"], value_delimiter = ',')]
        files: Vec<String>,
    },
    /// List the tokens by id
    List,
    /// End a token at once
    Revoke {
        /// Its id in the list, or the token itself
        token: String,
    },
}

fn two_codes(text: &str) -> Result<(String, String), &'static str> {
    let (competition, source) = text.split_once('/').ok_or("write both codes, such as games/results")?;
    Ok((competition.to_owned(), source.to_owned()))
}

impl Token {
    pub fn run(self, context: &Context, actor: &Actor) -> Outcome {
        let engine = context.open()?;
        let by = actor.sender(&engine)?;
        match self {
            Self::Create { user, source, client, files } => {
                let token = match (source, client) {
                    (Some((competition, source)), _) => {
                        engine.access().create_source_token(&by, &competition, &source)?
                    }
                    (_, Some((competition, name))) => {
                        engine.access().create_client_token(&by, &competition, &name, &files)?
                    }
                    _ => engine.access().create_user_token(&by, &user.unwrap_or_default())?,
                };
                context.print(&json!({"token": token, "id": omnium_engine::access::token_id(&token)}), |_| {
                    format!("{token}\n")
                })
            }
            Self::List => {
                context.print(&Page { items: engine.access().tokens()?, next: None }, |page| table(&page.items))
            }
            Self::Revoke { token } => {
                context.print(&engine.access().revoke_token(&by, &token)?, |info| table(std::slice::from_ref(info)))
            }
        }
    }
}

fn table(tokens: &[TokenInfo]) -> String {
    let mut table = Table::with_header(&["id", "user", "source", "client", "created", "expires", "revoked"]);
    for TokenInfo { id, user, source, client, files, created, expires, revoked } in tokens.iter().cloned() {
        let files: Vec<&str> = files.iter().flatten().map(|pattern| pattern.as_str()).collect();
        let client = client.map(|client| format!("{client} ({})", files.join(", ")));
        table.add(
            [Some(id), user, source, client, Some(time(created)), expires.map(time), revoked.map(time)]
                .map(Option::unwrap_or_default),
        );
    }
    table.text_or("No tokens.")
}
