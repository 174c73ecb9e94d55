//! Backups, and copies that must not act like their original.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::shell::BINARY;
use crate::support::upstream::{Upstream, body, status};
use crate::support::*;

const FILES: [&str; 5] = ["live", "medal_table", "results/hockey", "fixture/S1", "standings/HOC-W"];

fn copy(from: &Database, to: &Database) {
    from.omnium("backup games.backup").ok();
    to.omnium(&format!("restore {}/games.backup", from.folder().display())).ok();
}

fn everything(database: &Database) -> Vec<String> {
    let lists = [
        "show games fixture",
        "log games",
        "runs games 1 --rows",
        "overrides games",
        "why games fixture/M1",
        "user list",
    ];
    let lines = lists
        .map(|list| format!("{list} --json"))
        .into_iter()
        .chain(FILES.map(|file| format!("feed games {file}.json")));
    lines.chain(["verify".to_owned()]).map(|line| database.omnium(&line).ok()).collect()
}

/// On PostgreSQL, the middle one of the three databases is there.
#[test]
fn a_backup_taken_under_load_goes_into_the_other_database_and_back_whole() {
    let [first, middle, last] = [Database::on_sqlite(), Database::new(), Database::on_sqlite()];
    let night = Night::on(first, "", "[[destination]]\ncode = 'all'\nurl = 'file:///unused'\nfiles = ['*']", &[]);
    night.import("feed", HARBOUR).order("edit fixture/M1 --set 'venue=Dock \u{1f3d1}'");
    night.claim("feed", "S1", json!({"sport": "handball", "sides": sides()}));
    let token = night.database.omnium("token create --user boss").ok();
    let is_done = AtomicBool::new(false);
    let score = |number: usize| {
        let action = with(if number == 0 { act("start") } else { by("home", "goal") }, json!({"id": number}));
        let command = json!({"type": "add_actions", "record": "fixture/S1", "source": "table", "device": "a", "number": number, "actions": [action]});
        night.server.post(token.trim(), "commands", command).ok();
    };
    (0..20).for_each(score);
    std::thread::scope(|scope| {
        scope.spawn(|| (20..20_000).take_while(|_| !is_done.load(Ordering::Relaxed)).for_each(score));
        copy(&night.database, &middle);
        is_done.store(true, Ordering::Relaxed);
    });
    copy(&middle, &last);
    let at_rest = Database::new();
    night.server.signal("KILL");
    copy(&night.database, &at_rest);
    assert!(everything(&at_rest) == everything(&night.database));
    assert!(everything(&middle) == everything(&last));
    let at = middle.omnium("log games --json").json()["items"].as_array().unwrap().last().unwrap()["time"].to_string();
    let then = night.database.omnium(&format!("show games fixture --at {at} --json")).json();
    assert_eq!(last.omnium("show games fixture --json").json(), then);
    assert!(last.omnium("show games fixture/S1 --json").json()["actions"].as_array().unwrap().len() >= 20);
    Server::on(&last).get(token.trim(), "overrides").ok();
}

#[test]
fn a_restore_overwrites_nothing_and_a_damaged_backup_leaves_nothing() {
    let desk = Desk::with(SCORERS);
    let empty = Database::new();
    desk.load("feed", HARBOUR).database.write("notes", "mine").omnium("backup b").ok();
    let refused = |database: &Database, line: &str, words: &str| {
        let ran = database.omnium(line);
        assert!(ran.status == 1 && ran.stderr.contains(words), "{ran:?}");
    };
    refused(&desk.database, "restore b", "is in use");
    refused(&desk.database, "backup notes", "is no backup");
    refused(&desk.database, "restore notes", "not an omnium backup");
    let whole = std::fs::read(desk.database.folder().join("b")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &flipped] {
        refused(empty.write("b", damaged), "restore b", "is damaged");
        refused(&empty, "show games fixture", "there is no omnium database");
    }
    empty.write("b", whole).omnium("restore - <b").ok();
}

