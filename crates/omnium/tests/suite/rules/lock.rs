//! What the files show of an official result changes only with a correction.

use crate::support::*;

const RECORDS: &str = r#"
{"kind":"org","key":"ALD","name":"Alderland"}
{"kind":"org","key":"BRV","name":"Brevia"}
{"kind":"participant","key":"p1","type":"person","name":"Keeper One","org":"ALD"}
{"kind":"participant","key":"p2","type":"person","name":"Winger Two","org":"ALD"}
{"kind":"participant","key":"home","type":"team","name":"Alderland","org":"ALD","members":["p1"]}
{"kind":"participant","key":"away","type":"team","name":"Brevia","org":"BRV"}
{"kind":"event","key":"cup","sport":"hockey","name":"Cup"}
"#;

const FILES: [&str; 6] = [
    "results/hockey.json",
    "team_results/ALD.json",
    "team_medals/ALD.json",
    "medal_table.json",
    "medallists.json",
    "own.csv",
];

const OWN_FEED: &str = "[[feed]]\ncode = 'own'\nfile = 'own.csv'\nfilter = { org = 'ALD', sport = 'hockey' }\n\
                        layout = { id = 'id', org = 'home.org', goals = 'home.score' }";

fn the_final() -> Value {
    let result = json!([{"competitor": "home", "score": "2", "winner": true}, {"competitor": "away", "score": "1"}]);
    json!({
        "sport": "hockey", "event": "cup", "stage": "Final", "awards": ["gold", "silver"], "sides": sides(),
        "venue": "Pitch 1", "status": "finished", "result": result,
    })
}

/// The final `F` and its medals are official, from run 1 of `feed`. `keys` are more for that source.
fn desk(keys: &str) -> Desk {
    let desk = Desk::with(&format!("{}{keys}\n{OWN_FEED}", sources(["other", "feed"])));
    desk.load("feed", format!("{RECORDS}{}", row("F", the_final())));
    desk.order("make_official", "F").order("make_official", "event/cup");
    assert!(FILES.iter().all(|file| desk.feed_text(file).contains("ALD")));
    desk
}

/// Without `revision`, which also counts what may flow.
fn files(desk: &Desk) -> Vec<Value> {
    let read = |name: &&str| {
        let text = desk.feed_text(name);
        let mut file: Value = serde_json::from_str(&text).unwrap_or(text.into());
        for item in file.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten() {
            item.as_object_mut().unwrap().remove("revision");
        }
        file
    };
    FILES.iter().map(read).collect()
}

#[track_caller]
fn assert_files_stay(desk: &Desk, act: impl FnOnce(&Desk)) {
    let before = files(desk);
    act(desk);
    assert_eq!(files(desk), before);
    assert_eq!(desk.feed("corrections.json"), json!([]));
}

fn challenged(desk: &Desk) -> Vec<String> {
    let alerts = desk.alerts();
    let challenges = alerts.as_array().unwrap().iter().filter(|alert| alert["kind"] == "challenged");
    let mut subjects: Vec<String> = challenges.map(|alert| alert["subject"].as_str().unwrap().to_owned()).collect();
    subjects.sort();
    subjects
}

fn golds(desk: &Desk, org: &str) -> usize {
    let medals = desk.feed(&format!("team_medals/{org}.json"));
    medals.as_array().unwrap().iter().filter(|medal| medal["medal"] == "gold").count()
}

#[test]
fn an_official_medal_stays_with_its_org_when_another_fixtures_row_moves_the_winner() {
    let desk = desk("");
    let elsewhere = json!({"sport": "judo", "sides": [{"competitor": "home", "org": "BRV"}]});
    assert_files_stay(&desk, |desk| _ = desk.claim("feed", "X", elsewhere));
    assert_eq!(desk.show("participant/home")["org"], "BRV");
    assert_eq!(challenged(&desk), ["event/cup", "fixture/F"]);

    desk.order("accept", "F").order("accept", "event/cup");
    assert_eq!([golds(&desk, "ALD"), golds(&desk, "BRV")], [0, 1]);
    let corrections = desk.feed("corrections.json");
    assert_eq!(column(&corrections, "new"), json!([{"orgs": {"home": "BRV"}}, {"orgs": {"home": "BRV"}}]));
    assert_eq!(challenged(&desk), [""; 0]);
}

