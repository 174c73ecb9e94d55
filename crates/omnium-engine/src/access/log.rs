//! The access log, which records changes to users and tokens. Those belong to no competition, so no competition's log
//! has them.

use jiff::Timestamp;
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::base::schema::TimeSchema;
use omnium_core::model::refusal::Refusal;
use omnium_core::named_enum;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Access, token};
use crate::db::{Row, WriteDb, params};
use crate::{Page, Paging};

named_enum! {
    pub enum AccessEvent {
        UserAdded = "user_added",
        UserChanged = "user_changed",
        TokenCreated = "token_created",
        TokenRevoked = "token_revoked",
        AddressShutOut = "address_shut_out",
    }
}

/// One change to a user or a token, or one address that was shut out.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AccessEntry {
    pub id: i64,
    #[schemars(with = "TimeSchema")]
    pub time: Timestamp,
    pub by: String,
    #[serde(rename = "type")]
    pub event: AccessEvent,
    /// The name of the user, or the id of the token, that the entry is about.
    pub subject: String,
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub details: Value,
}

impl AccessEntry {
    /// Describes the entry's details in a few words.
    pub fn summary(&self) -> String {
        let details = &self.details;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let mut parts = Vec::from_iter(text(&details["new"]["role"]));
        for (competition, role) in details["new"]["competitions"].as_object().into_iter().flatten() {
            parts.extend(text(role).map(|role| format!("{role} in {competition}")));
        }
        if details["new"]["disabled"] == true {
            parts.push("disabled".to_owned());
        }
        if details["new_password"] == true {
            parts.push("new password".to_owned());
        }
        for name in ["user", "source", "client", "address", "reason"] {
            parts.extend(text(&details[name]).map(|value| format!("{name} {value}")));
        }
        parts.join(", ")
    }
}

/// Adds an entry to the access log, and raises the access counter. Raising it locks a row, which puts the entries of
/// two writers in order.
pub(crate) fn append(
    db: &mut WriteDb<'_>,
    now: Timestamp,
    by: &impl ToString,
    event: AccessEvent,
    subject: &str,
    details: Value,
) -> StoreResult<()> {
    token::raise_access_counter(db)?;
    let id = db.number("SELECT max(id) FROM access_log", Vec::new())? + 1;
    db.write(
        "INSERT INTO access_log (id, time, sender, type, subject, details) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        params![id, now, by.to_string(), event.name(), subject, to_json(&details)],
    )
}

fn entry(row: &Row) -> StoreResult<AccessEntry> {
    Ok(AccessEntry {
        id: row.int(0)?,
        time: row.time(1)?,
        by: row.string(2)?,
        event: row.named(3, AccessEvent::parse)?,
        subject: row.string(4)?,
        details: row.json(5)?,
    })
}

impl Access<'_> {
    /// Lists the access log, oldest first.
    pub fn access_log(&self, paging: &Paging) -> Result<Page<AccessEntry>, Refusal> {
        let sql = "SELECT id, time, sender, type, subject, details FROM access_log WHERE id > ?1 ORDER BY id LIMIT ?2";
        self.engine.read_global(|db| {
            let rows = db.query(sql, params![paging.after_number()?, paging.fetch_limit()])?;
            Ok(paging.page(rows.iter().map(entry).collect::<StoreResult<_>>()?, |entry| entry.id.to_string()))
        })
    }

    /// Lists the last entries of the access log, newest first.
    pub fn newest_access_entries(&self, limit: usize) -> Result<Vec<AccessEntry>, Refusal> {
        let sql = "SELECT id, time, sender, type, subject, details FROM access_log ORDER BY id DESC LIMIT ?1";
        self.engine
            .read_global(|db| Ok(db.query(sql, params![limit])?.iter().map(entry).collect::<StoreResult<_>>()?))
    }
}
