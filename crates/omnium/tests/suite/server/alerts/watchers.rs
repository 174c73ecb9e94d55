//! What is overdue.

use crate::support::*;

fn after<'a>(desk: &'a Desk, wait: &str) -> &'a Desk {
    desk.wait(wait).engine.operations().watch_overdue(GAMES, &mut Default::default()).unwrap();
    desk
}

#[test]
fn a_fixture_long_past_its_start_needs_a_result_unless_it_is_off_or_its_session_goes_on() {
    let desk = Desk::with(SCORERS);
    let at_ten = |more| with(json!({"start": "2026-09-27T10:00:00Z"}), more);
    desk.claim("feed", "M1", at_ten(json!({}))).claim("feed", "M2", at_ten(json!({"status": "postponed"})));
    desk.claim("feed", "M3", at_ten(json!({"end": "2026-09-27T18:00:00Z"})));
    after(&desk, "2h").expect_alerts(&[]);
    assert_eq!(column(&after(&desk, "2h").alerts(), "subject"), json!(["fixture/M1"]));
    after(&desk, "240h").expect_alerts(&["result_missing"]);
}

#[test]
fn an_old_season_raises_nothing() {
    let desk = Desk::with(SCORERS);
    desk.claim("feed", "M1", json!({"start": "2024-08-01T10:00:00Z"})).claim(
        "feed",
        "M2",
        with(finished(1, 0), json!({"day": "2024-08-01"})),
    );
    after(&desk, "5h").expect_alerts(&[]);
}

#[test]
fn an_unofficial_result_and_an_override_are_offered_their_mends_and_a_watcher_can_be_turned_off() {
    let desk = Desk::with(SCORERS);
    desk.claim("feed", "M1", with(finished(1, 0), json!({"day": "2026-09-27", "venue": "A"})));
    desk.edit("M1", json!({"venue": "B", "location": "Only by hand"}));
    let alerts = after(&desk, "3h").expect_alerts(&["result_unofficial", "override_open"]).alerts();
    assert_eq!(alerts[1]["offer"], json!({"type": "release", "record": "fixture/M1", "paths": ["venue"]}));
    desk.command(json!({"type": "set_setting", "key": "alerts.release_after", "value": false}));
    after(&desk, "1s").expect_alerts(&["result_unofficial"]).command(alerts[0]["offer"].clone());
    after(&desk, "1s").expect_alerts(&[]);
}

#[test]
fn a_desk_with_a_rota_needs_somebody_from_an_hour_before_play() {
    let desk = Desk::with(&format!("{SCORERS}[[rota]]\ncode = 'late'\nshifts = ['12:30-20:00']"));
    desk.claim("feed", "M1", json!({"start": "2026-09-27T13:00:00Z"}));
    after(&desk, "1h").expect_alerts(&[]);
    after(&desk, "70m").expect_alerts(&["nobody_on_duty"]);
    after(&desk, "30m").expect_alerts(&[]);
}

#[test]
fn a_destination_is_behind_only_while_it_is_switched_on() {
    let desk =
        Desk::with(&format!("{SCORERS}[[destination]]\ncode = 'news'\nurl = 'file:///unused'\nfiles = ['live.json']"));
    desk.deliver();
    after(&desk, "1h").expect_alerts(&[]).claim("feed", "M1", live(0, 0));
    after(&desk, "1m").expect_alerts(&[]);
    after(&desk, "2m").expect_alerts(&["destination_behind"]);
    after(desk.command(json!({"type": "switch_off", "destination": "news", "reason": "unpaid"})), "1s")
        .expect_alerts(&[]);
}
