//! Lists alerts as people are shown them.

use jiff::Timestamp;
use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::alerting::snapshot::{AlertSnapshot, OpenAlert, StoredAlert};

use crate::db::params;
use crate::txn::ReadTxn;
use crate::txn::alerts::stored_alert;
use crate::txn::paging::{Page, Paging};

impl ReadTxn<'_> {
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
