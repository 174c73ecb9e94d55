use crate::support::*;

fn each_in_turn(count: usize, kind: &str) -> Value {
    (0..count).flat_map(|_| [by("home", kind), by("away", kind)]).collect()
}

#[test]
fn a_game_at_deuce_needs_a_lead_of_two() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "tennis", json!({}));
    let calls = || column(&column(&game.show()["result"], "stats"), "points");
    game.enter(each_in_turn(4, "point")).enter(by("away", "point"));
    assert_eq!(calls(), json!(["40", "AD"]));
    game.enter(by("away", "point"));
    assert_eq!((calls(), &game.show()["result"][1]["periods"][0]["score"]), (json!(["0", "0"]), &json!("1")));
}

#[test]
fn six_games_all_bring_a_tie_break_and_no_point_follows_match_point() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "tennis", json!({}));
    game.enter(each_in_turn(6, "game")).enter(each_in_turn(7, "point")).times(2, by("home", "point"));
    game.times(24, by("home", "point")).expect("finished: home 2 won, away 0; 7-6(7) 6-0");
    game.is_refused(by("away", "point"), "no point can follow match point");
}

#[test]
fn a_badminton_game_is_capped_at_thirty() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "badminton", json!({}));
    game.enter(each_in_turn(29, "point")).enter(by("away", "point")).times(21, by("away", "point"));
    game.expect("finished: home 0, away 2 won; 30-29 21-0");
}

#[test]
fn the_last_set_of_volleyball_goes_to_fifteen() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "volleyball", json!({}));
    game.times(50, by("home", "point")).times(65, by("away", "point"));
    game.expect("finished: home 2, away 3 won; 0-25 0-25 25-0 25-0 15-0");
}

#[test]
fn one_who_retires_loses_whatever_the_score_and_a_walkover_has_no_score() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "tennis", json!({}));
    game.times(8, by("home", "game")).enter(by("home", "retire"));
    game.expect("finished: home 1 RET, away 0 won; 0-6 0-2 RET");
    desk.begin("M2", "squash", json!({})).enter(by("away", "walkover")).expect("finished: home won, away WO; walkover");
}

#[test]
fn the_format_can_change_while_the_match_is_played() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "table-tennis", json!({}));
    game.times(22, by("home", "point")).enter(json!({"type": "format", "format": {"best_of": 5, "points": 5}}));
    game.times(5, by("home", "point")).expect("finished: home 3 won, away 0; 11-0 11-0 5-0");

    let other = desk.begin("M2", "tennis", json!({}));
    other.times(12, by("home", "game")).expect("finished: home 2 won, away 0; 6-0 6-0");
    desk.edit("M2", json!({"format": "best-of-5"}));
    other.enter(by("away", "point")).expect("live: home 2, away 0");
    other.is_refused(json!({"type": "format", "format": {"best_of": 4}}), "can end level");
}
