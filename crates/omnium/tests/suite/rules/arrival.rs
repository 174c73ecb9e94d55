//! Any arrival order of the same claims gives the same winners.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::*;

const SOURCES: [&str; 3] = ["counted", "timed", "other"];
const SETTINGS: &str = "[[source]]\ncode = 'counted'\norder = 'number'\n[[source]]\ncode = 'timed'\norder = 'time'\n\
                        [[source]]\ncode = 'other'\norder = 'number'\n[priority]\nresult = ['timed', '*']";

fn statement() -> impl Strategy<Value = Value> {
    let one_row = (0..2_usize, 0..3_u32).prop_map(|(side, goals)| json!([score(goals, goals)[side]]));
    let piece = prop_oneof![
        prop::sample::select(&["A", "B", ""][..]).prop_map(|venue| json!({"venue": venue})),
        prop::sample::select(&["scheduled", "live", "finished"][..]).prop_map(|status| json!({"status": status})),
        (0..3_u32, 0..3_u32).prop_map(|(home, away)| json!({"result": score(home, away)})),
        one_row.prop_map(|rows| json!({"result": rows, "partial": ["result"]})),
        (0..4).prop_map(|id| json!({"actions": [{"id": format!("a{id}"), "type": "goal"}], "partial": ["actions"]})),
    ];
    let clear = prop::sample::select(&["venue", "result", "actions"][..]).prop_map(|field| json!({"clear": [field]}));
    prop_oneof![6 => prop::collection::vec(piece, 1..4).prop_map(|pieces| pieces.into_iter().fold(json!({}), with)), 1 => clear]
}

/// Each field's value, its source, and what every source says.
fn winners(desk: &Desk, key: &str) -> Value {
    let why = desk.why(key);
    let field =
        |(name, why): (&String, &Value)| json!([name, why["value"], why["source"], column(&why["claims"], "value")]);
    why["fields"].as_object().unwrap().iter().map(field).collect()
}

/// The order of a result's rows means nothing, and follows the first claim that gave them.
fn sorted(mut value: Value) -> Value {
    if let Some(items) = value.as_array_mut() {
        *items = items.drain(..).map(sorted).collect();
        items.sort_by_key(|row| row["competitor"].as_str().map(str::to_owned));
    }
    value
}

#[test]
fn any_arrival_order_of_the_same_claims_gives_the_same_winners() {
    let cases = prop::collection::vec((0..SOURCES.len(), statement()), 1..12).prop_flat_map(|claims| {
        let all_and_some_twice: Vec<usize> = (0..claims.len()).chain((0..claims.len()).step_by(3)).collect();
        (Just(claims), Just(all_and_some_twice).prop_shuffle())
    });
    let desk = Desk::with(SETTINGS);
    let keys = std::cell::Cell::new(0);
    let config = Config { cases: 150, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha)).run(
        &cases,
        |(claims, shuffled)| {
            let play = |order: Vec<usize>| {
                let key = format!("M{}", keys.replace(keys.get() + 1));
                for index in order {
                    let place = json!({"source_number": index, "source_time": format!("2026-09-27T09:{index:02}:00Z")});
                    desk.claim(SOURCES[claims[index].0], &key, with(claims[index].1.clone(), place));
                }
                sorted(winners(&desk, &key))
            };
            prop_assert_eq!(play((0..claims.len()).collect()), play(shuffled));
            Ok(())
        },
    );
    outcome.unwrap();
}
