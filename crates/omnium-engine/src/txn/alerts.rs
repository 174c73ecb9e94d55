//! Reads, opens, updates and resolves alerts. One alert is open for each subject and cause.

use jiff::Timestamp;
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::command::alerts::{OnDuty, Silence};
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::operations::alerting::snapshot::{AlertSnapshot, StoredAlert};
use omnium_core::settings::Settings;

use super::keys::{AlertKey, AlertKindKey};
use super::{ReadTxn, WriteTxn};
use crate::db::{Row, params};

const OPEN_ALERT: &str =
    "SELECT id, opens, body FROM alert WHERE competition = ?1 AND subject = ?2 AND cause = ?3 AND resolved IS NULL";

impl ReadTxn<'_> {
    /// Reads the unresolved alert that has a subject and cause.
    pub(crate) fn open_alert(&mut self, subject: &str, cause: &str) -> StoreResult<Option<Alert>> {
        let stored = self.db.query_cached(OPEN_ALERT, [AlertKey { competition: self.id, subject, cause }])?;
        stored.iter().flatten().next().map(|row| row.json(2)).transpose()
    }

    /// Reads the unresolved alerts of some kinds, including those that are yet to open.
    pub(crate) fn alerts_of(&mut self, kinds: &[AlertKind]) -> StoreResult<Vec<AlertChange>> {
        let sql = "SELECT subject, cause, body FROM alert WHERE kind = ?2 AND competition = ?1 AND resolved IS NULL";
        let rows =
            self.db.query_cached(sql, kinds.iter().map(|kind| AlertKindKey { competition: self.id, kind: *kind }))?;
        rows.iter()
            .flatten()
            .map(|row| Ok(AlertChange { subject: row.string(0)?, cause: row.string(1)?, alert: row.json(2)? }))
            .collect()
    }

    /// Returns the changes that end each `flapping` alert whose value has been steady for long enough.
    pub(crate) fn calmed_alerts(&mut self) -> StoreResult<Vec<AlertChange>> {
        let until = |open: &AlertChange| open.alert.as_ref()?.details.get("until")?.as_str()?.parse::<Timestamp>().ok();
        let open = self.alerts_of(&[AlertKind::Flapping])?.into_iter();
        let calmed = open.filter(|open| until(open).is_some_and(|until| until <= self.now));
        Ok(calmed.map(|open| AlertChange { alert: None, ..open }).collect())
    }
}

impl WriteTxn<'_> {
    /// Opens, updates or resolves an alert for each change. An alert that ends before it was due to open is deleted,
    /// since nobody has seen it.
    pub(crate) fn change_alerts(&mut self, changes: &[AlertChange]) -> StoreResult<()> {
        let id = self.id;
        let now = self.now.max(self.last_log_time);
        let keys =
            changes.iter().map(|change| AlertKey { competition: id, subject: &change.subject, cause: &change.cause });
        let stored = self.db.query_cached(OPEN_ALERT, keys)?;
        let mut new = Vec::new();
        let mut updated = Vec::new();
        let mut resolved = Vec::new();
        let mut never_shown = Vec::new();
        for (change, stored) in changes.iter().zip(&stored) {
            match (&change.alert, stored.first()) {
                (None, None) => {}
                (None, Some(stored)) if stored.time(1)? > now => never_shown.push(params![id, stored.int(0)?]),
                (None, Some(stored)) => resolved.push(params![id, stored.int(0)?, now]),
                (Some(alert), None) => new.push((change, alert)),
                (Some(alert), Some(stored)) => {
                    let earlier: Alert = stored.json(2)?;
                    let (alert, opens) = alert.clone().updating(&earlier, stored.time(1)?, now);
                    if alert != earlier {
                        updated.push(params![id, stored.int(0)?, opens, to_json(&alert)]);
                    }
                }
            }
        }
        self.write_each("DELETE FROM notice WHERE competition = ?1 AND alert = ?2", never_shown.clone())?;
        self.write_each("DELETE FROM alert WHERE competition = ?1 AND id = ?2", never_shown)?;
        self.write_each("UPDATE alert SET resolved = ?3 WHERE competition = ?1 AND id = ?2", resolved)?;
        self.write_each("UPDATE alert SET opens = ?3, body = ?4 WHERE competition = ?1 AND id = ?2", updated)?;
        if new.is_empty() {
            return Ok(());
        }
        let last_id = self.db.number("SELECT max(id) FROM alert WHERE competition = ?1", params![id])?;
        let rows = (last_id + 1..).zip(new).map(|(alert_id, (change, alert))| {
            params![
                id,
                alert_id,
                &change.subject,
                &change.cause,
                alert.kind.name(),
                alert.opens.max(now),
                to_json(alert)
            ]
        });
        let sql = "INSERT INTO alert (competition, id, subject, cause, kind, opens, body) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        self.write_each(sql, rows.collect())
    }
}

pub(crate) fn stored_alert(row: &Row) -> StoreResult<StoredAlert> {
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
}
