//! People, their roles and their passwords.

use std::collections::BTreeMap;

use argon2::Argon2;
use argon2::password_hash::PasswordHasher;
use jiff::Timestamp;
use omnium_core::base::error::{InputError, StoreError, StoreResult};
use omnium_core::base::text::quote;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use serde::Serialize;
use serde_json::json;

use super::log::AccessEvent;
use super::{Access, log};
use crate::Shared;
use crate::db::{Db, Row, WriteDb, params};

const MAX_NAME_CHARS: usize = 64;
const MIN_PASSWORD_CHARS: usize = 8;
pub const MAX_PASSWORD_BYTES: usize = 1_024;
#[derive(Clone, Debug, Serialize)]
pub struct Account {
    pub name: String,
    /// The role in every competition that `competitions` does not name. `None` for a person who has only those.
    pub role: Option<Role>,
    /// By competition, the roles that are given for that one alone.
    pub competitions: BTreeMap<String, Role>,
    pub has_password: bool,
    pub disabled: bool,
    pub created: Timestamp,
    #[serde(skip)]
    pub(crate) password_hash: Option<String>,
}

/// A role for one competition, or with `None` for all.
#[derive(Clone, Debug)]
pub struct Grant {
    pub role: Role,
    pub competition: Option<String>,
}

impl From<Role> for Grant {
    fn from(role: Role) -> Self {
        Self { role, competition: None }
    }
}

/// `None` leaves a thing as it is.
#[derive(Clone, Default)]
pub struct AccountChange {
    pub grant: Option<Grant>,
    /// The competition whose own role is taken away, or with `Some(None)` the role for all.
    pub remove_role: Option<Option<String>>,
    pub password: Option<String>,
    pub disabled: Option<bool>,
}

impl Account {
    pub fn role_in(&self, competition: &str) -> Option<Role> {
        self.competitions.get(competition).copied().or(self.role)
    }

    /// Such as `viewer, supervisor in games`.
    pub fn roles_in_words(&self) -> String {
        let own = self.competitions.iter().map(|(competition, role)| format!("{role} in {competition}"));
        let all: Vec<String> = self.role.iter().map(Role::to_string).chain(own).collect();
        if all.is_empty() { "none".to_owned() } else { all.join(", ") }
    }

    /// The person outside any competition, where a role for one competition lets them see their own account and no more.
    pub fn sender(&self) -> Sender {
        Sender::Person {
            name: self.name.clone(),
            role: self.role.unwrap_or(Role::Viewer),
            is_global: self.role.is_some(),
        }
    }

    /// Refuses a person who has no role there.
    pub fn sender_in(&self, competition: &str) -> Result<Sender, Refusal> {
        let Some(role) = self.role_in(competition) else {
            let cause = format!("{} has no role in the competition {}", self.name, quote(competition));
            let hint = "it takes a role there; omnium user set NAME --role ROLE --competition CODE gives one";
            return Err(Refusal::new(Code::Forbidden, cause, hint));
        };
        Ok(Sender::Person { name: self.name.clone(), role, is_global: self.role >= Some(role) })
    }
}

/// Names that differ only in letter case are one name.
pub(crate) fn folded(name: &str) -> String {
    name.to_lowercase()
}

fn account(db: &mut Db, row: &Row) -> StoreResult<Account> {
    let name = row.string(0)?;
    let password_hash = row.maybe_string(2)?;
    let grants =
        db.query("SELECT competition, role FROM competition_role WHERE account = ?1", params![folded(&name)])?;
    Ok(Account {
        name,
        role: if row.text(1)?.is_empty() { None } else { Some(row.named(1, Role::parse)?) },
        competitions: grants
            .iter()
            .map(|row| Ok((row.string(0)?, row.named(1, Role::parse)?)))
            .collect::<StoreResult<_>>()?,
        has_password: password_hash.is_some(),
        disabled: row.flag(3)?,
        created: row.time(4)?,
        password_hash,
    })
}

pub(crate) fn find(db: &mut Db, name: &str) -> StoreResult<Option<Account>> {
    let sql = "SELECT name, role, password_hash, is_disabled, created FROM account WHERE folded_name = ?1";
    db.one(sql, params![folded(name)])?.map(|row| account(db, &row)).transpose()
}

