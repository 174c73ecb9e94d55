//! The SportsML that omnium writes, held against the IPTC's schema and read back.

use std::process::Command;

use super::layouts::{AWKWARD, feed, harbour};
use crate::support::shell::Ran;
use crate::support::*;

const FILES: [&str; 3] = ["own.xml", "own-medals.xml", "own-table.xml"];
const REST: &str = "format = 'sportsml'\ntimezone = 'Asia/Kolkata'
    [[feed]]\ncode = 'medals'\nfile = 'own-medals.xml'\nformat = 'sportsml'\nitems = 'medals'
    [[feed]]\ncode = 'table'\nfile = 'own-table.xml'\nformat = 'sportsml'\nitems = 'medal_table'";

fn validate(text: &str) {
    let Some(data) = real_data::folder("sportsml") else { return };
    let schema = data.join("specification/sportsml.xsd");
    Ran::of(Command::new("xmllint").args(["--nonet", "--noout", "--schema"]).arg(schema).arg("-"), text).ok();
}

fn read_back(text: &str) -> Desk {
    let desk = Desk::with(&format!("trusted = ['wire']{}", sources(["wire"])));
    desk.load("wire", text);
    desk
}

/// What must come back of each fixture.
fn essence(fixtures: &Value) -> Vec<Value> {
    let fields =
        ["id", "sport", "event", "parent", "stage", "name", "start", "end", "venue", "location", "status", "outcome"];
    let sorted = |rows: &Value| {
        let mut rows = rows.as_array().cloned().unwrap_or_default();
        rows.sort_by_key(|row| row["competitor"].to_string());
        rows
    };
    let one = |fixture: &Value| json!([fields.map(|field| &fixture[field]), sorted(&fixture["result"])]);
    fixtures.as_array().unwrap().iter().map(one).collect()
}

fn full_desk() -> Desk {
    let desk = harbour("own.xml", REST);
    desk.apply(&format!("trusted = ['feed']\n{}", feed("own.xml", REST))).unwrap();
    let periods = |score: &str| json!([{"period": "H1", "score": score}]);
    let shoot_out = json!({
        "sport": "hockey", "event": "HOC-W", "status": "finished", "official": true, "outcome": "won on penalties",
        "sides": [{"competitor": "7", "slot": "home", "members": ["p1", "p2"]}, {"competitor": "+100 kg", "slot": "B", "bib": "4"}],
        "result": [
            {"competitor": "7", "org": "club-1", "score": "1", "tiebreak": "4", "winner": true, "periods": periods("1")},
            {"competitor": "+100 kg", "score": "1", "tiebreak": "3", "winner": false, "periods": periods("0")},
        ],
    });
    let race = json!({
        "sport": "table-tennis", "stage": "Heats", "parent": "M2", "status": "abandoned", "location": "North",
        "day": "2026-09-27", "start": "2026-09-28T01:00:00Z",
        "sides": [{"competitor": "p1", "slot": "4", "bib": "101"}, {"competitor": "p3"}, {"competitor": "p4"}],
        "result": [
            {"competitor": "p1", "score": "1:46.10", "unit": "s", "rank": 1, "qualified": "q", "record_marks": ["WR", "PB"], "medal": "gold"},
            {"competitor": "p3", "score": "1:46.30", "behind": "+0.20", "irm": "DSQ", "stats": {"wind": "-0.1"}},
        ],
    });
    desk.claim("feed", "2026", shoot_out).claim("feed", "heat", race);
    desk
}

#[test]
fn fixtures_come_back_with_their_ids_competitors_and_results() {
    let desk = full_desk();
    let copy = read_back(&desk.feed_text("own.xml"));
    assert_eq!(essence(&copy.list("fixture")), essence(&desk.list("fixture")));
    for (record, field) in [
        ("2026", "sides"),
        ("2026", "result_status"),
        ("heat", "sides"),
        ("heat", "day"),
        ("M3", "sides"),
        ("M3", "day"),
        ("event/HOC-W", "name"),
        ("participant/7", "org"),
        ("participant/p1", "name"),
        ("participant/p1", "type"),
        ("participant/ald-w", "type"),
    ] {
        assert_eq!(copy.show(record)[field], desk.show(record)[field], "{record} {field}");
    }
}

#[test]
fn the_medal_table_comes_back() {
    let desk = full_desk();
    assert_eq!(read_back(&desk.feed_text("own-table.xml")).feed("medal_table.json"), desk.feed("medal_table.json"));
}

#[test]
fn two_people_are_players_once_their_type_is_known() {
    let desk = Desk::with(&feed("own.xml", REST));
    assert!(desk.claim("feed", "M1", finished(2, 1)).feed_text("own.xml").contains("<team>"));
    desk.faults();
    assert!(!desk.claim("feed", "participant/home", json!({"type": "person"})).feed_text("own.xml").contains("<team>"));
}

#[test]
fn every_file_is_valid_with_nothing_in_it_and_with_awkward_text() {
    let empty = Desk::with(&feed("own.xml", REST));
    let desk = full_desk();
    let row = json!({
        "competitor": AWKWARD, "name": AWKWARD, "org": AWKWARD, "score": AWKWARD, "unit": AWKWARD, "irm": AWKWARD,
        "qualified": AWKWARD, "medal": "gold", "periods": {(AWKWARD): [1]}, "stats": {(AWKWARD): {"a": 1}, "": null},
    });
    let fixture = json!({
        "event": AWKWARD, "stage": AWKWARD, "name": AWKWARD, "venue": AWKWARD, "outcome": AWKWARD, "status": "finished",
        "start": "1850-01-01T10:00:00.5Z", "sides": [{"label": AWKWARD, "slot": AWKWARD}], "result": [row],
    });
    desk.claim("feed", "odd", fixture);
    for name in FILES {
        validate(&empty.feed_text(name));
        validate(&desk.feed_text(name));
    }
}

#[test]
fn a_real_championships_files_are_valid_and_its_results_come_back() {
    let example = "rio-2016-athletics";
    let database = Database::new();
    let Some(data) = real_data::folder(example) else { return };
    real_data::load(&database, example, &data).ok();
    let settings = database.omnium(&format!("export {example}")).ok();
    database.write("more.toml", format!("{settings}\n[[feed]]\ncode = 'own'\nfile = 'own.xml'\n{REST}"));
    database.omnium("apply more.toml").ok();
    let files = FILES.map(|name| database.omnium(&format!("feed {example} {name}")).ok());
    files.iter().for_each(|text| validate(text));
    let theirs = essence(&database.omnium(&format!("show {example} fixture --json")).json()["items"]);
    let ours = essence(&read_back(&files[0]).list("fixture"));
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
}
