//! `derived` is a source like any other.

use crate::support::*;

fn goals(sides: &[&str]) -> Value {
    let goals = sides.iter().enumerate().map(|(index, side)| with(by(side, "goal"), json!({"id": index})));
    [json!({"id": "s", "type": "start"})].into_iter().chain(goals).collect()
}

#[test]
fn live_scoring_obeys_the_list_and_hand_edits() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "football", live(5, 5));
    game.enter(by("home", "goal")).expect("live: home 1, away 0");
    desk.edit("M1", json!({"result/away/score": "9"}));
    game.enter(by("home", "goal")).expect("live: home 2, away 9");
    desk.order("release", "M1").rank("result", &["feed", "derived"]);
    game.enter(by("away", "goal")).expect("live: home 5, away 5");
    desk.rank("result", &["derived"]).expect("M1", "result", score(2, 1), from("derived"));
}

#[test]
fn actions_on_an_official_result_are_saved_and_challenge_it() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "football", json!({}));
    game.enter(by("home", "goal")).enter(act("end"));
    desk.order("make_official", "M1");
    game.times(2, by("away", "goal")).expect("finished: home 1 won, away 0");
    assert_eq!(game.show()["actions"].as_array().unwrap().len(), 3);
    desk.expect_alerts(&["challenged"]).order("accept", "M1").expect_result("M1", "official", 5, true);
    game.expect("finished: home 1, away 2 won");
}

#[test]
fn a_trusted_word_locks_every_action_and_not_only_the_newest() {
    let desk = Desk::with(&format!("trusted = ['feed']{SCORERS}"));
    let game = desk.begin("M1", "football", json!({}));
    game.enter(by("home", "goal")).enter(by("home", "goal"));
    desk.claim("feed", "M1", official(2, 0)).expect_result("M1", "live", 3, false);
    game.enter(act("end"));
    desk.expect_result("M1", "official", 4, false);
    assert_eq!(column(&game.show()["actions"], "id"), json!(["a1", "a2", "a3", "a4"]));
}

#[test]
fn two_sources_actions_are_never_added_together() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "football", json!({"actions": goals(&["home", "home", "away"])}));
    game.enter(by("home", "goal")).expect("live: home 1, away 0");
    desk.command(json!({"type": "take_over", "record": "fixture/M1", "source": "feed", "groups": ["play"]}));
    game.enter(by("away", "goal")).enter(by("away", "goal")).expect("live: home 2, away 1");
    desk.order("switch_back", "M1");
    game.enter(by("away", "goal")).expect("live: home 1, away 3");
}

#[test]
fn goals_without_a_start_give_no_result() {
    let desk = Desk::with(SCORERS);
    let actions = json!(goals(&["home"]).as_array().unwrap()[1..]);
    desk.claim("feed", "M1", with(live(3, 3), json!({"sport": "football", "sides": sides(), "actions": actions})));
    desk.expect("M1", "result", score(3, 3), from("feed"));
}

#[test]
fn a_providers_forbidden_action_is_saved_and_raises_an_alert_until_it_is_mended() {
    let desk = Desk::with(SCORERS);
    desk.claim("feed", "M1", json!({"sport": "football", "sides": sides(), "actions": goals(&["home", "hom"])}));
    desk.expect("M1", "result", score(1, 0), from("derived")).expect_alerts(&["rule_broken"]);
    assert_eq!(desk.show("M1")["actions"][2]["competitor"], "hom");
    assert!(desk.alerts()[0]["text"].as_str().unwrap().contains("action \"1\": \"hom\" is not a side of this fixture"));
    desk.edit("M1", json!({"actions/1/competitor": "home"}));
    desk.expect("M1", "result", score(2, 0), from("derived")).expect_alerts(&[]);
}
