//! A line for each published record, to join names and to search by. Each use brings it up to the log's number.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use omnium_core::Seq;
use omnium_core::base::error::StoreResult;
use omnium_core::base::text::slug;
use omnium_core::model::field::{BuiltinField, Status};
use omnium_core::model::id::{Kind, RecordRef};
use omnium_core::model::record::{Affiliations, Published, ResultStatus};
use omnium_core::state::store::State;
use omnium_engine::{ReadTxn, lock};

const RECORDS_AT_A_TIME: usize = 1_000;
const MAX_WORDS: usize = 8;

pub(super) struct IndexEntry {
    pub record: RecordRef,
    pub name: Option<Box<str>>,
    pub sport: Option<Box<str>>,
    pub event: Option<Box<str>>,
    pub org: Option<Box<str>>,
    pub day: Option<Date>,
    pub start: Option<Timestamp>,
    pub status: Option<Status>,
    pub result_status: ResultStatus,
    pub is_team: bool,
    /// Of a fixture.
    pub competitors: Box<[Box<str>]>,
    pub held: Affiliations,
    /// Its own texts, folded.
    words: Box<str>,
}

#[derive(Default)]
pub(super) struct SearchIndex {
    seq: Seq,
    zone: Option<TimeZone>,
    /// By kind and id.
    lines: [HashMap<Box<str>, IndexEntry>; 4],
}

#[derive(Default)]
pub(super) struct SearchIndexes(Mutex<HashMap<String, Arc<RwLock<SearchIndex>>>>);

pub(super) fn reading(search_index: &RwLock<SearchIndex>) -> RwLockReadGuard<'_, SearchIndex> {
    search_index.read().unwrap_or_else(PoisonError::into_inner)
}

impl SearchIndexes {
    /// At least as new as the view.
    pub fn of(&self, txn: &mut ReadTxn<'_>) -> StoreResult<Arc<RwLock<SearchIndex>>> {
        let search_index = lock(&self.0).entry(txn.settings().code.clone()).or_default().clone();
        if reading(&search_index).seq < txn.seq() {
            search_index.write().unwrap_or_else(PoisonError::into_inner).catch_up(txn)?;
        }
        Ok(search_index)
    }
}

impl IndexEntry {
    fn of(record: &RecordRef, published: &Published, zone: &TimeZone) -> Self {
        let text = |field| published.text(field).map(Box::from);
        let texts = [BuiltinField::Name, BuiltinField::Sport, BuiltinField::Stage, BuiltinField::Venue]
            .map(|field| published.text(field).unwrap_or_default());
        let mut competitors: Vec<Box<str>> = Vec::new();
        if record.kind == Kind::Fixture {
            let mut listed = HashSet::new();
            let ids = published.competitor_rows().filter_map(|row| row["competitor"].as_str());
            competitors.extend(ids.filter(|id| listed.insert(*id)).map(Box::from));
        }
        Self {
            record: record.clone(),
            name: text(BuiltinField::Name),
            sport: text(BuiltinField::Sport),
            event: text(BuiltinField::Event),
            org: text(BuiltinField::Org),
            day: published.day(zone),
            start: published.start(),
            status: published.status(),
            result_status: published.result_status(),
            is_team: published.text(BuiltinField::Type) == Some("team")
                || !published.get(BuiltinField::Members).is_null(),
            competitors: competitors.into(),
            held: published.frozen_affiliations.clone(),
            words: slug(&format!("- {} {}", record.id, texts.join(" "))).into(),
        }
    }

    pub fn id(&self) -> &str {
        self.record.id.as_str()
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.id())
    }

    pub fn is_live(&self) -> bool {
        matches!(self.status, Some(Status::Live | Status::Interrupted))
    }

    /// Its place in a schedule. What has no day comes last.
    pub fn turn(&self) -> (Date, Timestamp, &str) {
        (self.day.unwrap_or(Date::MAX), self.start.unwrap_or(Timestamp::MAX), self.id())
    }

    /// A search for "men" must not find the women.
    fn has(&self, word: &str) -> bool {
        self.words.match_indices(word).any(|(at, _)| at == 0 || self.words.as_bytes()[at - 1] == b'-')
    }
}

impl SearchIndex {
    fn catch_up(&mut self, txn: &mut ReadTxn<'_>) -> StoreResult<()> {
        let zone = txn.settings().timezone.clone();
        if self.seq >= txn.seq() {
            return Ok(());
        }
        let records = if self.zone.as_ref() == Some(&zone) {
            txn.published_since(self.seq)?
        } else {
            Kind::ALL.iter().map(|kind| txn.records(*kind)).collect::<StoreResult<Vec<_>>>()?.concat()
        };
        for records in records.chunks(RECORDS_AT_A_TIME) {
            for (record, published) in records.iter().zip(txn.published(records)?) {
                let lines = &mut self.lines[record.kind as usize];
                let id = record.id.as_str();
                match published {
                    Some(published) => lines.insert(id.into(), IndexEntry::of(record, &published, &zone)),
                    None => lines.remove(id),
                };
            }
        }
        self.seq = txn.seq();
        self.zone = Some(zone);
        Ok(())
    }

    pub fn get(&self, kind: Kind, id: &str) -> Option<&IndexEntry> {
        self.lines[kind as usize].get(id)
    }

    pub fn name<'a>(&'a self, kind: Kind, id: &'a str) -> &'a str {
        self.get(kind, id).map_or(id, IndexEntry::name)
    }

    /// In no order.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &IndexEntry> {
        self.lines[kind as usize].values()
    }

    /// The org that a competitor counts for in a result that holds `held`.
    pub fn org_in<'a>(&'a self, held: &'a Affiliations, participant: &str) -> Option<&'a str> {
        match held.orgs.iter().find(|(who, _)| who.as_str() == participant) {
            Some((_, org)) => Some(org.as_str()),
            None => self.get(Kind::Participant, participant)?.org.as_deref(),
        }
    }

    /// Those in which each word starts one of their own, or of their event, org or competitors, whatever the accents.
    pub fn search(&self, kind: Kind, text: &str) -> Vec<&IndexEntry> {
        let mut found: Vec<&IndexEntry> = self.all(kind).collect();
        for word in slug(text).split('-').filter(|word| !["", "v", "vs"].contains(word)).take(MAX_WORDS) {
            let having = |kind, by: &dyn Fn(&IndexEntry) -> bool| -> HashSet<&str> {
                self.all(kind).filter(|line| line.has(word) || by(line)).map(IndexEntry::id).collect()
            };
            let orgs = having(Kind::Org, &|_| false);
            let events = having(Kind::Event, &|_| false);
            let is_of_org = |line: &IndexEntry| line.org.as_deref().is_some_and(|org| orgs.contains(org));
            let competitors =
                if kind == Kind::Fixture { having(Kind::Participant, &is_of_org) } else { HashSet::new() };
            found.retain(|line| {
                line.has(word)
                    || is_of_org(line)
                    || line.event.as_deref().is_some_and(|event| events.contains(event))
                    || line.competitors.iter().any(|competitor| competitors.contains(&**competitor))
            });
        }
        found
    }
}
