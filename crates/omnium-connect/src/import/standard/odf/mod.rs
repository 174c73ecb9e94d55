//! Reads the Olympic Data Feed: schedules, participants, results, medallists and the medal table.

mod codes;
mod competitor;
mod result;

use omnium_core::base::error::InputError;
use omnium_core::base::text::quote;
use omnium_core::decide::import::native_row::RowReader;
use omnium_core::formats::Lookup;
use omnium_core::model::id::{Kind, RecordRef};
use omnium_core::settings::Input;
use serde_json::{Value, json};

use super::{MessageRows, meaning};
use crate::import::format::xml::Element;
use crate::import::line::Unreadable;

const SUPPORTED_TYPES: &[&str] = &["DT_SCHEDULE", "DT_PARTIC", "DT_RESULT", "DT_MEDALLISTS", "DT_MEDALS"];

struct Message<'a> {
    root: &'a Element,
    /// The `Competition` element.
    body: &'a Element,
    /// Whether the message is an `_UPDATE`, which lists only what has changed.
    is_update: bool,
}

impl Message<'_> {
    /// Gives a row's `official` member: `Some(true)` for an official message, and else `None`, which says nothing.
    fn is_official(&self) -> Option<bool> {
        (self.root.get("ResultStatus") == Some("OFFICIAL")).then_some(true)
    }
}

pub(super) fn read(
    root: &Element,
    input: &Input,
    reader: &RowReader,
    lookup: &Lookup,
    output: &mut MessageRows,
) -> Result<(), Unreadable> {
    let at_root = |cause: String, hint: &str| Unreadable::new(Some(root.line), cause, hint);
    let written = root.get("DocumentType");
    let written = written.ok_or_else(|| at_root("OdfBody has no DocumentType".to_owned(), "check that it is whole"))?;
    let kind = written.trim_end_matches("_UPDATE");
    let message = Message { root, body: root.child("Competition"), is_update: kind != written };
    // A feed sends test messages and other types of message in the normal course, so they fail no run.
    let skip_reason = match root.get("FeedFlag") {
        Some(flag) if flag.eq_ignore_ascii_case("T") => Some("it is a test message (FeedFlag=\"T\")".to_owned()),
        _ if SUPPORTED_TYPES.contains(&kind) => None,
        _ => Some(format!("it is a {}, and not one of {}", quote(written), SUPPORTED_TYPES.join(", "))),
    };
    if input.complete && (message.is_update || skip_reason.is_some()) {
        let what = skip_reason.unwrap_or_else(|| format!("it is a {written}, which lists only what has changed"));
        let cause = format!("{what}, and {} is complete, so all else would be withdrawn", input.title);
        return Err(at_root(cause, "send it to an input without complete = true"));
    }
    if let Some(why) = skip_reason {
        output.remarks.warnings.push(format!("{why}, so nothing is taken from it"));
        return Ok(());
    }
    if let Some(version) = root.get("Version") {
        output.order.push(("source_number", version.into()));
    }
    let is_known =
        |code: &str| reader.parser.id(&code.into()).is_ok_and(|id| lookup(&RecordRef::new(Kind::Fixture, id), None));
    match kind {
        "DT_SCHEDULE" => {
            for unit in message.body.all("Unit") {
                schedule(unit, &is_known, output);
            }
        }
        "DT_PARTIC" => {
            for participant in message.body.all("Participant") {
                person(participant, output);
            }
        }
        "DT_RESULT" => result::read(&message, output),
        "DT_MEDALLISTS" => medallists(&message, output),
        _ => {
            for line in message.body.under(&["MedalStandings", "MedalsTable", "MedalLine"]) {
                tally(line, output);
            }
        }
    }
    Ok(())
}

