//! Keeps which sends got no answer, so that the next sender repeats the newest version too.

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::doubt::UnansweredSend;
use omnium_core::refusal::Refusal;
use omnium_core::state::StoreResult;

use crate::store::cells;
use crate::view::Txn;
use crate::{Engine, Lease};

impl Engine {
    /// If the last server to deliver did not end in order, it may have been sending any file that a destination lacks.
    pub fn begin_delivery(&self, competition: &str) -> Result<(), Refusal> {
        self.write(competition, |view| {
            if view.db.number("SELECT is_delivering FROM competition WHERE id = ?1", cells![view.id])? == 0 {
                return Ok(view.db.write("UPDATE competition SET is_delivering = 1 WHERE id = ?1", cells![view.id])?);
            }
            for outlet in view.outlets()? {
                let holdings = view.queues(&[&outlet.destination])?.concat();
                for holding in holdings.iter().filter(|holding| holding.lacks().is_some()) {
                    let sql =
                        "SELECT min(version) FROM file_version WHERE competition = ?1 AND name = ?2 AND version > ?3";
                    let oldest = view.db.number(sql, cells![view.id, &holding.file, holding.version.unwrap_or(0)])?;
                    let oldest = if oldest > 0 { oldest } else { holding.newest.unwrap_or(0) };
                    view.note_doubt(&outlet.destination.code, &holding.file, oldest, view.now)?;
                }
            }
            Ok(())
        })
    }

    /// Notes that this server has stopped delivering in order, with every send recorded.
    pub fn end_delivery(&self, competition: &str, lease: Lease) -> Result<(), Refusal> {
        self.write(competition, move |view| {
            if view.holds(lease)? {
                view.db.write("UPDATE competition SET is_delivering = 0 WHERE id = ?1", cells![view.id])?;
            }
            Ok(())
        })
    }
}

impl Txn<'_> {
    pub(super) fn note_doubt(
        &mut self,
        destination: &str,
        file: &str,
        version: Seq,
        time: Timestamp,
    ) -> StoreResult<()> {
        if !self.settings.destination(destination).is_ok_and(|destination| destination.takes(file)) {
            return Ok(());
        }
        let sql =
            "SELECT doubt_version, doubt_since FROM delivery WHERE competition = ?1 AND destination = ?2 AND file = ?3";
        let row = self.db.one(sql, cells![self.id, destination, file])?;
        let earlier =
            row.and_then(|row| Some(UnansweredSend { version: row.maybe_int(0)?, since: row.maybe_time(1)? }));
        let doubt = UnansweredSend::after(earlier, version, time);
        self.db.write(
            "INSERT INTO delivery (competition, destination, file, version, again, failures, attempts, doubt_version, doubt_since)
             VALUES (?1, ?2, ?3, 0, 0, 0, '[]', ?4, ?5)
             ON CONFLICT (competition, destination, file) DO UPDATE SET doubt_version = ?4, doubt_since = ?5",
            cells![self.id, destination, file, doubt.version, doubt.since],
        )
    }
}
