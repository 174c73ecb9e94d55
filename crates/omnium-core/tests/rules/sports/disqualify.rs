use crate::support::*;

const TIMES: [(&str, &str); 4] = [("a", "9.80"), ("b", "9.90"), ("c", "9.95"), ("d", "9.99")];

fn out(record_name: &str, competitor: &str) -> Value {
    json!({"type": "disqualify", "record": record(record_name), "competitor": competitor, "reason": "lane"})
}

fn with_a_final(settings: &str, has_ranks: bool) -> Desk {
    let desk = Desk::with(&format!("{settings}{SCORERS}"));
    let mut result = marks(&TIMES);
    for (rank, row) in (1..).zip(result.as_array_mut().unwrap()) {
        row["org"] = row["competitor"].as_str().unwrap().to_uppercase().into();
        row["rank"] = json!(has_ranks.then_some(rank));
    }
    let fields =
        json!({"sport": "athletics", "event": "100m", "awards": ["gold", "silver", "bronze"], "status": "finished"});
    desk.claim("feed", "F", with(fields, json!({"result": result})));
    desk
}

fn table(desk: &Desk) -> Value {
    column(&desk.feed("medal_table.json"), "org")
}

#[test]
fn those_behind_move_up_with_their_medals() {
    for has_ranks in [true, false] {
        let desk = with_a_final("", has_ranks);

        assert_eq!(table(&desk), json!(["A", "B", "C"]));
        desk.by("operator", out("F", "a")).unwrap();

        let line = scoreline(&desk.show("F"));
        assert!(line.contains("1. b 9.90, 2. c 9.95, 3. d 9.99") && line.contains(" a 9.80 DSQ"), "{line}");
        assert_eq!(table(&desk), json!(["B", "C", "D"]));
        desk.refuses("operator", out("F", "a"), Code::WrongState);
        desk.refuses("operator", out("F", "e"), Code::Invalid);
        assert_eq!(table(desk.order("release", "F")), json!(["A", "B", "C"]));
    }
}

#[test]
fn on_an_official_result_it_is_a_supervisors_correction_and_official_medals_move_too() {
    let desk = with_a_final("", false);
    desk.order("make_official", "F").order("make_official", "event/100m");
    desk.refuses("operator", out("F", "b"), Code::Locked);
    desk.command(out("F", "b")).expect_result("F", "official", 3, true).expect_result(
        "event/100m",
        "official",
        3,
        true,
    );
    assert_eq!(table(&desk), json!(["A", "C", "D"]));
    assert_eq!(column(&desk.feed("corrections.json"), "reason"), json!(["lane", "lane"]));
    desk.expect_alerts(&[]);
}

#[test]
fn with_second_approval_nothing_moves_until_it_is_approved() {
    let desk = with_a_final("second_approval = true", true);
    let approve = || desk.by("supervisor-2", json!({"type": "approve_result", "record": "fixture/F"})).unwrap();
    desk.order("make_official", "F");
    approve();
    assert!(desk.by("supervisor", out("F", "a")).unwrap().waiting);
    assert_eq!(table(&desk), json!(["A", "B", "C"]));
    approve();
    assert_eq!(table(&desk), json!(["B", "C", "D"]));
}

#[test]
fn medals_that_a_source_states_move_too() {
    let desk = with_a_final("", true);
    let medals = [("a", "gold"), ("b", "silver"), ("c", "bronze")]
        .map(|(who, medal)| json!({"competitor": who, "medal": medal}));
    desk.claim("feed", "event/100m", json!({"medals": medals})).command(out("F", "c"));
    assert_eq!(table(&desk), json!(["A", "B", "D"]));
    desk.command(out("event/100m", "a"));
    assert_eq!(column(&desk.show("event/100m")["medals"], "medal"), json!(["gold", "silver"]));
    assert_eq!(table(&desk), json!(["B", "D"]));
}

#[test]
fn medals_on_the_rows_go_with_the_places_when_one_was_shared() {
    let desk = Desk::with(SCORERS);
    let rows = [("a", 1, "gold"), ("b", 1, "gold"), ("c", 3, "bronze"), ("d", 4, "")];
    let rows = rows.map(|(who, rank, medal)| json!({"competitor": who, "rank": rank, "medal": medal}));
    desk.claim("feed", "F", json!({"status": "finished", "result": rows})).command(out("F", "a"));
    assert_eq!(scoreline(&desk.show("F")), "finished: a DSQ, 1. b gold, 2. c silver, 3. d bronze");
}

#[test]
fn in_a_match_the_opponent_wins_and_the_group_and_the_next_round_follow() {
    let desk = Desk::with(SCORERS);
    desk.claim("feed", "F", json!({"event": "cup", "sides": [{"from_stage": "Group A"}]}));
    let game = desk.begin("M1", "football", json!({"event": "cup", "stage": "Group A"}));
    game.enter(json!([by("home", "goal"), act("end")]));
    desk.command(out("M1", "home"));
    game.expect("finished: home 1 DSQ, away 0 won");
    assert_eq!(desk.show("F")["sides"][0]["competitor"], "away");
}

#[test]
fn a_field_that_is_still_being_scored_goes_on_without_the_one_who_is_out() {
    let desk = Desk::with(SCORERS);
    let throw = |who, mark: &str| with(by(who, "mark"), json!({"mark": mark}));
    let field = desk.begin("F", "athletics", json!({"format": "field", "sides": ["a", "b", "c"]}));
    field.enter(json!([throw("a", "90.00"), throw("b", "85.00"), throw("c", "80.00")]));
    desk.command(out("F", "a"));
    field.enter(throw("c", "86.00")).expect("live: a 90.00 DSQ, 1. c 86.00, 2. b 85.00");
}

#[test]
fn a_live_match_ends_there_and_has_one_winner_whatever_the_scorer_then_sends() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "hockey", json!({"event": "cup", "awards": ["gold", "silver"]}));
    game.enter(by("home", "goal"));
    desk.command(out("M1", "home"));
    game.enter(act("end")).expect("finished: home 1 DSQ, away 0 won; won by disqualification");
    assert_eq!(
        desk.wait("1h").expect_alerts(&[]).show("event/cup")["medals"],
        json!([{"competitor": "away", "medal": "gold"}])
    );
}

#[test]
fn the_sources_places_go_on_flowing_beneath_it_and_move_once_when_the_source_follows() {
    let desk = Desk::with(SCORERS);
    let placed =
        |order: &[&str]| Value::from_iter((1..).zip(order).map(|(rank, who)| json!({"competitor": who, "rank": rank})));
    desk.claim("feed", "F", json!({"result": placed(&["a", "b", "c"])})).command(out("F", "a"));
    desk.claim("feed", "F", json!({"result": placed(&["c", "a", "b"])}));
    assert_eq!(scoreline(&desk.show("F")), "none: 1. c, a DSQ, 2. b");
    let mut result = placed(&["c", "b"]);
    result.as_array_mut().unwrap().push(json!({"competitor": "a", "irm": "DSQ"}));
    assert_eq!(scoreline(&desk.claim("feed", "F", json!({"result": result})).show("F")), "none: 1. c, 2. b, a DSQ");
}
