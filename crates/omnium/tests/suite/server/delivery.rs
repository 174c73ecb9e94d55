//! What a running server sends, and what it does not.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use crate::support::client::{Client, QUICK_RETRIES};
use crate::support::upstream::{Reply, status};
use crate::support::*;

fn destination(code: &str, folder: &Path) -> String {
    format!(
        "[[destination]]\ncode = '{code}'\nurl = 'file://{}'\nfiles = ['medal_table.json', 'fixture/*']\n",
        folder.display()
    )
}

fn arrives(desk: &Desk, folder: &Path, file: &str) {
    eventually(&format!("{file} arrives"), || {
        fs::read_to_string(folder.join(file)).ok().filter(|body| *body == desk.feed_text(file))
    });
}

#[test]
fn a_folder_gets_the_files_that_it_asks_for_and_no_file_twice_even_after_a_restart() {
    let client = TempDir::new().unwrap();
    let Site { server, desk, admin, .. } = Site::with("", &destination("news", client.path()));
    ["medal_table.json", "fixture/M1.json", "fixture/M3.json"]
        .iter()
        .for_each(|file| arrives(&desk, client.path(), file));
    eventually("nothing is behind", || {
        (server.get(&admin, "destinations").ok()["items"][0]["behind"] == 0).then_some(())
    });
    let identity =
        || fs::metadata(client.path().join("fixture/M1.json")).map(|file| (file.ino(), file.mtime_nsec())).unwrap();
    let first = identity();
    drop(server);
    let _restarted = Server::on(&desk.database);
    desk.database.piped("key,venue\nM3,Dock\nM1,Pitch 1", "import games feed -").ok();
    arrives(&desk, client.path(), "fixture/M3.json");
    assert_eq!((identity(), fs::read_dir(client.path()).unwrap().count()), (first, 2));
}

#[test]
fn a_folder_that_cannot_be_written_raises_an_alert_holds_up_no_other_and_catches_up() {
    let clients = TempDir::new().unwrap();
    let [broken, sound] = ["broken", "sound"].map(|name| clients.path().join(name));
    fs::write(&broken, "a file where the folder should be").unwrap();
    let Site { server, desk, admin, .. } =
        &Site::with("", &(destination("broken", &broken) + &destination("sound", &sound)));
    let has_alerts =
        |subjects: Value| (column(&server.get(admin, "alerts").ok()["items"], "subject") == subjects).then_some(());
    eventually("the alert opens", || has_alerts(json!(["destination/broken"])));
    arrives(desk, &sound, "medal_table.json");
    fs::remove_file(&broken).unwrap();
    arrives(desk, &broken, "medal_table.json");
    eventually("the alert resolves", || has_alerts(json!([])));
}

fn set(desk: &Desk, key: &str, value: Value) {
    desk.by("admin", json!({"type": "set_setting", "key": key, "value": value})).unwrap();
}

#[test]
fn what_has_not_changed_is_not_sent_after_a_repeated_run_a_new_setting_or_a_restart() {
    let mut client = Client::taking(&["*"], "");
    let sent = client.gets(|desk| {
        desk.load("feed", HARBOUR);
        set(desk, "destination.news.send_timeout", json!("30s"));
    });
    client.site.server.signal("TERM");
    assert!(client.site.server.process.wait().unwrap().success() && sent.is_empty());
    client.site.server = Server::on(&client.site.desk.database);
    let sent = client.gets(|desk| _ = desk.claim("feed", "M3", json!({"venue": "Dock"})));
    assert_eq!(sent, ["fixture/M3.json", "schedule/2026-09-28.json"]);
}

