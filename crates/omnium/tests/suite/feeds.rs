//! The feed files, and which of them a change alters.

use crate::support::*;

fn desk() -> Desk {
    let desk = Desk::with(&format!(
        "timezone = 'Asia/Tokyo'{}[[destination]]\ncode = 'news'\nurl = 'file:///unused'\nfiles = ['*']",
        sources(["feed"])
    ));
    desk.load("feed", include_str!("harbour.jsonl"));
    desk
}

fn names(sent: Vec<omnium_engine::Due>) -> Vec<String> {
    let mut names: Vec<String> = sent.iter().map(|due| due.file.to_string()).collect();
    names.sort();
    names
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
        assert!(omnium_core::feed::FeedFile::parse(name).is_err(), "{name}");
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
    desk.command(json!({"type": "set_setting", "key": "competition.timezone", "value": "UTC"}));
    assert_eq!(ids("01"), json!(["late", "stated"]));
}

#[test]
fn a_members_new_name_reaches_exactly_the_files_that_show_it_as_the_dry_run_said() {
    let desk = desk();
    desk.deliver();
    let rename = json!({"type": "edit", "record": "participant/p2", "set": {"name": "Mended"}});
    let foretold = desk.send("operator", rename.clone(), DRY).unwrap().files.unwrap();
    assert_eq!(foretold, ["medallists.json", "team_medals/ALD.json"]);
    assert_eq!(names(desk.command(rename).deliver()), foretold);
}

#[test]
fn what_changes_no_bytes_sends_nothing() {
    let desk = desk();
    desk.deliver();
    desk.load("feed", include_str!("harbour.jsonl")).claim("feed", "participant/p1", json!({"born": "2001-02-03"}));
    assert_eq!(names(desk.deliver()), [""; 0]);
}

#[test]
fn after_random_changes_every_stored_file_equals_a_full_rebuild() {
    let (desk, mut random) = (desk(), fastrand::Rng::with_seed(2));
    for _ in 0..120 {
        let mut pick = |names: &[&str]| json!(names[random.usize(..names.len())]);
        let (who, org) = (pick(&["p1", "p2", "p3", "ald-w", "brv-w"]), pick(&["ALD", "BRV", "COR"]));
        let (participant, fixture) = (format!("participant/{}", who.as_str().unwrap()), pick(&["M1", "M2", "M3"]));
        let fixture = fixture.as_str().unwrap();
        let changes = [
            (participant.as_str(), json!({"name": pick(&["X", "Y"])})),
            (participant.as_str(), json!({"org": org})),
            ("participant/ald-w", json!({"members": [pick(&["p1", "p2", "p3"])]})),
            ("org/ALD", json!({"name": pick(&["X", "Y"]), "ranked": pick(&["yes", "no"])})),
            ("event/HOC-W", json!({"name": pick(&["X", "Y"]), "sport": pick(&["hockey", "judo"])})),
            (fixture, json!({"status": pick(&["live", "finished"]), "sport": pick(&["hockey", "judo"])})),
            (fixture, json!({"day": pick(&["2026-09-27", "2026-09-28"]), "result": [{"competitor": who, "rank": 1}]})),
        ];
        let (name, fields) = &changes[random.usize(..changes.len())];
        desk.claim("feed", name, fields.clone());
        if random.u8(..4) == 0 {
            drop(desk.by(
                "operator",
                json!({"type": (["hide", "unhide", "unhide"][random.usize(..3)]), "record": record(name)}),
            ));
        }
        assert_eq!(desk.faults(), [""; 0], "after {name} {fields}");
    }
}
