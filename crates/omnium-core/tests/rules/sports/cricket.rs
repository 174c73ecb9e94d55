use crate::support::*;

fn ball(more: Value) -> Value {
    with(act("ball"), more)
}

fn runs(runs: u32) -> Value {
    ball(json!({"runs": runs}))
}

fn bowled() -> Value {
    ball(json!({"wicket": "bowled"}))
}

/// One over a side.
fn short(desk: &Desk) -> Tablet<'_> {
    let game = desk.begin("M1", "cricket", json!({"format": {"overs": 1}}));
    game.enter(by("home", "innings"));
    game
}

#[test]
fn wides_and_no_balls_add_runs_and_are_bowled_again() {
    let desk = Desk::with(SCORERS);
    let game = short(&desk);
    game.enter(json!([ball(json!({"wides": 1})), ball(json!({"no_balls": 1, "runs": 4})), ball(json!({"byes": 2}))]));
    game.times(5, runs(0)).is_refused(runs(1), "its 1.0 overs are bowled");
    game.enter(by("away", "innings")).is_refused(ball(json!({"no_balls": 1, "wicket": "caught"})), "Law 21");
    game.enter(bowled()).times(5, runs(1)).expect("finished: home 8/0 won, away 5/1; won by 3 runs");
}

#[test]
fn a_chase_ends_at_the_target_which_penalty_runs_raise() {
    let desk = Desk::with(SCORERS);
    let game = short(&desk);
    game.times(6, runs(1)).enter(by("away", "innings")).enter(by("home", "penalty"));
    game.enter(json!([bowled(), runs(6), runs(4)])).expect("live: home 11/0, away 10/1");
    game.enter(runs(2)).expect("finished: home 11/0, away 12/1 won; won by 9 wickets");
    game.is_refused(runs(1), "the target is reached")
        .is_refused(json!({"type": "wicket", "wicket": "run_out"}), "is reached");
}

#[test]
fn a_revised_target_is_given_as_an_action() {
    let desk = Desk::with(SCORERS);
    let game = short(&desk);
    game.times(6, runs(6)).enter(json!({"type": "target", "runs": 20, "overs": "0.3", "method": "DLS"}));
    game.enter(by("away", "innings"))
        .times(3, runs(4))
        .expect("finished: home 36/0 won, away 12/0; won by 7 runs (DLS)");
}

#[test]
fn a_tie_goes_to_a_super_over_which_is_no_part_of_the_score() {
    let desk = Desk::with(SCORERS);
    let game = short(&desk);
    let super_over = |side| with(by(side, "innings"), json!({"super_over": true}));
    game.times(6, runs(1)).is_refused(super_over("away"), "follows only a tie");
    game.enter(by("away", "innings")).times(6, runs(1)).enter(super_over("away")).enter(runs(4)).times(2, bowled());
    game.enter(super_over("home")).enter(runs(6));
    game.expect("finished: home 6/0 (6/0) won, away 6/0 (4/2); won in a super over");
}

#[test]
fn a_test_can_be_won_by_an_innings_after_a_declaration_and_is_drawn_when_time_runs_out() {
    let desk = Desk::with(SCORERS);
    for fixture in ["M1", "M2"] {
        let game = desk.begin(fixture, "cricket", json!({"format": "test"}));
        game.enter(by("home", "innings")).times(50, runs(4)).enter(act("declare"));
        game.enter(by("away", "innings")).enter(runs(6)).times(10, bowled());
        game.enter(by("away", "innings")).times(9, bowled());
    }
    desk.tablet("M1", "b")
        .enter(bowled())
        .expect("finished: home 200/0d won, away 6 & 0; won by an innings and 194 runs");
    desk.tablet("M2", "b").enter(act("end")).expect("finished: home 200/0d, away 6 & 0/9; draw");
}

#[test]
fn the_cards_give_byes_and_run_outs_to_nobody() {
    let desk = Desk::with(SCORERS);
    let faced = |more| ball(with(json!({"batter": "b1", "non_striker": "b2", "bowler": "w1"}), more));
    let game = short(&desk);
    game.enter([json!({"runs": 4}), json!({"leg_byes": 2}), json!({"wides": 1})].map(faced).into());
    game.enter(faced(json!({"wicket": "run out", "out": "b2"})))
        .enter(faced(json!({"wicket": "caught", "fielder": "f1"})));
    let card = &desk.feed("fixture/M1.json")[0]["scorecard"][0];
    assert_eq!((card, &card["score"]), (&game.show()["scorecard"][0], &json!("7/2")));
    assert_eq!(
        card["batting"][0],
        json!({"player": "b1", "runs": 4, "balls": 4, "fours": 1, "sixes": 0,
            "out": {"how": "caught", "bowler": "w1", "fielder": "f1", "at": "7/2"}})
    );
    assert_eq!(
        card["bowling"],
        json!([{"player": "w1", "overs": "0.4", "maidens": 0, "runs": 5, "wickets": 1, "wides": 1, "no_balls": 0}])
    );
    game.is_refused(faced(json!({})), "is out, and cannot bat again");
}
