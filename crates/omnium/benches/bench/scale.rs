//! Commands and start-up at ten times Paris with a million log entries, against Paris.

use std::time::Duration;

use omnium_core::model::sender::{Role, Sender};
use tempfile::TempDir;

use crate::games::{Games, PARIS, SOURCE};
use crate::report::{Report, side_by_side};
use crate::support::shell::{BINARY, Ran};
use crate::support::*;
use crate::{paris, writes};

const LOG_ENTRIES: i64 = 1_000_000;
const FINAL: &str = "athletics.mens-100m.FNL-000100";

fn path(rest: &str) -> String {
    format!("/v1/competitions/{PARIS}/{rest}")
}

pub fn measure(report: &mut Report) {
    let (Some(data), tenfold) = (real_data::folder(PARIS), TempDir::new().unwrap()) else { return };
    paris::multiply(&data, tenfold.path());
    let mut both = [Games::of(&data), Games::of(tenfold.path())];
    let sources =
        both.each_ref().map(|games| games.engine.access().create_source_token(&Sender::Shell, PARIS, SOURCE).unwrap());
    let people = both.each_ref().map(|games| {
        games.engine.access().add_user(&Sender::Shell, "desk", Role::Admin, None).unwrap();
        games.engine.access().create_user_token(&Sender::Shell, "desk").unwrap()
    });
    let servers = both.each_ref().map(|games| Server::on(&games.database));
    while both[1].engine.competition_version(PARIS).unwrap().seq < LOG_ENTRIES {
        writes::flood(
            &both[1].database,
            &format!("{}{}", servers[1].address, path("imports")),
            &sources[1],
            Duration::from_secs(5),
        );
    }
    report.figure("ten times Paris, with a million log entries", both[1].database.bytes() as f64 / 1e6, "MB");
    let mut compare = |what: &str, [small, large]: [f64; 2]| {
        report.at_most(&format!("  {what} ({:.1} ms at Paris's size)", small * 1e3), large / small, "times", 1.5);
    };
    compare(
        "an import of one result",
        side_by_side(500, |case| {
            drop(servers[case].post(&sources[case], &path("imports"), both[case].new_result().0).ok())
        }),
    );
    let mut seen = both.each_ref().map(|games| json!(games.engine.competition_version(PARIS).unwrap().seq));
    let edit = |case: usize| {
        let edit = json!({"type": "edit", "record": format!("fixture/{FINAL}"), "seen": seen[case], "set": {"venue": fastrand::u64(..).to_string()}});
        seen[case] = servers[case].post(&people[case], &path("commands"), edit).ok()["seq"].take();
    };
    compare("an edit", side_by_side(500, edit));
    drop(servers);
    let edit = |case: usize| {
        let line = [
            "edit",
            PARIS,
            &format!("fixture/{FINAL}"),
            "--as",
            "desk",
            "--set",
            &format!("venue=hall-{}", fastrand::u64(..)),
        ];
        Ran::of(both[case].database.command(BINARY).args(line), "").ok();
    };
    compare("omnium edit, from start to end", side_by_side(50, edit));
    let start = |case: usize| {
        drop(Server::on(&both[case].database).get(&people[case], &path(&format!("fixtures/{FINAL}"))).ok())
    };
    compare("a server's start, to its first answer", side_by_side(30, start));
}
