use crate::support::*;

fn in_period(side: &str, kind: &str, period: &str) -> Value {
    with(by(side, kind), json!({"period": period}))
}

#[test]
fn a_game_is_live_from_its_start_and_has_a_winner_only_at_its_end() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "football", json!({}));
    game.expect("live: home 0, away 0").enter(by("home", "goal")).expect("live: home 1, away 0");
    game.enter(act("suspend")).expect("interrupted: home 1, away 0").enter(act("resume"));
    game.enter(act("end")).expect("finished: home 1 won, away 0");
    desk.expect("M1", "status", "finished", from("derived")).expect_result("M1", "unofficial", 5, false);
}

#[test]
fn an_own_goal_counts_for_the_other_side_and_extra_time_shows_in_the_periods() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "football", json!({}));
    game.enter(in_period("home", "own_goal", "1")).enter(in_period("home", "goal", "2"));
    game.enter(in_period("home", "goal", "ET1")).enter(act("end"));
    game.expect("finished: home 2 won, away 1; won in extra time");
    assert_eq!(column(&game.show()["result"][0]["periods"], "score"), json!(["0", "1", "1"]));
}

#[test]
fn a_shoot_out_is_a_tiebreak_and_no_part_of_the_score_and_another_count_of_it_is_a_disagreement() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "hockey", json!({}));
    game.enter(json!([by("home", "goal"), by("away", "goal")]));
    game.times(5, by("home", "shootout")).times(4, by("away", "shootout"));
    game.enter(with(by("away", "shootout"), json!({"scored": false}))).enter(act("end"));
    game.expect("finished: home 1 (5) won, away 1 (4); won 5-4 in a shoot-out");
    let theirs = |home: u32, away: u32| {
        json!({"status": "finished", "result": [{"competitor": "away", "score": "1", "tiebreak": away},
            {"competitor": "home", "score": "1", "tiebreak": home, "winner": true}]})
    };
    desk.claim("feed", "M1", theirs(6, 5)).wait("1h").expect_alerts(&["disagreement"]);
    desk.claim("feed", "M1", theirs(5, 4)).expect_alerts(&[]);
}

#[test]
fn actions_are_worth_what_the_sport_says() {
    let desk = Desk::with(SCORERS);
    let sevens = desk.begin("M1", "rugby-sevens", json!({}));
    sevens.enter(json!([by("home", "try"), by("home", "conversion"), by("away", "drop_goal")]));
    sevens.expect("live: home 7, away 3");
    let basketball = desk.begin("M2", "basketball", json!({}));
    basketball.is_refused(with(by("home", "basket"), json!({"points": 4})), "is worth 1 or 2 or 3, not 4");
    basketball.is_refused(act("end"), "cannot end level").is_refused(by("home", "shootout"), "no shoot-out");
}

#[test]
fn a_second_yellow_card_takes_the_place_of_both() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "football", json!({}));
    game.times(2, with(by("home", "card"), json!({"colour": "yellow", "player": "9"}))).enter(by("home", "red_card"));
    assert_eq!(game.show()["result"][0]["stats"], json!({"cards": {"red": 1, "second_yellow": 1}, "fair_play": -7}));
}

#[test]
fn an_abandoned_game_keeps_its_score_and_has_no_winner() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "football", json!({}));
    game.enter(json!([by("away", "goal"), act("abandon")])).expect("abandoned: home 0, away 1");
}
