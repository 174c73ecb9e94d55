//! `omnium demo`.

use std::io::{BufRead, BufReader};

use crate::support::*;

#[test]
fn the_demo_plays_itself_with_all_its_mishaps_and_leaves_nothing_behind() {
    let database = Database::on_sqlite();
    let mut server = Server::start(database.command(shell::BINARY).args(["demo", "--json"]));
    let facts: Value =
        serde_json::from_str(&BufReader::new(server.process.stdout.take().unwrap()).lines().next().unwrap().unwrap())
            .unwrap();
    let session = server.post("", "/v1/sessions", json!({"name": facts["name"], "password": facts["password"]})).ok();
    let get =
        |path: &str| server.get(session["token"].as_str().unwrap(), &format!("/v1/competitions/demo/{path}")).ok();
    assert_eq!(get("feeds/live.json")["items"][0]["result_status"], "live");
    let cookie = format!("omnium_session={}", session["token"].as_str().unwrap());
    let mishaps = [
        "Disagreement",
        "agency can take over",
        "Approve the run",
        "Protested",
        "Accept the correction",
        "Delivery failing",
    ];
    eventually("the desk shows them all", || {
        let desk = server.call("GET", "/console/demo").header("cookie", &cookie).send("").text;
        mishaps.iter().all(|mishap| desk.contains(mishap)).then_some(())
    });
    let db = facts["db"].as_str().unwrap();
    database.omnium(&format!("verify --db {db}")).ok();
    server.signal("INT");
    assert!(server.process.wait().unwrap().success());
    assert!([db, &database.location].iter().all(|path| !std::path::Path::new(path).exists()));
}
