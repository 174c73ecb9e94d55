//! The Rio 2016 athletics example, held against the provider's file.

use std::collections::BTreeMap;

use crate::support::*;

#[test]
fn the_table_counted_from_the_finals_equals_the_files_own() {
    let Some(data) = real_data::folder("rio-2016-athletics") else { return };
    let database = Database::new();
    let ran = real_data::load(&database, "rio-2016-athletics", &data);
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
    let items = |verb: &str, what: &str| -> Vec<Value> {
        serde_json::from_value(
            database.omnium(&format!("{verb} rio-2016-athletics {what} --json")).json()["items"].take(),
        )
        .unwrap()
    };

    let text = std::fs::read_to_string(data.join("rio_athletics_results.xml")).unwrap();
    let inside =
        |text: &str, name: &str| text.split_once(&format!("<{name}>")).unwrap().1.split('<').next().unwrap().to_owned();
    let numbers = ["rank", "gold", "silver", "bronze", "total"];
    let theirs = text
        .split("<medalline>")
        .skip(1)
        .map(|line| (inside(line, "organization"), numbers.map(|name| inside(line, name))));
    let line = |row: &Value| (row["org"].as_str().unwrap().to_owned(), numbers.map(|name| row[name].to_string()));
    let ours: BTreeMap<_, _> = items("feed", "medal_table.json").iter().map(line).collect();
    assert_eq!((ours.len(), ours), (42, theirs.collect()));
    // With every medal counted, no line of that table can have come from the file's own.
    assert_eq!(items("feed", "medallists.json").len(), 47 * 3);

    let fixtures = items("show", "fixture");
    let rows: usize = fixtures.iter().map(|fixture| fixture["result"].as_array().unwrap().len()).sum();
    assert_eq!((fixtures.len(), rows), (text.matches("<results>").count(), text.matches("<result>").count()));
    let parts: Vec<&Value> = fixtures.iter().filter(|fixture| fixture["parent"].is_string()).collect();
    assert_eq!(parts.len(), text.matches("athlon</age_group>").count());
    assert!(
        parts.iter().all(|part| part["awards"].is_null() && fixtures.iter().any(|whole| whole["id"] == part["parent"]))
    );
}
