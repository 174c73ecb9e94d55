//! Combines the medal lists of siblings. They add up by competitor, as far as each colour has room.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::combine::{Combined, Speaker};
use crate::model::field::{BuiltinField, Field, Medal};
use crate::model::keyed_list;
use crate::model::record::Published;
use crate::model::rows::MedalRow;
use crate::state::siblings::{DroppedMedal, MedalPlaces, Sibling, SiblingName, Siblings};

impl Default for MedalPlaces {
    fn default() -> Self {
        Self([1, 1, 2])
    }
}

impl MedalPlaces {
    /// Counts the places in the `awards` of an event's fixtures. A colour that none of them awards keeps its default.
    pub(crate) fn awarded_by<'a>(fixtures: impl Iterator<Item = &'a Published>) -> Self {
        let awards: Vec<&Value> = fixtures.flat_map(|fixture| fixture.rows(BuiltinField::Awards)).collect();
        let mut places = Self::default();
        for medal in Medal::ALL {
            let count = awards.iter().filter(|award| **award == medal.name()).count();
            if count > 0 {
                places.0[*medal as usize] = count;
            }
        }
        places
    }
}

fn holder_of(row: MedalRow<'_>) -> Option<(&str, Medal)> {
    Some((row.competitor()?, row.medal()?))
}

/// Lists each competitor in a list of medals, with their medal.
pub(super) fn holders(medals: &Value) -> BTreeSet<(&str, Medal)> {
    MedalRow::all(medals).filter_map(holder_of).collect()
}

fn medals_of(sibling: &Sibling) -> BTreeSet<(&str, Medal)> {
    sibling.source_values.get(&BuiltinField::Medals.into()).map(holders).unwrap_or_default()
}

impl Sibling {
    fn dropped(&self, competitor: &str, medal: Medal) -> Option<&DroppedMedal> {
        self.dropped_medals.iter().find(|dropped| dropped.competitor == competitor && dropped.medal == medal)
    }

    /// Whether `medals` has one that this sibling has stopped listing.
    pub(crate) fn has_dropped_any_of(&self, medals: &Value) -> bool {
        holders(medals).iter().any(|(competitor, medal)| self.dropped(competitor, *medal).is_some())
    }
}

impl Siblings {
    /// Notes the medals that a sibling has stopped listing. `old` is that sibling before its change, and `earlier` is
    /// all the siblings then.
    pub(super) fn note_dropped_medals(&mut self, name: &SiblingName, old: &Sibling, earlier: &Self) {
        let combined = earlier.combined_of_all(&BuiltinField::Medals.into());
        let known = combined.as_ref().map(|combined| holders(&combined.value)).unwrap_or_default();
        let Some(sibling) = self.all.get_mut(name) else { return };
        let listed = medals_of(sibling);

        let mut dropped = sibling.dropped_medals.clone();
        dropped.retain(|one| !listed.contains(&(one.competitor.as_str(), one.medal)));
        for (competitor, medal) in medals_of(old).difference(&listed) {
            let is_replaced = listed.difference(&known).any(|(_, colour)| colour == medal);
            dropped.push(DroppedMedal { competitor: (*competitor).to_owned(), medal: *medal, is_replaced });
        }
        sibling.dropped_medals = dropped;
    }
}

/// Combines lists of medals: the holder's, then each of the others' medals that has room. A sibling agrees if all of
/// its medals are there.
pub(super) fn combine<'a>(speakers: &[Speaker<'a>], MedalPlaces(places): MedalPlaces) -> Combined<'a> {
    let field = Field::from(BuiltinField::Medals);
    let mut combined = Combined::of(&speakers[0]);
    let mut rows = keyed_list::rows(speakers[0].value).to_vec();
    for (index, speaker) in speakers.iter().enumerate().skip(1).filter(|(_, speaker)| speaker.value.is_array()) {
        let own = holders(speaker.value);
        let mut agrees = true;
        for row in MedalRow::all(speaker.value) {
            let Some((competitor, medal)) = holder_of(row) else { continue };
            if let Some(existing) = rows.iter_mut().find(|existing| MedalRow(existing).competitor() == Some(competitor))
            {
                if MedalRow(existing).medal() == Some(medal) {
                    keyed_list::fill_row(&field, existing, row.0);
                } else {
                    agrees = false;
                }
                continue;
            }
            // One list that shares a colour out says itself that the colour has room for that many.
            let room = places[medal as usize].max(own.iter().filter(|(_, colour)| *colour == medal).count());
            let has_room = rows.iter().filter(|existing| MedalRow(existing).medal() == Some(medal)).count() < room;
            let is_replaced = speakers[..index]
                .iter()
                .any(|ahead| ahead.sibling.dropped(competitor, medal).is_some_and(|dropped| dropped.is_replaced));
            let is_outdated = speaker.sibling.is_unlisted
                && speakers
                    .iter()
                    .any(|other| !other.sibling.is_unlisted && other.sibling.dropped(competitor, medal).is_some());
            if has_room && !is_replaced && !is_outdated && !is_an_older_podium(speaker, &speakers[0]) {
                rows.push(row.0.clone());
            } else {
                agrees = false;
            }
        }
        if agrees {
            combined.agreeing.push(speaker.name);
        }
    }
    rows.sort_by_key(|row| holder_of(MedalRow(row)).map(|(_, medal)| medal));
    combined.value = Arc::new(rows.into());
    combined
}

/// Whether both siblings list every colour, and the holder's list is the later or the official one. A bronze that
/// differs is then no second bronze.
fn is_an_older_podium(speaker: &Speaker<'_>, holder: &Speaker<'_>) -> bool {
    let is_whole = |speaker: &Speaker<'_>| {
        let held = holders(speaker.value);
        Medal::ALL.iter().all(|medal| held.iter().any(|(_, colour)| colour == medal))
    };
    let is_older = speaker.sibling.is_unlisted
        || (holder.sibling.source_values.official && !speaker.sibling.source_values.official);
    is_older && is_whole(speaker) && is_whole(holder)
}
