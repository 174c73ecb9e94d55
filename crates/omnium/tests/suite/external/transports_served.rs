//! Every transport behind a real `omnium serve`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::time::Duration;

use omnium_core::model::sender::Role;

use crate::support::hosts::*;
use crate::support::shell::BINARY;
use crate::support::upstream::{Upstream, status};
use crate::support::*;

const FILE: &str = "fixture/M1.json";
/// Listing files and sockets without a pause would take a core from the servers.
const LOOK_EVERY: Duration = Duration::from_millis(25);

struct Hub {
    server: Server,
    desk: Desk,
    admin: String,
}

fn settings_of(destinations: &[(String, Value)]) -> String {
    let one = |(code, keys): &(String, Value)| {
        destination(code, &with(json!({"files": [FILE], "longest_retry": "2s"}), keys.clone()))
    };
    sources(["feed"]) + &destinations.iter().map(one).collect::<String>()
}

fn named(prefix: &str, hosts: &[Host], more: &Value) -> Vec<(String, Value)> {
    hosts.iter().map(|host| (format!("{prefix}-{:?}", host.kind), with(host.keys(), more.clone()))).collect()
}

fn start(kinds: &[Kind]) -> Vec<Host> {
    kinds.iter().copied().map(Host::start).collect()
}

/// The last is a folder, whose disk is omnium's own.
fn with_faulty_disks() -> Vec<Host> {
    start(&[REMOTE, &[Kind::Folder]].concat())
}

fn preload(hosts: &[Host]) -> impl Fn(&mut Command) -> &mut Command {
    |command| command.env("LD_PRELOAD", hosts.last().unwrap().faulty_disk())
}

impl Hub {
    fn with(destinations: &[(String, Value)], prepare: impl Fn(&mut Command) -> &mut Command) -> Self {
        let desk = Desk::today(&settings_of(destinations));
        desk.claim("feed", "M1", live(0, 0));
        let server = Server::start(prepare(desk.database.command(BINARY).arg("serve")));
        Self { server, admin: token_for(&desk, Role::Admin), desk }
    }

    fn score(&self, goals: u32) {
        self.desk.catch_up().claim("feed", "M1", live(goals, 0));
    }

    #[track_caller]
    fn reaches(&self, hosts: &[Host]) {
        let newest = self.desk.feed_text(FILE);
        for host in hosts {
            eventually(&format!("{:?} has the newest file", host.kind), || {
                host.read(FILE).filter(|body| *body == newest)
            });
        }
    }

    fn state(&self, code: &str) -> Value {
        let list = self.server.get(&self.admin, "destinations").ok();
        list["items"].as_array().unwrap().iter().find(|item| item["code"] == code).unwrap().clone()
    }

    #[track_caller]
    fn fails(&self, code: &str, cause: &str) {
        eventually(&format!("{code} says {cause}"), || {
            self.state(code)["error"].to_string().contains(cause).then_some(())
        });
    }

    fn order(&self, kind: &str, code: &str) {
        self.server
            .post(&self.admin, "commands", json!({"type": kind, "destination": code, "reason": "it hangs"}))
            .ok();
    }

    fn failing(&self) -> BTreeSet<String> {
        let alerts = self.server.get(&self.admin, "alerts").ok();
        let failing = alerts["items"].as_array().unwrap().iter().filter(|alert| alert["kind"] == "delivery_failing");
        failing.map(|alert| alert["subject"].as_str().unwrap().replace("destination/", "")).collect()
    }

    fn folder_threads(&self) -> usize {
        let threads = fs::read_dir(format!("/proc/{}/task", self.server.process.id())).unwrap().flatten();
        threads
            .filter(|thread| fs::read_to_string(thread.path().join("comm")).is_ok_and(|name| name == "folder\n"))
            .count()
    }

    fn memory_kib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.process.id())).unwrap();
        status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }
}

