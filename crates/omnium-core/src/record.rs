//! A record as omnium publishes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::field::{Field, Known, Status};
use crate::id::{Id, Kind, RecordRef};
use crate::{Seq, list, named_enum};

named_enum! {
    pub enum ResultStatus {
        None = "none",
        Live = "live",
        Unofficial = "unofficial",
        Official = "official",
        Protested = "protested",
    }
}

/// Where the result of a fixture, or the medals of an event, stand.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResultMarks {
    pub result_status: ResultStatus,
    pub version: u64,
    pub correction: bool,
}

impl ResultMarks {
    pub(crate) const NAMES: [&str; 3] = ["result_status", "version", "correction"];

    pub(crate) fn members(self) -> [(&'static str, Value); 3] {
        let [status, version, correction] = Self::NAMES;
        [
            (status, self.result_status.name().into()),
            (version, self.version.into()),
            (correction, self.correction.into()),
        ]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// The log number of the last published change.
    pub revision: Seq,
    /// Empty fields are left out.
    pub fields: BTreeMap<Field, Arc<Value>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marks: Option<ResultMarks>,
}

impl Published {
    /// `Null` for an empty field.
    pub fn value(&self, field: &Field) -> &Value {
        self.fields.get(field).map_or(&Value::Null, Arc::as_ref)
    }

    pub fn get(&self, field: Known) -> &Value {
        self.value(&field.into())
    }

    pub fn text(&self, field: Known) -> Option<&str> {
        self.get(field).as_str()
    }

    pub fn rows(&self, field: Known) -> &[Value] {
        list::rows(self.get(field))
    }

    pub fn status(&self) -> Option<Status> {
        self.text(Known::Status).and_then(Status::parse)
    }

    pub fn result_status(&self) -> ResultStatus {
        self.marks.map_or(ResultStatus::None, |marks| marks.result_status)
    }

    pub fn start(&self) -> Option<Timestamp> {
        self.text(Known::Start)?.parse().ok()
    }

    /// The stated day, or else the day of the start in the competition's zone.
    pub fn day(&self, zone: &TimeZone) -> Option<Date> {
        match self.text(Known::Day) {
            Some(day) => day.parse().ok(),
            None => Some(zone.to_datetime(self.start()?).date()),
        }
    }

    pub fn event(&self) -> Option<RecordRef> {
        RecordRef::in_value(Kind::Event, self.get(Known::Event))
    }

    pub fn org(&self) -> Option<RecordRef> {
        RecordRef::in_value(Kind::Org, self.get(Known::Org))
    }

    /// Every row of a side, entry, result or medal.
    pub fn competitor_rows(&self) -> impl Iterator<Item = &Value> {
        [Known::Sides, Known::Entries, Known::Result, Known::Medals].into_iter().flat_map(|field| self.rows(field))
    }

    pub fn competitors(&self) -> impl Iterator<Item = RecordRef> {
        self.competitor_rows().filter_map(competitor)
    }

    /// The form that the API and `show` give: that of a native row.
    pub fn to_json(&self, id: &Id) -> Map<String, Value> {
        let mut json = Map::new();
        json.insert("id".to_owned(), id.as_str().into());
        json.insert("revision".to_owned(), self.revision.into());
        let mut extra = Map::new();
        for (field, value) in &self.fields {
            match field {
                Field::Known(known) => json.insert(known.to_string(), Value::clone(value)),
                Field::Extra(name) => extra.insert(name.to_string(), Value::clone(value)),
            };
        }
        if !extra.is_empty() {
            json.insert("extra".to_owned(), Value::Object(extra));
        }
        json.extend(
            self.marks.into_iter().flat_map(ResultMarks::members).map(|(name, value)| (name.to_owned(), value)),
        );
        json
    }
}

pub(crate) fn competitor(row: &Value) -> Option<RecordRef> {
    RecordRef::in_value(Kind::Participant, &row["competitor"])
}

pub(crate) fn members(list: &Value) -> impl Iterator<Item = RecordRef> {
    list::rows(list).iter().filter_map(|id| RecordRef::in_value(Kind::Participant, id))
}
