//! The status, the digest, the metrics and the report cards.

use std::process::Command;

use crate::support::shell::Ran;
use crate::support::*;

#[test]
fn a_scraper_whose_own_checks_fail_is_not_green_however_promptly_it_is_heard() {
    let night = Night::with(AT_ONCE, "quiet_after = '1h'");
    let lights = || {
        let input = night.status()["inputs"][1].take();
        json!([input["ok"], input["upstream"]["ok"], input["ours"]["ok"]])
    };
    night.claim("feed", "M1", live(0, 0));
    eventually("all is well", || (night.status()["ok"] == true).then_some(()));
    night.beat("feed", json!({"ok": false, "error": "a medal names the wrong partner"}));
    assert_eq!(
        (lights(), night.status()["ok"].take(), night.items()),
        (json!([false, false, true]), json!(false), Vec::new())
    );
    let alert = night
        .beat("feed", json!({"ok": false, "error": "a medal names the wrong partner"}))
        .hears("opened", "upstream_failing");
    assert!(alert["text"].as_str().unwrap().ends_with("a medal names the wrong partner"));
    night.beat("feed", json!({})).order("set-setting source.feed.quiet_after 1ms").hears("opened", "source_quiet");
    assert_eq!(lights(), json!([false, true, false]));
}

#[test]
fn a_client_that_is_switched_off_is_on_every_view_with_who_when_and_why() {
    let night = Night::with(AT_ONCE, "[[destination]]\ncode = 'herald'\nurl = 'file:///unused'\nfiles = ['results/*']");
    night.order("switch-off herald --reason 'contract paused'");
    let token = night.database.omnium("token create --user boss").ok();
    let off = night.server.get(token.trim(), "/v1/status").ok()["items"][0]["destinations"][0]["switched_off"].take();
    assert_eq!([&off["by"], &off["reason"]], ["boss", "contract paused"]);
    night.database.execute("UPDATE channel SET digest = 0");
    let words = format!("switched off by boss at {}Z: contract paused", &off["time"].as_str().unwrap()[..19]);
    for txn in [
        night.database.omnium("status").ok(),
        night.database.omnium("destinations games").ok(),
        night.slack.wait_for(1)[0].text(),
    ] {
        assert!(txn.contains(&words), "{txn}");
    }
    let digest = night.hook.wait_for(1)[0].json();
    assert_eq!((&digest["type"], &digest["status"]["destinations"][0]["switched_off"]), (&json!("digest"), &off));
    let metrics = night.server.get(token.trim(), "/metrics").text;
    assert!(
        metrics.contains("omnium_destination_switched_off{competition=\"games\",destination=\"herald\"} 1\n"),
        "{metrics}"
    );
    eventually("the digests are recorded", || {
        column(&night.status()["channels"], "last_sent").as_array().unwrap().iter().all(Value::is_string).then_some(())
    });
    night.import("feed", "[{").hears("opened", "run_failed");
    assert_eq!(night.slack.asked().len(), 2);
}

#[test]
fn promtool_finds_nothing_wrong_with_the_metrics() {
    let night = Night::with(AT_ONCE, "[[destination]]\ncode = 'herald'\nurl = 'file:///unused'\nfiles = ['results/*']");
    night.import("feed", "[{");
    let token = night.database.omnium("token create --user boss").ok();
    let metrics = night.server.get(token.trim(), "/metrics").text;
    assert!(metrics.contains("omnium_alerts_open{competition=\"games\",severity=\"warning\"} 1\n"), "{metrics}");
    let promtool = hosts::unpacked("usr/bin/promtool");

    assert_eq!(Ran::of(Command::new(promtool).args(["check", "metrics"]), &metrics).screen(), "[exit 0]\n");
}

#[test]
fn with_no_server_the_status_still_knows_of_silence_and_says_what_is_not_watched() {
    let desk = Desk::with(&format!("{SCORERS}quiet_after = '1m'"));
    let screen = desk.database.omnium("status games").ok();
    for words in
        ["NEEDS ATTENTION", "ours      FAULT  feed has been quiet", "no server has run it", "alerts reach nobody"]
    {
        assert!(screen.contains(words), "{screen}");
    }
}

#[test]
fn a_report_card_says_how_often_a_source_had_the_official_result_and_how_late() {
    let desk = Desk::with_sources(["results", "agency", "idle"]);
    for (fixture, late, goals) in [("M1", "10s", 2), ("M2", "50s", 2), ("M3", "30s", 2), ("M4", "1s", 9)] {
        desk.claim("agency", fixture, live(2, 0)).wait("1m").claim("results", fixture, finished(2, 0));
        desk.wait(late).claim("agency", fixture, finished(goals, 0)).order("make_official", fixture);
    }
    desk.claim("agency", "M5", finished(1, 0));
    insta::assert_snapshot!(desk.database.omnium("report-cards games").ok());
}

#[test]
fn a_server_on_a_mistyped_path_says_that_its_database_is_empty() {
    let database = Database::new();
    let server = Server::on(&database);
    eventually("the log says so", || server.log.lock().unwrap().contains("new, empty database").then_some(()));
    assert_eq!(server.get("", "/healthz").ok()["empty"], true);
    let check = database.omnium("status --check");
    assert!(check.status == 1 && check.stdout.contains("check --db or OMNIUM_DB"), "{check:?}");

    database.write("games.toml", settings("")).omnium("apply games.toml").ok();
    assert_eq!(server.get("", "/healthz").ok()["empty"], Value::Null);
}
