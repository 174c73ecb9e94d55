//! For each family: late, doubled and voided actions give the result of the clean list.

use std::collections::VecDeque;

use fastrand::Rng;

use crate::support::*;

const CASES: u64 = 12;
const TRIES: usize = 45;

type Maker = fn(&mut Rng) -> Value;

fn side(random: &mut Rng) -> &'static str {
    if random.u8(..5) < 3 { "home" } else { "away" }
}

fn one_of(random: &mut Rng, kinds: &[&str]) -> Value {
    by(side(random), random.choice(kinds).unwrap())
}

fn outcome(fixture: Value) -> Value {
    ["status", "result", "outcome", "scorecard"].map(|member| fixture[member].clone()).into()
}

/// Those of some random actions that the rules allow, one after another.
fn clean_list(tablet: &Tablet<'_>, random: &mut Rng, make: Maker) -> Vec<Value> {
    let tried = (0..TRIES).map(|_| make(random)).chain([act("end")]);
    let named = tried.enumerate().map(|(index, action)| with(action, json!({"id": index})));
    named.filter(|action| tablet.send(action.clone()).is_ok()).collect()
}

/// The same actions with slips between them, each voided or amended by the next command.
fn with_slips(clean: &[Value], random: &mut Rng, make: Maker) -> Vec<Value> {
    let mut commands = Vec::new();
    for (index, action) in clean.iter().enumerate() {
        match random.u8(..6) {
            0 => commands.extend([with(make(random), json!({"id": format!("x{index}")})), void(&format!("x{index}"))]),
            1 => commands.push(with(make(random), json!({"id": action["id"]}))),
            _ => {}
        }
        commands.push(action.clone());
    }
    commands
}

/// Sends them out of order and some twice. What is refused stays on the device, and is tried again.
fn send_in_disorder(tablet: &Tablet<'_>, commands: Vec<Value>, random: &mut Rng) {
    let doubled = (2..).zip(commands).flat_map(|one| vec![one; 1 + usize::from(random.u8(..4) == 0)]);
    let mut arrivals: Vec<(i64, Value)> = doubled.collect();
    arrivals.sort_by_cached_key(|(number, _)| number + random.i64(..).rem_euclid(8));
    let mut queue = VecDeque::from(arrivals);
    let mut refused_running = 0;
    while let Some((number, action)) = queue.pop_front() {
        match tablet.desk.by("scorer", tablet.command(number, action.clone())) {
            Ok(_) => refused_running = 0,
            Err(refusal) if refused_running <= queue.len() => {
                assert_eq!(refusal.code, Code::AgainstRules, "{refusal}");
                refused_running += 1;
                queue.push_back((number, action));
            }
            Err(_) => break,
        }
    }
}

fn check(sport: &str, format: Value, make: Maker) {
    let desk = Desk::with(SCORERS);
    let mut finished = 0;
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let fields = json!({"format": format});
        let [tidy, messy] = ["T", "M"].map(|name| desk.begin(&format!("{name}{seed}"), sport, fields.clone()));
        let clean = clean_list(&tidy, &mut random, make);
        send_in_disorder(&messy, with_slips(&clean, &mut random, make), &mut random);
        let whole = [vec![json!({"id": "s", "type": "start"})], clean].concat();
        desk.claim(
            "feed",
            &format!("P{seed}"),
            with(fields, json!({"sport": sport, "sides": sides(), "actions": whole})),
        );
        let expected = outcome(desk.show(&format!("P{seed}")));
        assert_eq!([outcome(tidy.show()), outcome(messy.show())], [expected.clone(), expected.clone()], "seed {seed}");
        finished += u64::from(expected[0] == "finished");
    }
    assert!(finished > CASES / 2);
    desk.expect_alerts(&[]);
}

#[test]
fn in_a_timed_game() {
    check("football", json!({}), |random| one_of(random, &["goal", "goal", "own_goal", "yellow_card", "period"]));
}

#[test]
fn in_a_set_game() {
    check("tennis", json!({"games": 2, "tiebreak_points": 3}), |random| one_of(random, &["point", "point", "game"]));
}

#[test]
fn in_cricket() {
    check("cricket", json!({"overs": 2, "wickets": 3}), |random| {
        let what =
            [json!({"runs": 1}), json!({"runs": 4}), json!({"wides": 1}), json!({"wicket": "bowled"}), json!({})];
        with(by(side(random), "ball"), random.choice(what).unwrap())
    });
}

#[test]
fn in_a_bout() {
    check("taekwondo", json!({}), |random| {
        one_of(random, &["punch", "head_kick", "head_kick", "gam_jeom", "end_round"])
    });
}

#[test]
fn in_a_measured_field() {
    check("athletics", json!("field"), |random| {
        with(by(side(random), "mark"), json!({"mark": format!("8.0{}", random.u8(..3)), "foul": random.u8(..4) == 0}))
    });
}
