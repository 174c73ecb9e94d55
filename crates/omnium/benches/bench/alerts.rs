//! With default settings: what an idle server costs, how soon a dead worker is reported, and how a flood is sent.

use std::time::{Duration, Instant};

use crate::report::Report;
use crate::support::shell::BINARY;
use crate::support::upstream::{Upstream, status};
use crate::support::*;

const IDLE_FOR: Duration = Duration::from_secs(60);
const PARIS: &str = "paris-2024";

/// Of all its threads, those that have ended too. Linux counts in hundredths.
fn processor_seconds(server: &Server) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.process.id())).unwrap();
    stat.rsplit(')')
        .next()
        .unwrap()
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / 100.0
}

pub fn idle(report: &mut Report) {
    let (Some(data), database, outside) = (real_data::folder(PARIS), Database::new(), Upstream::new(|_| status(204)))
    else {
        return;
    };
    real_data::load(&database, PARIS, &data).ok();
    database.omnium("user add boss --role admin").ok();
    for (key, value) in [
        ("channel.desk", json!({"type": "slack", "url": outside.url})),
        ("alerts.dead_man", json!(outside.url)),
        ("rota.boss", json!({"shifts": ["00:00-24:00"]})),
        ("source.results.quiet_after", json!("1h")),
        ("source.today", json!({"order": "arrival"})),
        ("priority.schedule", json!(["today", "schedule", "results"])),
        ("destination.news", json!({"url": outside.url, "files": ["medal_table.json", "live.json", "results/*"]})),
    ] {
        database.omnium(&format!("set-setting {PARIS} {key} '{value}' --as boss")).ok();
    }
    // The watchers look at the days about today, so three of the busiest are moved there.
    for day in ["2024-07-27", "2024-07-28", "2024-07-29"] {
        let fixtures = database.omnium(&format!("feed {PARIS} schedule/{day}.json")).json();
        let today = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
        let moved = |fixture: &Value| json!({"kind": "fixture", "key": fixture["id"], "day": today});
        let rows = Value::from_iter(fixtures["items"].as_array().unwrap().iter().map(moved));
        database.piped(&rows.to_string(), &format!("import {PARIS} today -")).ok();
    }
    let server = Server::on(&database);
    eventually("it has caught up", || {
        let status = database.omnium(&format!("status {PARIS} --json")).json();
        (status["destinations"][0]["behind"] == 0 && status["channels"][0]["last_sent"].is_string()).then_some(())
    });
    let before = processor_seconds(&server);
    std::thread::sleep(IDLE_FOR);
    let share = (processor_seconds(&server) - before) / IDLE_FOR.as_secs_f64();
    report.at_most("an idle server with Paris, of one core", share * 100.0, "%", 2.0);
}

pub fn faults(report: &mut Report) {
    let night = Night::on(Database::new(), "", "", &["--only", "api,pulls,watcher,runs,alerts"]);
    let [killed, stuck] = ["builder", "delivery"]
        .map(|part| Server::start(night.database.command(BINARY).args(["serve", "--only", part])));
    eventually("all beat", || (night.status()["ok"] == true).then_some(()));
    let start = Instant::now();
    killed.signal("KILL");
    stuck.freeze(&night.database);
    for (what, worker) in [("killed", "builder"), ("stuck", "delivery")] {
        let told =
            eventually("Slack is told", || night.slack.asked().into_iter().find(|asked| asked.text().contains(worker)));
        report.at_most(
            &format!("from a worker being {what} to the message"),
            (told.time - start).as_secs_f64(),
            "s",
            60.0,
        );
    }

    let night = Night::with("", "");
    let start = Instant::now();
    for wave in 0..100 {
        let rows = |goals| Value::from_iter((0..10).map(|number| row(&format!("M{wave}.{number}"), live(goals, 0))));
        night.import("table", rows(1)).import("feed", rows(2));
        std::thread::sleep((Duration::from_millis(590) * (wave + 1)).saturating_sub(start.elapsed()));
    }
    let told = || {
        night
            .slack
            .asked()
            .iter()
            .map(|asked| asked.text().split(' ').nth(1).unwrap().parse::<u32>().unwrap())
            .sum::<u32>()
    };
    eventually("Slack has all 1,000", || (told() == 1_000).then_some(()));
    report.at_most("Slack messages for 1,000 alerts in a minute", night.slack.asked().len() as f64, "", 10.0);
}
