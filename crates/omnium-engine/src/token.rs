//! Tokens. Only their hashes are stored; a token is 256 random bits, so a fast hash is enough.

use jiff::{SignedDuration, Timestamp};
use omnium_core::digest::to_json;
use omnium_core::fault::Fault;
use omnium_core::feed::Pattern;
use omnium_core::id::{Id, SourceCode};
use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::{Role, Sender};
use omnium_core::state::{Read, Unavailable};
use ring::digest::{SHA256, digest};
use serde::Serialize;

use crate::Engine;
use crate::account::{self, Account, folded};
use crate::store::{Db, Row, cells};

const PREFIX: &str = "omn_";
/// A token's id is the start of its hash.
const ID_CHARS: usize = 12;
const MOST_PATTERNS: usize = 1_000;
const SESSION_LENGTH: SignedDuration = SignedDuration::from_hours(12);

/// Whose a valid token is.
#[derive(Clone, Debug)]
pub struct Bearer {
    pub sender: Sender,
    /// The only competition that a source's or a client's token works for.
    pub competition: Option<String>,
    /// The only files that a client's token works for.
    pub files: Option<Vec<Pattern>>,
    pub expires: Option<Timestamp>,
}

#[derive(Clone, Serialize)]
pub struct Session {
    pub token: String,
    pub name: String,
    pub role: Role,
    pub expires: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
pub struct TokenInfo {
    pub id: String,
    pub user: Option<String>,
    /// `COMPETITION/SOURCE`.
    pub source: Option<String>,
    /// `COMPETITION/NAME`.
    pub client: Option<String>,
    pub files: Option<Vec<Pattern>>,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
    pub revoked: Option<Timestamp>,
}

fn hash(token: &str) -> String {
    hex::encode(digest(&SHA256, token.as_bytes()))
}

#[derive(Default)]
struct Holder<'a> {
    user: Option<&'a str>,
    competition: Option<&'a str>,
    source: Option<&'a str>,
    client: Option<(&'a str, &'a [Pattern])>,
}

fn issue(db: &mut Db, holder: Holder<'_>, now: Timestamp, expires: Option<Timestamp>) -> Read<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| Unavailable(format!("the system gives no random bytes: {error}")))?;
    let token = format!("{PREFIX}{}", hex::encode(random));
    let (client, files) = holder.client.map(|(name, files)| (name, to_json(&files))).unzip();
    db.write(
        "INSERT INTO token (hash, account, competition, source, client, files, created, expires)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
        cells![hash(&token), holder.user.map(folded), holder.competition, holder.source, client, files, now, expires],
    )?;
    Ok(token)
}

/// Tells every server that the tokens which it has looked up may no longer hold.
pub(crate) fn note_less_access(db: &mut Db) -> Read<()> {
    db.write("UPDATE omnium_format SET access = access + 1", Vec::new())
}

impl Session {
    pub(crate) fn begin(db: &mut Db, account: &Account, now: Timestamp) -> Read<Self> {
        db.write("DELETE FROM token WHERE expires < ?1", cells![now])?;
        let expires = crate::view::whole_micros(now.checked_add(SESSION_LENGTH).unwrap_or(now));
        let token = issue(db, Holder { user: Some(&account.name), ..Holder::default() }, now, Some(expires))?;
        Ok(Self { token, name: account.name.clone(), role: account.role, expires })
    }
}

fn tokens(db: &mut Db, id: &str) -> Read<Vec<TokenInfo>> {
    let sql = "SELECT hash, account, competition || '/' || source, created, expires, revoked,
                   competition || '/' || client, files
               FROM token WHERE hash >= ?1 AND hash < ?2 ORDER BY created, hash";
    let info = |row: &Row| TokenInfo {
        id: row.text(0).chars().take(ID_CHARS).collect(),
        user: row.maybe_text(1).map(str::to_owned),
        source: row.maybe_text(2).map(str::to_owned),
        client: row.maybe_text(6).map(str::to_owned),
        files: row.json(7).unwrap_or_default(),
        created: row.time(3),
        expires: row.maybe_time(4),
        revoked: row.maybe_time(5),
    };
    Ok(db.query(sql, cells![id, format!("{id}~")])?.iter().map(info).collect())
}

