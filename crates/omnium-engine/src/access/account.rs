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

/// One person's account.
#[derive(Clone, Debug, Serialize)]
pub struct Account {
    pub name: String,
    /// The person's role in every competition that `competitions` does not name. It is `None` for a person who has
    /// roles only in those.
    pub role: Option<Role>,
    /// The roles that were given for one competition alone, by its code.
    pub competitions: BTreeMap<String, Role>,
    pub has_password: bool,
    pub disabled: bool,
    pub created: Timestamp,
    #[serde(skip)]
    pub(crate) password_hash: Option<String>,
}

/// A role to give to a person.
#[derive(Clone, Debug)]
pub struct Grant {
    pub role: Role,
    /// The competition that the role is for, or `None` for all competitions.
    pub competition: Option<String>,
}

impl From<Role> for Grant {
    fn from(role: Role) -> Self {
        Self { role, competition: None }
    }
}

/// A change to an account. A field that is `None` changes nothing.
#[derive(Clone, Default)]
pub struct AccountChange {
    pub grant: Option<Grant>,
    /// The role to take away: `Some(Some(code))` for that of one competition, or `Some(None)` for the role for all.
    pub remove_role: Option<Option<String>>,
    pub password: Option<String>,
    pub disabled: Option<bool>,
}

impl Account {
    pub fn role_in(&self, competition: &str) -> Option<Role> {
        self.competitions.get(competition).copied().or(self.role)
    }

    /// Describes the person's roles, such as `viewer, supervisor in games`.
    pub fn roles_in_words(&self) -> String {
        let own = self.competitions.iter().map(|(competition, role)| format!("{role} in {competition}"));
        let all: Vec<String> = self.role.iter().map(Role::to_string).chain(own).collect();
        if all.is_empty() { "none".to_owned() } else { all.join(", ") }
    }

    /// Returns the person as a sender outside any competition. There, a role for only one competition lets them see
    /// their own account and no more.
    pub fn sender(&self) -> Sender {
        Sender::Person {
            name: self.name.clone(),
            role: self.role.unwrap_or(Role::Viewer),
            is_global: self.role.is_some(),
        }
    }

    /// Returns the person as a sender in a competition. It refuses a person who has no role there.
    pub fn sender_in(&self, competition: &str) -> Result<Sender, Refusal> {
        let Some(role) = self.role_in(competition) else {
            let cause = format!("{} has no role in the competition {}", self.name, quote(competition));
            let hint = "it takes a role there; omnium user set NAME --role ROLE --competition CODE gives one";
            return Err(Refusal::new(Code::Forbidden, cause, hint));
        };
        Ok(Sender::Person { name: self.name.clone(), role, is_global: self.role >= Some(role) })
    }
}

/// Returns a name in the form by which accounts are looked up. Names that differ only in letter case are one name.
pub(crate) fn fold_name(name: &str) -> String {
    name.to_lowercase()
}

/// Reads an account from the columns `name, role, password_hash, is_disabled, created`, and queries its roles in single
/// competitions.
fn read_account(db: &mut Db, row: &Row) -> StoreResult<Account> {
    let name = row.string(0)?;
    let password_hash = row.maybe_string(2)?;
    let grants =
        db.query("SELECT competition, role FROM competition_role WHERE account = ?1", params![fold_name(&name)])?;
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
    db.one(sql, params![fold_name(name)])?.map(|row| read_account(db, &row)).transpose()
}

fn find_existing(db: &mut Db, name: &str) -> Result<Account, Refusal> {
    let hint = "omnium user list shows them, and omnium user add NAME --role ROLE adds one";
    find(db, name)?.ok_or_else(|| Refusal::new(Code::NotFound, format!("there is no user {}", quote(name)), hint))
}

/// Finds an account, and refuses one that is missing or disabled.
pub(crate) fn find_enabled(db: &mut Db, name: &str) -> Result<Account, Refusal> {
    let account = find_existing(db, name)?;
    if account.disabled {
        let hint = "omnium user enable NAME lets them back in";
        return Err(Refusal::new(Code::Forbidden, format!("{name} is disabled"), hint));
    }
    Ok(account)
}

/// Checks a password's length, and hashes it with Argon2.
pub(crate) fn hash(password: &str) -> Result<String, Refusal> {
    if password.chars().count() < MIN_PASSWORD_CHARS || password.len() > MAX_PASSWORD_BYTES {
        return Err(
            InputError::new("a password has from 8 characters to 1,024 bytes", "a few words make a good one").into()
        );
    }
    let hashed = Argon2::default().hash_password(password.as_bytes());
    Ok(hashed.map_err(|error| StoreError(format!("the password cannot be hashed: {error}")))?.to_string())
}

