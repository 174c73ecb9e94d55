//! Calendars, as an independent parser reads them.

use super::layouts::{AWKWARD, feed, harbour, python};
use crate::support::*;

const READER: &str = "
import icalendar, json, sys
calendar = icalendar.Calendar.from_ical(sys.stdin.buffer.read())
assert calendar.subcomponents and not any(part.errors for part in calendar.walk())
plain = lambda value: value.dt.isoformat() if hasattr(value, 'dt') else int(value) if isinstance(value, int) \
    else list(map(str, value.cats)) if hasattr(value, 'cats') else str(value)
print(json.dumps([{name: plain(value) for name, value in event.items()} for event in calendar.walk('VEVENT')]))
";

fn events(desk: &Desk, name: &str) -> Value {
    let text = desk.feed_text(name);
    assert!(text.ends_with("\r\n") && text.split("\r\n").all(|line| line.len() <= 75 && !line.contains(['\r', '\n'])));
    python(READER, &text)
}

#[test]
fn a_fixture_is_at_its_start_or_all_day_and_one_with_no_date_is_left_out() {
    let desk = harbour("own.ics", "timezone = 'Asia/Kolkata'\nlayout.minutes = '70 if sport == \"hockey\"'");
    desk.claim("feed", "undated", json!({"venue": "A"}));
    desk.claim(
        "feed",
        "M4",
        json!({"sport": "hockey", "start": "2026-09-27T12:00:00Z", "end": "2026-09-27T12:30:00Z"}),
    );
    let events = events(&desk, "own.ics");
    assert_eq!(
        json!([column(&events, "DTSTART"), column(&events, "DTEND")]),
        json!([
            ["2026-09-27T00:00:00+00:00", "2026-09-27T10:00:00+00:00", "2026-09-27T12:00:00+00:00", "2026-09-28"],
            [null, "2026-09-27T11:10:00+00:00", "2026-09-27T12:30:00+00:00", "2026-09-29"],
        ])
    );
}

#[test]
fn a_fixture_that_is_postponed_moved_and_cancelled_keeps_its_uid_and_its_sequence_rises() {
    let desk = harbour("own/{id}.ics", "");
    let mut last = events(&desk, "own/M3.ics")[0].take();
    for (fields, status) in [
        (json!({"status": "postponed"}), "TENTATIVE"),
        (json!({"status": "scheduled", "start": "2026-10-05T10:00:00Z"}), "CONFIRMED"),
        (json!({"status": "cancelled"}), "CANCELLED"),
    ] {
        let event = events(desk.claim("feed", "M3", fields), "own/M3.ics")[0].take();
        assert_eq!(json!([event["UID"], event["STATUS"]]), json!(["M3@games.omnium", status]));
        assert!(event["SEQUENCE"].as_i64() > last["SEQUENCE"].as_i64());
        last = event;
    }
    assert_eq!(last["SUMMARY"], "Cancelled: Hockey: Winner QF1 v Winner QF2");
}

#[test]
fn a_calendars_bytes_do_not_depend_on_when_it_is_built() {
    let desk = harbour("own.ics", "");
    let before = desk.feed_text("own.ics");
    assert_eq!(desk.wait("5h").claim("feed", "undated", json!({"venue": "A"})).feed_text("own.ics"), before);
}

#[test]
fn text_stays_text_however_it_is_folded() {
    let layout =
        "layout = { summary = 'stage', categories = ['sport', '\"a,b\"'], url = '\"https://example.com/\" ~ venue' }";
    let desk = harbour("own/{id}.ics", layout);
    let long = "東京🏑é, ".repeat(40) + "end";
    let venue = AWKWARD.replace("\\n", "\\");
    let events = events(desk.claim("feed", "M1", json!({"stage": long, "venue": venue})), "own/M1.ics");
    let location = venue.replace('\r', "").replace('\u{1}', "\u{fffd}");
    assert_eq!(json!([column(&events, "SUMMARY"), column(&events, "LOCATION")]), json!([[long], [location]]));
    assert_eq!(events[0]["CATEGORIES"], json!(["hockey", "a,b"]));
}

#[test]
fn a_location_that_repeats_the_venue_stands_alone() {
    let desk = harbour("own.ics", "filter.sport = 'hockey'");
    desk.claim("feed", "M1", json!({"venue": "Park", "location": "Park, Pitch 1"}));
    desk.claim("feed", "M3", json!({"venue": "Park", "location": "Pitch 2"}));
    assert_eq!(column(&events(&desk, "own.ics"), "LOCATION"), json!(["Park, Pitch 1", "Park, Pitch 2"]));
}

#[test]
fn a_calendar_with_no_fixtures_is_valid() {
    assert_eq!(events(&Desk::with(&feed("own.ics", "")), "own.ics"), json!([]));
}
