//! omnium's own faults: a worker that dies or sticks, a crash, a full disk.

use std::io::Write;
use std::path::PathBuf;

use crate::support::shell::BINARY;
use crate::support::upstream::{Reply, Upstream, body, status};
use crate::support::*;

#[test]
fn a_worker_that_is_killed_and_one_that_is_stuck_but_alive_are_each_reported() {
    let night = Night::on(
        Database::new(),
        &format!("{AT_ONCE}\nworker_after = '3s'"),
        "",
        &["--only", "api,pulls,watcher,runs,alerts"],
    );
    let [killed, stuck] = ["builder", "delivery"]
        .map(|part| Server::start(night.database.command(BINARY).args(["serve", "--only", part])));
    assert_eq!([killed.get("", "/healthz").status, killed.get("", "feeds/live.json").status], [200, 404]);
    eventually("all beat", || (column(&night.status()["workers"], "ok") == json!([true; 6].to_vec())).then_some(()));
    killed.signal("KILL");
    stuck.freeze(&night.database);
    let heard = |event: &str, worker: &str| {
        let is_it = |item: &Value| item["event"] == event && item["subject"] == format!("worker/{worker}");
        eventually(&format!("{worker} is {event}"), || night.items().into_iter().rfind(is_it))["text"].to_string()
    };
    assert!(
        heard("opened", "builder").contains("dead or stuck") && heard("opened", "delivery").contains("dead or stuck")
    );
    stuck.signal("CONT");
    heard("resolved", "delivery");
}

#[test]
fn with_default_settings_a_worker_is_silent_after_thirty_seconds_but_not_to_a_server_that_has_just_started() {
    use omnium_core::operations::watch::worker::{Beat, Worker};
    let desk = Desk::with("");
    let node = desk.engine.operations().join("node".to_owned());
    let start = desk.engine.now();
    let look = |wait, since| {
        let now = desk.wait(wait).engine.now();
        let beat = |name: &Worker| Beat {
            beat: Some(if *name == Worker::Builder { start } else { now }),
            ..Beat::never(*name)
        };
        desk.engine
            .operations()
            .renew(GAMES, &node, Worker::ALL.iter().map(|name| (beat(name), None)).collect())
            .unwrap();
        desk.engine.operations().review_workers(GAMES, (&node, Worker::ALL), Some(since)).unwrap();
        column(&desk.alerts(), "subject")
    };
    assert_eq!([look("30s", start), look("1s", desk.engine.now())], [json!([]), json!([])]);
    assert_eq!(look("1s", start), json!(["worker/builder"]));
}

#[test]
fn an_alert_that_is_under_way_at_a_kill_is_sent_after_the_restart() {
    let mut night = Night::with(AT_ONCE, "");
    night.slack.now(|_| Reply::Hang);
    night.import("feed", "[{").slack.wait_for(1);
    night.server.signal("KILL");
    night.import("table", "[{");
    night.slack.now(|_| body("ok"));
    night.server = Server::on(&night.database);
    eventually("both are sent", || {
        let said: String = night.slack.asked()[1..].iter().map(|asked| asked.text()).collect();
        (said.contains("run_failed: a run of source/feed") && said.contains("run_failed: a run of source/table"))
            .then_some(())
    });
}

#[test]
fn sigterm_stops_it_cleanly_and_the_status_says_so_and_logs_can_be_json() {
    let database = Database::new();
    database.piped(&settings(""), "apply -").ok();
    let mut command = database.command(BINARY);
    let mut process = command
        .args(["serve", "--listen", "127.0.0.1:0", "--log-format", "json"])
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    eventually("all is well", || (database.omnium("status --check").status == 0).then_some(()));
    assert!(database.command("kill").arg(process.id().to_string()).status().unwrap().success());
    let log = std::io::read_to_string(process.stderr.take().unwrap()).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        process.wait().unwrap().success()
            && lines.last().unwrap()["message"] == "stopped"
            && lines[0]["level"] == "INFO",
        "{log}"
    );
    let status = database.omnium("status --check");
    assert!(status.status == 1 && status.stdout.matches("was stopped at").count() == 6, "{status:?}");
}