#[test]
fn hosts_that_hang_hold_up_no_other_are_let_go_when_switched_off_and_run_into_their_limits() {
    let sound = start(&every_kind());
    let hung = with_faulty_disks();
    let mute: Vec<_> = REMOTE.iter().map(|_| Unanswering::mute()).collect();
    let hanging = |limit: &str| {
        let limits = json!({"connect_timeout": limit, "send_timeout": limit});
        let at_connect = hung.iter().zip(&mute);
        let at_connect = at_connect
            .map(|(host, mute)| (format!("mute-{:?}", host.kind), with(host.keys_at(mute.port), limits.clone())));
        [at_connect.collect(), named("hung", &hung, &limits)].concat()
    };
    let all = |limit| [hanging(limit), named("sound", &sound, &json!({}))].concat();
    let ports = || mute.iter().map(|mute| mute.port).chain(hung[..REMOTE.len()].iter().map(|host| host.port));
    hung.iter().for_each(Host::hang_disk);
    let hub = Hub::with(&all("1h"), preload(&hung));
    hung.iter().for_each(Host::wait_until_stuck);
    eventually("every send is under way", || ports().all(|port| !clients_of(port).is_empty()).then_some(()));
    for goals in 1..=3 {
        hub.score(goals);
        hub.reaches(&sound);
    }

    hanging("1h").iter().for_each(|(code, _)| hub.order("switch_off", code));
    eventually("every socket is closed", || ports().all(|port| clients_of(port).is_empty()).then_some(()));

    hub.desk.catch_up().apply(&settings_of(&all("1s"))).unwrap();
    hanging("1s").iter().for_each(|(code, _)| hub.order("switch_on", code));
    hanging("1s").iter().for_each(|(code, _)| hub.fails(code, "timed out"));
    assert_eq!(hub.folder_threads(), 1);

    hung.iter().for_each(Host::mend_disk);
    hub.desk.catch_up().apply(&settings_of(&all("1h"))).unwrap();
    hub.score(4);
    hub.reaches(&hung);
}

#[test]
fn a_write_to_a_folder_that_ends_after_its_limit_does_not_land() {
    let hosts = start(&[Kind::Folder]);
    hosts[0].hang_disk();
    let keys = json!({"send_timeout": "1s", "first_retry": "60s", "longest_retry": "60s"});
    let hub = Hub::with(&named("hung", &hosts, &keys), preload(&hosts));
    hosts[0].wait_until_stuck();
    hub.fails("hung-Folder", "timed out");
    hosts[0].mend_disk();
    eventually("the write ends", || (hub.folder_threads() == 0).then_some(()));
    assert_eq!(hosts[0].names(), [""; 0]);
}

#[test]
fn after_a_kill_in_the_middle_of_a_send_every_destination_ends_on_the_newest_version() {
    let hosts = with_faulty_disks();
    let mut hub = Hub::with(&named("news", &hosts, &json!({})), preload(&hosts));
    hub.reaches(&hosts);
    hosts.iter().for_each(Host::hang_disk);
    hub.score(1);
    hosts.iter().for_each(Host::wait_until_stuck);
    hub.score(2);
    hub.server.signal("KILL");
    hub.server.process.wait().unwrap();
    hosts.iter().for_each(Host::mend_disk);
    hub.server = Server::on(&hub.desk.database);
    hub.reaches(&hosts);
    hosts.iter().for_each(|host| assert_eq!(host.names(), [FILE]));
}

#[test]
fn a_wrong_password_a_changed_key_a_missing_folder_or_a_full_disk_fails_one_destination_and_loses_nothing() {
    let sound = start(&[Kind::Sftp]);
    let full = with_faulty_disks();
    let locked = start(REMOTE);
    let bare = start(&[Kind::Sftp, Kind::Ftp, Kind::Ftps]);
    let changed = start(&[Kind::Sftp]);
    let wrong = "whsec_YW5vdGhlci1rZXktb2Ytc2l4dGVlbi1ieXRlcw==";
    let groups = [("full", &full), ("locked", &locked), ("bare", &bare), ("changed", &changed), ("sound", &sound)];
    let mended = groups.map(|(prefix, hosts)| named(prefix, hosts, &json!({}))).concat();
    let mistyped = |host: &Host| {
        named("locked", std::slice::from_ref(host), &json!({host.secret_key(): host.secret("typed", wrong)}))
    };
    let mut faults = vec![
        (named("full", &full, &json!({})), "disk"),
        (named("bare", &bare, &json!({})), "is missing"),
        (named("changed", &changed, &json!({"host_key": sound[0].fingerprint("ed25519")})), "host key has changed"),
    ];
    faults.extend(locked.iter().map(|host| (mistyped(host), host.secret_key())));
    full.iter().for_each(Host::fill_disk);
    bare.iter().for_each(|host| fs::remove_dir(host.folder()).unwrap());
    let broken: Vec<_> = faults.iter().flat_map(|(destinations, _)| destinations.clone()).collect();
    let hub = Hub::with(&[broken.clone(), named("sound", &sound, &json!({}))].concat(), preload(&full));
    for (destinations, cause) in &faults {
        destinations.iter().for_each(|(code, _)| hub.fails(code, cause));
    }
    let codes = broken.into_iter().map(|(code, _)| code).collect();
    eventually("each has its alert", || (hub.failing() == codes).then_some(()));
    hub.score(1);
    hub.reaches(&sound);
    let shown = hub.server.get(&hub.admin, "destinations").text + &hub.server.log.lock().unwrap();
    assert!(hub.state("sound-Sftp")["error"].is_null() && !shown.contains(&wrong[6..]) && !shown.contains(PASSWORD));

    full.iter().for_each(Host::mend_disk);
    bare.iter().for_each(|host| drop(host.shell("mkdir omnium-disk/feeds/in")));
    hub.desk.catch_up().apply(&settings_of(&mended)).unwrap();
    groups.iter().for_each(|(_, hosts)| hub.reaches(hosts));
    eventually("the alerts resolve", || hub.failing().is_empty().then_some(()));
}

