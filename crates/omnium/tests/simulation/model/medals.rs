//! The event's medals follow from its final.

use super::fixture::Fixture;
use crate::step::{COMPETITORS, Fields, Path};

/// The medal of each competitor that has one.
pub fn awarded_by(fixture: &Fixture) -> Fields {
    let value = |field| fixture.value(Path::Field(field));
    if !fixture.is_published() || value("status") != "finished" || value("event").is_null() {
        return Fields::new();
    }
    let medal = |competitor| {
        let rank = value("result")[competitor]["rank"].as_u64()?;
        Some((competitor, value("awards").get(rank as usize - 1)?.clone()))
    };
    COMPETITORS.into_iter().filter_map(medal).collect()
}
