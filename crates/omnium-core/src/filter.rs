//! Choosing records by day, sport, org, status, event or parent.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::fault::Fault;
use crate::field::{Known, Status};
use crate::id::{Id, Kind, RecordRef};
use crate::record::Published;
use crate::state::{Read, State};
use crate::tag::Tag;
use crate::text::quote;
use crate::{named_enum, value};

named_enum! {
    pub enum FilterName {
        Day = "day",
        Sport = "sport",
        Org = "org",
        Status = "status",
        Event = "event",
        Parent = "parent",
    }
}

impl FilterName {
    pub fn applies_to(self, kind: Kind) -> bool {
        match self {
            Self::Sport => matches!(kind, Kind::Fixture | Kind::Event),
            Self::Org => kind != Kind::Org,
            _ => kind == Kind::Fixture,
        }
    }

    pub fn help(self) -> &'static str {
        match self {
            Self::Day => "fixtures of this day, such as 2026-09-27",
            Self::Sport => "fixtures or events of this sport",
            Self::Org => "participants of this org, or the fixtures and events that they compete in",
            Self::Status => "fixtures with this status",
            Self::Event => "fixtures of this event",
            Self::Parent => "fixtures that hang under this one",
        }
    }
}

#[derive(Clone, Debug)]
enum Test {
    Day(Date),
    Status(Status),
    Sport(String),
    Refers(Known, RecordRef),
    CompetitorOf(RecordRef),
}

/// Tests that a record must all pass.
#[derive(Clone, Debug, Default)]
pub struct Filter(Vec<Test>);

impl Filter {
    pub fn add(&mut self, kind: Kind, name: FilterName, text: &str) -> Result<(), Fault> {
        if !name.applies_to(kind) {
            return Err(Fault::new(
                format!("{kind}s cannot be filtered by {name}"),
                format!("{name} chooses {}", name.help()),
            ));
        }
        let record = |kind| Id::parse(text).map(|id| RecordRef::new(kind, id));
        let not_a_day = |_| Fault::new(format!("{} is not a day", quote(text)), "write it like 2026-09-27");
        self.0.push(match name {
            FilterName::Day => Test::Day(text.parse().map_err(not_a_day)?),
            FilterName::Status => Test::Status(Status::read("status", text)?),
            FilterName::Sport => Test::Sport(value::sport(text)?),
            FilterName::Org if kind == Kind::Participant => Test::Refers(Known::Org, record(Kind::Org)?),
            FilterName::Org => Test::CompetitorOf(record(Kind::Org)?),
            FilterName::Event => Test::Refers(Known::Event, record(Kind::Event)?),
            FilterName::Parent => Test::Refers(Known::Parent, record(Kind::Fixture)?),
        });
        Ok(())
    }

    /// The records that may pass now, by id, from the index. `None` if there is no test.
    pub fn candidates(&self, state: &mut dyn State, kind: Kind) -> Read<Option<Vec<RecordRef>>> {
        let mut all: Option<BTreeSet<RecordRef>> = None;
        for test in &self.0 {
            let tags = match test {
                Test::Day(day) => vec![Tag::day(*day)],
                Test::Status(status) => vec![Tag::status(*status)],
                Test::Sport(sport) => vec![Tag::sport(sport)],
                Test::Refers(_, record) => vec![Tag::naming(record)],
                Test::CompetitorOf(org) => state
                    .with_any_tag(Kind::Participant, &[Tag::naming(org)])?
                    .iter()
                    .chain([org])
                    .map(Tag::naming)
                    .collect(),
            };
            let found = state.with_any_tag(kind, &tags)?.into_iter();
            all = Some(found.filter(|record| all.as_ref().is_none_or(|all| all.contains(record))).collect());
        }
        Ok(all.map(|all| all.into_iter().collect()))
    }

    /// `participants` gives records as they stood when this one did.
    pub fn passes(
        &self,
        published: &Published,
        zone: &TimeZone,
        mut participants: impl FnMut(&[RecordRef]) -> Read<Vec<Option<Arc<Published>>>>,
    ) -> Read<bool> {
        for test in &self.0 {
            let passes = match test {
                Test::Day(day) => published.day(zone) == Some(*day),
                Test::Status(status) => published.status() == Some(*status),
                Test::Sport(sport) => published.text(Known::Sport) == Some(sport),
                Test::Refers(field, record) => published.text(*field) == Some(record.id.as_str()),
                Test::CompetitorOf(org) => {
                    let competitors: Vec<RecordRef> = published.competitors().collect();
                    let own_orgs = participants(&competitors)?.into_iter().map(|competitor| competitor?.org());
                    competitors
                        .iter()
                        .zip(own_orgs)
                        .any(|(who, own)| published.held.org_of(who).or(own).as_ref() == Some(org))
                }
            };
            if !passes {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
