//! What a source, a stranger or another account of the machine must not see.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn a_sources_token_reads_published_records_feeds_and_its_own_runs_only() {
    let Site { server, desk, feed, .. } = &Site::new();
    desk.claim("court", "M9", live(1, 0));
    for path in ["log", "alerts", "overrides", "review", "settings", "fixtures/M1/why", "/metrics"] {
        server.get(feed, path).problem(403, "forbidden");
    }
    for path in ["fixtures/M9", "feeds/live.json", "runs/1", "runs/1/rows"] {
        server.get(feed, path).ok();
    }
    assert_eq!(column(&server.get(feed, "runs").ok()["items"], "source"), json!(["feed"]));
    for path in ["runs/2", "runs/2/rows", "runs/2/rejected"] {
        server.get(feed, path).problem(403, "forbidden");
    }
}

#[test]
fn a_sources_token_ends_with_its_source_and_does_not_return_with_its_name() {
    let Site { server, desk, feed, .. } = &Site::new();
    desk.command(json!({"type": "set_setting", "key": "source.feed", "value": null, "confirm": true}));
    server.get(feed, "fixtures").problem(401, "unauthenticated");
    desk.command(json!({"type": "set_setting", "key": "source.feed", "value": {"order": "arrival"}}));
    server.get(feed, "fixtures").problem(401, "unauthenticated");
}

#[test]
fn a_record_that_is_hidden_now_is_absent_from_the_past_too_except_for_a_person() {
    let Site { server, desk, admin, feed } = &Site::with("public = true", "");
    desk.claim("feed", "participant/p9", json!({"name": "Young Diver", "born": "2012-03-04"}));
    let then = desk.wait("1s").engine.now();
    desk.wait("1s").order("hide", "participant/p9");
    let paths = [format!("participants/p9?at={then}"), format!("participants?at={then}")];
    for path in &paths {
        assert!(server.get(admin, path).text.contains("Young Diver"));
    }
    for token in ["", feed] {
        server.get(token, &paths[0]).problem(404, "not_found");
        let text = server.get(token, &paths[1]).ok().to_string();
        assert!(text.contains("Runner One") && !text.contains("Young Diver") && !text.contains("2012-"), "{text}");
    }
}

#[test]
fn the_metrics_take_a_token_unless_they_are_made_public() {
    let Site { server, desk, .. } = &Site::new();
    server.get("", "/metrics").problem(401, "unauthenticated");
    let open = Server::start(desk.database.command(shell::BINARY).args(["serve", "--public-metrics"]));
    assert!(open.get("", "/metrics").text.contains("omnium_alerts_open"));
}

#[test]
fn a_new_database_and_a_backup_are_for_their_owner_alone() {
    let database = Database::on_sqlite();
    let _server = Server::on(&database);
    database.write("games.toml", settings("")).omnium("apply games.toml").ok();
    database.omnium("backup copy.backup").ok();
    database.omnium("restore copy.backup --db restored.db").ok();
    for name in ["test.db", "test.db-wal", "test.db-shm", "copy.backup", "restored.db"] {
        let mode = database.folder().join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
    }
}

#[test]
fn a_hidden_record_is_not_published_again_under_another_sources_key_or_by_a_merge() {
    let desk = Desk::with(&format!("{}own_keys = true", sources(["feed", "wire"])));
    let diver = json!({"name": "Young Diver", "born": "2012-03-04"});
    let game = |home: &str, away: &str| {
        let sides = json!([{"competitor": home, "name": "Alderland"}, {"competitor": away, "name": "Brevia"}]);
        json!({"sport": "hockey", "start": "2026-09-27T09:00:00Z", "sides": sides})
    };
    desk.claim("feed", "participant/p9", diver.clone()).claim("feed", "M1", game("ald", "brv"));
    desk.order("hide", "participant/p9").order("hide", "M1");
    desk.claim("wire", "participant/77", diver).claim("wire", "5", game("1", "2"));
    assert_eq!(json!([column(&desk.list("participant"), "id"), desk.list("fixture")]), json!([["ald", "brv"], []]));
    desk.refuses(
        "admin",
        json!({"type": "merge", "record": "participant/p9", "into": "participant/ald"}),
        Code::WrongState,
    );
}
