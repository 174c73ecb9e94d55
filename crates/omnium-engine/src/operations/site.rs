//! A copy must not act like its original, so the database knows where it was adopted.

use omnium_core::base::error::StoreResult;
use omnium_core::decide::Request;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use schemars::JsonSchema;
use serde::Serialize;

use super::Operations;
use crate::db::{Db, params};
use crate::txn::{ReadTxn, WriteTxn};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Site {
    pub adopted: bool,
    /// Where this process has it.
    pub here: String,
    pub adopted_at: String,
    /// Whether it has been restored since.
    pub restored: bool,
}

impl Site {
    /// Of a rehearsal's scratch database, which is a copy under any other name.
    pub const OF_A_REHEARSAL: &str = "a rehearsal";

    pub(crate) fn read(db: &mut Db, here: &str) -> StoreResult<Self> {
        let row = db.one("SELECT site, is_restored FROM omnium_format", Vec::new())?;
        let (adopted_at, restored) = match row {
            Some(row) => (row.string(0)?, row.flag(1)?),
            None => (String::new(), false),
        };
        Ok(Self { adopted: adopted_at == here && !restored, here: here.to_owned(), adopted_at, restored })
    }

    /// Refuses a copy.
    pub fn require(&self) -> Result<(), Refusal> {
        let Self { here, adopted_at, .. } = self;
        let why = match self {
            Self { adopted: true, .. } => return Ok(()),
            _ if adopted_at == Self::OF_A_REHEARSAL => return Err(of_a_rehearsal()),
            Self { restored: true, .. } => format!("it was restored from a backup of {adopted_at}"),
            _ => format!("it was adopted at {adopted_at}, and is now at {here}"),
        };
        let cause = format!("this database is a copy, which pulls, sends, alerts and pings nothing: {why}");
        let adopt = "if it is to take the original's place, stop that, and run omnium adopt";
        let hint = format!("if it is the original, set OMNIUM_SITE to {adopted_at}; {adopt}");
        Err(Refusal::new(Code::WrongState, cause, if self.restored { adopt } else { &hint }))
    }
}

fn of_a_rehearsal() -> Refusal {
    let cause = "this database is a copy that a rehearsal made, which pulls, sends, alerts and pings nothing";
    Refusal::new(Code::WrongState, cause, "it is for looking at, and cannot take its original's place")
}

impl Operations<'_> {
    pub fn site(&self) -> Result<Site, Refusal> {
        self.engine.read_global(|db| Ok(Site::read(db, &self.engine.shared.site)?))
    }

    /// Returns false if it was adopted here already. The site is written last, so one that is cut off can be run again.
    pub fn adopt(&self, sender: &Sender) -> Result<bool, Refusal> {
        sender.require_everywhere(Role::Admin, "adopt a database")?;
        let site = self.site()?;
        if site.adopted {
            return Ok(false);
        }
        if site.adopted_at == Site::OF_A_REHEARSAL {
            return Err(of_a_rehearsal());
        }
        for competition in self.engine.competitions()?.iter().filter(|_| !site.restored) {
            self.engine.read(competition, |txn| txn.check_unattended(&site))?;
        }
        for competition in self.engine.competitions()? {
            let sender = sender.clone();
            self.engine.write(&competition, move |txn| txn.republish(&sender))?;
        }
        self.engine.write_global(move |db, _| {
            // They are the original's to remove, and two sites can have one name.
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

    /// Adopting the very database that a server is at work on would make that server stop sending.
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
    /// The original may have gone on after the copy was made. No log grows by an entry a millisecond, so from the Unix
    /// time in milliseconds on, every revision and version is higher than any that a client has from it.
    fn republish(&mut self, sender: &Sender) -> Result<(), Refusal> {
        self.seq = self.seq.max(self.now.as_millisecond() - 1);
        self.carry_out(sender, &Request::Adopt)?;
        // Alerts' ids jump too, or a pager would fold a new alert into one of the original's incidents.
        self.write(
            "INSERT INTO alert (competition, id, subject, cause, kind, opens, resolved, is_finished, body)
             VALUES (?1, ?2, '', '', '', 0, 0, 1, 'null') ON CONFLICT DO NOTHING",
            params![self.id, self.now.as_second()],
        )?;
        self.write("DELETE FROM file_version WHERE competition = ?1", params![self.id])?;
        Ok(self.write(
            "UPDATE file SET touched = ?2, marked = ?3, not_before = 0, version = 0, number = 0 WHERE competition = ?1 AND touched > 0",
            params![self.id, self.seq, self.logged],
        )?)
    }
}
