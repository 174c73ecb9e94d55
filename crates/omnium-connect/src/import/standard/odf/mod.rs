//! The Olympic Data Feed: schedules, participants, results, medallists and the medal table.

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

const READ: &[&str] = &["DT_SCHEDULE", "DT_PARTIC", "DT_RESULT", "DT_MEDALLISTS", "DT_MEDALS"];

struct Message<'a> {
    root: &'a Element,
    /// `Competition`.
    body: &'a Element,
    is_update: bool,
}

impl Message<'_> {
    fn is_official(&self) -> Option<bool> {
        (self.root.get("ResultStatus") == Some("OFFICIAL")).then_some(true)
    }
}

pub(super) fn read(
    root: &Element,
    input: &Input,
    reader: &RowReader,
    lookup: &Lookup,
    made: &mut MessageRows,
) -> Result<(), Unreadable> {
    let at_root = |cause: String, hint: &str| Unreadable::new(Some(root.line), cause, hint);
    let written = root.get("DocumentType");
    let written = written.ok_or_else(|| at_root("OdfBody has no DocumentType".to_owned(), "check that it is whole"))?;
    let kind = written.trim_end_matches("_UPDATE");
    let message = Message { root, body: root.child("Competition"), is_update: kind != written };
    // A feed sends these in the normal course, so they fail no run.
    let passed_over = match root.get("FeedFlag") {
        Some(flag) if flag.eq_ignore_ascii_case("T") => Some("it is a test message (FeedFlag=\"T\")".to_owned()),
        _ => (!READ.contains(&kind)).then(|| format!("it is a {}, and not one of {}", quote(written), READ.join(", "))),
    };
    if input.complete && (message.is_update || passed_over.is_some()) {
        let what = passed_over.unwrap_or_else(|| format!("it is a {written}, which lists only what has changed"));
        let cause = format!("{what}, and {} is complete, so all else would be withdrawn", input.title);
        return Err(at_root(cause, "send it to an input without complete = true"));
    }
    if let Some(why) = passed_over {
        made.remarks.warnings.push(format!("{why}, so nothing is taken from it"));
        return Ok(());
    }
    made.order.extend(root.get("Version").map(|version| ("source_number", version.into())));
    let is_held =
        |code: &str| reader.reading.id(&code.into()).is_ok_and(|id| lookup(&RecordRef::new(Kind::Fixture, id), None));
    match kind {
        "DT_SCHEDULE" => message.body.all("Unit").for_each(|unit| schedule(unit, &is_held, made)),
        "DT_PARTIC" => message.body.all("Participant").for_each(|participant| person(participant, made)),
        "DT_RESULT" => result::read(&message, made),
        "DT_MEDALLISTS" => medallists(&message, made),
        _ => message
            .body
            .under(&["MedalStandings", "MedalsTable", "MedalLine"])
            .into_iter()
            .for_each(|line| tally(line, made)),
    }
    Ok(())
}

fn schedule(unit: &Element, is_held: &dyn Fn(&str) -> bool, made: &mut MessageRows) {
    let code = unit.get("Code");
    if unit.get("ScheduleStatus") == Some("UNSCHEDULED") {
        // No row can take a record back, so one that is out already loses its place in the schedule.
        if code.is_some_and(is_held) {
            made.add_once(
                unit,
                json!({"kind": "fixture", "key": code, "clear": ["start", "end", "start_text", "status"]}),
            );
        }
        return;
    }
    let venue = unit.child("VenueDescription");
    let starts = unit.under(&["StartList", "Start"]);
    let fixture = json!({
        "kind": "fixture",
        "key": code,
        "sport": code.and_then(codes::sport),
        "event": code.and_then(codes::event),
        "name": in_english(unit, "ItemName"),
        if unit.get("StartDate").is_some_and(|start| !start.contains('T')) { "day" } else { "start" }: unit.get("StartDate"),
        "start_text": in_english(unit, "StartText"),
        "end": unit.get("EndDate").filter(|end| end.contains('T')),
        "venue": venue.get("VenueName").or(unit.get("Venue")),
        "location": venue.get("LocationName").or(unit.get("Location")),
        "sides": starts.iter().map(|start| competitor::side(start)).collect::<Value>(),
        "status": made.code("ScheduleStatus", codes::SCHEDULE_STATUSES, unit.get("ScheduleStatus")),
        "extra": {"medal_unit": unit.get("Medal").filter(|medal| *medal != "0").map(|_| true)},
    });
    made.add_once(unit, fixture);
    starts.iter().for_each(|start| competitor::introduce(start.child("Competitor"), made));
}

/// Of an element that comes once for each language.
fn in_english<'a>(unit: &'a Element, name: &'a str) -> Option<&'a str> {
    let text = unit.all(name).find(|text| text.get("Language") == Some("ENG")).unwrap_or(unit.child(name));
    text.get("Value").or(text.text())
}

fn person(participant: &Element, made: &mut MessageRows) {
    let mut row = competitor::person(participant.get("Code"), participant, None);
    let sports = participant.all("Discipline").filter_map(|discipline| codes::sport(discipline.get("Code")?));
    row["extra"] = json!({"sports": sports.collect::<Value>()});
    made.add_once(participant, row);
}

fn medallists(message: &Message<'_>, made: &mut MessageRows) {
    let row = |medal: &Element| {
        let competitor = medal.child("Competitor");
        let code = medal.get("Code");
        // An unknown code is passed on, so that it rejects the list and does not shorten it.
        let medal = code.and_then(|code| meaning(codes::MEDALS, code)).or(code);
        Some(
            json!({"competitor": competitor::key(competitor)?, "medal": medal, "members": competitor::members(competitor)}),
        )
    };
    let mut event = result::event(message);
    event["medals"] = message.body.all("Medal").filter_map(row).collect();
    event["official"] = message.is_official().into();
    event["partial"] = json!(message.is_update.then_some(["medals"]));
    made.add(message.root, event);
    message.body.all("Medal").for_each(|medal| competitor::introduce(medal.child("Competitor"), made));
}

fn tally(line: &Element, made: &mut MessageRows) {
    let total = line.all("MedalNumber").find(|number| number.get("Type") == Some("TOT"));
    let count = |name| total.map(|total| total.get(name).unwrap_or("0"));
    let org = json!({
        "kind": "org",
        "key": line.get("Organisation"),
        "name": line.child("Description").get("OrganisationName"),
        "tally": {"gold": count("Gold"), "silver": count("Silver"), "bronze": count("Bronze")},
    });
    match total {
        Some(_) => made.add_once(line, org),
        None => {
            made.add(line, org).fault =
                Some(InputError::new("the MedalLine has no MedalNumber of Type TOT", "add the total"))
        }
    }
}