#[test]
fn ten_thousand_sends_to_s3_share_one_connection_and_take_no_more_memory() {
    let host = Host::start(Kind::S3);
    let hub = Hub::with(&[("cdn".to_owned(), with(host.keys(), json!({"files": ["fixture/*"]})))], |command| command);
    let rows = |round| (1..=200).fold("key,venue\n".to_owned(), |rows, key| format!("{rows}M{key},Dock {round}\n"));
    let mut memory_kib = Vec::new();
    let mut clients = BTreeSet::new();
    for round in 0..50 {
        if round > 0 {
            fs::remove_dir_all(host.folder()).unwrap();
        }
        hub.desk.load("feed", rows(round));
        eventually("all the files arrive", || {
            let count = fs::read_dir(host.folder().join("fixture")).map_or(0, Iterator::count);
            if count > 0 {
                clients.extend(clients_of(host.port));
            }
            std::thread::park_timeout(LOOK_EVERY);
            (count == 200 && hub.state("cdn")["behind"] == 0).then_some(())
        });
        memory_kib.push(hub.memory_kib());
    }
    assert_eq!(clients.len(), 1);
    // By then each file's list of attempts is full. The allocator takes memory some megabytes at a time.
    assert!(memory_kib[49] < memory_kib[14] + 24 * 1024, "{memory_kib:?}");
}

#[test]
fn a_secret_url_is_used_and_never_shown_and_a_proxy_is_gone_through() {
    let receiver = Upstream::new(|_| status(404));
    let proxy = Upstream::new(|_| status(403));
    let url = format!("{}/hooks/t0ken-in-the-path", receiver.url.replace("//", "//news:pa%40ss@"));
    let beyond = Unanswering::mute();
    let behind = format!("localhost:{}", beyond.port);
    let destinations = [
        ("hook", json!({"url": "env:HOOK"})),
        ("plain", json!({"url": format!("http://{behind}/in")})),
        ("secure", json!({"url": format!("https://{behind}/in")})),
    ];
    let hub = Hub::with(&destinations.map(|(code, keys)| (code.to_owned(), keys)), |command| {
        command
            .env("HOOK", &url)
            .env("NO_PROXY", "127.0.0.1")
            .env("HTTP_PROXY", &proxy.url)
            .env("HTTPS_PROXY", &proxy.url)
    });
    [("hook", "404"), ("plain", "403"), ("secure", "proxy")]
        .into_iter()
        .for_each(|(code, cause)| hub.fails(code, cause));
    let asked = &receiver.asked()[0];
    assert_eq!([&asked.path, &asked.headers["authorization"]], ["/hooks/t0ken-in-the-path", "Basic bmV3czpwYUBzcw=="]);
    let proxied: BTreeSet<_> = proxy.asked().iter().map(|asked| format!("{} {}", asked.method, asked.path)).collect();
    assert_eq!(Vec::from_iter(proxied), [format!("CONNECT {behind}"), format!("POST http://{behind}/in")]);
    let shown = hub.server.get(&hub.admin, "destinations").text + &hub.server.log.lock().unwrap();
    assert!(!shown.contains("t0ken") && !shown.contains("pa%40ss"), "{shown}");
}
