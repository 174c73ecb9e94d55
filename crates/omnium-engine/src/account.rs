//! People, their roles and passwords, and the limit on attempts to sign in.

use std::sync::LazyLock;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use jiff::{SignedDuration, Timestamp};
use omnium_core::digest::Digest;
use omnium_core::fault::Fault;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::{Role, Sender};
use omnium_core::state::{Read, Unavailable};
use omnium_core::text::quote;
use serde::Serialize;

use crate::Engine;
use crate::store::{Db, Row, cells};
use crate::token::Session;

const MOST_NAME_CHARS: usize = 64;
const LEAST_PASSWORD_CHARS: usize = 8;
pub const MOST_PASSWORD_BYTES: usize = 1_024;
const MOST_ATTEMPTS: usize = 5;
const ATTEMPT_WINDOW: SignedDuration = SignedDuration::from_mins(15);

#[derive(Clone, Debug, Serialize)]
pub struct Account {
    pub name: String,
    pub role: Role,
    pub has_password: bool,
    pub disabled: bool,
    pub created: Timestamp,
    #[serde(skip)]
    password_hash: Option<String>,
}

/// `None` leaves a thing as it is.
#[derive(Clone, Default)]
pub struct AccountChange {
    pub role: Option<Role>,
    pub password: Option<String>,
    pub disabled: Option<bool>,
}

impl Account {
    pub(crate) fn sender(&self) -> Sender {
        Sender::Person { name: self.name.clone(), role: self.role }
    }
}

/// Names that differ only in letter case are one name.
pub(crate) fn folded(name: &str) -> String {
    name.to_lowercase()
}

fn account(row: &Row) -> Read<Account> {
    let password_hash = row.maybe_text(2).map(str::to_owned);
    let (name, role) = (row.string(0), row.named(1, Role::parse)?);
    Ok(Account {
        name,
        role,
        has_password: password_hash.is_some(),
        disabled: row.int(3) == 1,
        created: row.time(4),
        password_hash,
    })
}

pub(crate) fn find(db: &mut Db, name: &str) -> Read<Option<Account>> {
    let sql = "SELECT name, role, password_hash, is_disabled, created FROM account WHERE folded_name = ?1";
    db.one(sql, cells![folded(name)])?.as_ref().map(account).transpose()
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

fn hash(password: &str) -> Result<String, Refusal> {
    if password.chars().count() < LEAST_PASSWORD_CHARS || password.len() > MOST_PASSWORD_BYTES {
        return Err(Fault::new("a password has from 8 characters to 1,024 bytes", "a few words make a good one").into());
    }
    let hashed = Argon2::default().hash_password(password.as_bytes());
    Ok(hashed.map_err(|error| Unavailable(format!("the password cannot be hashed: {error}")))?.to_string())
}

/// Takes as long for a name without a password, so that the time does not tell which names exist.
fn password_matches(stored: Option<&str>, password: &str) -> bool {
    static DECOY: LazyLock<String> = LazyLock::new(|| hash("no one has this password").unwrap_or_default());
    let hash = PasswordHash::new(stored.unwrap_or_else(|| &DECOY));
    hash.is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok()) && stored.is_some()
}

fn attempt_key(name: &str) -> String {
    Digest::of(&folded(name)).as_str().to_owned()
}

impl Engine {
    pub fn add_user(&self, name: &str, role: Role, password: Option<&str>) -> Result<Account, Refusal> {
        self.add_account(name, role, password, false)
    }

    /// Only while there is no user at all.
    pub fn add_first_admin(&self, name: &str, password: &str) -> Result<Account, Refusal> {
        self.add_account(name, Role::Admin, Some(password), true)
    }