/// Adds the fixture of one `Unit`, and its competitors. `is_known` says whether the competition has a unit's fixture.
fn schedule(unit: &Element, is_known: &dyn Fn(&str) -> bool, output: &mut MessageRows) {
    let code = unit.get("Code");
    if unit.get("ScheduleStatus") == Some("UNSCHEDULED") {
        // No row can take a record back, so a fixture that is published already loses its place in the schedule.
        if code.is_some_and(is_known) {
            output.add_once(
                unit,
                json!({"kind": "fixture", "key": code, "clear": ["start", "end", "start_text", "status"]}),
            );
        }
        return;
    }
    let venue = unit.child("VenueDescription");
    let starts = unit.under(&["StartList", "Start"]);
    let start_member = if unit.get("StartDate").is_some_and(|start| !start.contains('T')) { "day" } else { "start" };
    let fixture = json!({
        "kind": "fixture",
        "key": code,
        "sport": code.and_then(codes::sport),
        "event": code.and_then(codes::event),
        "name": in_english(unit, "ItemName"),
        (start_member): unit.get("StartDate"),
        "start_text": in_english(unit, "StartText"),
        "end": unit.get("EndDate").filter(|end| end.contains('T')),
        "venue": venue.get("VenueName").or(unit.get("Venue")),
        "location": venue.get("LocationName").or(unit.get("Location")),
        "sides": starts.iter().map(|start| competitor::side(start)).collect::<Value>(),
        "status": output.code("ScheduleStatus", codes::SCHEDULE_STATUSES, unit.get("ScheduleStatus")),
        "extra": {"medal_unit": unit.get("Medal").filter(|medal| *medal != "0").map(|_| true)},
    });
    output.add_once(unit, fixture);
    for start in starts {
        competitor::add_participants(start.child("Competitor"), output);
    }
}

/// Gives the text of a child that comes once for each language: the English one, or else the first.
fn in_english<'a>(unit: &'a Element, name: &'a str) -> Option<&'a str> {
    let text = unit.all(name).find(|text| text.get("Language") == Some("ENG")).unwrap_or(unit.child(name));
    text.get("Value").or(text.text())
}

fn person(participant: &Element, output: &mut MessageRows) {
    let mut row = competitor::person(participant.get("Code"), participant, None);
    let sports = participant.all("Discipline").filter_map(|discipline| codes::sport(discipline.get("Code")?));
    row["extra"] = json!({"sports": sports.collect::<Value>()});
    output.add_once(participant, row);
}

fn medallists(message: &Message<'_>, output: &mut MessageRows) {
    let row = |medal: &Element| {
        let competitor = medal.child("Competitor");
        let code = medal.get("Code");
        // An unknown code is passed on, so that it rejects the list and does not shorten it.
        let medal = code.and_then(|code| meaning(codes::MEDALS, code)).or(code);
        let key = competitor::key(competitor)?;
        Some(json!({"competitor": key, "medal": medal, "members": competitor::members(competitor)}))
    };
    let mut event = result::event(message);
    event["medals"] = message.body.all("Medal").filter_map(row).collect();
    event["official"] = message.is_official().into();
    event["partial"] = json!(message.is_update.then_some(["medals"]));
    output.add(message.root, event);
    for medal in message.body.all("Medal") {
        competitor::add_participants(medal.child("Competitor"), output);
    }
}

fn tally(line: &Element, output: &mut MessageRows) {
    let total = line.all("MedalNumber").find(|number| number.get("Type") == Some("TOT"));
    let count = |name| total.map(|total| total.get(name).unwrap_or("0"));
    let org = json!({
        "kind": "org",
        "key": line.get("Organisation"),
        "name": line.child("Description").get("OrganisationName"),
        "tally": {"gold": count("Gold"), "silver": count("Silver"), "bronze": count("Bronze")},
    });
    if total.is_some() {
        output.add_once(line, org);
    } else {
        let error = InputError::new("the MedalLine has no MedalNumber of Type TOT", "add the total");
        output.add(line, org).error = Some(error);
    }
}
