//! Signing in, and the limit on attempts. The limit is on a name at one address, so that a stranger's guesses cannot
//! shut the real person out.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;

use argon2::Argon2;
use argon2::password_hash::PasswordVerifier;
use argon2::password_hash::phc::PasswordHash;
use jiff::SignedDuration;
use omnium_core::base::digest::Digest;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::Sender;
use serde_json::json;

use super::account::{Account, fold_name, hash};
use super::log::AccessEvent;
use super::token::Session;
use super::{Access, account, log};
use crate::db::params;

/// The most attempts for one name from one address within [`ATTEMPT_WINDOW`].
const MAX_ATTEMPTS: usize = 5;
const ATTEMPT_WINDOW: SignedDuration = SignedDuration::from_mins(15);

/// Checks a password against its stored hash. It takes as long when there is no hash, so that its timing does not tell
/// which names exist.
fn password_matches(stored: Option<&str>, password: &str) -> bool {
    static DECOY: LazyLock<String> = LazyLock::new(|| hash("no one has this password").unwrap_or_default());
    let hash = PasswordHash::new(stored.unwrap_or_else(|| &DECOY));
    hash.is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok()) && stored.is_some()
}

/// Returns the address against which attempts are counted. A whole /64 of IPv6 counts as one address, since one
/// subscriber has all of it.
fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
        address => address,
    }
}

impl Access<'_> {
    /// Checks a name and password, and begins a session.
    pub fn sign_in(&self, name: &str, password: &str, address: IpAddr) -> Result<Session, Refusal> {
        // The name is stored only as a digest, since people type their password there by mistake.
        let key = Digest::of(&(fold_name(name), network_of(address))).as_str().to_owned();
        let (account, is_last_attempt) = self.count_attempt(name.to_owned(), key.clone())?;
        let stored = account.as_ref().and_then(|account| account.password_hash.as_deref());
        let is_right = password_matches(stored, password);
        match account {
            Some(account) if is_right && !account.disabled => self.engine.write_global(move |db, shared| {
                db.write("DELETE FROM sign_in_attempt WHERE name_digest = ?1", params![&key])?;
                Ok(Session::begin(db, &account, (shared.clock)())?)
            }),
            account => {
                if is_last_attempt {
                    self.note_shut_out(account, address)?;
                }
                Err(Refusal::new(
                    Code::Unauthenticated,
                    "the name or the password is wrong",
                    "check both, and try again",
                ))
            }
        }
    }

    /// Counts an attempt, or refuses it if there have been too many. It is counted before its password is checked, so
    /// that guesses sent side by side count too. Returns the account with that name, and whether this is the last
    /// attempt that is allowed.
    fn count_attempt(&self, name: String, key: String) -> Result<(Option<Account>, bool), Refusal> {
        self.engine.write_global(move |db, shared| {
            let now = (shared.clock)();
            let window_start = now.checked_sub(ATTEMPT_WINDOW).unwrap_or(now);
            let sql = "SELECT time FROM sign_in_attempt WHERE name_digest = ?1 AND time > ?2 ORDER BY time";
            let attempts = db.query(sql, params![&key, window_start])?;
            if attempts.len() >= MAX_ATTEMPTS {
                let oldest = &attempts[0];
                let seconds = oldest.time(0)?.duration_since(window_start).as_secs() + 1;
                let cause = "too many attempts to sign in with this name from this address";
                let hint = format!("wait {seconds} seconds, or have an admin set a new password");
                return Err(Refusal::new(Code::TooManyAttempts, cause, hint).with("retry_after", seconds));
            }
            let account = account::find(db, &name)?;
            db.write("DELETE FROM sign_in_attempt WHERE time <= ?1", params![window_start])?;
            db.write(
                "INSERT INTO sign_in_attempt (name_digest, time, account) VALUES (?1, ?2, ?3)",
                params![&key, now, account.as_ref().map(|account| fold_name(&account.name))],
            )?;
            Ok((account, attempts.len() + 1 == MAX_ATTEMPTS))
        })
    }

    /// Logs that an address has used up its attempts for a name. For a name that has no account, only the server's log
    /// gets a line, without the name: it may be a password, and anybody can make such names up.
    fn note_shut_out(&self, account: Option<Account>, address: IpAddr) -> Result<(), Refusal> {
        let name = account.as_ref().map_or("an unknown name", |account| &account.name);
        tracing::warn!(%address, "{MAX_ATTEMPTS} wrong passwords for {name}: that address is shut out of it for up to 15 minutes");
        let Some(account) = account else { return Ok(()) };
        self.engine.write_global(move |db, shared| {
            let details = json!({"address": address});
            Ok(log::append(db, (shared.clock)(), &Sender::Omnium, AccessEvent::AddressShutOut, &account.name, details)?)
        })
    }
}
