//! Quiet sources, take-over and switch back.

use omnium_core::model::id::SourceCode;
use omnium_engine::Paging;
use omnium_engine::imports::Heartbeat;

use crate::support::*;

fn desk(rest: &str) -> Desk {
    let desk = Desk::with(&format!(
        "disagree_after = '9h'\n{rest}\n[[source]]\ncode = 'court'\nquiet_after = '30s'{}",
        sources(["idle", "agency"])
    ));
    desk.claim("court", "M1", live(1, 0)).claim("agency", "M1", live(2, 0));
    desk
}

fn beat<'a>(desk: &'a Desk, fixture: Option<&str>, error: Option<&str>) -> &'a Desk {
    let beat = Heartbeat {
        source: SourceCode::new("court"),
        input: String::new(),
        record: fixture.map(record),
        error: error.map(str::to_owned),
    };
    desk.engine.imports().heartbeat(GAMES, beat).unwrap();
    desk
}

#[test]
fn a_quiet_source_keeps_its_values_and_the_alert_offers_the_next_active_one() {
    let desk = desk("");
    desk.wait("29s").expect_alerts(&[]).wait("2s").expect("M1", "result", score(1, 0), from("court"));
    let alerts = desk.expect_alerts(&["source_quiet", "source_quiet"]).alerts();
    assert_eq!(column(&alerts, "subject"), json!(["source/court", "fixture/M1"]));
    desk.command(alerts[1]["offer"].clone())
        .expect("M1", "result", score(2, 0), from("agency"))
        .expect_alerts(&["source_quiet"]);
    desk.claim("court", "M1", live(3, 0))
        .expect_alerts(&[])
        .expect("M1", "result", score(2, 0), from("agency"))
        .order("switch_back", "M1")
        .expect("M1", "result", score(3, 0), from("court"));
}

#[test]
fn heartbeats_keep_a_source_alive_fixture_by_fixture_and_are_not_logged() {
    let desk = desk("");
    let seq = desk.claim("court", "M2", live(0, 0)).seq();
    beat(beat(&desk, Some("M1"), None), Some("M2"), None).wait("20s");
    beat(&desk, Some("M1"), None).wait("20s");
    assert_eq!(column(&desk.alerts(), "subject"), json!(["fixture/M2"]));
    assert_eq!(beat(&desk, Some("M2"), None).expect_alerts(&[]).seq(), seq);
}

#[test]
fn two_failed_checks_in_a_row_raise_an_alert_and_one_good_one_ends_it() {
    let desk = desk("");
    beat(&desk, None, Some("the page has no table")).expect_alerts(&[]);
    beat(&desk, None, Some("the page has no table")).expect_alerts(&["upstream_failing"]);
    desk.claim("court", "M2", live(0, 0)).expect_alerts(&["upstream_failing"]);
    beat(&desk, None, None).expect_alerts(&[]);
}

#[test]
fn a_take_over_lies_over_any_list_and_under_hand_for_one_fixture_only() {
    let desk = desk("");
    desk.claim("court", "M2", live(1, 0))
        .claim("agency", "M2", live(2, 0))
        .command(json!({"type": "take_over", "record": "fixture/M1", "source": "agency", "groups": ["result"]}))
        .rank("result", &["court"])
        .expect("M1", "result", score(2, 0), from("agency"))
        .expect("M2", "result", score(1, 0), from("court"))
        .edit("M1", json!({"status": "interrupted"}))
        .expect("M1", "status", "interrupted", from("hand"));
}

#[test]
fn auto_switch_sends_the_take_over_itself_and_only_a_person_switches_back() {
    let desk = desk("auto_switch = true");
    desk.wait("31s").expect("M1", "result", score(2, 0), from("agency"));
    let log = desk.read(|txn| txn.log(None, &Paging::ALL))["items"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!((&log["by"], &log["type"]), (&json!("omnium/auto"), &json!("take_over")));
    desk.order("switch_back", "M1").wait("1m").expect("M1", "result", score(1, 0), from("court"));
    beat(&desk, None, None).wait("31s").expect("M1", "result", score(2, 0), from("agency"));
    desk.claim("court", "M1", live(3, 0)).wait("1s").expect("M1", "result", score(2, 0), from("agency"));
}

#[test]
fn auto_switch_takes_over_once_though_no_source_has_every_field() {
    let desk = desk("auto_switch = true");
    let seq =
        desk.claim("idle", "M1", json!({"status": "live"})).claim("agency", "M1", json!({"result": score(2, 0)})).seq();
    assert_eq!(desk.wait("31s").wait("1s").wait("1s").seq(), seq + 1);
}

#[test]
fn a_value_that_returns_three_times_in_ten_minutes_is_flapping_until_it_rests() {
    let desk = Desk::with_sources(["feed"]);
    for goals in [1, 2, 1, 2] {
        desk.claim("feed", "M1", live(goals, 0)).wait("1m").expect_alerts(&[]);
    }
    desk.claim("feed", "M1", live(1, 0)).expect_alerts(&["flapping"]).wait("11m").expect_alerts(&[]);
    for venue in ["Dock", "Pier", "Dock", "Pier", "Dock", "Pier"] {
        desk.claim("feed", "M2", json!({"venue": venue})).wait("6m").expect_alerts(&[]);
    }
}
