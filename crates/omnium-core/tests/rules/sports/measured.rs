use crate::support::*;

fn field(desk: &Desk, fixture: &str, sport: &str, result: Value) {
    desk.claim("feed", fixture, json!({"sport": sport, "status": "finished", "result": result}));
}

fn attempts(competitor: &str, marks: &[&str]) -> Value {
    let attempt = |mark: &&str| json!({"mark": mark.trim_end_matches('x'), "foul": mark.ends_with('x')});
    marks.iter().map(|mark| with(by(competitor, "mark"), attempt(mark))).collect()
}

#[test]
fn level_times_share_a_place_and_one_who_did_not_finish_has_none() {
    let desk = Desk::with(SCORERS);
    let times = [("f", "DNF"), ("d", "53.90"), ("b", "52.04"), ("a", "51.20"), ("c", "52.04"), ("e", "DNF")];
    field(&desk, "M1", "athletics", marks(&times));
    assert_eq!(scoreline(&desk.show("M1")), "finished: 1. a 51.20, 2. b 52.04, 2. c 52.04, 4. d 53.90, f DNF, e DNF");
    assert_eq!(desk.why("M1")["fields"]["result"]["source"], "derived");
    desk.wait("1h").expect_alerts(&[]);
}

#[test]
fn marks_are_exact_numbers_in_any_spelling() {
    let desk = Desk::with(SCORERS);
    field(&desk, "M1", "swimming", marks(&[("a", "1:00.1"), ("b", "59.99"), ("c", "60.10")]));
    assert_eq!(column(&desk.show("M1")["result"], "rank"), json!([1, 2, 2]));
    field(&desk, "M2", "weightlifting", marks(&[("a", "99"), ("b", "310")]));
    assert_eq!(scoreline(&desk.show("M2")), "finished: 1. b 310, 2. a 99");
}

#[test]
fn stated_ranks_are_never_replaced_and_are_flagged_when_a_penalty_changes_only_the_time() {
    let desk = Desk::with(SCORERS);
    let placed = |first: &str| json!([{"competitor": "a", "score": first, "rank": 1}, {"competitor": "b", "score": "1:31.00", "rank": 2}]);
    field(&desk, "M1", "rowing", placed("1:30.50"));
    desk.expect_alerts(&[]);
    field(&desk, "M1", "rowing", placed("1:32.50"));
    desk.expect("M1", "result", placed("1:32.50"), from("feed")).expect_alerts(&["contradiction"]);
    assert!(
        desk.alerts()[0]["text"]
            .as_str()
            .unwrap()
            .ends_with("a is placed 1 with 1:32.50, and b is placed 2 with 1:31.00")
    );
    desk.edit("M1", json!({"result/a/rank": 2, "result/b/rank": 1})).expect_alerts(&[]);
}

#[test]
fn worked_out_places_follow_a_mark_that_is_set_by_hand() {
    let desk = Desk::with(SCORERS);
    field(&desk, "M1", "rowing", marks(&[("a", "1:30.50"), ("b", "1:31.00")]));
    desk.edit("M1", json!({"result/a/score": "1:32.50"}));
    assert_eq!(scoreline(&desk.show("M1")), "finished: 1. b 1:31.00, 2. a 1:32.50");
}

#[test]
fn a_trusted_source_that_states_only_marks_still_corrects_its_official_result() {
    let desk = Desk::with(&format!("trusted = ['feed']{SCORERS}"));
    for time in ["9.90", "9.99"] {
        let result = marks(&[("a", time), ("b", "9.95")]);
        desk.claim(
            "feed",
            "M1",
            json!({"sport": "athletics", "status": "finished", "official": true, "result": result}),
        );
    }
    assert_eq!(scoreline(&desk.show("M1")), "finished: 1. b 9.95, 2. a 9.99");
    desk.expect_result("M1", "official", 2, true).expect_alerts(&[]);
}

#[test]
fn level_jumps_are_parted_by_the_next_best_and_nobody_has_a_seventh() {
    let desk = Desk::with(SCORERS);
    let jump = desk.begin("M1", "athletics", json!({"name": "Long Jump Final", "sides": ["a", "b", "c"]}));
    jump.enter(attempts("a", &["8.12", "7.90"])).enter(attempts("b", &["8.00", "8.129", "8.50x"]));
    jump.enter(attempts("c", &["x"; 6])).is_refused(attempts("c", &["8.00"]), "has had 6 of 6 attempts");
    jump.enter(act("end")).expect("finished: 1. b 8.12, 2. a 8.12, c NM");
}

#[test]
fn level_heights_are_parted_by_failures_and_three_running_put_one_out() {
    let desk = Desk::with(SCORERS);
    let jump = desk.begin("M1", "athletics", json!({"format": "height", "sides": ["a", "b", "c"]}));
    jump.enter(attempts("a", &["2.30x", "2.30"])).enter(attempts("c", &["2.30"]));
    jump.enter(attempts("b", &["2.30", "2.34x", "2.34x", "2.36x"])).is_refused(attempts("b", &["2.36"]), "3 failures");
    jump.expect("live: 1. b 2.30, 1. c 2.30, 3. a 2.30");
}

