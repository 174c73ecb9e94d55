//! Loading a whole Games, and ten.

use std::path::Path;

use tempfile::TempDir;

use crate::report::{Report, median, seconds, side_by_side};
use crate::support::shell::{BINARY, Ran};
use crate::support::*;

const COPIES: usize = 10;
const PARTICIPANT_COLUMNS: [&str; 4] = ["code", "participant_code", "code_athlete", "code_team"];

/// Each copy has events and participants of its own, and the orgs are shared.
pub fn multiply(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for path in std::fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() {
            multiply(&path, &to.join(name));
        } else if name.ends_with(".csv") {
            let mut reader = csv::Reader::from_path(&path).unwrap();
            let header = reader.headers().unwrap().clone();
            let lines = reader.records().map(Result::unwrap).collect::<Vec<_>>();
            let mut writer = csv::Writer::from_path(to.join(name)).unwrap();
            writer.write_record(&header).unwrap();
            for copy in 0..if ["nocs.csv", "medals_total.csv"].contains(&name) { 1 } else { COPIES } {
                for line in &lines {
                    writer
                        .write_record(header.iter().zip(line).map(|(column, cell)| copied(column, cell, copy)))
                        .unwrap();
                }
            }
        }
    }
}

fn copied(column: &str, cell: &str, copy: usize) -> String {
    match column {
        _ if copy == 0 || cell.is_empty() => cell.to_owned(),
        "event" | "event_name" => format!("{cell} c{copy}"),
        "athletes_codes" => cell.replace("',", &format!("c{copy}',")).replace("']", &format!("c{copy}']")),
        _ if PARTICIPANT_COLUMNS.contains(&column) => format!("{cell}c{copy}"),
        _ => cell.to_owned(),
    }
}

/// Seconds, and the megabytes of the largest process.
fn load(database: &Database, data: &Path) -> (f64, f64) {
    let mut command = database.command("/usr/bin/time");
    let memory = database.folder().join("memory");
    command.args(["--format", "%M", "--output"]).arg(&memory).arg(real_data::loader("paris-2024")).arg(data);
    let time = seconds(|| drop(Ran::of(&mut command, "").ok()));
    (time, std::fs::read_to_string(memory).unwrap().trim().parse::<f64>().unwrap() * 1024.0 / 1e6)
}

pub fn measure(report: &mut Report) {
    let Some(data) = real_data::folder("paris-2024") else { return };
    let tenfold = TempDir::new().unwrap();
    multiply(&data, tenfold.path());
    let smalls = [(); 3].map(|()| Database::new());
    let large = Database::new();
    let before = load(&smalls[0], &data);
    let (large_time, large_memory) = load(&large, tenfold.path());
    let loads = [before, load(&smalls[1], &data), load(&smalls[2], &data)];
    let time = median(loads.map(|(time, _)| time).into());
    report.at_most("loading Paris 2024", time, "s", 10.0);
    report.at_most("  its peak memory", loads.map(|(_, memory)| memory).into_iter().fold(0.0, f64::max), "MB", 300.0);
    let bytes = smalls[0].bytes() as f64;
    report.figure("  its database", bytes / 1e6, "MB");
    report.figure("loading it again", load(&smalls[0], &data).0, "s");
    report.at_most("  the database grows by", (smalls[0].bytes() as f64 / bytes - 1.0) * 100.0, "%", 2.0);
    report.at_most("loading ten times the data, against once", large_time / time, "times", 12.0);
    report.figure("  its peak memory", large_memory, "MB");

    let show = ["show", "paris-2024", "fixture/athletics.mens-100m.FNL-000100"];
    let [once, ten] =
        side_by_side(30, |case| drop(Ran::of([&smalls[0], &large][case].command(BINARY).args(show), "").ok()));
    report.at_most("omnium show of one record", once * 1e3, "ms", 50.0);
    report.at_most("  among ten times the data", ten * 1e3, "ms", 50.0);
}
