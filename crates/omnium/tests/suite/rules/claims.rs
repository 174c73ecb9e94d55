//! What a source's claims add up to.

use omnium_core::model::id::Kind;
use omnium_engine::imports::Counts;

use crate::support::*;

const NUMBERED: &str = "[[source]]\ncode = 'feed'\norder = 'number'\n";

fn numbered(number: u32, fields: Value) -> Value {
    with(fields, json!({"source_number": number}))
}

#[test]
fn a_draw_without_scores_leaves_the_result_alone_whatever_the_lists_order() {
    let only_names =
        json!([{"competitor": "home", "score": ""}, {"competitor": "away", "score": null, "winner": false}]);
    for order in [["draw", "results"], ["results", "draw"]] {
        let desk = Desk::with_sources(order);
        desk.claim("results", "M1", finished(2, 1));
        for silence in [Value::Null, json!(""), json!([]), sides(), only_names.clone()] {
            for source in order {
                desk.claim(source, "M1", json!({"sides": sides(), "status": "finished", "result": silence}))
                    .expect("M1", "result", score(2, 1), from("results"))
                    .expect_result("M1", "unofficial", 1, false);
            }
        }
    }
}

#[test]
fn only_clear_says_that_a_field_is_empty_and_it_is_ranked_like_any_claim() {
    Desk::with_sources(["high", "low"])
        .claim("low", "M1", json!({"venue": "Hall B"}))
        .claim("high", "M1", json!({"venue": " "}))
        .expect("M1", "venue", "Hall B", from("low"))
        .claim("high", "M1", json!({"clear": ["venue"]}))
        .expect("M1", "venue", Value::Null, from("high"))
        .claim("high", "M1", json!({"venue": "Hall A"}))
        .claim("low", "M1", json!({"clear": ["venue"]}))
        .expect("M1", "venue", "Hall A", from("high"));
}

#[test]
fn a_list_replaces_the_last_unless_it_is_partial() {
    let away_only = json!([{"competitor": "away", "score": "5"}]);
    Desk::with_sources(["feed"])
        .claim("feed", "M1", live(2, 1))
        .claim("feed", "M1", json!({"result": away_only, "partial": ["result"]}))
        .expect("M1", "result", score(2, 5), from("feed"))
        .claim("feed", "M1", json!({"result": away_only}))
        .expect("M1", "result", &away_only, from("feed"));
}

#[test]
fn a_late_or_doubled_number_changes_nothing() {
    let desk = Desk::with(NUMBERED);
    let send = |number, home| desk.run("feed", row("M1", numbered(number, live(home, 0))).to_string()).counts;
    assert_eq!(send(12, 3), Counts { rows: 1, changed: 1, ..Counts::default() });
    let published = desk.show("M1");
    let file = desk.feed_text("live.json");
    assert_eq!(send(11, 2), Counts { rows: 1, stale: 1, ..Counts::default() });
    assert_eq!(send(12, 3), Counts { rows: 1, unchanged: 1, ..Counts::default() });
    desk.expect("M1", "result", score(3, 0), from("feed"));
    assert_eq!((desk.show("M1"), desk.feed_text("live.json")), (published, file));
}

#[test]
fn an_older_claim_still_fills_a_field_that_the_newer_left_unsaid() {
    Desk::with(NUMBERED)
        .claim("feed", "M1", numbered(2, live(1, 0)))
        .claim("feed", "M1", numbered(1, with(live(0, 0), json!({"venue": "Hall A"}))))
        .expect("M1", "venue", "Hall A", from("feed"))
        .expect("M1", "result", score(1, 0), from("feed"));
}

#[test]
fn a_ball_that_comes_after_the_next_one_takes_its_own_place() {
    let ball = |number| {
        numbered(number, json!({"partial": ["actions"], "actions": [{"id": format!("b{number}"), "type": "ball"}]}))
    };
    let desk = Desk::with(NUMBERED);
    desk.claim("feed", "M1", ball(40)).claim("feed", "M1", ball(42)).claim("feed", "M1", ball(41));
    assert_eq!(column(&desk.show("M1")["actions"], "id"), json!(["b40", "b41", "b42"]));
}

