//! Names in the settings that no record has. They are valid, since the record may yet come, and are often slips.

use crate::base::error::StoreResult;
use crate::base::text::quote;
use crate::model::id::{Id, Kind, RecordRef};
use crate::settings::facet::{Facet, Facets};
use crate::settings::file_name::FeedFile;
use crate::settings::{Feed, Settings};
use crate::state::index_key::IndexKey;
use crate::state::store::State;

/// A place in the settings, and the value that it names.
type Named = (String, (Facet, String));

fn part(file: FeedFile) -> Facets {
    match file {
        FeedFile::Fixture(id) => vec![(Facet::Id, id.to_string())],
        FeedFile::Results(sport) => vec![(Facet::Sport, sport)],
        FeedFile::TeamMedals(org) | FeedFile::TeamResults(org) => vec![(Facet::Org, org.to_string())],
        FeedFile::Standings(event) => vec![(Facet::Event, event.to_string())],
        FeedFile::Own(own) => own.part,
        _ => Vec::new(),
    }
}

fn is_known(state: &mut dyn State, facet: Facet, value: &str) -> StoreResult<bool> {
    let kind = match facet {
        Facet::Day | Facet::Status => return Ok(true),
        Facet::Sport => return Ok(!state.indexed(&[IndexKey::sport(value)])?.concat().is_empty()),
        Facet::Id => Kind::Fixture,
        Facet::Event => Kind::Event,
        Facet::Org => Kind::Org,
    };
    let Ok(record) = Id::parse(value).map(|id| RecordRef::new(kind, id)) else { return Ok(false) };
    Ok(state.one_published(&record)?.is_some() || !state.indexed(&[IndexKey::naming(&record)])?.concat().is_empty())
}

/// None while there are no fixtures.
pub fn lint(state: &mut dyn State, settings: &Settings) -> StoreResult<Vec<String>> {
    let mut named = Vec::new();
    for destination in &settings.destinations {
        let files = destination.files.iter().filter_map(|pattern| settings.file(pattern.as_str()).ok());
        named.extend(files.flat_map(part).map(|one| (format!("destination {}", destination.code), one)));
    }
    named.extend(settings.feeds.iter().flat_map(|feed| named_in(feed)));
    unknown(state, named)
}

pub fn lint_feed(state: &mut dyn State, feed: &Feed) -> StoreResult<Vec<String>> {
    unknown(state, named_in(feed))
}

fn named_in(feed: &Feed) -> Vec<Named> {
    feed.filter.iter().map(|one| (format!("feed {}", feed.code), one.clone())).collect()
}

fn unknown(state: &mut dyn State, named: Vec<Named>) -> StoreResult<Vec<String>> {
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
