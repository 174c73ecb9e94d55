//! Who wins, and what `why` says of it.

use crate::support::*;

fn venues() -> Desk {
    let desk = Desk::with(&format!(
        "{}[[sport]]\ncode = 'hockey'\npriority.schedule = ['b']",
        sources(["a", "b", "c", "d", "e"])
    ));
    for source in ["e", "d", "c", "b", "a"] {
        desk.claim(source, "M1", json!({"sport": "hockey", "venue": source})).claim(
            source,
            "M2",
            json!({"sport": "judo", "venue": source}),
        );
    }
    desk
}

#[test]
fn the_list_is_the_records_then_the_sports_then_the_competitions_then_the_sports_default() {
    let list = |scope: Value, sources: Value| {
        with(json!({"type": "set_priority", "group": "schedule", "sources": sources}), scope)
    };
    let scopes = [(json!({}), "c"), (json!({"sport": "hockey"}), "d"), (json!({"record": "fixture/M1"}), "e")];
    let desk = venues();
    desk.expect("M2", "venue", "a", from("a")).expect("M1", "venue", "b", from("b"));
    for (scope, source) in scopes.clone() {
        desk.command(list(scope, json!([source, "*"]))).expect("M1", "venue", source, from(source));
        desk.expect("M2", "venue", "c", from("c"));
    }
    for ((scope, _), below) in scopes.into_iter().rev().zip(["d", "c", "b"]) {
        desk.command(list(scope, Value::Null)).expect("M1", "venue", below, from(below));
    }
}

#[test]
fn a_source_that_is_not_on_the_list_is_saved_and_never_wins() {
    let desk = Desk::with_sources(["listed", "other"]);
    desk.rank("schedule", &["listed"]).claim("other", "M1", json!({"venue": "Hall B"}));
    let venue = desk.why("M1")["fields"]["venue"].take();
    assert_eq!((&desk.show("M1")["venue"], &venue["claims"][0]["outcome"]), (&Value::Null, &json!("unlisted")));
    desk.rank("schedule", &["listed", "*"]).expect("M1", "venue", "Hall B", from("other"));
}

#[test]
fn hand_goes_on_top_unless_the_list_places_it() {
    Desk::with_sources(["feed"])
        .rank("schedule", &["feed"])
        .claim("feed", "M1", json!({"venue": "Feed"}))
        .edit("M1", json!({"venue": "Hand", "stage": "Final"}))
        .expect("M1", "venue", "Hand", from("hand"))
        .rank("schedule", &["feed", "hand"])
        .expect("M1", "venue", "Feed", from("feed"))
        .expect("M1", "stage", "Final", from("hand"));
}

#[test]
fn the_rows_of_a_result_are_never_mixed_between_sources() {
    let home_only = json!([{"competitor": "home", "score": "4"}]);
    Desk::with_sources(["high", "low"])
        .claim("low", "M1", finished(2, 1))
        .claim("high", "M1", json!({"result": home_only}))
        .expect("M1", "result", &home_only, from("high"))
        .expect("M1", "status", "finished", from("low"));
}

#[test]
fn each_extra_field_is_a_group_of_its_own() {
    Desk::with_sources(["a", "b"])
        .claim("a", "M1", json!({"extra": {"crowd": 100, "wind": "1.2"}}))
        .claim("b", "M1", json!({"extra": {"crowd": 200, "wind": "0.8"}}))
        .rank("crowd", &["b", "a"])
        .expect("M1", "extra/crowd", 200, from("b"))
        .expect("M1", "extra/wind", "1.2", from("a"));
}

#[test]
fn a_list_with_a_slip_in_it_is_refused_with_the_nearest_name() {
    let desk = Desk::with_sources(["agency"]);
    let hint = |group, source| {
        desk.refuses("operator", json!({"type": "set_priority", "group": group, "sources": [source]}), Code::Invalid)
            .hint
    };
    assert!(hint("result", "agncy").contains("\"agency\""));
    assert!(hint("results", "agency").contains("\"result\""));
    assert!(hint("venue", "agency").contains("\"schedule\""));
}

#[test]
fn why_gives_every_sources_value_in_the_lists_order() {
    let desk = venues();
    desk.wait("1m")
        .rank("schedule", &["c", "a", "d"])
        .command(json!({"type": "edit", "record": "fixture/M2", "set": {"venue": "x"}, "reason": "moved"}));
    insta::assert_snapshot!(format!("{:#}", desk.why("M2")["fields"]["venue"]));
}