fn existing(db: &mut Db, name: &str) -> Result<Account, Refusal> {
    let hint = "omnium user list shows them, and omnium user add NAME --role ROLE adds one";
    find(db, name)?.ok_or_else(|| Refusal::new(Code::NotFound, format!("there is no user {}", quote(name)), hint))
}

pub(crate) fn enabled(db: &mut Db, name: &str) -> Result<Account, Refusal> {
    let disabled =
        || Refusal::new(Code::Forbidden, format!("{name} is disabled"), "omnium user enable NAME lets them back in");
    Some(existing(db, name)?).filter(|account| !account.disabled).ok_or_else(disabled)
}

pub(crate) fn hash(password: &str) -> Result<String, Refusal> {
    if password.chars().count() < MIN_PASSWORD_CHARS || password.len() > MAX_PASSWORD_BYTES {
        return Err(
            InputError::new("a password has from 8 characters to 1,024 bytes", "a few words make a good one").into()
        );
    }
    let hashed = Argon2::default().hash_password(password.as_bytes());
    Ok(hashed.map_err(|error| StoreError(format!("the password cannot be hashed: {error}")))?.to_string())
}

/// Users and tokens belong to no one competition.
pub(crate) fn require_admin(by: &Sender) -> Result<(), Refusal> {
    by.require_everywhere(Role::Admin, "change users or tokens")
}

fn give(db: &mut WriteDb<'_>, name: &str, Grant { role, competition }: &Grant) -> Result<(), Refusal> {
    let Some(competition) = competition else {
        return Ok(db.write("UPDATE account SET role = ?2 WHERE folded_name = ?1", params![folded(name), role.name()])?);
    };
    let codes = db.texts("SELECT code FROM competition", Vec::new())?;
    if !codes.contains(competition) {
        return Err(Refusal::of(Code::NotFound, InputError::unknown("competition", competition, &codes)));
    }
    let sql = "INSERT INTO competition_role (account, competition, role) VALUES (?1, ?2, ?3)
               ON CONFLICT (account, competition) DO UPDATE SET role = ?3";
    Ok(db.write(sql, params![folded(name), competition, role.name()])?)
}

fn take_away(db: &mut WriteDb<'_>, account: &Account, competition: Option<&str>) -> Result<(), Refusal> {
    let name = folded(&account.name);
    match competition {
        None if account.role.is_some() => {
            Ok(db.write("UPDATE account SET role = '' WHERE folded_name = ?1", params![name])?)
        }
        Some(code) if account.competitions.contains_key(code) => {
            Ok(db.write("DELETE FROM competition_role WHERE account = ?1 AND competition = ?2", params![name, code])?)
        }
        _ => Err(Refusal::new(
            Code::WrongState,
            format!("{} has no such role", account.name),
            "omnium user list shows the roles",
        )),
    }
}

/// What the access log keeps of an account. It never has the password, only whether one was set.
fn roles(account: &Account) -> serde_json::Value {
    json!({"role": account.role, "competitions": account.competitions, "disabled": account.disabled})
}

fn add(
    db: &mut WriteDb<'_>,
    shared: &Shared,
    by: &Sender,
    name: &str,
    grant: &Grant,
    password_hash: Option<&String>,
) -> Result<Account, Refusal> {
    if let Some(taken) = find(db, name)? {
        let hint = "omnium user set changes a role or a password, and gives a role in another competition";
        return Err(Refusal::new(Code::Conflict, format!("there is a user {} already", taken.name), hint));
    }
    let now = (shared.clock)();
    db.write(
        "INSERT INTO account (folded_name, name, role, password_hash, is_disabled, created) VALUES (?1, ?2, '', ?3, 0, ?4)",
        params![folded(name), name, password_hash, now],
    )?;
    give(db, name, grant)?;
    let account = existing(db, name)?;
    log::note(db, now, by, AccessEvent::UserAdded, name, json!({"new": roles(&account)}))?;
    Ok(account)
}