impl Engine {
    /// The id by which lists know a token.
    pub fn token_id(token: &str) -> String {
        hash(token)[..ID_CHARS].to_owned()
    }

    pub fn create_user_token(&self, name: &str) -> Result<String, Refusal> {
        let name = name.to_owned();
        self.write_global(move |db, shared| {
            account::enabled(db, &name)?;
            Ok(issue(db, Holder { user: Some(&name), ..Holder::default() }, (shared.clock)(), None)?)
        })
    }

    pub fn create_source_token(&self, competition: &str, source: &str) -> Result<String, Refusal> {
        self.settings(competition)?.source(source)?;
        let (competition, source) = (competition.to_owned(), source.to_owned());
        self.write_global(move |db, shared| {
            let holder = Holder { competition: Some(&competition), source: Some(&source), ..Holder::default() };
            Ok(issue(db, holder, (shared.clock)(), None)?)
        })
    }

    /// `name` tells the client from others in lists.
    pub fn create_client_token(&self, competition: &str, name: &str, files: &[String]) -> Result<String, Refusal> {
        let settings = self.settings(competition)?;
        let name = Id::parse(name).map_err(|fault| fault.about("the client's name"))?;
        if !(1..=MOST_PATTERNS).contains(&files.len()) {
            return Err(Fault::new(
                "a client's token is for 1 to 1,000 files or patterns",
                "use one such as results/*",
            )
            .into());
        }
        let files = files.iter().map(|text| Pattern::parse(text, &settings.feeds)).collect::<Result<Vec<_>, _>>()?;
        self.write_global(move |db, shared| {
            let holder = Holder {
                competition: Some(&settings.code),
                client: Some((name.as_str(), &files)),
                ..Holder::default()
            };
            Ok(issue(db, holder, (shared.clock)(), None)?)
        })
    }

    pub fn tokens(&self) -> Result<Vec<TokenInfo>, Refusal> {
        self.read_global(|db| Ok(tokens(db, "")?))
    }

    /// Takes the token itself or its id.
    pub fn revoke_token(&self, token_or_id: &str) -> Result<TokenInfo, Refusal> {
        let id = if token_or_id.starts_with(PREFIX) { hash(token_or_id) } else { token_or_id.to_owned() };
        self.write_global(move |db, shared| {
            let missing =
                || Refusal::new(Code::NotFound, "there is no such token", "omnium token list gives their ids");
            if id.len() < ID_CHARS || tokens(db, &id)?.is_empty() {
                return Err(missing());
            }
            let sql = "UPDATE token SET revoked = coalesce(revoked, ?3) WHERE hash >= ?1 AND hash < ?2";
            db.write(sql, cells![&id, format!("{id}~"), (shared.clock)()])?;
            note_less_access(db)?;
            tokens(db, &id)?.pop().ok_or_else(missing)
        })
    }

    /// The answer holds until it expires, or until the `access` of a [`Head`](crate::Head) rises.
    pub fn authenticate(&self, token: &str) -> Result<Bearer, Refusal> {
        let sql = "SELECT account, competition, source, client, files, expires FROM token
                   WHERE hash = ?1 AND revoked IS NULL AND (expires IS NULL OR expires > ?2)";
        let bearer = self.read_global(|db| {
            let Some(row) = db.one(sql, cells![hash(token), self.now()])? else { return Ok(None) };
            let sender = match (row.maybe_text(0), row.maybe_text(3)) {
                (Some(name), _) => account::find(db, name)?.filter(|account| !account.disabled).map(|one| one.sender()),
                (_, Some(client)) => Some(Sender::Client(client.to_owned())),
                _ => Some(Sender::Source(SourceCode::new(row.text(2)))),
            };
            let (competition, files) = (row.maybe_text(1).map(str::to_owned), row.json(4)?);
            Ok(sender.map(|sender| Bearer { sender, competition, files, expires: row.maybe_time(5) }))
        })?;
        let hint = "sign in again, or make another with omnium token create";
        bearer.ok_or_else(|| Refusal::new(Code::Unauthenticated, "the token is unknown, revoked or expired", hint))
    }
}
