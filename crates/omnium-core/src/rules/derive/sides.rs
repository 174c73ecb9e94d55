//! Fills in the sides that other fixtures decide.

use std::sync::Arc;

use serde_json::{Value, json};

use super::fixture::{Findings, FixtureDerivation};
use super::places;
use super::places::Placings;
use crate::base::error::StoreResult;
use crate::model::alert::AlertKind;
use crate::model::field::{BuiltinField, SIDE, Status};
use crate::model::id::{Kind, RecordRef};
use crate::model::keyed_list;
use crate::model::place::{Origin, Place};
use crate::model::rows::SideRow;
use crate::rules::resolve;
use crate::rules::resolve::Resolution;
use crate::state::record_state::RecordState;
use crate::state::store::State;

/// The sides of the highest source that says where any of them comes from.
pub(crate) fn planned_sides(record_state: &RecordState, resolution: &Resolution) -> Option<Arc<Value>> {
    let field = BuiltinField::Sides.into();
    let is_plan = |sides: &Value| keyed_list::rows(sides).iter().any(|side| Place::of(side).is_some());
    Some(resolve::stated_winner(record_state, &field, resolution.ranking(&field), is_plan)?.value)
}

/// Finds the competitor who takes `place`. Competitors who share a place fill it only if the fixture has room for them
/// all; `all` is the places that its sides take.
fn holder<'a>(placings: &'a Placings, place: &Place, all: &[Option<Place>]) -> Option<&'a str> {
    let mut first = 1;
    for level in placings {
        let covered = first..first + level.len();
        if covered.contains(&place.number) {
            let is_taken = |number| all.contains(&Some(Place { number, ..place.clone() }));
            let has_room = covered.into_iter().all(is_taken);
            return if has_room { Some(&level[place.number - first]) } else { None };
        }
        first = covered.end;
    }
    None
}

/// Puts a competitor into a side. The label goes, and so do the bib and members of a competitor who is replaced.
fn fill(side: &mut Value, place: &Place, competitor: &str) {
    if SideRow(side).competitor() == Some(competitor) {
        return;
    }
    let names_origin = SideRow(side).origin_fixture().is_some();
    let Some(members) = side.as_object_mut() else { return };
    if !names_origin && let Origin::Fixture(fixture) = &place.origin {
        members.insert("from".to_owned(), fixture.id.as_str().into());
        members.insert("take".to_owned(), if place.number == 1 { "winner" } else { "loser" }.into());
    }
    if members.insert("competitor".to_owned(), competitor.into()).is_some() {
        members.retain(|name, _| name != "bib" && name != "members");
    }
    members.shift_remove("label");
    keyed_list::order_members(&SIDE, members);
}

impl FixtureDerivation<'_> {
    /// Derives the fixture's sides from the fixtures and stages that feed it. While any side is open, the competitors
    /// that the plan already names stay. Once the plan names them all, the derived sides are a second opinion on them.
    pub(crate) fn sides(
        &self,
        state: &mut dyn State,
        record_state: &RecordState,
        resolution: &Resolution,
        findings: &mut Findings,
    ) -> StoreResult<Option<Value>> {
        let Some(plan) = planned_sides(record_state, resolution) else { return Ok(None) };
        let event = RecordRef::in_value(Kind::Event, resolution.value(&BuiltinField::Event.into()));
        let is_open = Place::any_open(&plan);
        let mut sides = keyed_list::rows(&plan).to_vec();
        let places: Vec<Option<Place>> = sides.iter().map(Place::of).collect();
        let mut placings_by_origin = Vec::<(&Origin, Placings)>::new();
        let mut moved = Vec::new();
        let mut is_filled = false;
        for (side, place) in
            sides.iter_mut().zip(&places).filter(|(side, _)| !is_open || SideRow(side).competitor().is_none())
        {
            let Some(place) = place else { continue };
            if placings_by_origin.last().is_none_or(|(origin, _)| **origin != place.origin) {
                placings_by_origin.push((
                    &place.origin,
                    places::placings(state, &self.settings.sports, event.as_ref(), &place.origin)?,
                ));
            }
            let current = placings_by_origin.last().and_then(|(_, placings)| holder(placings, place, &places));
            if is_open
                && current.is_none()
                && let Origin::Fixture(origin) = &place.origin
                && let Some(fixture) = state.one_published(origin)?
                && fixture.status() == Some(Status::Finished)
            {
                let text = format!(
                    "{} takes place {} in {origin}, which is over and has nobody alone there",
                    self.record, place.number
                );
                findings.add(
                    &format!("open/{}", origin.id),
                    AlertKind::RuleBroken,
                    text + "; mend that result, or set the side",
                    None,
                );
            }
            let started_with = if is_open { self.competitor_at_start(record_state, place) } else { None };
            if let Some(started_with) = started_with
                && current != Some(started_with)
            {
                moved.push(format!("{} in place of {}", current.unwrap_or("nobody yet"), started_with));
            }
            if let Some(competitor) = started_with.or(current) {
                fill(side, place, competitor);
                is_filled = true;
            }
        }
        if !moved.is_empty() {
            let text =
                format!("{} has started, and the results that feed it now give {}", self.record, moved.join(", and "));
            let offer = json!({"type": "rederive", "record": self.record});
            findings.add("sides", AlertKind::SidesChanged, text, Some(offer));
        }
        let sides = Value::from(sides);
        let has_duplicates = keyed_list::by_key(&BuiltinField::Sides.into(), &sides).len() < places.len();
        Ok(if is_filled && !has_duplicates { Some(sides) } else { None })
    }

    /// The competitor whom `derived` has already put in `place`, if the fixture has started and so keeps its sides.
    fn competitor_at_start<'a>(&self, record_state: &'a RecordState, place: &Place) -> Option<&'a str> {
        let status = self.before.published.as_ref()?.status()?;
        let has_started = matches!(status, Status::Live | Status::Interrupted | Status::Finished | Status::Abandoned);
        if !has_started || self.follows_after_start {
            return None;
        }
        let sides = super::derived_value(record_state, BuiltinField::Sides)?;
        SideRow::all(sides).find(|side| Place::of(side.0).as_ref() == Some(place))?.competitor()
    }
}