#[test]
fn a_challenge_to_an_org_ends_when_the_source_goes_back() {
    let desk = desk("");
    assert_files_stay(&desk, |desk| {
        desk.claim("feed", "participant/home", json!({"org": "BRV"}));
        desk.claim("feed", "participant/home", json!({"org": "ALD"})).expect_alerts(&[]);
    });
}

#[test]
fn an_official_medal_keeps_its_members_when_its_team_changes() {
    let desk = desk("");
    assert_files_stay(&desk, |desk| _ = desk.claim("feed", "participant/home", json!({"members": ["p2"]})));
    assert_eq!(challenged(&desk), ["event/cup"]);
    desk.order("accept", "event/cup");
    assert!(desk.feed_text("medallists.json").contains("Winger Two"));
}

#[test]
fn an_operator_cannot_hide_or_merge_away_what_an_official_result_shows() {
    let desk = desk("");
    for record in ["participant/home", "participant/p1", "org/ALD", "event/cup", "fixture/F"] {
        desk.refuses("operator", json!({"type": "hide", "record": record}), Code::Locked);
    }
    desk.refuses("operator", json!({"type": "merge", "record": "org/ALD", "into": "org/BRV"}), Code::Locked);
    desk.by("operator", json!({"type": "hide", "record": "participant/p2"})).unwrap();

    desk.order("hide", "participant/home");
    assert_eq!(column(&desk.feed("corrections.json"), "record"), json!(["fixture/F", "event/cup"]));
}

#[test]
fn what_places_an_official_result_is_refused_from_an_operator_and_challenged_from_a_source() {
    let changes = [
        json!({"sport": "football"}),
        json!({"event": "shield"}),
        json!({"stage": "Semi-final"}),
        json!({"awards": ["bronze"]}),
        json!({"sides": [{"competitor": "home"}, {"competitor": "p2"}]}),
    ];
    for change in changes {
        let desk = desk("");
        desk.refuses("operator", json!({"type": "edit", "record": "fixture/F", "set": change}), Code::Locked);
        assert_files_stay(&desk, |desk| _ = desk.claim("other", "F", change.clone()));
        assert_eq!(challenged(&desk), ["fixture/F"], "{change}");

        desk.order("accept", "F").expect_result("F", "official", 3, true);
        let corrected = desk.feed("corrections.json")[0]["new"].take();
        assert!(corrected.as_object().unwrap().keys().eq(change.as_object().unwrap().keys()), "{corrected}");
    }
}

#[test]
fn an_operator_cannot_take_an_official_medal_out_of_the_table() {
    let desk = desk("");
    let lower = json!({"tally": {"gold": 0, "silver": 0, "bronze": 0}});
    desk.refuses("operator", json!({"type": "edit", "record": "org/ALD", "set": lower}), Code::Locked);
    assert_files_stay(&desk, |desk| {
        let only_by_hand = json!({"type": "set_priority", "group": "medals", "sources": ["hand"]});
        desk.by("operator", only_by_hand).unwrap();
    });
}

#[test]
fn an_official_result_and_its_gold_stay_when_no_source_speaks_for_them() {
    let commands = [
        json!({"type": "set_setting", "key": "source.feed", "value": null, "confirm": true}),
        json!({"type": "retract_run", "run": 1, "confirm": true}),
    ];
    for command in commands {
        let desk = desk("");
        assert_files_stay(&desk, |desk| _ = desk.by("admin", command).unwrap());
        assert_eq!(desk.why("F")["fields"]["venue"]["ground"], "kept");
    }
    let desk = desk("complete = true");
    assert_files_stay(&desk, |desk| _ = desk.load("feed", RECORDS));
    assert_eq!(challenged(&desk), ["fixture/F"]);
}

#[test]
fn what_was_kept_for_an_official_result_goes_when_it_is_reopened() {
    let desk = desk("");
    desk.command(json!({"type": "retract_run", "run": 1, "confirm": true}));
    desk.order("reopen", "event/cup").order("reopen", "F");
    assert_eq!(
        [desk.list("fixture"), desk.list("participant"), desk.feed("medal_table.json")],
        [json!([]), json!([]), json!([])]
    );
}

