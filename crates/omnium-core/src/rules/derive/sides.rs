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
use crate::rules::resolve;
use crate::rules::resolve::Resolution;
use crate::state::record_state::RecordState;
use crate::state::store::State;

/// The sides of the highest source that says where any of them comes from.
pub(crate) fn plan(record_state: &RecordState, resolution: &Resolution) -> Option<Arc<Value>> {
    let field = BuiltinField::Sides.into();
    let is_plan = |sides: &Value| keyed_list::rows(sides).iter().any(|side| Place::of(side).is_some());
    Some(resolve::stated(record_state, &field, resolution.ranking(&field), is_plan)?.value)
}

/// Those who share a place fill it only if the fixture has room for them all.
fn holder<'a>(order: &'a Placings, place: &Place, all: &[Option<Place>]) -> Option<&'a Value> {
    let mut first = 1;
    for level in order {
        let covered = first..first + level.len();
        if covered.contains(&place.number) {
            let is_taken = |number| all.contains(&Some(Place { number, ..place.clone() }));
            return level.get(place.number - first).filter(|_| covered.into_iter().all(is_taken));
        }
        first = covered.end;
    }
    None
}

fn fill(side: &mut Value, place: &Place, competitor: &Value) {
    let Some(members) = side.as_object_mut().filter(|members| members.get("competitor") != Some(competitor)) else {
        return;
    };
    if let (Origin::Fixture(fixture), false) = (&place.origin, members.contains_key("from")) {
        members.insert("from".to_owned(), fixture.id.as_str().into());
        members.insert("take".to_owned(), if place.number == 1 { "winner" } else { "loser" }.into());
    }
    if members.insert("competitor".to_owned(), competitor.clone()).is_some() {
        members.retain(|name, _| name != "bib" && name != "members");
    }
    members.shift_remove("label");
    keyed_list::order_members(&SIDE, members);
}

impl FixtureDerivation<'_> {
    /// While a side is open, those that the plan names stay. Once it names all, this is a second opinion on them.
    pub(crate) fn sides(
        &self,
        state: &mut dyn State,
        record_state: &RecordState,
        resolution: &Resolution,
        findings: &mut Findings,
    ) -> StoreResult<Option<Value>> {
        let Some(plan) = plan(record_state, resolution) else { return Ok(None) };
        let event = RecordRef::in_value(Kind::Event, resolution.value(&BuiltinField::Event.into()));
        let is_open = Place::any_open(&plan);
        let mut sides = keyed_list::rows(&plan).to_vec();
        let places: Vec<Option<Place>> = sides.iter().map(Place::of).collect();
        let mut orders = Vec::<(&Origin, Placings)>::new();
        let mut moved = Vec::new();
        let mut is_filled = false;
        for (side, place) in sides.iter_mut().zip(&places).filter(|(side, _)| !is_open || side["competitor"].is_null())
        {
            let Some(place) = place else { continue };
            if orders.last().is_none_or(|(origin, _)| **origin != place.origin) {
                orders
                    .push((&place.origin, places::order(state, &self.settings.sports, event.as_ref(), &place.origin)?));
            }
            let now = orders.last().and_then(|(_, order)| holder(order, place, &places));
            if let (Origin::Fixture(origin), None, true) = (&place.origin, now, is_open)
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
            let held = self.held(record_state, place).filter(|_| is_open);
            if let Some(held) = held.filter(|held| Some(*held) != now) {
                let name = |who: Option<&Value>| who.and_then(Value::as_str).unwrap_or("nobody yet").to_owned();
                moved.push(format!("{} in place of {}", name(now), name(Some(held))));
            }
            if let Some(competitor) = held.or(now) {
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
        let has_twins = keyed_list::by_key(&BuiltinField::Sides.into(), &sides).len() < places.len();
        Ok((is_filled && !has_twins).then_some(sides))
    }

    /// Who has the place in a fixture that has started.
    fn held<'a>(&self, record_state: &'a RecordState, place: &Place) -> Option<&'a Value> {
        let status = self.before.published.as_ref().filter(|_| !self.follows_anyway)?.status()?;
        let has_started = matches!(status, Status::Live | Status::Interrupted | Status::Finished | Status::Abandoned);
        let sides = keyed_list::rows(super::source_values(record_state, BuiltinField::Sides).filter(|_| has_started)?);
        sides.iter().find(|side| Place::of(side).as_ref() == Some(place))?.get("competitor")
    }
}