/// The server has a disk of 8 MiB of its own, in a namespace that needs no privilege.
#[test]
fn a_full_disk_stops_the_pings_gives_503_loses_nothing_and_mends_by_itself() {
    let database = Database::on_sqlite();
    let switch = Upstream::new(|_| status(200));
    let alerts = format!("[alerts]\ndead_man = '{}'\ndead_man_every = '50ms'\nleast_free_mib = 0", switch.url);
    database.write("games.toml", settings(&format!("{alerts}{SCORERS}")));
    let script = "mkdir disk && mount -t tmpfs -o size=8m disk disk && omnium apply games.toml >/dev/null \
                  && omnium token create --source games/feed >token && exec omnium serve \"$@\"";
    let mut command = database.command("unshare");
    let server = Server::start(
        command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]).env("OMNIUM_DB", "disk/games.db"),
    );
    let disk = PathBuf::from(format!("/proc/{}/cwd/disk", server.process.id()));
    let token = std::fs::read_to_string(database.folder().join("token")).unwrap();
    let send = |number: usize| server.post(token.trim(), "imports", row(&format!("M{number:04}"), live(1, 0)));
    send(0).ok();
    switch.wait_for(2);

    let mut filler = std::fs::File::create(disk.join("filler")).unwrap();
    while filler.write_all(&[0; 4_096]).is_ok() {}
    let (acknowledged, refusal) =
        (1..5_000).map(|number| (number, send(number))).find(|(_, answer)| answer.status != 200).unwrap();
    refusal.problem(503, "unavailable");
    server.get("", "/healthz").problem(503, "unavailable");
    let complaints = || server.log.lock().unwrap().matches("the database takes no writes").count();
    let [before, after] =
        [2, 7].map(|count| eventually("more beats fail", || (complaints() >= count).then(|| switch.asked().len())));
    assert_eq!(before, after);

    filler.set_len(0).unwrap();
    switch.wait_for(after + 2);
    server.get("", "/healthz").ok();
    send(9_999).ok();
    let ids = column(&server.get(token.trim(), "fixtures").ok()["items"], "id");
    assert_eq!(ids, Value::from_iter((0..acknowledged).chain([9_999]).map(|number| format!("M{number:04}"))));
    server.signal("STOP");
    for suffix in ["", "-wal"] {
        std::fs::copy(disk.join(format!("games.db{suffix}")), format!("{}{suffix}", database.location)).unwrap();
    }
    database.omnium("verify").ok();
}

#[test]
fn a_server_that_sends_no_alerts_does_not_ping() {
    let switch = Upstream::new(|_| status(200));
    let alerts = format!("dead_man = '{}'\ndead_man_every = '20ms'", switch.url);
    let night = Night::on(Database::new(), &alerts, "", &["--only", "api,builder"]);
    let beat = || night.status()["workers"][0]["beat"].as_str().map(str::to_owned);
    let first = eventually("it beats", beat);
    eventually("it beats again", || beat().filter(|next| *next != first));
    assert!(switch.asked().is_empty());
}

#[test]
fn a_switch_that_cannot_be_pinged_is_an_alert_and_one_whose_every_channel_fails_is_not_pinged() {
    let switch = Upstream::new(|_| status(500));
    let night = Night::with(&format!("{AT_ONCE}\ndead_man = '{}'\ndead_man_every = '20ms'", switch.url), "");
    assert_eq!(night.hears("opened", "channel_failing")["subject"], "dead_man");
    switch.now(|_| status(200));
    night.hears("resolved", "channel_failing");

    [&night.slack, &night.hook].iter().for_each(|channel| channel.now(|_| status(404)));
    night.import("feed", "[{");
    eventually("both fail", || (column(&night.status()["channels"], "ok") == json!([false, false])).then_some(()));
    let beat = || night.status()["workers"][0]["beat"].as_str().map(str::to_owned);
    let [before, after] = [(); 2].map(|()| {
        (0..3)
            .fold(beat(), |last, _| Some(eventually("it beats", || beat().filter(|next| Some(next) != last.as_ref()))));
        switch.asked().len()
    });
    assert_eq!(before, after);
    night.hook.now(|_| status(204));
    let told = night.hook.asked().len();
    night.database.omnium("test-channel games hook").ok();
    switch.wait_for(after + 1);
    eventually("what waited is sent", || {
        night.hook.asked()[told..].iter().any(|asked| asked.body.contains("run_failed")).then_some(())
    });
}

#[test]
fn a_channel_whose_secret_is_missing_fails_before_it_has_anything_to_send() {
    let night = Night::with(AT_ONCE, "[[channel]]\ncode = 'pager'\ntype = 'slack'\nurl = 'env:NO_SUCH_SECRET'");
    assert_eq!(night.hears("opened", "channel_failing")["subject"], "channel/pager");
}
