//! The keys by which the transaction cache knows the rows that every write reads and changes. Each begins with the
//! competition's id.

use omnium_core::Seq;
use omnium_core::base::digest::Digest;
use omnium_core::model::alert::AlertKind;
use omnium_core::model::id::{RecordRef, SourceCode};
use omnium_core::model::sender::Sender;
use omnium_core::state::index_key::IndexKey;

use crate::db::{SqlValue, Table, TableKey, params};

/// The row of one competition.
pub(crate) struct CompetitionKey {
    pub competition: i64,
}

impl TableKey for CompetitionKey {
    const TABLE: Table = Table { name: "competition", last_write_wins: true };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition]
    }
}

/// One log entry.
pub(crate) struct LogKey {
    pub competition: i64,
    pub seq: Seq,
}

impl TableKey for LogKey {
    const TABLE: Table = Table { name: "log", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.seq]
    }
}

/// The stored state of one record.
pub(crate) struct RecordKey<'a> {
    pub competition: i64,
    pub record: &'a RecordRef,
}

impl TableKey for RecordKey<'_> {
    const TABLE: Table = Table { name: "record", last_write_wins: true };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.record]
    }
}

/// What one log entry changed in one record.
pub(crate) struct ChangeKey<'a> {
    pub competition: i64,
    pub record: &'a RecordRef,
    pub seq: Seq,
}

impl TableKey for ChangeKey<'_> {
    const TABLE: Table = Table { name: "change", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.record, self.seq]
    }
}

/// One claim.
pub(crate) struct ClaimRowKey<'a> {
    pub competition: i64,
    pub record: &'a RecordRef,
    pub id: &'a Digest,
}

impl TableKey for ClaimRowKey<'_> {
    const TABLE: Table = Table { name: "claim", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.record, self.id.as_str()]
    }
}

/// The rows of the index that have one key.
pub(crate) struct IndexRowsKey<'a> {
    pub competition: i64,
    pub key: &'a IndexKey,
}

impl TableKey for IndexRowsKey<'_> {
    const TABLE: Table = Table { name: "tag", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.key.as_str()]
    }
}

/// One run.
pub(crate) struct RunKey {
    pub competition: i64,
    pub id: i64,
}

impl TableKey for RunKey {
    const TABLE: Table = Table { name: "run", last_write_wins: true };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.id]
    }
}

/// One chunk of a run's archive.
pub(crate) struct ChunkKey<'a> {
    pub competition: i64,
    pub name: &'a Digest,
}

impl TableKey for ChunkKey<'_> {
    const TABLE: Table = Table { name: "piece", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.name.as_str()]
    }
}

/// When an input was last heard, on one fixture or, with an empty `record`, at all.
pub(crate) struct HeartbeatKey<'a> {
    pub competition: i64,
    pub source: &'a SourceCode,
    pub input: &'a str,
    pub record: &'a str,
}

impl TableKey for HeartbeatKey<'_> {
    const TABLE: Table = Table { name: "pulse", last_write_wins: true };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.source, self.input, self.record]
    }
}

/// One stored feed file.
pub(crate) struct FileKey<'a> {
    pub competition: i64,
    pub name: &'a str,
}

impl TableKey for FileKey<'_> {
    const TABLE: Table = Table { name: "file", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.name]
    }
}

/// The use of one sender's idempotency key.
pub(crate) struct IdempotencyKey<'a> {
    pub competition: i64,
    pub sender: &'a Sender,
    pub key: &'a str,
}

impl TableKey for IdempotencyKey<'_> {
    const TABLE: Table = Table { name: "idempotency", last_write_wins: true };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.sender.to_string(), self.key]
    }
}

/// The alerts with one subject and cause. Alerts are also read by kind, so their writes are never buffered.
pub(crate) struct AlertKey<'a> {
    pub competition: i64,
    pub subject: &'a str,
    pub cause: &'a str,
}

impl TableKey for AlertKey<'_> {
    const TABLE: Table = Table { name: "alert", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.subject, self.cause]
    }
}

/// The alerts of one kind.
pub(crate) struct AlertKindKey {
    pub competition: i64,
    pub kind: AlertKind,
}

impl TableKey for AlertKindKey {
    const TABLE: Table = Table { name: "alert", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        params![self.competition, self.kind.name()]
    }
}

/// The earlier times at which one claim was made.
pub(crate) struct RepeatRangesKey<'a>(pub ClaimRowKey<'a>);

impl TableKey for RepeatRangesKey<'_> {
    const TABLE: Table = Table { name: "span", last_write_wins: false };

    fn params(&self) -> Vec<SqlValue> {
        self.0.params()
    }
}
