//! Keeps what the rules decide. This is the only writer, and all SQL is private to it.
//!
//! Every call that is not `async` blocks. A write returns once its commit is durable.

pub mod access;
pub mod commands;
mod db;
pub mod imports;
pub mod operations;
pub mod publishing;
pub mod queries;
pub mod save;
pub mod txn;
mod writer;

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use omnium_core::formats::Formats;
use omnium_core::model::refusal::Refusal;
use tokio::sync::watch;

use crate::db::WriteDb;
pub use crate::db::{Location, TlsClient};
use crate::txn::SettingsCache;
use crate::txn::lease::Lease;
pub use crate::txn::paging::{Page, Paging};
pub use crate::txn::{CompetitionVersion, ReadTxn};
use crate::writer::health;

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub struct Options {
    /// Whether a missing database is created, and an older one migrated.
    pub create: bool,
    /// A name for where the database is, in place of its path or address.
    pub site: Option<String>,
    pub clock: Clock,
    pub formats: &'static dyn Formats,
}

/// What readers and writers both need.
struct Shared {
    location: Location,
    clock: Clock,
    formats: &'static dyn Formats,
    settings: SettingsCache,
    site: String,
    health: health::Health,
    commits: watch::Sender<()>,
    file_commits: watch::Sender<()>,
    own_commits: watch::Sender<()>,
}

/// The store. A clone shares its connections and writers.
#[derive(Clone)]
pub struct Engine {
    shared: Arc<Shared>,
    readers: Arc<db::Pool>,
    writers: Arc<writer::Writers>,
    /// The one that its writes need.
    lease: Option<Lease>,
}

impl Engine {
    pub fn open(location: Location, options: Options) -> Result<Self, Refusal> {
        let mut first = db::connect_first(&location, options.create)?;
        let site = options.site.unwrap_or_else(|| location.site());
        db::migrate::bring_up_to_date(&mut WriteDb::new(&mut first), &location, options.create, &site)?;
        let shared = Arc::new(Shared {
            location,
            clock: options.clock,
            formats: options.formats,
            settings: SettingsCache::default(),
            site,
            health: Default::default(),
            commits: watch::Sender::new(()),
            file_commits: watch::Sender::new(()),
            own_commits: watch::Sender::new(()),
        });
        Ok(Self { readers: db::Pool::starting_with(first).into(), writers: Arc::default(), shared, lease: None })
    }

    pub fn now(&self) -> Timestamp {
        (self.shared.clock)()
    }

    /// Changes after each commit of this process. One of another process may show only in the database.
    pub fn commits(&self) -> watch::Receiver<()> {
        self.shared.commits.subscribe()
    }

    /// As [`Self::commits`], except when this process has only taken pushes that marked no file.
    pub fn file_commits(&self) -> watch::Receiver<()> {
        self.shared.file_commits.subscribe()
    }

    /// While this runs, the servers of one PostgreSQL database hear of each other's commits at once.
    pub async fn share_commits(self: Arc<Self>) {
        let Shared { location, commits, file_commits, own_commits, .. } = &*self.shared;
        location.share_commits(own_commits.subscribe(), &[commits, file_commits]).await;
    }
}

/// A lock whose holder panicked still guards a usable value here: each is a cache or a queue.
pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
