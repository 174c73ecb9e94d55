//! Keeps what the rules decide. This is the only writer, and all SQL is private to it.
//!
//! Every call that is not `async` blocks. A write returns once its commit is durable.

mod access_log;
mod account;
mod alert;
mod backup;
mod command;
mod doorbell;
mod dry_run;
mod file;
mod health;
mod idempotency;
mod lease;
mod locked;
mod outbox;
mod overdue;
mod pull;
mod pulse;
mod read;
mod recent;
mod run;
mod save;
mod sealed;
mod sign_in;
mod site;
mod state;
mod status;
mod store;
mod token;
mod verify;
mod view;
mod worker;
mod write;

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use omnium_core::feed::Render;
use omnium_core::refusal::Refusal;
use omnium_core::settings::SettingsCheck;
use tokio::sync::watch;

pub use self::access_log::{AccessEntry, AccessEvent};
pub use self::account::{Account, AccountChange, Grant, MAX_PASSWORD_BYTES};
pub use self::alert::{ChannelBacklog, PendingNotices};
pub use self::backup::{Backup, BackupReader};
pub use self::command::{Applied, ApplyOptions, RecordChange, Reply};
pub use self::doorbell::{DoorbellSync, Registration};
pub use self::file::{BuildCache, Fetched, Version};
pub use self::idempotency::{Idempotency, RequestOptions};
pub use self::lease::{Lease, Node};
pub use self::outbox::{
    ActiveDestination, Attempt, AttemptRecord, CutOffSend, DestinationState, FileDelivery, FileState, NewVersion,
    SwitchedOff,
};
pub use self::overdue::OverdueState;
pub use self::pull::{PullKey, PullSchedule};
pub use self::pulse::Heartbeat;
pub use self::read::{ChangeEntry, ChangeToken, JournalEntry, LogEntry, Page, Paging, RecordJson};
pub use self::run::{
    Counts, CutOffRun, ImportOutcome, Lookup, MAX_PUSH_BYTES, Origin, PayloadReader, RawRun, RecordedInput,
    RecordedStep, Run, RunRow, RunStatus,
};
pub use self::site::Site;
pub use self::status::{AlertCount, Database, InputState, SideHealth, Status};
pub use self::store::{Location, TlsClient};
pub use self::token::{Bearer, Session, TokenInfo};
pub use self::verify::Verified;
use self::view::SettingsCache;
pub use self::view::{CompetitionVersion, Txn};
pub use self::worker::Server;

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub struct Options {
    /// Whether a missing database is created, and an older one migrated.
    pub create: bool,
    /// A name for where the database is, in place of its path or address.
    pub site: Option<String>,
    pub clock: Clock,
    pub check: SettingsCheck,
    pub read: PayloadReader,
    pub render: Render,
}

/// What readers and writers both need.
struct Shared {
    location: Location,
    clock: Clock,
    check: SettingsCheck,
    read: PayloadReader,
    render: Render,
    settings: SettingsCache,
    site: String,
    health: health::Health,
    commits: watch::Sender<()>,
    file_commits: watch::Sender<()>,
    own_commits: watch::Sender<()>,
}

pub struct Engine {
    shared: Arc<Shared>,
    readers: Arc<store::Pool>,
    writers: Arc<write::Writers>,
    /// The one that its writes need.
    lease: Option<Lease>,
}

impl Engine {
    pub fn open(location: Location, options: Options) -> Result<Self, Refusal> {
        let mut first = store::connect_first(&location, options.create)?;
        let site = options.site.unwrap_or_else(|| location.site());
        store::migrate::bring_up_to_date(&mut first, &location, options.create, &site)?;
        let shared = Arc::new(Shared {
            location,
            clock: options.clock,
            check: options.check,
            read: options.read,
            render: options.render,
            settings: SettingsCache::default(),
            site,
            health: Default::default(),
            commits: watch::Sender::new(()),
            file_commits: watch::Sender::new(()),
            own_commits: watch::Sender::new(()),
        });
        Ok(Self { readers: store::Pool::starting_with(first).into(), writers: Arc::default(), shared, lease: None })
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
