//! `omnium user` adds, lists and changes people's accounts.

use std::io::{BufRead, Read};

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use omnium_core::base::error::InputError;
use omnium_core::model::refusal::Refusal;
use omnium_core::model::sender::Role;
use omnium_engine::access::{AccessEntry, Account, AccountChange, Grant, MAX_PASSWORD_BYTES};
use omnium_engine::{Engine, Page, Paging};

use super::actor::Actor;
use crate::cli::{Context, Outcome};
use crate::plain_text::table::Table;
use crate::plain_text::time;

#[derive(Subcommand)]
pub(crate) enum User {
    /// Add a person; without a password, they use tokens only
    Add {
        /// The name that they sign in with, and that the log shows
        name: String,
        /// Each role can do all that those before it can
        #[arg(long, value_parser = role())]
        role: Role,
        /// Give the role for this competition alone
        #[arg(long, value_name = "CODE")]
        competition: Option<String>,
        /// Read a password from the first line of stdin
        #[arg(long)]
        password_stdin: bool,
    },
    /// List the people
    List,
    /// Change a person's role or password
    Set {
        name: String,
        /// The new role, which holds at once for all of their tokens
        #[arg(long, value_parser = role(), required_unless_present_any = ["password_stdin", "no_role"])]
        role: Option<Role>,
        /// Take a role away
        #[arg(long, conflicts_with = "role")]
        no_role: bool,
        /// Set or take away the role for this competition alone
        #[arg(long, value_name = "CODE")]
        competition: Option<String>,
        /// Give the role for all competitions, to a person who has roles for some only
        #[arg(long, requires = "role", conflicts_with = "competition")]
        all_competitions: bool,
        /// Read a new password from the first line of stdin, and end their sessions
        #[arg(long)]
        password_stdin: bool,
    },
    /// Lock a person out, and revoke their tokens
    Disable { name: String },
    /// Let a disabled person back in
    Enable { name: String },
    /// Print who changed which user or token, and which addresses were shut out
    Log,
}

fn role() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::NAMES).try_map(|name| Role::read("role", &name))
}

/// Reads a password from the first line of stdin, if `from_stdin` asks for one.
fn password(from_stdin: bool) -> Result<Option<String>, InputError> {
    if !from_stdin {
        return Ok(None);
    }
    let mut line = String::new();
    let read = std::io::stdin().lock().take(MAX_PASSWORD_BYTES as u64 + 3).read_line(&mut line);
    read.map_err(|error| InputError::new(format!("cannot read the password: {error}"), "send one line of UTF-8 text"))?;
    Ok(Some(line.trim_end_matches(['\r', '\n']).to_owned()))
}

impl User {
    pub fn run(self, context: &Context, actor: &Actor) -> Outcome {
        let engine = if matches!(self, Self::Add { .. }) { context.open_or_create()? } else { context.open()? };
        let by = actor.sender(&engine)?;
        let set_disabled = |name: &str, disabled| {
            engine.access().change_user(
                &by,
                name,
                AccountChange { disabled: Some(disabled), ..AccountChange::default() },
            )
        };
        let account = match self {
            Self::List => {
                return context.print(&Page { items: engine.access().users()?, next: None }, |page| table(&page.items));
            }
            Self::Log => {
                return context.print(&engine.access().access_log(&Paging::ALL)?, |page| log_table(&page.items));
            }
            Self::Add { name, role, competition, password_stdin } => engine.access().add_user(
                &by,
                &name,
                Grant { role, competition },
                password(password_stdin)?.as_deref(),
            )?,
            Self::Set { name, role, no_role, competition, all_competitions, password_stdin } => {
                if role.is_some() && competition.is_none() && !all_competitions {
                    refuse_to_widen(&engine, &name)?;
                }
                let change = AccountChange {
                    remove_role: no_role.then(|| competition.clone()),
                    grant: role.map(|role| Grant { role, competition }),
                    password: password(password_stdin)?,
                    disabled: None,
                };
                engine.access().change_user(&by, &name, change)?
            }
            Self::Disable { name } => set_disabled(&name, true)?,
            Self::Enable { name } => set_disabled(&name, false)?,
        };
        context.print(&account, |account| table(std::slice::from_ref(account)))
    }
}

/// Refuses if the person has no role for all competitions. A forgotten `--competition` must not open every competition
/// to a person who has had only some.
fn refuse_to_widen(engine: &Engine, name: &str) -> Result<(), Refusal> {
    let users = engine.access().users()?;
    if !users.iter().any(|user| user.name.to_lowercase() == name.to_lowercase() && user.role.is_none()) {
        return Ok(());
    }
    let cause = format!("{name} has no role for all competitions");
    Err(InputError::new(cause, "add --competition CODE, or --all-competitions if that is meant").into())
}

fn log_table(entries: &[AccessEntry]) -> String {
    let mut table = Table::with_header(&["time", "by", "what", "of", "details"]);
    for entry in entries {
        table.add([&time(entry.time), &entry.by, entry.event.name(), &entry.subject, &entry.summary()]);
    }
    table.text_or("No user or token has been changed.")
}

fn table(accounts: &[Account]) -> String {
    let mut table = Table::with_header(&["name", "role", "gets in by", "added"]);
    for account @ Account { name, has_password, disabled, created, .. } in accounts {
        let sign_in_method = if *disabled {
            "nothing: disabled"
        } else if *has_password {
            "password or token"
        } else {
            "token"
        };
        table.add([name, account.roles_in_words().as_str(), sign_in_method, &time(*created)]);
    }
    table.text_or("No users.")
}