#[test]
fn a_host_that_comes_back_after_500_changes_gets_each_file_once() {
    let client = Client::taking(&["fixture/*", "live.json"], QUICK_RETRIES);
    let Client { receiver, site: Site { desk, .. } } = &client;
    let landed = Arc::<Mutex<Vec<_>>>::default();
    receiver.now(|_| status(503));
    for goals in 0..500 {
        desk.claim("feed", ["M1", "M2", "M3"][goals as usize % 3], live(goals, 0));
    }
    client.wait_for("dead_letters", 4);
    // Once the last file of all has been tried, the server knows of every change.
    desk.claim("feed", "last", json!({"venue": "Dock"})).build();
    eventually("it is tried", || {
        receiver.asked().iter().any(|asked| asked.file() == "fixture/last.json").then_some(())
    });
    let noted = landed.clone();
    receiver.now(move |asked| {
        noted.lock().unwrap().push((asked.file().to_owned(), asked.body.clone()));
        status(204)
    });
    client.wait_until_current();
    landed.lock().unwrap().sort();
    let files = ["fixture/M1.json", "fixture/M2.json", "fixture/M3.json", "fixture/last.json", "live.json"];
    assert_eq!(*landed.lock().unwrap(), files.map(|file| (file.to_owned(), desk.feed_text(file))));

    // The final has gone back to live.
    desk.wait_for_alerts(&["medal_taken_back"]);
}

#[test]
fn a_webhooks_id_is_the_same_on_a_retry_and_new_for_a_version_or_a_resend() {
    let client = Client::taking(&["live.json", "medal_table.json"], QUICK_RETRIES);
    let Client { receiver, site: Site { desk, .. } } = &client;
    let last = || {
        receiver
            .asked()
            .pop()
            .map(|asked| ["webhook-id", "omnium-version"].map(|name| asked.headers[name].clone()))
            .unwrap()
    };
    receiver.now(|_| status(500));
    desk.claim("feed", "M2", json!({"venue": "Dock"}));
    let failed = receiver.wait_for(3)[2].headers["webhook-id"].clone();
    receiver.now(|_| status(204));
    client.wait_until_current();
    let retried = last();
    assert_eq!(retried, [failed, desk.seq().to_string()]);
    let resend = json!({"type": "resend", "destination": "news", "files": ["live*"]});
    assert_eq!(desk.send("operator", resend.clone(), DRY).unwrap().files.unwrap(), ["live.json"]);
    assert_eq!(client.gets(|desk| _ = desk.command(resend)), ["live.json"]);
    let resent = last();
    client.gets(|desk| _ = desk.claim("feed", "M2", json!({"venue": "Pier"})));
    assert!(resent[0] != retried[0] && resent[1] == retried[1] && ![&resent[0], &retried[0]].contains(&&last()[0]));
    desk.refuses("operator", json!({"type": "resend", "destination": "news", "files": ["results/*"]}), Code::Invalid);
    set(desk, "destination.news.files", json!(["results/*"]));
    desk.refuses(
        "operator",
        json!({"type": "resend", "destination": "news", "files": ["results/judo.json"]}),
        Code::NotFound,
    );
}

#[test]
fn a_receiver_that_answers_410_is_switched_off_and_an_alert_says_so() {
    let client = Client::taking(&["fixture/*"], QUICK_RETRIES);
    let Client { receiver, site: Site { desk, .. } } = &client;
    receiver.now(|_| status(410));
    desk.claim("feed", "M1", json!({"venue": "Dock"})).claim("feed", "M2", json!({"venue": "Dock"}));
    let offer = desk.wait_for_alerts(&["delivery_failing"])[0]["offer"].take();
    assert_eq!((&client.state()["switched_off"]["by"], receiver.asked().len()), (&json!("omnium/auto"), 4));
    receiver.now(|_| status(204));
    assert_eq!(client.gets(|desk| _ = desk.command(offer)), ["fixture/M1.json", "fixture/M2.json"]);
    desk.wait_for_alerts(&[]);
}

#[test]
fn min_interval_holds_a_file_back_even_through_a_restart_and_no_other() {
    let mut client = Client::taking(&["fixture/*"], "min_interval = '1h'");
    client.site.server = Server::on(&client.site.desk.database);
    client.site.desk.claim("feed", "M1", json!({"venue": "Dock"})).claim("feed", "M4", json!({"venue": "Dock"}));
    assert_eq!(client.receiver.wait_for(4)[3].file(), "fixture/M4.json");
    client.wait_for("behind", 1);
    assert_eq!(client.gets(|desk| set(desk, "destination.news.min_interval", Value::Null)), ["fixture/M1.json"]);
}

