//! Alerts in the store: one open for each subject and cause.

use jiff::Timestamp;
use omnium_core::alert::{Alert, AlertChange, AlertKind};
use omnium_core::digest::to_json;
use omnium_core::refusal::Refusal;
use omnium_core::state::Read;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::read::{Page, Paging};
use crate::store::{Row, cells};
use crate::view::View;

#[derive(Clone, Debug, Serialize)]
pub struct OpenAlert {
    pub id: i64,
    pub kind: AlertKind,
    pub subject: String,
    pub cause: String,
    pub text: String,
    pub since: Timestamp,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl View<'_> {
    pub(crate) fn change_alerts(&mut self, changes: &[AlertChange]) -> Read<()> {
        let (id, now) = (self.id, self.now.max(self.logged));
        let sql = "SELECT id, opens, body FROM alert WHERE competition = ?1 AND subject = ?2 AND cause = ?3 AND resolved IS NULL";
        let held = self.db.query_each(sql, changes.iter().map(|change| cells![id, &change.subject, &change.cause]))?;
        let (mut new, mut updated, mut resolved, mut never_shown) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (change, held) in changes.iter().zip(&held) {
            match (&change.alert, held.first()) {
                (None, None) => {}
                (None, Some(held)) if held.time(1) > now => never_shown.push(cells![id, held.int(0)]),
                (None, Some(held)) => resolved.push(cells![id, held.int(0), now]),
                (Some(alert), None) => new.push((change, alert)),
                (Some(alert), Some(held)) => {
                    let earlier: Alert = held.json(2)?;
                    let alert = Alert { since: alert.since.min(earlier.since), ..alert.clone() };
                    updated.extend((alert != earlier).then(|| cells![id, held.int(0), alert.opens, to_json(&alert)]));
                }
            }
        }
        self.db.write_each("DELETE FROM alert WHERE competition = ?1 AND id = ?2", never_shown)?;
        self.db.write_each("UPDATE alert SET resolved = ?3 WHERE competition = ?1 AND id = ?2", resolved)?;
        self.db.write_each("UPDATE alert SET opens = ?3, body = ?4 WHERE competition = ?1 AND id = ?2", updated)?;
        if new.is_empty() {
            return Ok(());
        }
        let last = self.db.number("SELECT max(id) FROM alert WHERE competition = ?1", cells![id])?;
        let rows = (last + 1..).zip(new).map(|(number, (change, alert))| {
            cells![id, number, &change.subject, &change.cause, alert.kind.name(), alert.opens, to_json(alert)]
        });
        let sql = "INSERT INTO alert (competition, id, subject, cause, kind, opens, body) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        self.db.write_each(sql, rows)
    }

    /// The unresolved alerts of some kinds.
    pub(crate) fn alerts_of(&mut self, kinds: &[AlertKind]) -> Read<Vec<AlertChange>> {
        let sql = "SELECT subject, cause, body FROM alert WHERE kind = ?2 AND competition = ?1 AND resolved IS NULL";
        let rows = self.db.query_each(sql, kinds.iter().map(|kind| cells![self.id, kind.name()]))?;
        rows.iter()
            .flatten()
            .map(|row| Ok(AlertChange { subject: row.string(0), cause: row.string(1), alert: row.json(2)? }))
            .collect()
    }

    /// Resolves the alerts of sources and inputs that the settings no longer have.
    pub(crate) fn resolve_alerts_of_the_removed(&mut self) -> Read<()> {
        let settings = self.settings.clone();
        let inputs = settings
            .sources
            .iter()
            .flat_map(|source| source.inputs.iter().map(|input| format!("source/{}", source.name_with(&input.code))));
        let subjects: Vec<String> = inputs.collect();
        let mut gone = self.alerts_of(&[AlertKind::RunFailed, AlertKind::SourceStale, AlertKind::UnknownCode])?;
        gone.retain(|open| !subjects.contains(&open.subject));
        self.change_alerts(&gone.into_iter().map(|open| AlertChange { alert: None, ..open }).collect::<Vec<_>>())
    }

    /// The open alerts, oldest first.
    pub fn alerts(&mut self, paging: &Paging) -> Result<Page<OpenAlert>, Refusal> {
        let sql = "SELECT id, subject, cause, body FROM alert
                   WHERE competition = ?1 AND resolved IS NULL AND opens <= ?2 AND id > ?3 ORDER BY id LIMIT ?4";
        let rows = self
            .db
            .query(sql, cells![self.id, self.now.max(self.logged), paging.after_number()?, paging.one_more()])?;
        let alert = |row: Row| -> Read<OpenAlert> {
            let Alert { kind, text, since, details, .. } = row.json(3)?;
            Ok(OpenAlert { id: row.int(0), kind, subject: row.string(1), cause: row.string(2), text, since, details })
        };
        Ok(paging.page(rows, |row| row.int(0).to_string()).try_map(alert)?)
    }
}
