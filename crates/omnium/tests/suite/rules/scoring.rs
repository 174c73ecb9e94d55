//! Scoring and what is derived, where they meet the log, runs, history and delivery. The core tests the rules themselves.

use omnium_engine::Paging;

use crate::support::*;

#[test]
fn a_forbidden_action_is_refused_with_the_rule_and_logged_and_can_be_mended_under_its_number() {
    let desk = Desk::with(SCORERS);
    desk.claim("feed", "participant/away", json!({"members": ["nine", "ten"]}));
    let game = desk.begin("M1", "football", json!({}));
    let goal = |player: &str| with(by("away", "goal"), json!({"player": player}));
    game.is_refused(json!([by("home", "goal"), goal("nin")]), "unknown player \"nin\"");
    let log = desk.read(|txn| txn.log(None, &Paging::ALL));
    let last = log["items"].as_array().unwrap().last().unwrap().to_string();
    assert!(["add_actions", "refused", "unknown player", "scorer"].iter().all(|word| last.contains(word)), "{last}");
    desk.by("scorer", game.command(2, goal("nine"))).unwrap();
    game.expect("live: home 0, away 1");
    desk.expect_alerts(&[]);
}

#[test]
fn a_retracted_run_of_the_same_source_leaves_the_scorers_actions() {
    let desk = Desk::with(SCORERS);
    desk.claim("feed", "M1", json!({"sport": "football", "sides": sides()}));
    let run = desk.run("table", row("M1", json!({"venue": "Dock"})).to_string());
    let game = desk.tablet("M1", "a");
    game.enter(act("start")).enter(by("home", "goal"));
    desk.command(json!({"type": "retract_run", "run": run.id}));
    game.expect("live: home 1, away 0");
}

#[test]
fn every_past_moment_of_a_scored_match_reads_as_it_stood() {
    let desk = Desk::with(SCORERS);
    let game = desk.begin("M1", "handball", json!({}));
    let mut moments = Vec::new();
    desk.claim("feed", "M1", with(live(2, 2), json!({"extra": {"crowd": 1}})));
    for turn in 0..60 {
        match turn % 20 {
            7 => _ = desk.edit("M1", json!({"venue": format!("Court {turn}")})),
            13 => _ = game.enter(void(&format!("a{}", turn / 2))),
            _ => _ = game.enter(by(["home", "away"][turn % 2], "goal")),
        }
        moments.push((desk.wait("1s").engine.now(), game.show(), desk.why("M1")));
        desk.wait("1s");
    }
    for (time, shown, why) in moments {
        assert_eq!(desk.read(|txn| txn.record(&record("M1"), Some(time))), shown);
        assert_eq!(desk.read(|txn| txn.why(&record("M1"), Some(time))), why);
    }
}

#[test]
fn rederive_mends_what_an_older_rule_left_and_history_stays_as_it_was() {
    let desk = Desk::with(SCORERS);
    desk.claim(
        "feed",
        "M1",
        json!({"sport": "football", "sides": sides(), "actions": [{"id": "s", "type": "start"}, {"id": "g", "type": "goal", "competitor": "home"}]}),
    );
    for (table, text) in [("record", "sheet"), ("record", "published"), ("change", "changes")] {
        desk.database.execute(&format!(r#"UPDATE {table} SET {text} = replace({text}, '"score":"1"', '"score":"7"')"#));
    }
    assert_eq!(desk.faults(), ["fixture/M1: what is derived of it is not what the rules give now; send rederive"]);
    let then = desk.engine.now().checked_add(jiff::SignedDuration::from_secs(1)).unwrap();
    let reply = desk.wait("1m").by("operator", json!({"type": "rederive", "sport": "football"})).unwrap();
    assert_eq!((reply.changes[0].path.as_str(), &reply.changes[0].new), ("result/home/score", &json!("1")));
    assert_eq!(desk.read(|txn| txn.record(&record("M1"), Some(then)))["result"], score(7, 0));
    desk.refuses("operator", json!({"type": "rederive", "sport": "futbol"}), Code::Invalid);
}

#[test]
fn a_client_gets_the_table_again_when_a_result_a_name_or_the_rules_change_it() {
    let client = "[[destination]]\ncode = 'client'\nurl = 'file:///unused'\nfiles = ['standings/*']\n";
    let desk = Desk::with(&format!("{SCORERS}{client}"));
    let sent = || desk.deliver().into_iter().map(|sent| sent.file).collect::<Vec<_>>();
    let result = json!([{"competitor": "a", "score": "1"}, {"competitor": "b", "score": "0"}]);
    desk.claim(
        "feed",
        "football-ab",
        json!({"sport": "football", "event": "football", "stage": "Group A", "status": "finished", "result": result}),
    );
    assert_eq!(sent(), ["standings/football.json"]);
    desk.claim("feed", "football-ab", json!({"venue": "Dock"}));
    assert_eq!(sent(), [""; 0]);
    desk.claim("feed", "participant/a", json!({"name": "Alphas"}));
    assert_eq!(sent(), ["standings/football.json"]);
    desk.command(json!({"type": "set_setting", "key": "sport.football", "value": {"table": {"win": 2}}}));
    assert_eq!(sent(), ["standings/football.json"]);
    assert_eq!(desk.feed("standings/nothing.json"), json!([]));
}
