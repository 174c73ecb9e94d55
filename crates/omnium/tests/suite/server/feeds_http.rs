//! Feed files over HTTP.

use std::io::Read;

use crate::support::*;

#[test]
fn a_feed_file_is_304_until_its_bytes_change() {
    let Site { server, desk, .. } = &Site::with("public = true", "");
    let etag = server.get("", "feeds/live.json").headers["etag"].to_str().unwrap().to_owned();
    let ask = || server.call("GET", "feeds/live.json").header("if-none-match", &etag).send("");
    desk.claim("feed", "M3", json!({"venue": "Dock"}));
    assert_eq!(ask().status, 304);
    desk.claim("feed", "M2", json!({"venue": "Dock"}));
    assert_eq!(ask().ok()["items"][0]["venue"], "Dock");
}

#[test]
fn a_name_with_escapes_is_answered_as_the_plain_one() {
    let Site { server, .. } = &Site::with("public = true", "");
    for (name, status) in [("results/hockey.json", 200), ("results/hockey.txt", 404)] {
        let [plain, escaped] = [name.to_owned(), name.replace('.', "%2E")].map(|name| {
            let mut reply = server.get("", &format!("feeds/{name}"));
            reply.headers.remove("date");
            (reply.status, reply.headers, reply.text)
        });
        assert_eq!(plain.0, status);
        assert_eq!(plain, escaped);
    }
}

#[test]
fn each_answer_holds_every_change_that_was_acknowledged_before_it_was_asked_for() {
    let Site { server, desk, .. } = &Site::with("public = true", "[[feed]]\ncode = 'own'\nfile = 'own/{sport}.json'");
    for round in 0..20 {
        desk.edit(
            ["participant/p1", "org/ALD", "event/HOC-W", "M1"][round % 4],
            json!({"name": format!("Name {round}")}),
        );
        for file in ["schedule/2026-09-27.json", "team_results/ALD.json", "medallists.json"] {
            assert_eq!(server.get("", &format!("feeds/{file}")).text, desk.feed_text(file), "{file} in round {round}");
        }
        let is_built = || server.get("", "feeds/own/hockey.json").text == desk.feed_text("own/hockey.json");
        eventually("the client's own file follows", || is_built().then_some(()));
    }
}

#[test]
fn a_client_that_takes_gzip_gets_the_same_bytes_packed() {
    let Site { server, desk, .. } = &Site::with("public = true", "");
    desk.claim("feed", "M1", json!({"venue": "Dock ".repeat(200)}));
    let ask = |codings| server.call("GET", "feeds/schedule/2026-09-27.json").header("accept-encoding", codings);
    let plain = ask("identity").send("");
    let packed = ask("br, gzip;q=0.8").send("");
    let mut unpacked = String::new();
    flate2::read::GzDecoder::new(&packed.bytes[..]).read_to_string(&mut unpacked).unwrap();
    assert_eq!((&unpacked, &ask("gzip;q=0").send("").text), (&plain.text, &plain.text));
    assert!(packed.headers["content-encoding"] == "gzip" && packed.headers["vary"] == "accept-encoding");
    assert_ne!(plain.headers["etag"], packed.headers["etag"]);
    assert_eq!(ask("gzip").header("if-none-match", packed.headers["etag"].to_str().unwrap()).send("").status, 304);
}

#[test]
fn only_a_public_competitions_files_can_be_read_by_other_sites_pages() {
    let Site { server, desk, admin, .. } = &Site::with("public = true", "");
    let ask = |method, token| {
        server.call(method, "feeds/live.json").header("origin", "http://news.test").token(token).send("")
    };
    assert_eq!(ask("GET", "").headers["access-control-allow-origin"], "*");
    assert!(ask("OPTIONS", "").headers["access-control-allow-headers"].to_str().unwrap().contains("if-none-match"));
    desk.by("admin", json!({"type": "set_setting", "key": "competition.public", "value": false})).unwrap();
    ask("GET", "").problem(401, "unauthenticated");
    let private = ask("GET", admin).headers;
    assert!(!private.contains_key("access-control-allow-origin") && private["cache-control"] == "private, no-cache");
}

#[test]
fn a_clients_token_opens_its_own_files_only_and_none_once_it_is_revoked() {
    let Site { server, desk, .. } = &Site::new();
    let token = desk.database.omnium("token create --client games/herald --files 'medal_table.json,results/*'").ok();
    let token = token.trim();
    for file in ["medal_table.json", "results/hockey.json"] {
        assert_eq!(server.get(token, &format!("feeds/{file}")).text, desk.feed_text(file));
    }
    for path in ["feeds/live.json", "feeds/fixture/M1.json", "fixtures/M1"] {
        server.get(token, path).problem(403, "forbidden");
    }
    server.get(token, "feeds/results/..%2Flive.json").problem(404, "not_found");
    assert!(desk.database.omnium("token list").ok().contains("games/herald (medal_table.json, results/*)"));
    assert!(
        desk.database
            .omnium("token create --client games/herald --files 'reslts/*'")
            .stderr
            .contains("matches no feed file")
    );
    desk.database.omnium(&format!("token revoke {token}")).ok();
    server.get(token, "feeds/medal_table.json").problem(401, "unauthenticated");
}