    fn add_account(&self, name: &str, role: Role, password: Option<&str>, is_first: bool) -> Result<Account, Refusal> {
        let fits = name.chars().count() <= MOST_NAME_CHARS
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "._@-".contains(c));
        if !fits {
            let hint = "use up to 64 letters, digits, '.', '_', '@' and '-', starting with a letter or digit";
            return Err(Fault::new(format!("{} cannot be a user's name", quote(name)), hint).into());
        }
        let (name, password_hash) = (name.to_owned(), password.map(hash).transpose()?);
        self.write_global(move |db, shared| {
            if is_first && db.number("SELECT count(*) FROM account", Vec::new())? > 0 {
                return Err(Refusal::new(Code::WrongState, "there are users already", "sign in as one of them"));
            }
            if let Some(taken) = find(db, &name)? {
                let hint = "omnium user set changes a role or a password";
                return Err(Refusal::new(Code::Conflict, format!("there is a user {} already", taken.name), hint));
            }
            db.write(
                "INSERT INTO account (folded_name, name, role, password_hash, is_disabled, created) VALUES (?1, ?2, ?3, ?4, 0, ?5)",
                cells![folded(&name), &name, role.name(), password_hash.as_ref(), (shared.clock)()],
            )?;
            existing(db, &name)
        })
    }

    /// A new password ends the person's sessions and lifts the limit on their attempts. Disabling revokes every token.
    pub fn change_user(&self, name: &str, change: AccountChange) -> Result<Account, Refusal> {
        let (name, password_hash) = (name.to_owned(), change.password.as_deref().map(hash).transpose()?);
        self.write_global(move |db, shared| {
            existing(db, &name)?;
            crate::token::note_less_access(db)?;
            db.write(
                "UPDATE account SET role = coalesce(?2, role), password_hash = coalesce(?3, password_hash),
                     is_disabled = coalesce(?4, is_disabled) WHERE folded_name = ?1",
                cells![folded(&name), change.role.map(Role::name), password_hash.as_ref(), change.disabled],
            )?;
            if password_hash.is_some() {
                db.write("DELETE FROM token WHERE account = ?1 AND expires IS NOT NULL", cells![folded(&name)])?;
                db.write("DELETE FROM sign_in_attempt WHERE name_digest = ?1", cells![attempt_key(&name)])?;
            }
            let revoking = (change.disabled == Some(true)).then(|| cells![folded(&name), (shared.clock)()]);
            db.write_each("UPDATE token SET revoked = ?2 WHERE account = ?1 AND revoked IS NULL", revoking)?;
            existing(db, &name)
        })
    }

    pub fn users(&self) -> Result<Vec<Account>, Refusal> {
        let sql = "SELECT name, role, password_hash, is_disabled, created FROM account ORDER BY folded_name";
        self.read_global(|db| Ok(db.query(sql, Vec::new())?.iter().map(account).collect::<Read<_>>()?))
    }

    /// The person under whose name a command from the shell is logged.
    pub fn person(&self, name: &str) -> Result<Sender, Refusal> {
        self.read_global(|db| Ok(enabled(db, name)?.sender()))
    }

    /// An attempt is counted before its password is checked, so that guesses sent side by side count too.
    pub fn sign_in(&self, name: &str, password: &str) -> Result<Session, Refusal> {
        let (key, owned_name) = (attempt_key(name), name.to_owned());
        let account = self.write_global(move |db, shared| {
            let now = (shared.clock)();
            let start = now.checked_sub(ATTEMPT_WINDOW).unwrap_or(now);
            let attempts = db.query(
                "SELECT time FROM sign_in_attempt WHERE name_digest = ?1 AND time > ?2 ORDER BY time",
                cells![&key, start],
            )?;
            if let Some(oldest) = attempts.first().filter(|_| attempts.len() >= MOST_ATTEMPTS) {
                let seconds = oldest.time(0).duration_since(start).as_secs() + 1;
                let hint = format!("wait {seconds} seconds, or have an admin set a new password");
                return Err(Refusal::new(Code::TooManyAttempts, "too many attempts to sign in with this name", hint)
                    .with("retry_after", seconds));
            }
            db.write("DELETE FROM sign_in_attempt WHERE time <= ?1", cells![start])?;
            db.write("INSERT INTO sign_in_attempt (name_digest, time) VALUES (?1, ?2)", cells![&key, now])?;
            Ok(find(db, &owned_name)?.filter(|account| !account.disabled))
        })?;
        let is_right =
            password_matches(account.as_ref().and_then(|account| account.password_hash.as_deref()), password);
        let wrong =
            || Refusal::new(Code::Unauthenticated, "the name or the password is wrong", "check both, and try again");
        let (account, key) = (account.filter(|_| is_right).ok_or_else(wrong)?, attempt_key(name));
        self.write_global(move |db, shared| {
            db.write("DELETE FROM sign_in_attempt WHERE name_digest = ?1", cells![&key])?;
            Ok(Session::begin(db, &account, (shared.clock)())?)
        })
    }
}
