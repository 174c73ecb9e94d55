//! Reads `DT_RESULT`, which is one unit with its start list and its result so far.

use serde_json::{Value, json};

use super::codes::{GENDERS, RESULT_STATUSES, SHOOT_OUTS};
use super::{Message, codes, competitor};
use crate::import::format::xml::Element;
use crate::import::standard::{MessageRows, meaning};

pub(super) fn read(message: &Message<'_>, output: &mut MessageRows) {
    let body = message.body;
    let code = message.root.get("DocumentCode");
    let infos = body.child("ExtendedInfos");
    let times = infos.child("UnitDateTime");
    let venue = infos.child("VenueDescription");
    let results: Vec<&Element> = body.all("Result").collect();
    let mut in_start_order = results.clone();
    in_start_order.sort_by_key(|result| {
        let order = result.get("StartSortOrder").or(result.get("StartOrder"));
        order.and_then(|order| order.parse::<u32>().ok()).unwrap_or(u32::MAX)
    });
    let is_first = |result: &Element| in_start_order.first().is_some_and(|first| std::ptr::eq(*first, result));
    let periods = if results.len() == 2 { body.under(&["Periods", "Period"]) } else { Vec::new() };
    let status = output.code("ResultStatus", RESULT_STATUSES, message.root.get("ResultStatus"));
    // A start list has `Result` elements too, but no result.
    let rows = if status == Some("scheduled") { &[] } else { results.as_slice() };
    let fixture = json!({
        "kind": "fixture",
        "key": code,
        "sport": code.and_then(codes::sport),
        "event": code.and_then(codes::event),
        "stage": infos.child("SportDescription").get("SubEventName"),
        "start": times.get("StartDate"),
        "end": times.get("EndDate"),
        "venue": venue.get("VenueName"),
        "location": venue.get("LocationName"),
        "sides": in_start_order.iter().map(|result| competitor::side(result)).collect::<Value>(),
        "status": status,
        "result": rows.iter().filter_map(|result| row(result, &periods, is_first(result))).collect::<Value>(),
        "official": message.is_official(),
        "partial": message.is_update.then_some(["sides", "result"]),
    });
    output.add(message.root, fixture);
    if code.and_then(codes::event).is_some() {
        output.add(message.root, event(message));
    }
    for result in results {
        competitor::add_participants(result.child("Competitor"), output);
    }
}

/// Makes the row of the event that a message is about.
pub(super) fn event(message: &Message<'_>) -> Value {
    let code = message.root.get("DocumentCode");
    json!({
        "kind": "event",
        "key": code.and_then(codes::event),
        "sport": code.and_then(codes::sport),
        "name": message.body.child("ExtendedInfos").child("SportDescription").get("EventName"),
        "gender": code.and_then(|code| meaning(GENDERS, code.get(3..4)?)),
    })
}

/// Makes a result row, unless the competitor is a placeholder. `is_first` says whether it is first in the start order,
/// which makes it the home side if nothing else says which is.
fn row(result: &Element, periods: &[&Element], is_first: bool) -> Option<Value> {
    let competitor = result.child("Competitor");
    let score = result.get("Result");
    let key = competitor::key(competitor)?;
    let score_in = |period: &Element| {
        let stated = || competitor::home_or_away(competitor).map(|slot| slot == "HOME");
        let is_home = period.get("HomeCompCode").map(|home| home == key).or_else(stated).unwrap_or(is_first);
        period.get(if is_home { "HomePeriodScore" } else { "AwayPeriodScore" }).map(str::to_owned)
    };
    let (shoot_out, played): (Vec<&Element>, Vec<_>) =
        periods.iter().partition(|period| period.get("Code").is_some_and(|code| SHOOT_OUTS.contains(&code)));
    let period = |period: &Element| Some(json!({"period": period.get("Code"), "score": score_in(period)?}));
    let records = result.under(&["RecordIndicators", "RecordIndicator"]);
    Some(json!({
        "competitor": key,
        "score": score,
        "rank": result.get("Rank"),
        "winner": result.get("WLT").map(|outcome| outcome == "W"),
        "irm": result.get("IRM"),
        "tiebreak": shoot_out.last().and_then(|period| score_in(period)),
        "behind": result.get("Diff"),
        "periods": played.into_iter().filter_map(period).collect::<Value>(),
        "qualified": result.get("QualificationMark"),
        "record_marks": records.iter().filter_map(|record| record.get("RecordType")).collect::<Value>(),
        "stats": {"type": score.and(result.get("ResultType"))},
    }))
}