#[test]
fn a_tie_in_the_order_goes_to_the_later_arrival() {
    Desk::with(NUMBERED)
        .claim("feed", "M1", numbered(7, live(1, 0)))
        .claim("feed", "M1", numbered(7, live(2, 0)))
        .expect("M1", "result", score(2, 0), from("feed"));
}

#[test]
fn a_repeat_outranks_what_came_between_and_what_is_older() {
    Desk::with(NUMBERED)
        .claim("feed", "M1", numbered(1, json!({"venue": "A"})))
        .claim("feed", "M1", numbered(5, json!({"venue": "A"})))
        .claim("feed", "M1", numbered(3, json!({"venue": "B"})))
        .expect("M1", "venue", "A", from("feed"));
}

#[test]
fn a_plain_repeat_adds_nothing_to_the_log() {
    let desk = Desk::with_sources(["feed"]);
    let seq = desk.claim("feed", "M1", live(1, 0)).seq();
    assert_eq!(desk.claim("feed", "M1", live(1, 0)).seq(), seq);
}

#[test]
fn a_postponed_fixture_keeps_its_id_and_publishes_each_state() {
    let desk = Desk::with_sources(["feed"]);
    for (status, start) in
        [("scheduled", "27T10"), ("postponed", "27T10"), ("scheduled", "28T12"), ("delayed", "28T12")]
    {
        let start = format!("2026-09-{start}:00:00Z");
        desk.claim("feed", "M1", json!({"status": status, "start": start})).expect(
            "M1",
            "status",
            status,
            from("feed"),
        );
        assert_eq!(desk.show("M1")["revision"], desk.seq());
        assert_eq!(desk.feed(&format!("schedule/{}.json", &start[..10])), json!([desk.show("M1")]));
    }
    assert_eq!(desk.feed("schedule/2026-09-27.json"), json!([]));
    desk.expect_result("M1", "none", 0, false);
}

#[test]
fn a_time_over_a_day_ahead_is_rejected_and_does_not_freeze_the_source() {
    let desk = Desk::with("[[source]]\ncode = 'feed'\norder = 'time'");
    let run = desk.run("feed", row("M1", json!({"venue": "A", "source_time": "2026-09-28T10:00:01Z"})).to_string());
    assert!(run.rejected_rows[0].cause.contains("more than a day ahead"), "{run:?}");
    desk.claim("feed", "M1", json!({"venue": "B", "source_time": "2026-09-27T09:00:00Z"})).expect(
        "M1",
        "venue",
        "B",
        from("feed"),
    );
}

#[test]
fn a_source_that_is_given_another_order_starts_afresh() {
    let desk = Desk::with(NUMBERED);
    desk.claim("feed", "M1", numbered(900, live(1, 0))).apply(&sources(["feed"])).unwrap();
    desk.claim("feed", "M1", live(2, 0)).expect("M1", "result", score(2, 0), from("feed"));
}

#[test]
fn a_name_beside_a_competitor_is_a_claim_on_that_participant() {
    Desk::with_sources(["entries", "feed"])
        .claim("feed", "M1", json!({"sides": [{"competitor": "home", "name": "HARBOUR", "org": "HBR"}]}))
        .expect("M1", "sides", json!([{"competitor": "home"}]), from("feed"))
        .claim("entries", "participant/home", json!({"name": "Harbour City"}))
        .expect("participant/home", "name", "Harbour City", from("entries"))
        .expect("participant/home", "org", "HBR", from("feed"));
}

#[test]
fn keys_that_are_no_ids_get_ids_that_stay_apart_and_stay_the_same() {
    let rows = json!(
        ["+100 kg", "-100 kg", "100 kg", "../x", "柔道"].map(|key| json!({"kind": "event", "key": key, "name": key}))
    );
    let ids = || {
        let desk = Desk::with_sources(["feed"]);
        desk.load("feed", rows.to_string());
        let events = desk.read(|txn| txn.list(Kind::Event, &Default::default(), None, &omnium_engine::Paging::ALL));
        column(&events["items"], "id")
    };
    insta::assert_snapshot!(ids());
}

