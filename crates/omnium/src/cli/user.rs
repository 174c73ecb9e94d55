//! `omnium user`.

use std::io::{BufRead, Read};

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use omnium_core::fault::Fault;
use omnium_core::sender::Role;
use omnium_engine::{Account, AccountChange, MOST_PASSWORD_BYTES, Page};

use super::output::time;
use super::table::Table;
use super::{Context, Outcome};

#[derive(Subcommand)]
pub(super) enum User {
    /// Add a person; without a password, they use tokens only
    Add {
        /// The name that they sign in with, and that the log shows
        name: String,
        /// Each role can do all that those before it can
        #[arg(long, value_parser = role())]
        role: Role,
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
        #[arg(long, value_parser = role(), required_unless_present = "password_stdin")]
        role: Option<Role>,
        /// Read a new password from the first line of stdin, and end their sessions
        #[arg(long)]
        password_stdin: bool,
    },
    /// Lock a person out, and revoke their tokens
    Disable { name: String },
    /// Let a disabled person back in
    Enable { name: String },
}

fn role() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::NAMES).try_map(|name| Role::read("role", &name))
}

fn password(from_stdin: bool) -> Result<Option<String>, Fault> {
    let mut line = String::new();
    if from_stdin {
        let read = std::io::stdin().lock().take(MOST_PASSWORD_BYTES as u64 + 3).read_line(&mut line);
        read.map_err(|error| Fault::new(format!("cannot read the password: {error}"), "send one line of UTF-8 text"))?;
    }
    Ok(from_stdin.then(|| line.trim_end_matches(['\r', '\n']).to_owned()))
}

impl User {
    pub fn run(self, context: &Context) -> Outcome {
        let change = |name: &str, change| context.open()?.change_user(name, change);
        let account = match self {
            Self::List => {
                return context.print(&Page { items: context.open()?.users()?, next: None }, |page| table(&page.items));
            }
            Self::Add { name, role, password_stdin } => {
                context.open_or_create()?.add_user(&name, role, password(password_stdin)?.as_deref())?
            }
            Self::Set { name, role, password_stdin } => {
                change(&name, AccountChange { role, password: password(password_stdin)?, disabled: None })?
            }
            Self::Disable { name } => {
                change(&name, AccountChange { disabled: Some(true), ..AccountChange::default() })?
            }
            Self::Enable { name } => {
                change(&name, AccountChange { disabled: Some(false), ..AccountChange::default() })?
            }
        };
        context.print(&account, |account| table(std::slice::from_ref(account)))
    }
}

fn table(accounts: &[Account]) -> String {
    let mut table = Table::headed(&["name", "role", "gets in by", "added"]);
    for Account { name, role, has_password, disabled, created, .. } in accounts {
        let way = if *disabled {
            "nothing: disabled"
        } else if *has_password {
            "password or token"
        } else {
            "token"
        };
        table.add([name, role.name(), way, &time(*created)]);
    }
    table.text_or("No users.")
}
