//! What a ball costs late in a Test, and what the whole match takes, when a scorer enters each.

use omnium_engine::txn::idempotency::{Idempotency, RequestOptions};

use crate::report::{Report, side_by_side};
use crate::support::*;

/// New Zealand v South Africa, March 2017: 2,041 balls.
const TEST: &str = "1020041";
const EARLY: usize = 20;
const LATE: usize = 2_000;
/// So many balls around each are timed.
const ROUNDS: usize = 41;
const CLIENT: &str = "[[destination]]\ncode = 'news'\nurl = 'file:///unused'\nfiles = ['*']";

fn enter(tablet: &Tablet<'_>, action: &Value) {
    let command = tablet.next(action.clone());
    let key = Idempotency::new(&format!("{}/{}", tablet.fixture, command["number"]), "", b"").unwrap();
    tablet.desk.send("scorer", command, RequestOptions { dry_run: false, idempotency: Some(key) }).unwrap();
}

pub fn measure(report: &mut Report) {
    let Some(data) = real_data::folder("cricket") else { return };
    let source = Database::new();
    real_data::load(&source, "cricket", &data).ok();
    let played = source.omnium(&format!("show cricket fixture/{TEST} --json")).json();
    let actions = played["actions"].as_array().unwrap();
    let fixture = json!({"sport": "cricket", "format": played["format"], "sides": played["sides"]});
    let ball =
        |count: usize| (0..).zip(actions).filter(|(_, action)| action["type"] == "ball").nth(count - 1).unwrap().0;

    let [short, long] = [(); 2].map(|()| Desk::with(&format!("{SCORERS}{CLIENT}")));
    let scored_up_to = |desk, name: &str, next: usize| {
        let tablet = Desk::claim(desk, "feed", name, fixture.clone()).tablet(name, "a");
        actions[..next].iter().for_each(|action| enter(&tablet, action));
        tablet
    };
    let mut openings: Vec<_> =
        (0..ROUNDS).map(|round| scored_up_to(&short, &format!("M{round}"), ball(EARLY))).collect();
    let first = ball(LATE - ROUNDS / 2);
    let twentieth = &actions[ball(EARLY)];
    let test = scored_up_to(&long, "M", first);
    let mut rest = actions[first..].iter();
    let [early, late] = side_by_side(ROUNDS, |case| match case {
        0 => enter(&openings.pop().unwrap(), twentieth),
        _ => enter(&test, rest.next().unwrap()),
    });
    rest.for_each(|action| enter(&test, action));
    assert_eq!(test.show()["result"], played["result"]);
    report.figure("the 20th ball of a Test", early * 1e3, "ms");
    report.at_most("the 2,000th ball against the 20th", late / early, "times", 3.0);

    long.build();
    if !long.database.is_postgres() {
        long.database.execute("PRAGMA wal_checkpoint(TRUNCATE)");
    }
    report.at_most("the database with that match, scored ball by ball", long.database.bytes() as f64 / 1e6, "MB", 10.0);
}
