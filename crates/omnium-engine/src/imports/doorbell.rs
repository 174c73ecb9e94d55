//! Remembers the doorbells that omnium has registered with scrapers. omnium removes only these, and never any other.

use std::collections::BTreeMap;

use omnium_core::base::digest::Digest;
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::Register;
use serde_json::Value;

use super::Imports;
use crate::db::params;

/// How often the removal of a doorbell is tried. A scraper that is gone for good must not keep an alert open for ever.
const MAX_REMOVAL_ATTEMPTS: i64 = 20;

/// The calls that would make one input's registrations match the settings.
#[derive(Clone, Debug, Default)]
pub struct DoorbellSync {
    /// The registrations that the settings no longer ask for.
    pub remove: Vec<Registration>,
    /// The registration that the settings ask for, if it has not been made yet.
    pub register: Option<Register>,
}

/// A doorbell that has been registered with a scraper.
#[derive(Clone, Debug)]
pub struct Registration {
    /// The digest of `id` and `removal`, which identifies the stored row.
    key: String,
    /// The id that the scraper gave, or empty if it gave none.
    pub id: String,
    /// The settings of the call that removes the doorbell. It is `None` if the scraper gave no id to remove it by.
    pub removal: Option<Value>,
}

impl Imports<'_> {
    /// Lists what there is to register and remove, by the input's name. An input that has only an alert to end is
    /// listed too, with no calls to make.
    pub fn doorbell_sync(&self, competition: &str) -> Result<BTreeMap<String, DoorbellSync>, Refusal> {
        self.engine.read(competition, |txn| {
            let mut syncs: BTreeMap<String, DoorbellSync> = BTreeMap::new();
            for pulled in txn.settings.pulled_inputs() {
                let register = pulled.pull.doorbell.as_ref().and_then(|doorbell| doorbell.register.clone());
                syncs.insert(pulled.name(), DoorbellSync { register, remove: Vec::new() });
            }
            let mut without_id = Vec::new();
            let sql =
                "SELECT input, key, settings, id, removal FROM doorbell WHERE competition = ?1 ORDER BY input, key";
            for row in txn.db.query(sql, params![txn.id])? {
                let sync = syncs.entry(row.string(0)?).or_default();
                let registration = Registration { key: row.string(1)?, id: row.string(3)?, removal: row.json(4)? };
                let digest = row.text(2)?;
                let is_as_wanted = sync.register.take_if(|wanted| wanted.digest.as_str() == digest).is_some();
                if !is_as_wanted {
                    sync.remove.push(registration);
                } else if registration.removal.is_none() {
                    without_id.push(row.string(0)?);
                }
            }
            syncs.retain(|_, sync| sync.register.is_some() || !sync.remove.is_empty());
            for open in txn.alerts_of(&[AlertKind::DoorbellFailing])? {
                let name = open.subject.trim_start_matches("source/").to_owned();
                if !without_id.contains(&name) {
                    syncs.entry(name).or_default();
                }
            }
            Ok(syncs)
        })
    }

    /// Saves a registration that has been made. A scraper that gives the same id again has replaced the older
    /// registration, so that one is overwritten and will not be removed.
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

    /// Records an attempt to remove a registration. The registration is forgotten if the attempt succeeded, or was the
    /// last that is allowed.
    pub fn record_removal(
        &self,
        competition: &str,
        name: &str,
        registration: &Registration,
        is_done: bool,
    ) -> Result<(), Refusal> {
        let name = name.to_owned();
        let key = registration.key.clone();
        self.engine.write(competition, move |txn| {
            let sql = "UPDATE doorbell SET failures = failures + 1 WHERE competition = ?1 AND input = ?2 AND key = ?3";
            txn.write(sql, params![txn.id, &name, &key])?;
            let sql = "DELETE FROM doorbell WHERE competition = ?1 AND input = ?2 AND key = ?3 AND failures >= ?4";
            Ok(txn.write(sql, params![txn.id, &name, &key, if is_done { 0 } else { MAX_REMOVAL_ATTEMPTS }])?)
        })
    }

    /// Opens the input's `doorbell_failing` alert with a text, or resolves it if `text` is `None`.
    pub fn report_doorbell(&self, competition: &str, name: &str, text: Option<String>) -> Result<(), Refusal> {
        let subject = format!("source/{name}");
        self.engine.write(competition, move |txn| {
            let alert = text.clone().map(|text| Alert::new(AlertKind::DoorbellFailing, text, txn.now));
            Ok(txn.change_alerts(&[AlertChange { subject: subject.clone(), cause: "doorbell".to_owned(), alert }])?)
        })
    }
}