fn check_name(name: &str) -> Result<String, InputError> {
    let fits = name.chars().count() <= MAX_NAME_CHARS
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "._@-".contains(c));
    if !fits {
        let hint = "use up to 64 letters, digits, '.', '_', '@' and '-', starting with a letter or digit";
        return Err(InputError::new(format!("{} cannot be a user's name", quote(name)), hint));
    }
    Ok(name.to_owned())
}

impl Access<'_> {
    pub fn add_user(
        &self,
        by: &Sender,
        name: &str,
        grant: impl Into<Grant>,
        password: Option<&str>,
    ) -> Result<Account, Refusal> {
        require_admin(by)?;
        let by = by.clone();
        let name = check_name(name)?;
        let grant = grant.into();
        let password_hash = password.map(hash).transpose()?;
        self.engine.write_global(move |db, shared| add(db, shared, &by, &name, &grant, password_hash.as_ref()))
    }

    /// Only while there is no user at all. The new admin counts as having added themselves.
    pub fn add_first_admin(&self, name: &str, password: &str) -> Result<Account, Refusal> {
        let name = check_name(name)?;
        let password_hash = hash(password)?;
        self.engine.write_global(move |db, shared| {
            if db.number("SELECT count(*) FROM account", Vec::new())? > 0 {
                return Err(Refusal::new(Code::WrongState, "there are users already", "sign in as one of them"));
            }
            let by = Sender::Person { name: name.clone(), role: Role::Admin, is_global: true };
            add(db, shared, &by, &name, &Role::Admin.into(), Some(&password_hash))
        })
    }

    /// A new password ends the person's sessions and lifts the limit on their attempts. Disabling revokes every token.
    /// Anybody may change their own password, and all else takes an admin.
    pub fn change_user(&self, by: &Sender, name: &str, change: AccountChange) -> Result<Account, Refusal> {
        let is_own = matches!(by, Sender::Person { name: own, .. } if folded(own) == folded(name));
        if !is_own || change.grant.is_some() || change.remove_role.is_some() || change.disabled.is_some() {
            require_admin(by)?;
        }
        let by = by.clone();
        let name = name.to_owned();
        let password_hash = change.password.as_deref().map(hash).transpose()?;
        self.engine.write_global(move |db, shared| {
            let now = (shared.clock)();
            let before = existing(db, &name)?;
            if let Some(competition) = &change.remove_role {
                take_away(db, &before, competition.as_deref())?;
            }
            if let Some(grant) = &change.grant {
                give(db, &name, grant)?;
            }
            db.write(
                "UPDATE account SET password_hash = coalesce(?2, password_hash), is_disabled = coalesce(?3, is_disabled)
                 WHERE folded_name = ?1",
                params![folded(&name), password_hash.as_ref(), change.disabled],
            )?;
            if password_hash.is_some() {
                db.write("DELETE FROM token WHERE account = ?1 AND expires IS NOT NULL", params![folded(&name)])?;
                db.write("DELETE FROM sign_in_attempt WHERE account = ?1", params![folded(&name)])?;
            }
            if change.disabled == Some(true) {
                db.write(
                    "UPDATE token SET revoked = ?2 WHERE account = ?1 AND revoked IS NULL",
                    params![folded(&name), now],
                )?;
            }
            let after = existing(db, &name)?;
            let details = json!({"old": roles(&before), "new": roles(&after), "new_password": password_hash.is_some()});
            log::note(db, now, &by, AccessEvent::UserChanged, &after.name, details)?;
            Ok(after)
        })
    }

    pub fn users(&self) -> Result<Vec<Account>, Refusal> {
        let sql = "SELECT name, role, password_hash, is_disabled, created FROM account ORDER BY folded_name";
        self.engine.read_global(|db| {
            Ok(db.query(sql, Vec::new())?.iter().map(|row| account(db, row)).collect::<StoreResult<_>>()?)
        })
    }

    /// The person under whose name something from the shell is done. It refuses one who is disabled.
    pub fn user(&self, name: &str) -> Result<Account, Refusal> {
        self.engine.read_global(|db| enabled(db, name))
    }
}
