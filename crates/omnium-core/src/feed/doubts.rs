//! Names in the settings that no record has. They are valid, since the record may yet come, and are often slips.

use super::{Facet, Facets, FeedFile};
use crate::id::{Id, Kind, RecordRef};
use crate::settings::Settings;
use crate::state::{Read, State};
use crate::tag::Tag;
use crate::text::quote;

fn part(file: FeedFile) -> Facets {
    match file {
        FeedFile::Fixture(id) => vec![(Facet::Id, id.to_string())],
        FeedFile::Results(sport) => vec![(Facet::Sport, sport)],
        FeedFile::TeamMedals(org) | FeedFile::TeamResults(org) => vec![(Facet::Org, org.to_string())],
        FeedFile::Own(own) => own.part,
        _ => Vec::new(),
    }
}

fn is_known(state: &mut dyn State, facet: Facet, value: &str) -> Read<bool> {
    let kind = match facet {
        Facet::Day | Facet::Status => return Ok(true),
        Facet::Sport => return Ok(!state.tagged(&[Tag::sport(value)])?.concat().is_empty()),
        Facet::Id => Kind::Fixture,
        Facet::Event => Kind::Event,
        Facet::Org => Kind::Org,
    };
    let Ok(record) = Id::parse(value).map(|id| RecordRef::new(kind, id)) else { return Ok(false) };
    Ok(state.one_published(&record)?.is_some() || !state.tagged(&[Tag::naming(&record)])?.concat().is_empty())
}

/// None while there are no fixtures.
pub fn doubts(state: &mut dyn State, settings: &Settings) -> Read<Vec<String>> {
    let mut named = Vec::new();
    for destination in &settings.destinations {
        let files = destination.files.iter().filter_map(|pattern| settings.file(pattern.as_str()).ok());
        named.extend(files.flat_map(part).map(|one| (format!("destination {}", destination.code), one)));
    }
    for feed in &settings.feeds {
        named.extend(feed.filter.iter().map(|one| (format!("feed {}", feed.code), one.clone())));
    }
    let mut doubts = Vec::new();
    for (place, (facet, value)) in named {
        if !is_known(state, facet, &value)? {
            doubts.push(format!(
                "{place}: no record has the {facet} {} yet; check its spelling and letter case",
                quote(&value)
            ));
        }
    }
    doubts.dedup();
    Ok(if doubts.is_empty() || state.records(Kind::Fixture)?.is_empty() { Vec::new() } else { doubts })
}
