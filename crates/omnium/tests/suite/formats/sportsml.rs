//! SportsML 3, which needs no mapping.

use crate::support::*;

/// For each of the IPTC's examples, as counted in its XML with Python's ElementTree: its `sports-event`s, their teams
/// (or else players), those of them with a score, and its different teams and players by key or else by name.
const EXAMPLES: [(&str, [usize; 4]); 12] = [
    ("basketball-match-classic-generic", [1, 2, 2, 23]),
    ("biathlon_mixedrelay_g2", [1, 2, 2, 10]),
    ("curling_worlds_tournament", [72, 144, 144, 20]),
    ("golf-tour", [4, 8, 8, 5]),
    ("oly-medals", [0, 0, 0, 25]),
    ("oly2020-ATHM800M", [10, 81, 81, 48]),
    ("oly2020-CTRMSPRINT-SNFL0001", [2, 4, 4, 2]),
    ("rugby-match-classic-generic-3.0", [1, 2, 2, 48]),
    ("skiing_vasaloppet_2015_g2", [2, 11, 11, 11]),
    ("soccer-standings-classic-specific", [0, 0, 0, 18]),
    ("tennis_davis_cup_tournament", [21, 42, 42, 25]),
    ("world-cup-2018", [64, 128, 128, 174]),
];

fn load(example: &str) -> Option<Database> {
    let file = real_data::folder("sportsml")?.join(format!("examples/{example}.xml"));
    let database = Database::new();
    database.write("games.toml", settings(&sources(["wire"]))).omnium("apply games.toml").ok();
    let ran = database.omnium(&format!("import games wire '{}'", file.display()));
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""), "{example}");
    Some(database)
}

fn all(database: &Database, kind: &str) -> Vec<Value> {
    serde_json::from_value(database.omnium(&format!("show games {kind} --json")).json()["items"].take()).unwrap()
}

#[test]
fn every_published_example_imports_with_the_competitors_and_results_that_it_holds() {
    for (example, counts) in EXAMPLES {
        let Some(database) = load(example) else { return };
        let fixtures = all(&database, "fixture");
        let rows = |field: &'static str| fixtures.iter().filter_map(move |fixture| fixture[field].as_array()).flatten();
        let scored = rows("result").filter(|row| row["score"].is_string() || row["irm"].is_string());
        // A medal table's teams are orgs.
        let named = all(&database, if example == "oly-medals" { "org" } else { "participant" });
        assert_eq!([fixtures.len(), rows("sides").count(), scored.count(), named.len()], counts, "{example}");
    }
}

#[test]
fn published_shoot_outs_tables_and_medals_keep_their_meaning() {
    let [Some(cup), Some(medals), Some(race)] = ["world-cup-2018", "oly-medals", "oly2020-ATHM800M"].map(load) else {
        return;
    };
    let mut shoot_outs = all(&cup, "fixture");
    shoot_outs.retain(|fixture| fixture["result"][0]["tiebreak"].is_string());
    assert!(
        shoot_outs.len() == 4
            && shoot_outs.iter().all(|fixture| fixture["result"][0]["score"] == fixture["result"][1]["score"])
    );
    let group = all(&cup, "event")[0]["extra"]["standings"][0].take();
    assert_eq!(
        (&group["stage"], column(&group["rows"], "standing_points")),
        (&json!("Group A"), json!(["9", "6", "3", "0"]))
    );
    let first = medals.omnium("feed games medal_table.json").json()["items"][0].take();
    assert_eq!(json!([first["name"], first["gold"], first["total"]]), json!(["People's Republic of China", 3, 4]));
    assert_eq!(column(&race.omnium("feed games medal_table.json").json()["items"], "org"), json!(["KEN", "POL"]));
}

#[test]
fn a_match_without_keys_is_one_fixture_however_its_sides_are_listed_as_it_goes_on() {
    let team = |name: &str, score: u32| {
        format!("<team><team-metadata><name>{name}</name></team-metadata><team-stats score='{score}'/></team>")
    };
    let document = |status: &str, teams: [String; 2]| {
        format!(
            "<sports-content><sports-event><event-metadata start-date-time='2026-09-27T19:00:00Z' \
             event-status='speventstatus:{status}'/>{}</sports-event></sports-content>",
            teams.concat()
        )
    };
    Desk::with(&(sources(["wire"]) + "format = 'sportsml'"))
        .load("wire", document("mid-event", [team("Away", 0), team("Home", 1)]))
        .expect("2026-09-27.away.home", "status", "live", from("wire"))
        .load("wire", document("post-event", [team("Home", 2), team("Away", 1)]))
        .expect("2026-09-27.away.home", "result", score(2, 1), from("wire"));
}