#[test]
fn a_bad_row_is_rejected_alone_with_its_line_and_is_kept() {
    let desk = Desk::with_sources(["feed"]);
    let lines = [
        r#"{"kind":"fixture","key":"M1","venue":"Hall A"}"#,
        r#"{"kind":"fixture","key":"M2","venu":"Hall B"}"#,
        "",
        r#"{"kind":"fixture","key":"M3","#,
        r#"{"kind":"fixture","key":"M4","status":"done"}"#,
        r#"{"kind":"org","key":"ALD","tally":{"gold":1}}"#,
        r#"{"kind":"fixture","key":"M5","result":[{"competitor":"a","rank":1},{"competitor":"a","rank":2}]}"#,
        r#"{"kind":"fixture","key":"M6","venue":"Hall C","clear":["venue"]}"#,
        r#"{"key":"M7"}"#,
        r#"{"kind":"fixture","key":"M8","venue":"Hall D"}"#,
    ];
    let run = desk.run("feed", lines.join("\n"));
    assert_eq!(run.counts, Counts { rows: 9, rejected: 7, changed: 2, ..Counts::default() });
    desk.expect("M8", "venue", "Hall D", from("feed"));
    let kept = desk.read(|txn| txn.run(1))["rejected_rows"].take();
    assert_eq!((&kept, &kept[0]["raw"]["venu"]), (&to_value(&run.rejected_rows), &json!("Hall B")));
    let messages = run.rejected_rows.iter().map(|row| format!("{}: {} | {}\n", row.line, row.cause, row.hint));
    insta::assert_snapshot!(messages.collect::<String>());
}

#[test]
fn text_comes_back_as_it_was_sent() {
    let text = "Ünï 柔道 '; DROP TABLE record; -- \"<b>\\ \u{0} $1 ?1";
    Desk::with_sources(["feed"])
        .claim("feed", "M1", json!({"venue": text, "extra": {"exact": serde_json::from_str::<Value>("9.80").unwrap()}}))
        .expect("M1", "venue", text, from("feed"))
        .expect("M1", "extra/exact", serde_json::from_str::<Value>("9.80").unwrap(), from("feed"));
}

#[test]
fn a_name_that_could_not_be_read_back_is_refused_wherever_names_are_free() {
    const NAME: &str = "$serde_json::private::Number";
    let desk = Desk::with("[[source]]\ncode = 'feed'\n[[source]]\ncode = 'court'\nscorers = true");
    desk.claim("feed", "M1", json!({"sport": "hockey", "sides": sides(), "actions": [{"id": "a", "type": "start"}]}));
    for fields in
        [json!({"extra": {"a": [{"b": 1, NAME: "x"}]}}), json!({"actions": [{"id": "a", "type": "start", NAME: "x"}]})]
    {
        let run = desk.run("feed", row("M1", fields).to_string());
        assert!(run.rejected_rows[0].cause.contains("reserved"), "{run:?}");
    }
    for command in [
        json!({"type": "edit", "set": {format!("actions/a/{NAME}"): "x"}}),
        json!({"type": "add_actions", "source": "court", "device": NAME, "number": 1, "actions": [{"id": "b", "type": "start"}]}),
    ] {
        let refusal = desk.by("supervisor", with(command, json!({"record": "fixture/M1"}))).unwrap_err();
        assert!(refusal.cause.contains("reserved"), "{refusal:?}");
    }
    assert_eq!((&desk.show("M1")["sport"], desk.faults()), (&json!("hockey"), vec![]));
}

#[test]
fn a_higher_source_wins_at_once_with_no_new_run() {
    let [right, late] = ["2026-09-27T10:00:00Z", "2026-09-27T16:00:00Z"];
    let desk = Desk::with_sources(["late", "right"]);
    desk.claim("right", "M1", json!({"start": right}))
        .claim("late", "M1", json!({"start": late}))
        .expect("M1", "start", late, from("late"))
        .rank("schedule", &["right", "late"])
        .expect("M1", "start", right, from("right"));
    let run = desk.run("late", row("M1", json!({"start": "2026-09-27T17:00:00Z"})).to_string());
    assert_eq!((run.counts.outranked, run.counts.changed), (1, 0));
    desk.expect("M1", "start", right, from("right"));
}