#[test]
fn a_copy_touches_nothing_outside_until_it_is_adopted_and_never_a_doorbell_that_it_did_not_make() {
    let outside =
        Upstream::new(|asked| if asked.path == "/bells" { body(json!({"id": "staging"})) } else { status(204) });
    let staging = Database::new();
    let copied = Database::new();
    let url = &outside.url;
    let bell = format!(
        "doorbell = {{ secret = 'file:bell', register.url = '{url}/bells', remove.url = '{url}/bells/{{id}}' }}"
    );
    let more = format!(
        "[source.pull]\nurl = '{url}/pull'\nevery = '1s'\n{bell}\n[[destination]]\ncode = 'news'\nurl = '{url}/news'\nfiles = ['*']"
    );
    for database in [&staging, &copied] {
        database.write("bell", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").write("slack", format!("{url}/slack"));
    }
    let night = Night::on(staging, &format!("{AT_ONCE}\ndead_man = '{url}/ping'\ndead_man_every = '20ms'"), &more, &[]);
    night.claim("table", "M1", live(1, 0));
    let paths = |from: usize| {
        outside.asked()[from..].iter().map(|asked| asked.path.clone()).collect::<std::collections::BTreeSet<_>>()
    };
    let bells = || {
        night
            .database
            .open(std::sync::Arc::new(jiff::Timestamp::now))
            .imports()
            .doorbell_sync(GAMES)
            .unwrap()
            .is_empty()
    };
    eventually("staging is at work", || (paths(0).len() == 4 && bells()).then_some(()));
    copy(&night.database, &copied);
    let ahead =
        night.claim("table", "M1", live(2, 0)).database.omnium("show games fixture/M1 --json").json()["revision"]
            .take();
    let Night { server, hook, .. } = night;
    drop(server);

    let before = outside.asked().len();
    let told = hook.asked().len();
    let server = Server::on(&copied);
    copied.omnium("set-setting games source.feed.pull.doorbell null --as boss").ok();
    assert!(copied.piped("[{", "import games table -").stderr.contains("this database is a copy"));
    for line in ["pull games feed", "test-destination games news", "test-channel games slack"] {
        assert_eq!(copied.omnium(line).status, 1);
    }
    let beat = || copied.omnium("status games --json").json()["workers"][0]["beat"].as_str().map(str::to_owned);
    (0..5).fold(None, |last, _| {
        Some(eventually("the builder beats", || beat().filter(|next| Some(next) != last.as_ref())))
    });
    assert_eq!(
        (outside.asked().len(), hook.asked().len(), server.get("", "/healthz").ok()["adopted"].take()),
        (before, told, json!(false))
    );
    assert!(server.log.lock().unwrap().contains("NOT ADOPTED") && copied.omnium("status").ok().contains("NOT ADOPTED"));

    let now = jiff::Timestamp::now().as_millisecond();
    assert!(copied.omnium("adopt").ok().starts_with("Adopted") && copied.omnium("adopt").ok().contains("already"));
    let live = eventually("it delivers", || {
        outside
            .asked()
            .split_off(before)
            .into_iter()
            .find(|asked| asked.headers.get("omnium-file").is_some_and(|file| file == "live.json"))
    });
    let numbers =
        [live.headers["omnium-version"].parse().unwrap(), live.json()["items"][0]["revision"].as_i64().unwrap()];
    assert!(numbers.iter().all(|number| *number >= now && *number > ahead.as_i64().unwrap()), "{numbers:?}");
    eventually("it is at work", || paths(before).into_iter().eq(["/news", "/ping", "/pull", "/slack"]).then_some(()));
    copied.piped("key\nM1", "import games table -").ok();
    copied.piped("[{", "import games table -");
    let alerts = copied.omnium("alerts games --json").json();
    assert!(alerts["items"].as_array().unwrap().last().unwrap()["id"].as_i64().unwrap() > now / 1_000);
    copied.omnium("verify").ok();
}

#[test]
fn a_database_is_not_adopted_from_under_a_server_that_is_at_work_on_it() {
    let night = Night::with("", "");
    eventually("all beat", || (night.status()["ok"] == true).then_some(()));
    let ran = shell::Ran::of(night.database.command(BINARY).env("OMNIUM_SITE", "laptop").arg("adopt"), "");
    assert!(ran.status == 1 && ran.stderr.contains("set OMNIUM_SITE"), "{ran:?}");
}

#[test]
fn a_database_that_is_reached_under_another_site_is_a_copy_there() {
    let desk = Desk::with(SCORERS);
    let is_adopted = |site: &str| {
        let mut command = desk.database.command(BINARY);
        shell::Ran::of(command.env("OMNIUM_SITE", site).args(["status", "games", "--json"]), "").json()["site"]["adopted"].take()
    };
    assert_eq!([is_adopted(""), is_adopted("venue")], [true, false]);
    shell::Ran::of(desk.database.command(BINARY).env("OMNIUM_SITE", "venue").arg("adopt"), "").ok();
    assert_eq!([is_adopted(""), is_adopted("venue")], [false, true]);
}