#[test]
fn names_times_and_figures_keep_flowing_into_an_official_result() {
    let desk = desk("");
    let mut later = with(the_final(), json!({"venue": "Dock", "start": "2026-09-27T19:00:00Z"}));
    later["result"][0]["stats"] = json!({"corners": 4});
    desk.claim("feed", "F", later).claim("feed", "participant/home", json!({"name": "Alder Land"})).expect_alerts(&[]);
    let shown = &desk.feed("results/hockey.json")[0];
    let row = &shown["result"][0];
    assert_eq!(json!([shown["venue"], row["name"], row["stats"]]), json!(["Dock", "Alder Land", {"corners": 4}]));
    assert_eq!(desk.feed("corrections.json"), json!([]));
}

#[test]
fn filling_a_gap_raises_the_version_and_is_a_correction_only_if_it_changes_what_was_implied() {
    let desk = desk("");
    let ranked = |first: u32, second: u32| {
        let rows = [("home", "2", first), ("away", "1", second)];
        json!({"result": rows.map(|(who, score, rank)| json!({"competitor": who, "score": score, "rank": rank}))})
    };
    desk.claim("feed", "F", ranked(2, 1)).expect_result("F", "official", 2, false);
    assert_eq!(challenged(&desk), ["fixture/F"]);
    desk.claim("feed", "F", ranked(1, 2)).expect_result("F", "official", 3, false).expect_alerts(&[]);
    assert_eq!(column(&desk.show("F")["result"], "rank"), json!([1, 2]));
}

#[test]
fn a_gap_is_not_filled_with_what_gives_medals_moves_the_result_or_tells_of_another_score() {
    let mut bare = the_final();
    bare["event"].take();
    let lagging = with(live(1, 0), json!({"outcome": "Alderland lead 1-0"}));
    for (field, fields) in
        [("event", json!({"event": "cup"})), ("parent", json!({"parent": "tie"})), ("outcome", lagging)]
    {
        let desk = Desk::with_sources(["feed", "other"]);
        desk.claim("feed", "F", bare.clone()).order("make_official", "F").claim("other", "F", fields);
        assert_eq!(desk.expect_result("F", "official", 2, false).show("F")[field], Value::Null);
        assert_eq!(challenged(&desk), ["fixture/F"]);
    }
}

#[test]
fn an_outcome_from_the_middle_of_play_does_not_fill_the_gap_when_its_source_catches_up() {
    let desk = Desk::with_sources(["feed", "other"]);
    desk.claim("feed", "F", finished(2, 1)).order("make_official", "F");
    desk.claim("other", "F", with(live(1, 0), json!({"outcome": "Alderland lead"}))).claim(
        "other",
        "F",
        finished(2, 1),
    );
    assert_eq!(desk.show("F")["outcome"], Value::Null);
    desk.claim("other", "F", json!({"outcome": "After extra time"})).expect_result("F", "official", 3, false);
    desk.expect("F", "outcome", "After extra time", from("other")).expect_alerts(&[]);
}

#[test]
fn filling_in_a_slot_raises_the_version() {
    let slots = json!([{"competitor": "home", "slot": "home"}, {"competitor": "away", "slot": "away"}]);
    desk("").claim("feed", "F", json!({"sides": slots})).expect_result("F", "official", 3, false).expect_alerts(&[]);
}

#[test]
fn a_person_is_told_when_an_official_result_keeps_a_placeholder_from_being_linked() {
    let desk = Desk::with(&format!("trusted = ['wire']{}own_keys = true", sources(["site", "wire"])));
    let game = |home: &str, away: &str| {
        let rows = json!([{"competitor": home, "name": "Alderland", "score": "2"}, {"competitor": away, "name": "Brevia", "score": "1"}]);
        json!({"sport": "hockey", "start": "2026-09-27T09:00:00Z", "status": "finished", "result": rows})
    };
    desk.claim("wire", "99", with(game("7", "8"), json!({"official": true}))).claim("site", "F", game("ald", "brv"));
    for open in [2, 1, 1] {
        let alerts = desk.expect_alerts(&vec!["rows_waiting"; open]).alerts();
        desk.command(alerts[0]["offer"].clone());
    }
    assert_eq!(column(&desk.feed("results/hockey.json"), "id"), json!(["F"]));
}
