//! Where a database is: a SQLite file or a PostgreSQL address. This file also connects to it.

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
/// The most servers of one SQLite database that get a numbered server id.
const MAX_SERVER_IDS: usize = 64;

/// A function that builds a TLS configuration, since the engine does not handle certificates. Its second argument is
/// the name by which messages refer to the file of authorities.
pub type TlsClient = fn(&TlsTrust, &str) -> Result<rustls::ClientConfig, InputError>;

/// The path of a SQLite file, or the address of a PostgreSQL database.
#[derive(Clone)]
pub struct Location(LocationKind);

#[derive(Clone)]
enum LocationKind {
    File(PathBuf),
    Postgres(Box<Address>),
}

impl Location {
    pub fn parse(text: &str, tls: TlsClient) -> Result<Self, InputError> {
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                Ok(Self(LocationKind::Postgres(Box::new(Address::parse(text, tls)?))))
            }
            Some(_) => Err(InputError::new("the database URL is not one for PostgreSQL", URL_HINT)),
            None => match std::path::absolute(text) {
                Ok(path) => Ok(Self(LocationKind::File(path))),
                Err(error) => Err(InputError::new(format!("the database path cannot be used: {error}"), URL_HINT)),
            },
        }
    }

    pub(crate) fn connect(&self, for_writing: bool) -> StoreResult<Db> {
        match &self.0 {
            LocationKind::File(path) => sqlite::connect(path, for_writing).map(Db::new),
            LocationKind::Postgres(address) => {
                postgres::connect(address, false)?.map(Db::new).ok_or_else(|| StoreError(format!("{self} is gone")))
            }
        }
    }

    /// Names the database's site in a form that does not depend on how it is reached: its real path, or its host, port
    /// and name.
    pub(crate) fn site(&self) -> String {
        match &self.0 {
            LocationKind::File(path) => path.canonicalize().as_ref().unwrap_or(path).display().to_string(),
            LocationKind::Postgres(address) => address.site(),
        }
    }

    /// Returns the free space on the disk of a SQLite file. It is `None` for PostgreSQL, whose disk omnium does not
    /// watch.
    pub(crate) fn free_bytes(&self) -> Option<u64> {
        let LocationKind::File(path) = &self.0 else { return None };
        rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    /// Takes a server id, by locking the first free one of the numbered files beside a SQLite database. The lock is
    /// free only if the server that had the id before is dead. Returns `None` for PostgreSQL.
    pub(crate) fn take_server_id(&self) -> Option<(usize, File)> {
        let LocationKind::File(_) = &self.0 else { return None };
        (1..=MAX_SERVER_IDS).find_map(|number| {
            let file = File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(format!("{}-server{number}", self.site()))
                .ok()?;
            file.try_lock().ok()?;
            Some((number, file))
        })
    }

    /// Tells the other servers whenever `own_commits` changes, and changes each of `signals` when one of them commits.
    /// Only PostgreSQL can pass such notices on.
    pub(crate) async fn share_commits(&self, mut own_commits: watch::Receiver<()>, signals: &[&watch::Sender<()>]) {
        if let LocationKind::Postgres(address) = &self.0 {
            postgres::notify::share_commits(address, &mut own_commits, signals).await;
        }
    }

    /// Whether the database is a server. If it is, connections can break, and competitions can be written side by side.
    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.0, LocationKind::Postgres(_))
    }
}

/// A location is shown without any password.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            LocationKind::File(path) => path.display().fmt(formatter),
            LocationKind::Postgres(address) => write!(formatter, "PostgreSQL database {}", address.name()),
        }
    }
}

/// Creates an empty file that only its owner can read, unless the file exists. SQLite gives the files that it keeps
/// beside the database the same mode.
fn create_privately(path: &Path) -> StoreResult<()> {
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if !path.exists() => Err(StoreError(error.to_string())),
        _ => Ok(()),
    }
}

/// Opens a process's first connection, and with `create` creates a missing database. It does not check the database's
/// format.
pub(crate) fn connect_first(location: &Location, create: bool) -> Result<Db, Refusal> {
    let connected = match &location.0 {
        LocationKind::File(path) if !create && !path.exists() => return Err(migrate::no_database(location)),
        LocationKind::File(path) => create_privately(path).and_then(|()| sqlite::connect(path, false)).map(Db::new),
        LocationKind::Postgres(address) => {
            postgres::connect(address, create).transpose().ok_or_else(|| migrate::no_database(location))?.map(Db::new)
        }
    };
    connected.map_err(|StoreError(error)| {
        let hint = if error.contains("TLS") {
            "check sslmode in the URL, and that sslrootcert holds the server's certificate or its authority's"
        } else {
            "check --db or OMNIUM_DB, and that the folder or server can be reached"
        };
        Refusal::new(Code::Unavailable, format!("cannot open {location}: {error}"), hint)
    })
}
