//! The feed files, and which of them a change alters.

use omnium_core::settings::file_name::FeedFile;

use crate::support::*;

fn desk() -> Desk {
    let desk = Desk::with(&format!(
        "timezone = 'Asia/Tokyo'{}[[destination]]\ncode = 'news'\nurl = 'file:///unused'\nfiles = ['*']",
        sources(["feed"])
    ));
    desk.load("feed", HARBOUR);
    desk
}

#[test]
fn each_file_has_its_items_with_names_joined_in() {
    let sent = desk().deliver();
    insta::assert_snapshot!(
        sent.iter()
            .map(|due| format!("{}\n{}", due.file, due.body.replace("{\"id\":\"M", "\n  {\"id\":\"M")))
            .collect::<String>()
    );
}

#[test]
fn a_valid_name_with_nothing_in_it_gives_no_items() {
    let desk = desk();
    for name in [
        "schedule/2031-01-01.json",
        "results/curling.json",
        "fixture/none.json",
        "team_medals/XYZ.json",
        "corrections.json",
    ] {
        assert_eq!(desk.feed_text(name), "{\"items\":[]}\n");
    }
    for name in ["schedule/2026-13-01.json", "fixture/../x.json", "medal_table", "results/a/b.json", ""] {
        assert!(FeedFile::parse(name).is_err(), "{name}");
    }
}

#[test]
fn a_stated_day_picks_the_schedule_file_and_else_the_start_does_in_the_competitions_zone() {
    let desk = desk();
    let ids = |day: &str| column(&desk.feed(&format!("schedule/2026-10-{day}.json")), "id");
    desk.claim("feed", "late", json!({"start": "2026-10-01T15:30:00Z"})).claim(
        "feed",
        "stated",
        json!({"start": "2026-10-01T15:30:00Z", "day": "2026-10-01"}),
    );
    assert_eq!((ids("01"), ids("02")), (json!(["stated"]), json!(["late"])));
    desk.by("admin", json!({"type": "set_setting", "key": "competition.timezone", "value": "UTC"})).unwrap();
    assert_eq!(ids("01"), json!(["late", "stated"]));
}
