//! Reads the alerts, with the silences and the duty that decide who hears of them.

use jiff::Timestamp;
use omnium_core::base::error::StoreResult;
use omnium_core::decide::command::alerts::{OnDuty, Silence};
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::alerting::snapshot::{AlertSnapshot, OpenAlert, StoredAlert};
use omnium_core::settings::Settings;

use crate::db::{Row, params};
use crate::txn::ReadTxn;
use crate::txn::paging::{Page, Paging};

fn stored_alert(row: &Row) -> StoreResult<StoredAlert> {
    Ok(StoredAlert {
        id: row.int(0)?,
        subject: row.string(1)?,
        cause: row.string(2)?,
        alert: row.json(3)?,
        opened: row.time(4)?,
        resolved: row.maybe_time(5)?,
        acknowledged: row.json(6)?,
    })
}

impl ReadTxn<'_> {
    pub fn silences(&mut self) -> StoreResult<Vec<Silence>> {
        let rows = self.db.query("SELECT body FROM silence WHERE competition = ?1 ORDER BY id", params![self.id])?;
        rows.iter().map(|row| row.json(0)).collect()
    }

    /// Works out who is on duty now, from the rota and the last duty that was taken by a command.
    pub(crate) fn on_duty(&mut self) -> StoreResult<Option<OnDuty>> {
        let row = self.db.one("SELECT duty FROM competition WHERE id = ?1", params![self.id])?;
        Ok(OnDuty::at(&self.settings, row.map_or(Ok(None), |row| row.json(0))?, self.now))
    }

    /// Reads the alerts that have opened and are not finished, with the silences and the duty.
    pub(crate) fn snapshot<'s>(&mut self, settings: &'s Settings) -> StoreResult<AlertSnapshot<'s>> {
        let sql = "SELECT id, subject, cause, body, opens, resolved, acknowledged FROM alert
                   WHERE competition = ?1 AND is_finished = 0 AND opens <= ?2 ORDER BY id";
        let now = self.now.max(self.last_log_time);
        let alerts = self.db.query(sql, params![self.id, now])?.iter().map(stored_alert).collect::<StoreResult<_>>()?;
        Ok(AlertSnapshot::new(settings, alerts, self.silences()?, self.on_duty()?, now))
    }

    /// Lists the open alerts, oldest first.
    pub fn alerts(&mut self, paging: &Paging) -> Result<Page<OpenAlert>, Refusal> {
        let settings = self.settings.clone();
        let after = paging.after_number()?;
        let snapshot = self.snapshot(&settings)?;
        let alerts = snapshot.open().filter(|stored| stored.id > after).take(paging.fetch_limit());
        Ok(paging.page(alerts.map(|stored| snapshot.shown(stored)).collect(), |alert| alert.id.to_string()))
    }

    /// Lists the alerts that opened between two times, whether or not they have ended, oldest first.
    pub fn alerts_opened(&mut self, from: Timestamp, until: Timestamp) -> StoreResult<Vec<StoredAlert>> {
        let sql = "SELECT id, subject, cause, body, opens, resolved, acknowledged FROM alert
                   WHERE competition = ?1 AND opens >= ?2 AND opens <= ?3 AND kind <> '' ORDER BY opens, id";
        self.db.query(sql, params![self.id, from, until])?.iter().map(stored_alert).collect()
    }

    /// Lists the open alerts that have a subject.
    pub fn alerts_about(&mut self, subject: &str) -> StoreResult<Vec<OpenAlert>> {
        let sql = "SELECT id, subject, cause, body, opens, resolved, acknowledged FROM alert
                   WHERE competition = ?1 AND subject = ?2 AND resolved IS NULL AND opens <= ?3";
        let settings = self.settings.clone();
        let now = self.now.max(self.last_log_time);
        let alerts =
            self.db.query(sql, params![self.id, subject, now])?.iter().map(stored_alert).collect::<StoreResult<_>>()?;
        let snapshot = AlertSnapshot::new(&settings, alerts, self.silences()?, None, now);
        Ok(snapshot.open().map(|stored| snapshot.shown(stored)).collect())
    }
}
