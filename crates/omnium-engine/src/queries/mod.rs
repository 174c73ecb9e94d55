//! What people and clients read: records, history, the status, and the check of the store against itself.

pub(crate) mod read;
pub(crate) mod status;
pub(crate) mod verify;

pub use self::read::{ChangeEntry, ChangeToken, JournalEntry, LogEntry, RecordJson};
pub use self::status::{AlertCount, Database, InputState, SideHealth, Status};
pub use self::verify::Verified;
