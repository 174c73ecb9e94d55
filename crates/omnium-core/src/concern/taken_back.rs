//! A medal that a source has taken back. The alert lasts until the medal is there again, or a person dismisses it.

use serde_json::{Value, json};

use super::{Cause, brief};
use crate::alert::{Alert, AlertKind, Concern};
use crate::digest::Digest;
use crate::field::{Known, Medal};
use crate::id::{Kind, RecordRef};
use crate::resolve::Resolution;
use crate::sheet::Sheet;
use crate::{derive, list};

const CAUSE: &str = "medal_taken_back";

fn published(sheet: &Sheet, field: Known) -> &Value {
    sheet.published.as_ref().map_or(&Value::Null, |published| published.get(field))
}

pub(super) fn concern(
    record: &RecordRef,
    sheet: &Sheet,
    resolution: &Resolution,
    cause: Cause<'_>,
) -> Option<(String, Concern)> {
    let open = sheet.concerns.get(CAUSE).map(|concern| &concern.alert.details);
    let earlier = open.and_then(|details| details.get("was")).unwrap_or(&Value::Null);
    let (was, what) = match record.kind {
        Kind::Event => of_event(earlier, sheet, cause)?,
        Kind::Org => of_org(earlier, sheet, resolution, cause)?,
        Kind::Fixture | Kind::Participant => return None,
    };
    let first_source = open.and_then(|details| details.get("source")?.as_str());
    let source = cause.speaker.filter(|_| was != *earlier).map(|source| source.as_str()).or(first_source)?;
    let text = format!("{source} has taken medals back in {record}: {what}. Dismiss this if that is right");
    let alert = Alert::new(AlertKind::MedalTakenBack, text, cause.now).with("source", source).with("was", was.clone());
    Some((CAUSE.to_owned(), Concern { alert, about: Digest::of(&was) }))
}

/// The medals that are missing, and those in words. `earlier` are the ones that the open alert has.
fn of_event(earlier: &Value, sheet: &Sheet, cause: Cause<'_>) -> Option<(Value, String)> {
    let mut lost = derive::medals_in(earlier);
    if cause.speaker.is_some() {
        lost.extend(derive::medals_in(published(cause.before, Known::Medals)));
    }
    let held = derive::medals_in(published(sheet, Known::Medals));
    lost.retain(|medal| !held.contains(medal));
    let rows: Value = lost.iter().map(|(who, medal)| json!({"competitor": who.id, "medal": medal})).collect();
    let words: Vec<String> = lost.iter().map(|(who, medal)| format!("{} no longer has {medal}", who.id)).collect();
    if list::rows(&rows).is_empty() { None } else { Some((rows, words.join(", and "))) }
}

/// The tally that a stated one has fallen from, and that in words. A counted one falls only with an event's medals.
fn of_org(earlier: &Value, sheet: &Sheet, resolution: &Resolution, cause: Cause<'_>) -> Option<(Value, String)> {
    let count = |tally: &Value, medal: &Medal| tally[medal.name()].as_u64().unwrap_or(0);
    let tally = published(sheet, Known::Tally);
    let is_lower_than = |other: &Value| Medal::ALL.iter().any(|medal| count(tally, medal) < count(other, medal));
    let last = published(cause.before, Known::Tally);
    let stated = |sheet: &Sheet| sheet.sources.get(cause.speaker?)?.get(&Known::Tally.into()).cloned();
    let is_counted = resolution.winners.get(&Known::Tally.into()).is_none_or(|winner| winner.source.is_derived());
    let is_stated =
        stated(cause.before) != stated(sheet) && (!is_counted || stated(cause.before).as_ref() == Some(last));

    let was = match is_stated && is_lower_than(last) {
        true => last,
        false if is_lower_than(earlier) => earlier,
        false => return None,
    };
    Some((was.clone(), format!("its tally was {}, and is {}", brief(was), brief(tally))))
}
