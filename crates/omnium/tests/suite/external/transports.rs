//! What every transport does, against real servers.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::hosts::*;
use crate::support::*;

#[test]
fn files_arrive_byte_for_byte_in_folders_that_are_made_for_them_and_replace_older_ones() {
    on_each(&every_kind(), |host| {
        let mut courier = Courier::to(host.keys());
        let large: String = (0..200_000).map(|line| format!("{line}é\r\n")).collect();
        let files = [("a/b/day 1+2.csv", large.as_str()), ("a/empty.json", ""), ("live.json", "new\n")];
        courier.send("live.json", "older, and longer").unwrap();
        for (name, body) in files {
            courier.send(name, body).unwrap();
            assert!(host.read(name).unwrap() == body, "{name} differs");
        }
        assert_eq!(host.names(), files.map(|(name, _)| name));
    });
}

#[test]
fn one_connection_serves_many_sends_until_the_link_rests() {
    on_each(&[REMOTE, minio()].concat(), |host| {
        let mut courier = Courier::to(host.keys());
        let mut clients = BTreeSet::new();
        for version in 0..20 {
            courier.send("live.json", &version.to_string()).unwrap();
            clients.extend(clients_of(host.port));
        }
        assert_eq!(clients.len(), 1);
        courier.link.close_idle();
        eventually("the connection is closed", || clients_of(host.port).is_empty().then_some(()));
        courier.send("live.json", "after a rest").unwrap();
    });
}

#[test]
fn a_reader_never_sees_part_of_a_file_during_200_uploads() {
    on_each(&every_kind(), |host| {
        let mut courier = Courier::to(host.keys());
        let is_done = AtomicBool::new(false);
        let body = |version: usize| format!("{version:04}").repeat(25_000);
        courier.send("live.json", &body(0)).unwrap();
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| {
                let mut seen = BTreeSet::new();
                while !is_done.load(Ordering::Relaxed) {
                    let read = host.read("live.json").expect("the file is always there");
                    let version = read.get(..4).map_or(0, |start| start.parse().unwrap());
                    assert!(read == body(version), "{} bytes of version {version}", read.len());
                    seen.insert(version);
                    std::thread::yield_now();
                }
                seen
            });
            let sent = (1..=200).try_for_each(|version| courier.send("live.json", &body(version)));
            is_done.store(true, Ordering::Relaxed);
            sent.unwrap();
            assert!(reader.join().unwrap().len() > 1);
        });
    });
}

#[test]
fn no_name_leads_out_of_the_folder() {
    let host = Host::start(Kind::Folder);
    let mut courier = Courier::to(host.keys());
    let absolute = host.path("out.json").display().to_string();
    for name in ["../out.json", "a/../../out.json", &absolute, "a//b", "a/", "", "./a", "..\\out", "a\r\nNOOP", "a\0"] {
        let failure = courier.send(name, "{}").unwrap_err();
        assert!(failure.cause.contains("not a safe name") && !failure.is_of_host, "{failure:?}");
    }
    assert_eq!(host.shell("find . -type f -name '*out*'"), "");
}

#[test]
fn a_test_goes_through_each_step_and_leaves_nothing_behind() {
    on_each(&every_kind(), |host| {
        let steps = match host.kind {
            Kind::Folder => "folder, write, replace, remove",
            Kind::Sftp => "secrets, connect, host key, sign in, folder, write, replace, remove",
            Kind::Http | Kind::Https => "secrets, connect, write",
            _ => "secrets, connect, sign in, folder, write, replace, remove",
        };
        assert_eq!(Courier::to(host.keys()).steps(), steps);
        assert_eq!(host.names(), [""; 0]);
    });
}

#[test]
fn s3_objects_have_their_content_type_and_cache_header() {
    on_each(&[&[Kind::S3], minio()].concat(), |host| {
        for (set, header) in [(Value::Null, "no-cache"), (json!("public, max-age=5"), "public, max-age=5")] {
            Courier::to(with(host.keys(), json!({"cache_control": set}))).send("live.json", "{}").unwrap();
            let head = host.curl("feeds/in/live.json", &["--include"]).unwrap().to_lowercase();
            for line in
                ["content-type: application/json", "x-amz-meta-omnium-version: 7", &format!("cache-control: {header}")]
            {
                assert!(head.contains(line), "{line} is not in {head}");
            }
        }
    });
}

#[test]
fn a_destination_with_wrong_keys_is_refused_with_the_mend() {
    let faults = [
        json!({"url": "file:///srv/feeds", "password": "env:A"}),
        json!({"url": "ftp://host/in", "ca_file": "/etc/ca.pem"}),
        json!({"url": "ftp://host/in", "replace": "delete"}),
        json!({"url": "ftp://host/in%0D%0ANOOP"}),
        json!({"url": "ftp://host/in", "send_timeout": "0s"}),
        json!({"url": "sftp://host/in"}),
        json!({"url": "sftp://me@host/in?x"}),
        json!({"url": "sftp://me@host/in", "host_key": "ssh-ed25519 AAAA"}),
        json!({"url": "sftp://me@host/in", "passphrase": "env:A"}),
        json!({"url": "s3://host:9000/bucket"}),
        json!({"url": "s3://bucket", "access_key": "env:A"}),
        json!({"url": "s3://bucket", "endpoint": "host:9000"}),
        json!({"url": "s3://bucket", "region": "eu west"}),
        json!({"url": "https://me:hunter2@host/in"}),
        json!({"url": "env:HOOK", "host_key": "SHA256:abc"}),
        json!({"url": "gopher://host"}),
    ];
    let said = faults.map(|keys| {
        let fault = transport(&keys).unwrap_err();
        format!("{keys}\n    {}\n    {}\n", fault.cause, fault.hint)
    });
    insta::assert_snapshot!(said.concat());
}

#[test]
fn the_place_changes_with_the_url_and_the_endpoint_alone() {
    let place = |more| transport(&with(json!({"url": "s3://feeds/in"}), more)).unwrap().place();
    assert_eq!(place(json!({})), place(json!({"cache_control": "max-age=5", "send_timeout": "5s"})));
    assert_ne!(place(json!({})), place(json!({"endpoint": "http://127.0.0.1:9000"})));
    assert_ne!(place(json!({})), place(json!({"url": "s3://feeds/out"})));
}
