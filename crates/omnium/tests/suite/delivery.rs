//! A folder as a destination.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tempfile::TempDir;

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
