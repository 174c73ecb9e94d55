//! Retracting a run gives the winners of a history without it.

use omnium_engine::imports::RunStatus;

use super::guards::on_run;
use crate::support::*;

const SETTINGS: &str = "guards = { least_rows_percent = 0 }\n[[source]]\ncode = 'whole'\ncomplete = true\n\
                        [[source]]\ncode = 'counted'\norder = 'number'\n[[source]]\ncode = 'plain'\ninput = [{ code = 'a' }, { code = 'b' }]\n\
                        [[source]]\ncode = 'listed'\norder = 'number'\ncomplete = true";
const INPUTS: [&str; 5] = ["whole", "counted", "plain/a", "plain/b", "listed"];

/// Few values, so that claims are repeated often.
fn random_rows(random: &mut fastrand::Rng) -> String {
    let one = |_| {
        let goals = random.u32(..2);
        let fields = match random.u8(..6) {
            0 => json!({"clear": ["venue"]}),
            1 => json!({"result": [score(goals, goals)[random.usize(..2)]], "partial": ["result"]}),
            2 => live(goals, 0),
            _ => json!({"venue": goals}),
        };
        row(&format!("M{}", random.u8(..3)), with(fields, json!({"source_number": random.u8(..3)})))
    };
    [(); 3].map(one)[..].iter().take(1 + random.usize(..3)).cloned().collect::<Value>().to_string()
}

fn winners(desk: &Desk) -> Value {
    let of = |id: &Value| {
        let why = desk.why(id.as_str().unwrap());
        let sorted = |mut value: Value| {
            value.as_array_mut().into_iter().for_each(|rows| rows.sort_by_key(|row| row["competitor"].to_string()));
            value
        };
        let field = |(name, why): (&String, &Value)| {
            json!([name, sorted(why["value"].clone()), why["source"], column(&why["claims"], "source")])
        };
        json!([id, why["fields"].as_object().unwrap().iter().map(field).collect::<Value>()])
    };
    column(&desk.list("fixture"), "id").as_array().unwrap().iter().map(of).collect()
}

#[test]
fn retracting_any_runs_gives_the_winners_of_a_history_without_them() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let inputs = [INPUTS[random.usize(..5)], INPUTS[random.usize(..5)]];
        let desk = Desk::with(SETTINGS);
        let mut history = Vec::<(&str, String, Option<i64>)>::new();
        for _ in 0..24 {
            if !history.is_empty() && random.u8(..3) == 0 {
                let (.., run) = history.remove(random.usize(..history.len()));
                desk.command(on_run("retract_run", run));
                continue;
            }
            let (input, rows) = match history.last().filter(|_| random.bool()) {
                Some((input, rows, _)) => (*input, rows.clone()),
                None => (inputs[random.usize(..2)], random_rows(&mut random)),
            };
            let run = desk.run(input, &rows);
            assert_eq!(run.status, RunStatus::Applied);
            history.push((input, rows, run.id));
        }
        let without = Desk::with(SETTINGS);
        history.iter().for_each(|(input, rows, _)| _ = without.load(input, rows));
        assert_eq!(winners(&desk), winners(&without), "seed {seed}: {history:#?}");
    }
}

#[test]
fn a_repeat_stands_when_the_run_that_it_repeated_is_retracted() {
    let desk = Desk::with_sources(["feed"]);
    desk.claim("feed", "M1", live(1, 0))
        .claim("feed", "M1", live(1, 0))
        .command(on_run("retract_run", Some(1)))
        .expect("M1", "result", score(1, 0), from("feed"));
    desk.refuses("supervisor", on_run("retract_run", Some(1)), Code::WrongState);
    assert_eq!(desk.command(on_run("retract_run", Some(2))).show("M1"), Value::Null);
}

#[test]
fn a_locked_result_stays_when_its_run_is_retracted() {
    Desk::with_sources(["feed"])
        .claim("feed", "M1", finished(1, 0))
        .claim("feed", "M1", finished(2, 0))
        .order("make_official", "M1")
        .command(on_run("retract_run", Some(2)))
        .expect("M1", "result", score(2, 0), from("feed"))
        .expect_alerts(&["challenged"]);
}
