//! The index over records. A record's tags follow from its sheet, and every query is "the records with this tag".

use compact_str::{CompactString, format_compact};
use jiff::civil::Date;

use crate::base::folded_name::FoldedName;
use crate::base::text::joined;
use crate::model::field::Status;
use crate::model::id::{Kind, RecordRef};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IndexKey(CompactString);

impl IndexKey {
    pub fn day(day: Date) -> Self {
        Self(format_compact!("day/{day}"))
    }

    pub fn sport(sport: &str) -> Self {
        Self(joined(&["sport/", sport]))
    }

    pub fn status(status: Status) -> Self {
        Self(joined(&["status/", status.name()]))
    }

    /// Records that hold this one's id.
    pub fn naming(record: &RecordRef) -> Self {
        Self::naming_id(record.kind, record.id.as_str())
    }

    pub(crate) fn naming_id(kind: Kind, id: &str) -> Self {
        Self(joined(&[kind.name(), "/", id]))
    }

    /// Fixtures that give medals in this event.
    pub fn awarding(event: &RecordRef) -> Self {
        Self(format_compact!("awards/{}", event.id))
    }

    /// Fixtures that take a side from this one.
    pub(crate) fn fed_by(fixture: &RecordRef) -> Self {
        Self(joined(&["fed/", fixture.id.as_str()]))
    }

    /// Fixtures that take a side from a stage, or that are heats of it and qualify.
    pub(crate) fn fed_by_stage(event: &RecordRef, stage: &str) -> Self {
        Self(format_compact!("fed/{}/{stage}", event.id))
    }

    pub fn with_medals() -> Self {
        Self("medals".into())
    }

    pub fn with_tally() -> Self {
        Self("tally".into())
    }

    pub fn overridden() -> Self {
        Self("overridden".into())
    }

    pub fn corrected() -> Self {
        Self("corrected".into())
    }

    pub fn awaiting_approval() -> Self {
        Self("awaiting-approval".into())
    }

    /// Records under whose ids a source names this one, if what they say is shown elsewhere or with other ids.
    pub(crate) fn using(record: &RecordRef) -> Self {
        Self(format_compact!("uses/{record}"))
    }

    pub(crate) fn named(name: &FoldedName) -> Self {
        Self(format_compact!("name/{}", name.text()))
    }

    pub(crate) fn with_stem(stem: &str) -> Self {
        Self(format_compact!("stem/{stem}"))
    }

    pub(crate) fn hidden() -> Self {
        Self("hidden".into())
    }

    pub(crate) fn merged() -> Self {
        Self("merged".into())
    }

    pub fn to_review() -> Self {
        Self("review".into())
    }

    pub fn from_stored(text: String) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
