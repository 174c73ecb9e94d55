//! Records which sends got no answer, so that the next server to deliver also repeats the newest version of those
//! files.

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::unanswered_send::UnansweredSend;

use crate::db::params;
use crate::publishing::Publishing;
use crate::publishing::outbox::proof::unanswered_send;
use crate::txn::WriteTxn;
use crate::txn::lease::Lease;

impl Publishing<'_> {
    /// Notes that this server has begun to deliver. If the last one did not stop cleanly, it may have been sending any
    /// file that a destination lacks, so each of those is noted as an unanswered send.
    pub fn begin_delivery(&self, competition: &str) -> Result<(), Refusal> {
        self.engine.write(competition, |txn| {
            if txn.number("SELECT is_delivering FROM competition WHERE id = ?1", params![txn.id])? == 0 {
                return Ok(txn.write("UPDATE competition SET is_delivering = 1 WHERE id = ?1", params![txn.id])?);
            }
            for active_destination in txn.active_destinations()? {
                let deliveries = txn.queues(&[&active_destination.destination])?.concat();
                for delivery in deliveries.iter().filter(|delivery| delivery.version_to_send().is_some()) {
                    let sql =
                        "SELECT min(version) FROM file_version WHERE competition = ?1 AND name = ?2 AND version > ?3";
                    let oldest = txn.number(sql, params![txn.id, &delivery.file, delivery.version.unwrap_or(0)])?;
                    let oldest = if oldest > 0 { oldest } else { delivery.newest.unwrap_or(0) };
                    txn.note_unanswered_send(&active_destination.destination.code, &delivery.file, oldest, txn.now)?;
                }
            }
            Ok(())
        })
    }

    /// Notes that this server has stopped delivering cleanly, with every send recorded.
    pub fn end_delivery(&self, competition: &str, lease: Lease) -> Result<(), Refusal> {
        self.engine.write(competition, move |txn| {
            if txn.holds(lease)? {
                txn.write("UPDATE competition SET is_delivering = 0 WHERE id = ?1", params![txn.id])?;
            }
            Ok(())
        })
    }
}

impl WriteTxn<'_> {
    /// Records that a send of one version of a file got no answer, so that the host may yet store it.
    pub(crate) fn note_unanswered_send(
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
        let row = self.one(sql, params![self.id, destination, file])?;
        let earlier = match row {
            Some(row) => unanswered_send(&row, 0)?,
            None => None,
        };
        let unanswered = UnansweredSend::after(earlier, version, time);
        self.write(
            "INSERT INTO delivery (competition, destination, file, version, again, failures, attempts, doubt_version, doubt_since)
             VALUES (?1, ?2, ?3, 0, 0, 0, '[]', ?4, ?5)
             ON CONFLICT (competition, destination, file) DO UPDATE SET doubt_version = ?4, doubt_since = ?5",
            params![self.id, destination, file, unanswered.version, unanswered.since],
        )
    }
}
