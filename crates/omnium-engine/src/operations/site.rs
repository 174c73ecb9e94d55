//! Tells a database from its copies, and adopts a copy. A copy must not act like its original, so each database stores
//! the site at which it was adopted.

use omnium_core::base::error::StoreResult;
use omnium_core::decide::Request;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use schemars::JsonSchema;
use serde::Serialize;

use super::Operations;
use crate::db::{Db, params};
use crate::txn::{ReadTxn, WriteTxn};

/// Where the database is, and whether it is the original or a copy.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Site {
    /// Whether the database has been adopted where it is now. If not, it is a copy, which pulls, sends, alerts and
    /// pings nothing.
    pub adopted: bool,
    /// The site at which this server finds the database.
    pub here: String,
    /// The site at which the database was adopted.
    pub adopted_at: String,
    /// Whether the database has been restored from a backup since it was adopted.
    pub restored: bool,
}

impl Site {
    /// The site of a rehearsal's scratch database, which is therefore a copy at any other site.
    pub const REHEARSAL: &str = "a rehearsal";

    pub(crate) fn read(db: &mut Db, here: &str) -> StoreResult<Self> {
        let row = db.one("SELECT site, is_restored FROM omnium_format", Vec::new())?;
        let (adopted_at, restored) = match row {
            Some(row) => (row.string(0)?, row.flag(1)?),
            None => (String::new(), false),
        };
        Ok(Self { adopted: adopted_at == here && !restored, here: here.to_owned(), adopted_at, restored })
    }

    /// Refuses unless the database has been adopted where it is now.
    pub fn require_adopted(&self) -> Result<(), Refusal> {
        let Self { here, adopted_at, .. } = self;
        let why = match self {
            Self { adopted: true, .. } => return Ok(()),
            _ if adopted_at == Self::REHEARSAL => return Err(rehearsal_refusal()),
            Self { restored: true, .. } => format!("it was restored from a backup of {adopted_at}"),
            _ => format!("it was adopted at {adopted_at}, and is now at {here}"),
        };
        let cause = format!("this database is a copy, which pulls, sends, alerts and pings nothing: {why}");
        let adopt = "if it is to take the original's place, stop that, and run omnium adopt";
        let hint = format!("if it is the original, set OMNIUM_SITE to {adopted_at}; {adopt}");
        Err(Refusal::new(Code::WrongState, cause, if self.restored { adopt } else { &hint }))
    }
}

/// Makes the refusal for a rehearsal's scratch database.
fn rehearsal_refusal() -> Refusal {
    let cause = "this database is a copy that a rehearsal made, which pulls, sends, alerts and pings nothing";
    Refusal::new(Code::WrongState, cause, "it is for looking at, and cannot take its original's place")
}

impl Operations<'_> {
    pub fn site(&self) -> Result<Site, Refusal> {
        self.engine.read_global(|db| Ok(Site::read(db, &self.engine.shared.site)?))
    }

    /// Makes this copy the original. Returns false if it was adopted here already. The site is written last, so an
    /// adoption that is cut off can be run again.
    pub fn adopt(&self, sender: &Sender) -> Result<bool, Refusal> {
        sender.require_everywhere(Role::Admin, "adopt a database")?;
        let site = self.site()?;
        if site.adopted {
            return Ok(false);
        }
        if site.adopted_at == Site::REHEARSAL {
            return Err(rehearsal_refusal());
        }
        let competitions = self.engine.competitions()?;
        if !site.restored {
            for competition in &competitions {
                self.engine.read(competition, |txn| txn.check_unattended(&site))?;
            }
        }
        for competition in self.engine.competitions()? {
            let sender = sender.clone();
            self.engine.write(&competition, move |txn| txn.republish(&sender))?;
        }
        self.engine.write_global(move |db, _| {
            // The doorbells are the original's to remove, and two sites can have one name.
            db.write("DELETE FROM doorbell", Vec::new())?;
            db.script("DELETE FROM worker; DELETE FROM server")?;
            db.write("UPDATE omnium_format SET site = ?1, is_restored = 0", params![&site.here])?;
            Ok(true)
        })
    }
}

impl ReadTxn<'_> {
    pub fn site(&mut self) -> StoreResult<Site> {
        Site::read(self.db, &self.shared.site)
    }

    /// Refuses if a server has just been at work on this database, since adopting it would make that server stop
    /// sending.
    fn check_unattended(&mut self, site: &Site) -> Result<(), Refusal> {
        let beats = self.beats()?;
        let Some(beat) =
            beats.iter().find(|beat| beat.name.needs_adoption() && beat.is_alive(&self.settings, self.now))
        else {
            return Ok(());
        };
        let cause = format!(
            "{} has just been at work on this database, as {}",
            beat.node.as_deref().unwrap_or_default(),
            site.adopted_at
        );
        let hint =
            "to work beside it, set OMNIUM_SITE to that name; else stop it, or for a copy of its file, wait a minute";
        Err(Refusal::new(Code::WrongState, cause, hint))
    }
}

impl WriteTxn<'_> {
    /// Moves the log's number far ahead, logs the adoption, and marks every stored file to be built again. The original
    /// may have gone on after the copy was made. No log grows by an entry a millisecond, so by jumping to the Unix time
    /// in milliseconds, every revision and version becomes higher than any that a client has from the original.
    fn republish(&mut self, sender: &Sender) -> Result<(), Refusal> {
        self.seq = self.seq.max(self.now.as_millisecond() - 1);
        self.decide_and_save(sender, &Request::Adopt)?;
        // Alerts' ids jump too, or a pager would fold a new alert into one of the original's incidents.
        self.write(
            "INSERT INTO alert (competition, id, subject, cause, kind, opens, resolved, is_finished, body)
             VALUES (?1, ?2, '', '', '', 0, 0, 1, 'null') ON CONFLICT DO NOTHING",
            params![self.id, self.now.as_second()],
        )?;
        self.write("DELETE FROM file_version WHERE competition = ?1", params![self.id])?;
        Ok(self.write(
            "UPDATE file SET touched = ?2, marked = ?3, not_before = 0, version = 0, number = 0 WHERE competition = ?1 AND touched > 0",
            params![self.id, self.seq, self.last_log_time],
        )?)
    }
}