#[test]
fn a_destination_is_added_changed_and_removed_while_the_server_runs() {
    let client = Client::taking(&["live.json"], "");
    let Site { desk, .. } = &client.site;
    let folder = TempDir::new().unwrap();
    assert_eq!(
        client.gets(|desk| set(desk, "destination.news.files", json!(["live.json", "results/*"]))),
        ["results/hockey.json"]
    );
    let moved = json!(format!("{}/moved", client.receiver.url));
    assert_eq!(client.gets(|desk| set(desk, "destination.news.url", moved)), ["live.json", "results/hockey.json"]);
    client.receiver.now(|_| status(500));
    desk.claim("feed", "M2", json!({"venue": "Dock"})).wait_for_alerts(&["delivery_failing"]);
    set(desk, "destination.news", Value::Null);
    set(desk, "destination.new", json!({"url": format!("file://{}", folder.path().display()), "files": ["live.json"]}));
    arrives(desk, folder.path(), "live.json");
    desk.expect_alerts(&[]);
}

#[test]
fn a_send_that_fails_after_its_feed_is_gone_leaves_no_alert() {
    let client = Client::taking(&["*"], "send_timeout = '500ms'");
    let Client { receiver, site: Site { desk, .. } } = &client;
    receiver.now(|asked| if asked.file() == "own.json" { Reply::Hang } else { status(204) });
    set(desk, "feed.own", json!({"file": "own.json"}));
    eventually("it is under way", || receiver.asked().pop().filter(|asked| asked.file() == "own.json"));
    set(desk, "feed.own", Value::Null);
    client.gets(|desk| _ = desk.claim("feed", "M3", json!({"venue": "Dock"})));
    desk.wait_for_alerts(&[]);
}

#[test]
fn a_folder_whose_parent_is_missing_is_not_made() {
    let clients = TempDir::new().unwrap();
    let folder = clients.path().join("share/feeds");
    let Site { desk, .. } = &Site::with("", &destination("news", &folder));
    assert!(
        desk.wait_for_alerts(&["delivery_failing"])[0]["text"].as_str().unwrap().contains("mount the folder above it")
    );
    fs::create_dir(clients.path().join("share")).unwrap();
    arrives(desk, &folder, "medal_table.json");
}

#[test]
fn after_a_send_that_timed_out_the_newest_version_is_sent_again_later() {
    let client = Client::taking(&["live.json"], &format!("{QUICK_RETRIES}\nsend_timeout = '200ms'"));
    let Client { receiver, site: Site { desk, .. } } = &client;
    receiver.now(|_| crate::support::upstream::Reply::Hang);
    desk.claim("feed", "M2", live(1, 0));
    receiver.wait_for(2);
    desk.claim("feed", "M2", live(2, 0));
    receiver.now(|_| status(204));
    client.wait_until_current();

    // By now the host may have stored the old file on top.
    let sent = receiver.asked().len();
    let again = receiver.wait_for(sent + 1).remove(sent);
    assert_eq!(again.body, desk.feed_text("live.json"));
    assert_ne!(again.headers["webhook-id"], receiver.asked()[sent - 1].headers["webhook-id"]);
}

#[test]
fn a_webhook_whose_secret_url_has_changed_gets_every_file() {
    let desk = Desk::today(&format!(
        "{}[[destination]]\ncode = 'news'\nurl = 'env:HOOK'\nfiles = ['live.json']",
        sources(["feed"])
    ));
    desk.claim("feed", "M1", live(1, 0));
    for _ in 0..2 {
        let receiver = crate::support::upstream::Upstream::new(|_| status(204));
        let mut server = Server::start(desk.database.command(shell::BINARY).arg("serve").env("HOOK", &receiver.url));
        assert_eq!(receiver.wait_for(1)[0].body, desk.feed_text("live.json"));
        server.signal("TERM");
        server.process.wait().unwrap();
    }
}
