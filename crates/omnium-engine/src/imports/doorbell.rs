//! The doorbells that omnium has registered. It removes these, and never any other.

use std::collections::BTreeMap;

use omnium_core::base::digest::Digest;
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::Register;
use serde_json::Value;

use super::Imports;
use crate::db::params;

/// A scraper that is gone for good must not keep an alert open for ever.
const MAX_REMOVAL_ATTEMPTS: i64 = 20;

/// What one input's registrations need, to be as the settings say.
#[derive(Clone, Debug, Default)]
pub struct DoorbellSync {
    pub remove: Vec<Registration>,
    pub register: Option<Register>,
}

#[derive(Clone, Debug)]
pub struct Registration {
    key: String,
    pub id: String,
    /// `None` if the scraper gave no id to remove it by.
    pub removal: Option<Value>,
}

impl Imports<'_> {
    /// By input. One that has only an alert to end has no chores, and is listed.
    pub fn doorbell_sync(&self, competition: &str) -> Result<BTreeMap<String, DoorbellSync>, Refusal> {
        self.engine.read(competition, |txn| {
            let mut all: BTreeMap<String, DoorbellSync> = BTreeMap::new();
            for pulled in txn.settings.pulled_inputs() {
                let register = pulled.pull.doorbell.as_ref().and_then(|doorbell| doorbell.register.clone());
                all.insert(pulled.name(), DoorbellSync { register, remove: Vec::new() });
            }
            let mut without_id = Vec::new();
            let sql =
                "SELECT input, key, settings, id, removal FROM doorbell WHERE competition = ?1 ORDER BY input, key";
            for row in txn.db.query(sql, params![txn.id])? {
                let sync = all.entry(row.string(0)?).or_default();
                let made = Registration { key: row.string(1)?, id: row.string(3)?, removal: row.json(4)? };
                let digest = row.text(2)?;
                let is_as_wanted = sync.register.take_if(|wanted| wanted.digest.as_str() == digest).is_some();
                if !is_as_wanted {
                    sync.remove.push(made);
                } else if made.removal.is_none() {
                    without_id.push(row.string(0)?);
                }
            }
            all.retain(|_, sync| sync.register.is_some() || !sync.remove.is_empty());
            for open in txn.alerts_of(&[AlertKind::DoorbellFailing])? {
                let name = open.subject.trim_start_matches("source/").to_owned();
                if !without_id.contains(&name) {
                    all.entry(name).or_default();
                }
            }
            Ok(all)
        })
    }

    /// A scraper that gives an id again has replaced that registration, so the older one is not to be removed.
    pub fn record_registration(
        &self,
        competition: &str,
        name: &str,
        register: &Register,
        id: Option<&str>,
    ) -> Result<(), Refusal> {
        let removal = id.map(|_| register.removal.to_string());
        let key = Digest::of(&(id, &removal));
        let values = params![name, key.as_str(), register.digest.as_str(), id.unwrap_or_default(), removal];
        self.engine.write(competition, move |txn| {
            Ok(txn.write(
                "INSERT INTO doorbell (competition, input, key, settings, id, removal, failures)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0)
                 ON CONFLICT (competition, input, key) DO UPDATE SET settings = ?4, failures = 0",
                [params![txn.id], values.clone()].concat(),
            )?)
        })
    }

    pub fn record_removal(
        &self,
        competition: &str,
        name: &str,
        made: &Registration,
        is_done: bool,
    ) -> Result<(), Refusal> {
        let name = name.to_owned();
        let key = made.key.clone();
        self.engine.write(competition, move |txn| {
            let sql = "UPDATE doorbell SET failures = failures + 1 WHERE competition = ?1 AND input = ?2 AND key = ?3";
            txn.write(sql, params![txn.id, &name, &key])?;
            let sql = "DELETE FROM doorbell WHERE competition = ?1 AND input = ?2 AND key = ?3 AND failures >= ?4";
            Ok(txn.write(sql, params![txn.id, &name, &key, if is_done { 0 } else { MAX_REMOVAL_ATTEMPTS }])?)
        })
    }

    /// Opens the input's alert, or with `None` resolves it.
    pub fn report_doorbell(&self, competition: &str, name: &str, text: Option<String>) -> Result<(), Refusal> {
        let subject = format!("source/{name}");
        self.engine.write(competition, move |txn| {
            let alert = text.clone().map(|text| Alert::new(AlertKind::DoorbellFailing, text, txn.now));
            Ok(txn.change_alerts(&[AlertChange { subject: subject.clone(), cause: "doorbell".to_owned(), alert }])?)
        })
    }
}
