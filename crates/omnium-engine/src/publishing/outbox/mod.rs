//! What each destination holds and lacks. Its queue is a query: the files whose newest version it has not been sent.

mod commands;
pub(crate) mod proof;

use std::sync::Arc;

use omnium_core::Seq;
use omnium_core::base::error::StoreResult;
use omnium_core::settings::Destination;

pub use self::proof::{Attempt, DestinationState, FileDelivery, FileState, SwitchedOff};
use crate::db::params;
use crate::txn::ReadTxn;

/// A destination that is switched on. When it differs from the one that a sender has, the sender starts again.
#[derive(Clone, Debug, PartialEq)]
pub struct ActiveDestination {
    pub destination: Destination,
    /// The log entry of the last order about it.
    pub last_command_seq: Seq,
}

pub struct NewVersion {
    pub name: Arc<str>,
    pub version: Seq,
    /// Whether it has never had items.
    pub is_blank: bool,
}

pub(crate) fn subject(code: &str) -> String {
    format!("destination/{code}")
}

impl ReadTxn<'_> {
    /// It rises with each order about any destination.
    pub fn last_turn(&mut self) -> StoreResult<Seq> {
        self.db.number("SELECT max(turn) FROM destination WHERE competition = ?1", params![self.id])
    }

    pub fn active_destinations(&mut self) -> StoreResult<Vec<ActiveDestination>> {
        let sql = "SELECT code, turn FROM destination WHERE competition = ?1 AND switched_off IS NULL";
        let mut active = Vec::new();
        for row in self.db.query(sql, params![self.id])? {
            if let Ok(destination) = self.settings.destination(row.text(0)?) {
                active.push(ActiveDestination { destination: destination.clone(), last_command_seq: row.int(1)? });
            }
        }
        Ok(active)
    }

    /// The files that have got a version since the build numbered `after`, which is then moved on.
    pub fn versions_after(&mut self, after: &mut i64) -> StoreResult<Vec<NewVersion>> {
        let sql = "SELECT name, version, number, is_blank FROM file
                   WHERE competition = ?1 AND number > ?2 ORDER BY number, name";
        let mut versions = Vec::new();
        for row in self.db.query(sql, params![self.id, *after])? {
            *after = row.int(2)?;
            versions.push(NewVersion { name: row.text(0)?.into(), version: row.int(1)?, is_blank: row.flag(3)? });
        }
        Ok(versions)
    }

    /// Those that are switched on and take any of the files.
    pub(crate) fn destinations_taking(&mut self, among: &[Destination], files: &[String]) -> StoreResult<Vec<String>> {
        let sql = "SELECT code FROM destination WHERE competition = ?1 AND switched_off IS NOT NULL";
        let off = self.db.texts(sql, params![self.id])?;
        let taking = among.iter().filter(|destination| {
            !off.contains(&destination.code)
                && (!self.settings.destinations.contains(destination)
                    || files.iter().any(|file| destination.takes(file)))
        });
        Ok(taking.map(|destination| destination.code.clone()).collect())
    }
}
