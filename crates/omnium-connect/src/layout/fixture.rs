//! What layouts and formats know of a fixture beyond its fields.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::body::list;

/// The largest offset that is written. XML Schema allows no larger one.
const MAX_OFFSET_SECONDS: i32 = 14 * 3600;

pub(super) fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// Rewrites `start` and `end` with the zone's offset.
pub(super) fn localise_times(fixture: &mut Value, zone: &TimeZone) {
    for name in ["start", "end"] {
        let Some(time) = time(&fixture[name]) else { continue };
        let offset = zone.to_offset(time);
        // The local mean times of long ago have seconds, which RFC 3339 cannot write.
        if offset.seconds() != 0 && offset.seconds() % 60 == 0 && offset.seconds().abs() <= MAX_OFFSET_SECONDS {
            fixture[name] = time.display_with_offset(offset).to_string().into();
        }
    }
}

/// Gives the value of a name that is computed from a fixture's fields, or `None` if the name is a plain field.
pub(super) fn computed_value(fixture: &Value, name: &str) -> Option<Value> {
    Some(match name {
        "competitors" => competitors(fixture).into(),
        "home" => home_and_away(fixture).map(|[home, _]| home).unwrap_or_default(),
        "away" => home_and_away(fixture).map(|[_, away]| away).unwrap_or_default(),
        "title" => title(fixture).into(),
        "day" if fixture["day"].is_null() => fixture["start"].as_str()?.split('T').next().into(),
        _ => return None,
    })
}

/// Pairs each side with its result row. Either can be `Null`. A match of two is in the order of its sides, and a larger
/// field in that of its result.
pub(super) fn pairs(fixture: &Value) -> Vec<(&Value, &Value)> {
    let sides = list(&fixture["sides"]);
    let result = list(&fixture["result"]);
    let is_match = sides.len() <= 2 && result.len() <= 2;
    let (first, second) = if is_match { (sides, result) } else { (result, sides) };
    let mut pairs: Vec<(&Value, &Value)> = first.iter().map(|row| (row, &Value::Null)).collect();
    let positions: HashMap<&str, usize> =
        first.iter().enumerate().filter_map(|(index, row)| Some((row["competitor"].as_str()?, index))).collect();
    for row in second {
        match row["competitor"].as_str().and_then(|id| positions.get(id)) {
            Some(index) => pairs[*index].1 = row,
            None => pairs.push((&Value::Null, row)),
        }
    }
    pairs.into_iter().map(|(first, second)| if is_match { (first, second) } else { (second, first) }).collect()
}

/// Gives one object for each competitor, with the members of both its side and its result row.
pub(super) fn competitors(fixture: &Value) -> Vec<Value> {
    let join = |(side, row): (&Value, &Value)| {
        let members = [side, row].into_iter().filter_map(Value::as_object).flatten();
        let mut joined: Value = members.map(|(name, value)| (name.clone(), value.clone())).collect();
        if joined["name"].is_null() && !side["label"].is_null() {
            joined["name"] = side["label"].clone();
        }
        joined
    };
    pairs(fixture).into_iter().map(join).collect()
}

/// Gives the home and the away competitor, if there are just two.
pub(super) fn home_and_away(fixture: &Value) -> Option<[Value; 2]> {
    if ["sides", "result"].iter().any(|rows| list(&fixture[rows]).len() > 2) {
        return None;
    }
    let [first, second]: [Value; 2] = competitors(fixture).try_into().ok()?;
    let is_in = |side: &Value, slot| side["slot"].as_str().is_some_and(|given| given.eq_ignore_ascii_case(slot));
    Some(if is_in(&first, "away") || is_in(&second, "home") { [second, first] } else { [first, second] })
}

pub(super) fn name_of(competitor: &Value) -> &str {
    competitor["name"].as_str().or(competitor["competitor"].as_str()).unwrap_or_default()
}

/// Gives a fixture's full title, such as `Hockey, Women, Final: Alderland v Brevia`.
fn title(fixture: &Value) -> String {
    let sport = fixture["sport"].as_str().map(|code| {
        let (first, rest) = code.split_at_checked(1).unwrap_or_default();
        first.to_uppercase() + &rest.replace('-', " ")
    });
    let named = ["event_name", "stage", "name"].map(|field| fixture[field].as_str());
    let mut parts: Vec<&str> = Vec::new();
    for part in [sport.as_deref()].into_iter().chain(named).flatten() {
        // Sources often repeat the event and the stage in a fixture's name.
        let contains_words = |whole: &str, part: &str| format!(" {whole} ").contains(&format!(" {part} "));
        parts.retain(|earlier| !contains_words(part, earlier));
        if !parts.iter().any(|earlier| contains_words(earlier, part)) {
            parts.push(part);
        }
    }
    let sides = home_and_away(fixture).map(|[home, away]| format!("{} v {}", name_of(&home), name_of(&away)));
    match (parts.join(", "), sides) {
        (place, Some(sides)) if place.is_empty() => sides,
        (place, Some(sides)) if !place.contains(&sides) => format!("{place}: {sides}"),
        (place, _) if place.is_empty() => fixture["id"].as_str().unwrap_or_default().to_owned(),
        (place, _) => place,
    }
}
