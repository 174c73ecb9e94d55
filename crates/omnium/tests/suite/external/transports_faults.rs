//! Hosts that refuse, fill up or hang.

use std::fs;
use std::time::{Duration, Instant};

use omnium_connect::deliver::Failure;

use crate::support::hosts::*;
use crate::support::*;

const WRONG_SECRET: &str = "whsec_YW5vdGhlci1rZXktb2Ytc2l4dGVlbi1ieXRlcw==";

#[track_caller]
pub fn fails(sent: Result<(), Failure>, step: &str, cause: &str, hint: &str) -> Failure {
    let failure = sent.unwrap_err();
    println!("{failure:?}");
    assert!(failure.step == step && failure.cause.contains(cause) && failure.hint.contains(hint), "{failure:?}");
    failure
}

fn lets_go(port: u16) {
    eventually("the socket is closed", || clients_of(port).is_empty().then_some(()));
}

#[test]
fn a_wrong_secret_is_named_and_not_shown_and_a_mended_one_is_used_at_once() {
    on_each(&[REMOTE, minio()].concat(), |host| {
        let key = host.secret_key();
        let right = fs::read_to_string(&host.keys()[key].as_str().unwrap()["file:".len()..]).unwrap();
        let mut courier = Courier::to(with(host.keys(), json!({key: host.secret("typed", WRONG_SECRET)})));
        let failure = fails(courier.send("live.json", "{}"), "sign in", "", key);
        assert!(failure.is_of_host && !format!("{failure:?}").contains(&WRONG_SECRET[6..]));
        assert!(courier.steps().ends_with("sign in!"));
        fs::remove_file(host.path("typed")).unwrap();
        assert!(fails(courier.send("live.json", "{}"), "secrets", "cannot read the secret", "file").is_of_host);
        assert_eq!(courier.steps(), "secrets!");
        host.secret("typed", &right);
        courier.send("live.json", "{}").unwrap();
    });
}

#[test]
fn a_missing_folder_is_not_made_even_if_it_goes_while_connected() {
    on_each(&[Kind::Sftp, Kind::Ftp, Kind::Ftps], |host| {
        let mut courier = Courier::to(host.keys());
        courier.send("live.json", "{}").unwrap();
        fs::remove_dir_all(host.folder()).unwrap();
        for name in ["results/judo.json", "live.json"] {
            assert!(fails(courier.send(name, "{}"), "folder", "feeds/in is missing", "make the folder").is_of_host);
        }
        assert!(courier.steps().ends_with("sign in, folder!") && !host.folder().exists());
    });
    // s3s-fs makes any bucket that it is sent to.
    on_each(minio(), |host| {
        let sent = Courier::to(with(host.keys(), json!({"url": "s3://other/in"}))).send("live.json", "{}");
        assert!(fails(sent, "folder", "NoSuchBucket", "make the bucket other").is_of_host);
    });
}

#[test]
fn a_full_disk_is_named_and_keeps_the_last_file_whole() {
    on_each(REMOTE, |host| {
        let mut courier = Courier::to(host.keys());
        courier.send("live.json", "old").unwrap();
        host.fill_disk();
        for body in ["new".to_owned(), "new".repeat(300_000)] {
            assert!(!fails(courier.send("live.json", &body), "write", "", "disk").is_of_host);
            assert_eq!((host.read("live.json").unwrap(), host.names()), ("old".into(), vec!["live.json".into()]));
        }
        assert!(courier.steps().ends_with("write!"));
        host.mend_disk();
        courier.send("live.json", "new").unwrap();
    });
}

#[test]
fn a_file_that_is_refused_holds_up_no_other() {
    on_each(&[Kind::Folder, Kind::Sftp, Kind::Ftp, Kind::Ftps], |host| {
        host.shell("mkdir -p omnium-disk/feeds/in/live.json/taken");
        let mut courier = Courier::to(host.keys());
        assert!(!courier.send("live.json", "{}").unwrap_err().is_of_host);
        courier.send("medal_table.json", "{}").unwrap();
        assert_eq!(host.names(), ["medal_table.json"]);
    });
}

#[test]
fn the_limit_fires_on_a_host_that_hangs_at_connect() {
    on_each(REMOTE, |host| {
        let deaf = Unanswering::deaf();
        let mute = Unanswering::mute();
        // Plain HTTP has no greeting, so a mute host shows only once it is sent to.
        let has_greeting = !matches!(host.kind, Kind::Http | Kind::S3);
        for (port, is_at_connect) in [(deaf.port, true), (mute.port, has_greeting)] {
            let (step, key) = if is_at_connect { ("connect", "connect_timeout") } else { ("write", "send_timeout") };
            let mut courier = Courier::to(with(host.keys_at(port), json!({key: "300ms"})));
            let start = Instant::now();
            assert!(fails(courier.send("live.json", "{}"), step, "300ms", key).is_of_host);
            assert!(start.elapsed() < Duration::from_secs(8));
        }
        lets_go(mute.port);
    });
}

#[test]
fn the_limit_fires_on_a_host_that_hangs_mid_send() {
    on_each(REMOTE, |host| {
        host.hang_disk();
        let mut courier = Courier::to(with(host.keys(), json!({"send_timeout": "500ms"})));
        assert!(fails(courier.send("live.json", &"x".repeat(8 << 20)), "write", "500ms", "send_timeout").is_of_host);
        lets_go(host.port);
    });
}

#[test]
fn a_dropped_send_closes_its_socket_and_never_lands_on_a_newer_file() {
    on_each(REMOTE, |host| {
        let mut courier = Courier::to(host.keys());
        host.hang_disk();
        courier.send_until("live.json", &"old".repeat(3 << 20), || host.wait_until_stuck());
        lets_go(host.port);
        host.mend_disk();
        courier.send("live.json", "new").unwrap();
        assert_eq!((host.read("live.json").unwrap(), host.names()), ("new".into(), vec!["live.json".into()]));
    });
}

#[test]
fn what_a_cut_off_upload_still_writes_does_not_reach_the_next_file() {
    on_each(&[Kind::Folder, Kind::Sftp, Kind::Ftp], |host| {
        host.shell("echo left over >omnium-disk/feeds/in/.live.json.part");
        let leftover = fs::File::options().write(true).open(host.folder().join(".live.json.part")).unwrap();
        Courier::to(host.keys()).send("live.json", "new").unwrap();
        std::io::Write::write_all(&mut &leftover, b"old").unwrap();
        assert_eq!((host.read("live.json").unwrap(), host.names()), ("new".into(), vec!["live.json".into()]));
    });
}

#[test]
fn a_connection_that_the_server_closed_while_idle_is_replaced_unseen() {
    on_each(REMOTE, |host| {
        let relay = Relay::to(host.port);
        let mut courier = Courier::to(host.keys_at(relay.port));
        courier.send("live.json", "first").unwrap();
        relay.cut();
        courier.send("live.json", "second").unwrap();
        assert_eq!(host.read("live.json").unwrap(), "second");
    });
}