#[test]
fn a_lifters_total_needs_both_lifts_and_the_first_to_reach_it_wins() {
    let desk = Desk::with(SCORERS);
    let lift = |who, part: &str, mark: u32| with(by(who, "mark"), json!({"part": part, "mark": mark}));
    let lifting = desk.begin("M1", "weightlifting", json!({"sides": ["a", "b", "c"]}));
    lifting.enter(json!([lift("a", "snatch", 100), lift("b", "snatch", 90), lift("c", "snatch", 120)]));
    lifting.enter(json!([lift("b", "clean and jerk", 130), lift("a", "clean and jerk", 120), act("end")]));
    lifting.expect("finished: 1. b 220, 2. a 220, c NM");
}

#[test]
fn places_qualify_when_their_heat_is_over_and_the_fastest_losers_when_all_are() {
    let desk = Desk::with(SCORERS);
    let heat = |more| {
        let format = json!({"qualify": {"places": 1, "next_best": 1}});
        with(json!({"sport": "athletics", "event": "100m", "stage": "Heats", "format": format}), more)
    };
    let over = |result| heat(json!({"status": "finished", "result": marks(result)}));
    desk.claim("feed", "H2", heat(json!({}))).claim("feed", "H1", over(&[("a", "10.00"), ("b", "10.10")]));
    assert_eq!(scoreline(&desk.show("H1")), "finished: 1. a 10.00 Q, 2. b 10.10");
    desk.claim("feed", "H2", over(&[("c", "10.20"), ("d", "10.30")]));
    assert_eq!(scoreline(&desk.show("H1")), "finished: 1. a 10.00 Q, 2. b 10.10 q");
    assert_eq!(scoreline(&desk.show("H2")), "finished: 1. c 10.20 Q, 2. d 10.30");
    desk.claim("feed", "H2", json!({"clear": ["format"]})).claim(
        "feed",
        "H2",
        json!({"result": marks(&[("c", "9.80"), ("d", "9.90")])}),
    );
    assert_eq!(scoreline(&desk.show("H1")), "finished: 1. a 10.00 Q, 2. b 10.10");
}

#[test]
fn a_standard_qualifies_at_once() {
    let desk = Desk::with(SCORERS);
    let format = json!({"name": "field", "qualify": {"standard": "8.15", "at_least": 2}});
    let jump = desk.begin("M1", "athletics", json!({"format": format, "sides": ["a", "b", "c"]}));
    jump.enter(attempts("a", &["8.15"])).enter(attempts("b", &["7.80"])).enter(attempts("c", &["7.90"]));
    jump.expect("live: 1. a 8.15 Q, 2. c 7.90, 3. b 7.80");
    jump.enter(act("end")).expect("finished: 1. a 8.15 Q, 2. c 7.90 q, 3. b 7.80");
}

#[test]
fn an_events_name_tells_a_jump_from_a_race_whichever_comes_first() {
    let desk = Desk::with(SCORERS);
    let jump =
        |key| row(key, json!({"sport": "athletics", "event": "E7", "result": marks(&[("a", "8.48"), ("b", "8.36")])}));
    desk.load("feed", jump("Q").to_string());
    desk.load("feed", json!([jump("F"), row("event/E7", json!({"name": "Long Jump"}))]).to_string());
    assert_eq!(["Q", "F"].map(|key| scoreline(&desk.show(key))), ["none: 1. a 8.48, 2. b 8.36"; 2]);
    for (name, line) in
        [("Heptathlon", "none: 1. a 8.48, 2. b 8.36"), ("Heptathlon 100m Hurdles", "none: 1. b 8.36, 2. a 8.48")]
    {
        let result =
            json!({"sport": "athletics", "name": name, "format": {"decimals": 2}, "result": jump("H")["result"]});
        assert_eq!(scoreline(&desk.claim("feed", "H", result).show("H")), line);
    }
}

#[test]
fn swimming_drops_thousandths_and_a_jumper_who_retires_keeps_his_mark() {
    let desk = Desk::with(SCORERS);
    field(&desk, "M1", "swimming", marks(&[("a", "51.200"), ("b", "51.204"), ("c", "51.21")]));
    assert_eq!(column(&desk.show("M1")["result"], "rank"), json!([1, 1, 3]));
    let jump = desk.begin("M2", "athletics", json!({"format": "field"}));
    jump.enter(attempts("home", &["8.10"])).enter(attempts("away", &["7.10"])).enter(by("home", "retire"));
    jump.expect("live: 1. home 8.10, 2. away 7.10").is_refused(attempts("away", &["-1"]), "is not a mark");
}