/// Refuses anyone but an admin of all competitions, since users and tokens belong to no one competition.
pub(crate) fn require_admin(by: &Sender) -> Result<(), Refusal> {
    by.require_everywhere(Role::Admin, "change users or tokens")
}

fn give_role(db: &mut WriteDb<'_>, name: &str, Grant { role, competition }: &Grant) -> Result<(), Refusal> {
    let Some(competition) = competition else {
        return Ok(
            db.write("UPDATE account SET role = ?2 WHERE folded_name = ?1", params![fold_name(name), role.name()])?
        );
    };
    let codes = db.texts("SELECT code FROM competition", Vec::new())?;
    if !codes.contains(competition) {
        return Err(Refusal::of(Code::NotFound, InputError::unknown("competition", competition, &codes)));
    }
    let sql = "INSERT INTO competition_role (account, competition, role) VALUES (?1, ?2, ?3)
               ON CONFLICT (account, competition) DO UPDATE SET role = ?3";
    Ok(db.write(sql, params![fold_name(name), competition, role.name()])?)
}

fn remove_role(db: &mut WriteDb<'_>, account: &Account, competition: Option<&str>) -> Result<(), Refusal> {
    let name = fold_name(&account.name);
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

/// Describes an account for the access log. The log never has a password, only whether one was set.
fn log_details(account: &Account) -> serde_json::Value {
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
        params![fold_name(name), name, password_hash, now],
    )?;
    give_role(db, name, grant)?;
    let account = find_existing(db, name)?;
    log::append(db, now, by, AccessEvent::UserAdded, name, json!({"new": log_details(&account)}))?;
    Ok(account)
}

fn check_name(name: &str) -> Result<String, InputError> {
    let is_valid = name.chars().count() <= MAX_NAME_CHARS
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "._@-".contains(c));
    if !is_valid {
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

    /// Adds the first user, as an admin. It refuses once there is any user. The log shows the admin as having added
    /// themselves.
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

    /// Changes an account. Anybody may change their own password, and every other change takes an admin. A new password
    /// ends the person's sessions and lifts the limit on their attempts to sign in. Disabling revokes all their tokens.
    pub fn change_user(&self, by: &Sender, name: &str, change: AccountChange) -> Result<Account, Refusal> {
        let is_own = matches!(by, Sender::Person { name: own, .. } if fold_name(own) == fold_name(name));
        if !is_own || change.grant.is_some() || change.remove_role.is_some() || change.disabled.is_some() {
            require_admin(by)?;
        }
        let by = by.clone();
        let name = name.to_owned();
        let password_hash = change.password.as_deref().map(hash).transpose()?;
        self.engine.write_global(move |db, shared| {
            let now = (shared.clock)();
            let before = find_existing(db, &name)?;
            if let Some(competition) = &change.remove_role {
                remove_role(db, &before, competition.as_deref())?;
            }
            if let Some(grant) = &change.grant {
                give_role(db, &name, grant)?;
            }
            db.write(
                "UPDATE account SET password_hash = coalesce(?2, password_hash), is_disabled = coalesce(?3, is_disabled)
                 WHERE folded_name = ?1",
                params![fold_name(&name), password_hash.as_ref(), change.disabled],
            )?;
            if password_hash.is_some() {
                db.write("DELETE FROM token WHERE account = ?1 AND expires IS NOT NULL", params![fold_name(&name)])?;
                db.write("DELETE FROM sign_in_attempt WHERE account = ?1", params![fold_name(&name)])?;
            }
            if change.disabled == Some(true) {
                db.write(
                    "UPDATE token SET revoked = ?2 WHERE account = ?1 AND revoked IS NULL",
                    params![fold_name(&name), now],
                )?;
            }
            let after = find_existing(db, &name)?;
            let details = json!({
                "old": log_details(&before),
                "new": log_details(&after),
                "new_password": password_hash.is_some(),
            });
            log::append(db, now, &by, AccessEvent::UserChanged, &after.name, details)?;
            Ok(after)
        })
    }

    pub fn users(&self) -> Result<Vec<Account>, Refusal> {
        let sql = "SELECT name, role, password_hash, is_disabled, created FROM account ORDER BY folded_name";
        self.engine.read_global(|db| {
            Ok(db.query(sql, Vec::new())?.iter().map(|row| read_account(db, row)).collect::<StoreResult<_>>()?)
        })
    }

    /// Finds the person in whose name something is done from the shell. It refuses one who is disabled.
    pub fn user(&self, name: &str) -> Result<Account, Refusal> {
        self.engine.read_global(|db| find_enabled(db, name))
    }
}
