//! A copy must not act like its original, so the database knows where it was adopted.

use omnium_core::decide::Request;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::{Role, Sender};
use omnium_core::state::Read;
use serde::Serialize;

use crate::Engine;
use crate::store::{Db, cells};
use crate::view::View;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Site {
    pub adopted: bool,
    /// Where this process has it.
    pub here: String,
    pub adopted_at: String,
    /// Whether it has been restored since.
    pub restored: bool,
}

impl Site {
    pub(crate) fn read(db: &mut Db, here: &str) -> Read<Self> {
        let row = db.one("SELECT site, is_restored FROM omnium_format", Vec::new())?;
        let (adopted_at, restored) = row.map(|row| (row.string(0), row.int(1) == 1)).unwrap_or_default();
        Ok(Self { adopted: adopted_at == here && !restored, here: here.to_owned(), adopted_at, restored })
    }

    /// Refuses a copy.
    pub fn require(&self) -> Result<(), Refusal> {
        let Self { here, adopted_at, .. } = self;
        let why = match self {
            Self { adopted: true, .. } => return Ok(()),
            Self { restored: true, .. } => format!("it was restored from a backup of {adopted_at}"),
            _ => format!("it was adopted at {adopted_at}, and is now at {here}"),
        };
        let cause = format!("this database is a copy, which pulls, sends, alerts and pings nothing: {why}");
        Err(Refusal::new(
            Code::WrongState,
            cause,
            "if it is to take the original's place, stop that, and run omnium adopt",
        ))
    }
}

impl Engine {
    pub fn site(&self) -> Result<Site, Refusal> {
        self.read_global(|db| Ok(Site::read(db, &self.shared.site)?))
    }

    /// Returns false if it was adopted here already. The site is written last, so one that is cut off can be run again.
    pub fn adopt(&self, sender: &Sender) -> Result<bool, Refusal> {
        sender.require(Role::Admin, "adopt a database")?;
        let site = self.site()?;
        if site.adopted {
            return Ok(false);
        }
        for competition in self.competitions()? {
            let sender = sender.clone();
            self.write(&competition, move |view| view.republish(&sender))?;
        }
        self.write_global(move |db, _| {
            // The doorbells of another site are that site's to remove.
            db.write_each("DELETE FROM doorbell", (site.adopted_at != site.here).then(Vec::new))?;
            db.write("DELETE FROM worker", Vec::new())?;
            db.write("UPDATE omnium_format SET site = ?1, is_restored = 0", cells![&site.here])?;
            Ok(true)
        })
    }
}

impl View<'_> {
    /// The original may have gone on after the copy was made. No log grows by an entry a millisecond, so from the Unix time
    /// in milliseconds on, every revision and version is higher than any that a client has from it.
    fn republish(&mut self, sender: &Sender) -> Result<(), Refusal> {
        self.seq = self.seq.max(self.now.as_millisecond() - 1);
        self.carry_out(sender, &Request::Adopt)?;
        self.db.write("DELETE FROM file_version WHERE competition = ?1", cells![self.id])?;
        Ok(self.db.write(
            "UPDATE file SET touched = ?2, marked = ?3, not_before = 0, version = 0, number = 0 WHERE competition = ?1 AND touched > 0",
            cells![self.id, self.seq, self.logged],
        )?)
    }
}
