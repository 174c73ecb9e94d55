//! What the desk can see of a destination: versions, lag, attempts and dead letters.

use omnium_engine::Paging;

use crate::support::client::{Client, QUICK_RETRIES};
use crate::support::upstream::status;
use crate::support::*;

#[test]
fn a_file_is_behind_from_the_first_change_that_the_destination_lacks() {
    let desk = Desk::with(&format!(
        "{}[[destination]]\ncode = 'news'\nurl = 'file:///unused'\nfiles = ['live.json']",
        sources(["feed"])
    ));
    let proof = || desk.read(|txn| txn.file_deliveries("news", None, &Paging::ALL))["items"][0].take();
    let seen = || json!(["state", "version", "since", "newest", "lag_ms"].map(|member| proof()[member].take()));
    desk.wait("1s").claim("feed", "M1", live(0, 0)).deliver();
    assert_eq!(seen(), json!(["current", 2, "2026-09-27T10:00:01Z", 2, 0]));
    desk.wait("1m").claim("feed", "M1", live(1, 0)).wait("2s");
    assert_eq!(seen(), json!(["building", 2, "2026-09-27T10:00:01Z", 2, 2_000]));
    desk.build();
    desk.wait("1m").claim("feed", "M1", live(2, 0)).build();
    assert_eq!(seen(), json!(["waiting", 2, "2026-09-27T10:00:01Z", 4, 62_000]));
    assert_eq!(desk.read(|txn| txn.destinations(&Paging::ALL))["items"][0]["behind_since"], "2026-09-27T10:01:01Z");
    desk.deliver();
    assert_eq!(
        (seen(), column(&proof()["attempts"], "version")),
        (json!(["current", 4, "2026-09-27T10:02:03Z", 4, 0]), json!([4, 2]))
    );
}

#[test]
fn a_file_that_keeps_being_refused_is_a_dead_letter_with_its_last_error_and_is_still_tried() {
    let client = Client::taking(&["fixture/*"], &format!("{QUICK_RETRIES}\ndead_after = 3\nseverity = 'warning'"));
    let Client { receiver, site: Site { desk, server, admin, .. } } = &client;
    receiver.now(|asked| status(if asked.file() == "fixture/M1.json" { 413 } else { 204 }));
    desk.claim("feed", "M1", json!({"venue": "Dock"}));
    client.wait_for("dead_letters", 1);
    desk.claim("feed", "M2", json!({"venue": "Dock"}));
    client.wait_for("behind", 1);
    let dead = server.get(admin, "destinations/news/files?state=dead").ok()["items"].take();
    assert_eq!(column(&dead, "file"), json!(["fixture/M1.json"]));
    assert!(dead[0]["error"].as_str().unwrap().contains("413") && dead[0]["attempts"][2]["error"] == dead[0]["error"]);
    assert!(desk.database.omnium("destinations games news --dead").ok().contains("413"));
    let alert = desk.wait_for_alerts(&["delivery_failing"])[0].take();
    assert_eq!([&alert["subject"], &alert["severity"]], ["destination/news", "warning"]);

    receiver.now(|_| status(204));
    client.wait_until_current();
    desk.wait_for_alerts(&[]);
}

#[test]
fn a_destination_that_is_switched_off_says_by_whom_when_and_why_and_stays_off_through_new_settings() {
    let client = Client::taking(&["live.json"], "");
    let Site { desk, server, admin, .. } = &client.site;
    for no_reason in [json!({}), json!({"reason": " "})] {
        desk.refuses("operator", with(json!({"type": "switch_off", "destination": "news"}), no_reason), Code::Invalid);
    }
    desk.refuses("operator", json!({"type": "switch_off", "destination": "nws", "reason": "asked"}), Code::NotFound);
    desk.by("operator", json!({"type": "switch_off", "destination": "news", "reason": "they are moving"})).unwrap();
    desk.by(
        "admin",
        json!({"type": "set_setting", "key": "destination.news.url", "value": format!("{}/new", client.receiver.url)}),
    )
    .unwrap();
    let state = server.get(admin, "destinations").ok()["items"][0].take();
    assert_eq!([&state["switched_off"]["by"], &state["switched_off"]["reason"]], ["operator", "they are moving"]);
    assert!(state["switched_off"]["time"].is_string() && state["behind"] == 1);
    assert!(desk.database.omnium("destinations games").ok().contains("switched off by operator"));
    assert_eq!(
        client.gets(|desk| _ = desk.command(json!({"type": "switch_on", "destination": "news"}))),
        ["live.json"]
    );
    assert_eq!(client.receiver.asked().last().unwrap().path, "/new");
}

#[test]
fn testing_a_destination_says_which_step_failed() {
    let client = Client::taking(&["live.json"], "");
    let Site { desk, server, admin, .. } = &client.site;
    assert!(desk.database.omnium("test-destination games news").ok().starts_with("ok"));
    client.receiver.now(|_| status(401));
    let ran = desk.database.omnium("test-destination games news");
    let trial = server.post(admin, "destinations/news/test", "").ok();
    let failed = trial["steps"].as_array().unwrap().last().unwrap();
    assert!(trial["ok"] == false && failed["detail"].as_str().unwrap().contains("401"), "{trial}");
    assert!(ran.status == 1 && ran.stderr.contains(&format!("fails at the step {}", failed["step"])), "{ran:?}");
}
