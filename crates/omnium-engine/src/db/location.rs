//! Where a database is, and what follows from that alone.

use std::fmt;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use omnium_core::base::error::{InputError, StoreError, StoreResult};
use omnium_core::base::tls_trust::TlsTrust;
use omnium_core::model::refusal::{Code, Refusal};
use tokio::sync::watch;

use super::postgres::Address;
use super::{Db, migrate, postgres, sqlite};

pub(super) const URL_HINT: &str = "give a file's path, or postgres://USER:PASSWORD@HOST:PORT/DATABASE";
const MAX_SEATS: usize = 64;

/// Sets TLS up, given what people call the file of authorities. The engine knows no certificates.
pub type TlsClient = fn(&TlsTrust, &str) -> Result<rustls::ClientConfig, InputError>;

#[derive(Clone)]
pub struct Location(Place);

#[derive(Clone)]
enum Place {
    File(PathBuf),
    Postgres(Box<Address>),
}

impl Location {
    pub fn parse(text: &str, tls: TlsClient) -> Result<Self, InputError> {
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self(Place::Postgres(Box::new(Address::parse(text, tls)?)))),
            Some(_) => Err(InputError::new("the database URL is not one for PostgreSQL", URL_HINT)),
            None => match std::path::absolute(text) {
                Ok(path) => Ok(Self(Place::File(path))),
                Err(error) => Err(InputError::new(format!("the database path cannot be used: {error}"), URL_HINT)),
            },
        }
    }

    pub(crate) fn connect(&self, to_write: bool) -> StoreResult<Db> {
        match &self.0 {
            Place::File(path) => sqlite::connect(path, to_write).map(Db::new),
            Place::Postgres(address) => {
                postgres::connect(address, false)?.map(Db::new).ok_or_else(|| StoreError(format!("{self} is gone")))
            }
        }
    }

    /// Where the database is, whichever way it is reached: its real path, or its host, port and name.
    pub(crate) fn site(&self) -> String {
        match &self.0 {
            Place::File(path) => path.canonicalize().as_ref().unwrap_or(path).display().to_string(),
            Place::Postgres(address) => address.site(),
        }
    }

    /// On the disk of a file. PostgreSQL's disk is its own to watch.
    pub(crate) fn free_bytes(&self) -> Option<u64> {
        let Place::File(path) = &self.0 else { return None };
        rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    /// Locks the first free one of the numbered files beside a SQLite database. Whoever had it before is dead.
    pub(crate) fn take_server_id(&self) -> Option<(usize, File)> {
        let Place::File(_) = &self.0 else { return None };
        (1..=MAX_SEATS).find_map(|number| {
            let file = File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(format!("{}-server{number}", self.site()))
                .ok()?;
            file.try_lock().is_ok().then_some((number, file))
        })
    }

    /// Changes `all` when another server commits, and tells them when `own` changes, where the database can pass that
    /// on.
    pub(crate) async fn share_commits(&self, mut own: watch::Receiver<()>, all: &[&watch::Sender<()>]) {
        if let Place::Postgres(address) = &self.0 {
            postgres::notify::keep(address, &mut own, all).await;
        }
    }

    /// Whether the database is a server. Its connections can then break, and competitions can be written side by side.
    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.0, Place::Postgres(_))
    }
}

/// Without any password.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::File(path) => path.display().fmt(formatter),
            Place::Postgres(address) => write!(formatter, "PostgreSQL database {}", address.name()),
        }
    }
}

/// Makes an empty file that only its owner can read, unless there is one. SQLite gives its own files the same mode.
fn create_privately(path: &Path) -> StoreResult<()> {
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if !path.exists() => Err(StoreError(error.to_string())),
        _ => Ok(()),
    }
}

/// Whatever its format.
pub(crate) fn connect_first(location: &Location, create: bool) -> Result<Db, Refusal> {
    let connected = match &location.0 {
        Place::File(path) if !create && !path.exists() => return Err(migrate::no_database(location)),
        Place::File(path) => create_privately(path).and_then(|()| sqlite::connect(path, false)).map(Db::new),
        Place::Postgres(address) => {
            postgres::connect(address, create).transpose().ok_or_else(|| migrate::no_database(location))?.map(Db::new)
        }
    };
    connected.map_err(|StoreError(error)| {
        let hint = match error.contains("TLS") {
            true => "check sslmode in the URL, and that sslrootcert holds the server's certificate or its authority's",
            false => "check --db or OMNIUM_DB, and that the folder or server can be reached",
        };
        Refusal::new(Code::Unavailable, format!("cannot open {location}: {error}"), hint)
    })
}
