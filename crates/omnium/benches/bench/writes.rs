//! Durable one-row imports over HTTP, against the least that such a write could cost, on both databases.

use std::process::Command;
use std::time::Duration;

use crate::report::{Report, median};
use crate::support::hosts::Cluster;
use crate::support::shell::Ran;
use crate::support::*;
use crate::yardstick;

pub const RECORDS: usize = 1_000;
const CONNECTIONS: usize = 64;
const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(3);

/// Each request gives one of the fixtures a score that it has never had. Gives how many were answered, and how many a
/// second.
pub fn flood(database: &Database, url: &str, token: &str, length: Duration) -> (f64, f64) {
    let row = with(
        json!({"kind": "fixture", "key": "L%d"}),
        json!({"status": "live", "result": [{"competitor": "home", "score": "%d"}, {"competitor": "away", "score": "0"}]}),
    );
    let script = format!(
        "local goals = {}
         function request()
             goals = goals + 1
             local headers = {{ Authorization = 'Bearer {token}', ['Content-Type'] = 'application/json' }}
             return wrk.format('POST', nil, headers, string.format('{row}', math.random({RECORDS}) - 1, goals))
         end",
        jiff::Timestamp::now().as_microsecond() / 10 % 100_000_000_000
    );
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", &format!("-c{CONNECTIONS}"), &format!("-d{}s", length.as_secs()), "--timeout", "30s", url, "-s"]);
    let said = Ran::of(wrk.arg(database.write("flood.lua", script).folder().join("flood.lua")), "").ok();
    assert!(!said.contains("Non-2xx") && !said.contains("Socket errors"), "{said}");
    let number = |text: Option<&str>| text.unwrap().trim().parse().unwrap();
    let count = said.lines().find_map(|line| Some(line.split_once(" requests in")?.0));
    (number(count), number(said.lines().find_map(|line| line.strip_prefix("Requests/sec:"))))
}

/// The median rate of each, and the median of the rounds' ratios.
fn against<F: Fn(Duration) -> f64>(database: &Database, yardstick: impl FnOnce() -> F) -> [f64; 3] {
    database.piped(&settings(&sources(["feed"])), "apply -").ok();
    let fields = json!({"sport": "hockey", "stage": "Pool A", "start": "2026-09-27T10:00:00Z", "venue": "Pitch 1", "sides": sides()});
    let draw = Value::from_iter((0..RECORDS).map(|number| row(&format!("L{number}"), fields.clone())));
    database.piped(&draw.to_string(), "import games feed -").ok();
    let token = database.omnium("token create --source games/feed").ok();
    let server = Server::on(database);
    let yardstick = yardstick();
    let seq = || server.get(token.trim(), "/v1/competitions/games").ok()["seq"].as_f64().unwrap();
    let rounds = [(); ROUNDS].map(|()| {
        let least = yardstick(ROUND);
        let before = seq();
        let (answered, rate) =
            flood(database, &format!("{}/v1/competitions/games/imports", server.address), token.trim(), ROUND);
        assert!(seq() - before >= answered, "every import is a change");
        [least, rate, rate / least]
    });
    [0, 1, 2].map(|place| median(rounds.map(|round| round[place]).into()))
}

pub fn measure(report: &mut Report) {
    let file = Database::on_sqlite();
    let [least, rate, ratio] = against(&file, || yardstick::on_sqlite(&file));
    report.figure("one-row imports over HTTP, on SQLite", rate, "a second");
    report.figure("  a bare loop, 64 writes a commit", least, "a second");
    report.at_least("  against that", ratio, "times", 0.30);
    let cluster = Cluster::start("fsync = on\nssl = off");
    let database = cluster.database();
    let [least, rate, ratio] = against(&database, || yardstick::on_postgres(&database));
    report.figure("one-row imports over HTTP, on PostgreSQL", rate, "a second");
    report.figure("  that loop by 16 clients, one write a commit", least, "a second");
    report.at_least("  against that", ratio, "times", 1.0);
}
