//! The World Cup example: three sources, each with its own keys.

use crate::support::*;

const FILES: [&str; 3] = ["fjelstul/matches.csv", "openfootball/2022-worldcup.json", "martj42/results.csv"];

fn check(database: &Database) {
    let items = |what: &str| database.omnium(&format!("{what} --json")).json()["items"].as_array().unwrap().clone();
    let fixtures = items("show world-cup-2022 fixture");
    let teams = items("show world-cup-2022 participant");
    assert_eq!((fixtures.len(), teams.len(), items("alerts world-cup-2022")), (64, 32, Vec::new()));
    let last = fixtures.iter().find(|fixture| fixture["start"] == "2022-12-18T15:00:00Z").unwrap();
    let row = |row: &Value| {
        json!([
            teams.iter().find(|team| team["id"] == row["competitor"]).unwrap()["name"],
            row["score"],
            row["tiebreak"],
            row["winner"]
        ])
    };
    assert_eq!(
        last["result"].as_array().unwrap().iter().map(row).collect::<Value>(),
        json!([["Argentina", "3", "4", true], ["France", "3", "2", false]])
    );
    for fixture in &fixtures {
        let why =
            database.omnium(&format!("why world-cup-2022 fixture/{} --json", fixture["id"].as_str().unwrap())).json();
        assert_eq!(why["fields"]["result"]["claims"].as_array().unwrap().len(), 3);
    }
    database.omnium("verify").ok();
}

#[test]
fn the_example_loads() {
    let Some(data) = real_data::folder("world-cup") else { return };
    let database = Database::new();
    real_data::load(&database, "world-cup-2022", &data).ok();
    check(&database);
}

#[test]
fn any_order_of_the_sources_gives_the_same_matches_and_teams_and_no_disagreement() {
    let Some(data) = real_data::folder("world-cup") else { return };
    let settings =
        std::fs::read_to_string(real_data::repository().join("examples/world-cup-2022/settings.toml")).unwrap();
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let database = Database::new();
        database.piped(&settings.replace("[competition]", "[competition]\ndisagree_after = '0s'"), "apply -").ok();
        for file in order.map(|index| FILES[index]) {
            database
                .omnium(&format!(
                    "import world-cup-2022 {} '{}'",
                    file.split('/').next().unwrap(),
                    data.join(file).display()
                ))
                .ok();
        }
        check(&database);
    }
}
