//! Group tables and team ties.

use crate::support::*;

fn play(desk: &Desk, sport: &str, games: &[(&str, u32, &str, u32)]) {
    for (home, scored, away, conceded) in games {
        let result = marks(&[(home, &scored.to_string()), (away, &conceded.to_string())]);
        let game = json!({"sport": sport, "event": sport, "stage": "Group A", "status": "finished", "result": result});
        desk.claim("feed", &format!("{sport}-{home}{away}"), game);
    }
}

fn order(desk: &Desk, event: &str) -> String {
    let rows = desk.feed(&format!("standings/{event}.json"))[0]["rows"].take();
    let line = |row: &Value| format!("{}.{} {}", row["rank"], row["competitor"].as_str().unwrap(), row["points"]);
    rows.as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(", ")
}

#[test]
fn level_teams_are_parted_by_the_sports_own_rules_which_settings_can_change() {
    let desk = Desk::with(SCORERS);
    for sport in ["football", "handball"] {
        play(&desk, sport, &[("a", 1, "b", 0), ("b", 9, "c", 0), ("d", 1, "a", 0), ("d", 1, "c", 0)]);
    }
    assert_eq!(order(&desk, "football"), "1.d 6, 2.b 3, 3.a 3, 4.c 0");
    assert_eq!(order(&desk, "handball"), "1.d 4, 2.a 2, 3.b 2, 4.c 0");
    desk.command(json!({"type": "set_setting", "key": "sport.football", "value": {"table": {"order": ["points"]}}}));
    assert_eq!(order(&desk, "football"), "1.d 6, 2.a 3, 2.b 3, 4.c 0");
}

#[test]
fn a_tie_is_won_by_the_team_whose_players_win_most_of_its_rubbers() {
    let desk = Desk::with(SCORERS);
    let tie =
        json!({"sport": "squash", "sides": [{"competitor": "IND"}, {"competitor": "PAK", "members": ["p1", "p2"]}]});
    desk.claim("feed", "T", tie).claim("feed", "participant/IND", json!({"org": "IND"}));
    let rubber = |number: u32| {
        desk.begin(&format!("R{number}"), "squash", json!({"parent": "T", "sides": [format!("p{number}"), "i1"]}))
    };
    rubber(1).times(33, by("p1", "point"));
    assert_eq!(scoreline(&desk.show("T")), "live: IND 0, PAK 1");
    desk.claim("feed", "participant/i1", json!({"org": "IND"}));
    rubber(2).enter(by("p2", "walkover"));
    let last = rubber(3);
    last.times(33, by("i1", "point"));
    assert_eq!(scoreline(&desk.show("T")), "finished: IND 2 won, PAK 1");
    last.enter(void("a2"));
    assert_eq!(scoreline(&desk.show("T")), "live: IND 1, PAK 1");
}

#[test]
fn a_tie_has_no_worked_out_score_until_each_winners_team_is_known() {
    let desk = Desk::with(SCORERS);
    let sides = json!([{"competitor": "A", "org": "IND"}, {"competitor": "B", "org": "PAK"}]);
    desk.claim("feed", "R1", with(finished(3, 0), json!({"sport": "squash", "parent": "T"})));
    desk.claim("feed", "T", json!({"sport": "squash", "sides": sides}));
    assert_eq!(scoreline(&desk.show("T")), "none: ");
    desk.claim("feed", "participant/home", json!({"org": "PAK"}));
    assert_eq!(scoreline(&desk.show("T")), "live: A 0, B 1");
}

#[test]
fn net_run_rate_is_for_each_over_of_the_formats_own_length() {
    let desk = Desk::with(SCORERS);
    let side = |competitor: &str, runs: u32| json!({"competitor": competitor, "score": runs.to_string(), "stats": {"run_rate": {"runs": runs, "balls": 100}}});
    for (event, balls_per_over, rate) in [("six", 6, "1.200"), ("five", 5, "1.000")] {
        let fields = json!({"sport": "cricket", "event": event, "stage": "Group A", "status": "finished"});
        let result = json!({"format": {"balls_per_over": balls_per_over}, "result": [side("a", 150), side("b", 130)]});
        desk.claim("feed", event, with(fields, result));
        assert_eq!(desk.feed(&format!("standings/{event}.json"))[0]["rows"][0]["net_run_rate"], rate);
    }
}
