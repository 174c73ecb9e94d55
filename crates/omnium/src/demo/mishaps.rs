//! Scripts what goes wrong at the made-up Games, and the fixtures that wait for a visitor to score them.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::ORGS;
use super::tournament::Reports;

// When each mishap happens, in seconds since the Games opened.
const RUN_IS_CUT_SHORT: i64 = 5;
const SCORER_IS_QUIET: std::ops::Range<i64> = 6..150;
const PROTEST: i64 = 23;
const JURY_DECIDES: i64 = 26;

const SECONDS_PER_GOAL: i64 = 3;

/// The water polo pool's matches, each with its teams' indexes in `ORGS` and their goals. The last match is in play.
const POOL: [([usize; 2], [u32; 2]); 6] =
    [([0, 1], [11, 9]), ([2, 3], [7, 12]), ([0, 2], [10, 10]), ([1, 3], [8, 13]), ([1, 2], [14, 6]), ([0, 3], [0, 0])];
const IN_PLAY: usize = POOL.len() - 1;

/// The fixtures for a visitor to score, one for each family of sports: the sport, the name and the number of sides.
const TO_SCORE: [(&str, &str, usize); 5] = [
    ("basketball", "Final", 2),
    ("badminton", "Final", 2),
    ("cricket", "Final", 2),
    ("judo", "Final", 2),
    ("athletics", "Long jump", 6),
];

fn side(sport: &str, org_index: usize) -> Value {
    let (org, name) = ORGS[org_index];
    json!({"competitor": format!("{}-{sport}", org.to_lowercase()), "name": name, "org": org})
}

fn pool_match(number: usize, status: &str, goals: [u32; 2]) -> Value {
    let row = |side_index: usize| {
        let winner = (status == "finished" && goals[side_index] > goals[1 - side_index]).then_some(true);
        let team = side("polo", POOL[number].0[side_index]);
        json!({"competitor": team["competitor"], "score": goals[side_index].to_string(), "winner": winner})
    };
    json!({"kind": "fixture", "key": format!("polo-{}", number + 1), "status": status, "result": [row(0), row(1)]})
}

/// Returns all the rows that the programme source sends.
fn programme(opening: Timestamp) -> Vec<Value> {
    let start = |minutes: i64| format!("{:.0}", opening + SignedDuration::from_mins(minutes));
    let pool = (0..).zip(POOL).map(|(number, (teams, _))| {
        json!({
            "kind": "fixture", "key": format!("polo-{}", number + 1), "sport": "water-polo", "event": "polo",
            "stage": "Pool A", "venue": "Lido", "start": start((number - IN_PLAY as i64) * 15),
            "sides": teams.map(|team| side("polo", team))
        })
    });
    let to_score = (1..).zip(TO_SCORE).map(|(position, (sport, name, count))| {
        let sides =
            Value::from_iter((0..count).map(|org_index| side(sport, (org_index + position as usize) % ORGS.len())));
        json!({
            "kind": "fixture", "key": format!("{sport}-1"), "sport": sport, "name": name, "venue": "Quay Hall",
            "start": start(position * 10), "sides": sides
        })
    });
    pool.chain(to_score)
        .chain([json!({"kind": "event", "key": "polo", "sport": "water-polo", "name": "Harbour League"})])
        .collect()
}

/// Reports the pool's last match. It is scored at the side of the water, until the scorer's tablet dies. The agency
/// follows it throughout.
fn score(second: i64, reports: &mut Reports) {
    let goals_until =
        |until: i64| (0..=(until / SECONDS_PER_GOAL).min(19)).skip(1).map(|goal| (goal, usize::from(goal % 3 == 0)));
    let goals = [0, 1].map(|side_index| goals_until(second).filter(|(_, side)| *side == side_index).count() as u32);
    reports.agency.push(pool_match(IN_PLAY, "live", goals));
    if SCORER_IS_QUIET.contains(&second) {
        return;
    }
    let mut actions = vec![json!({"id": "start", "type": "start"})];
    for (goal, side_index) in goals_until(second) {
        let team = side("polo", POOL[IN_PLAY].0[side_index]);
        actions.push(json!({"id": goal, "type": "goal", "competitor": team["competitor"]}));
    }
    reports.has_heartbeat = true;
    if [0, SECONDS_PER_GOAL, SCORER_IS_QUIET.end].contains(&second) {
        let command = json!({
            "type": "add_actions", "record": "fixture/polo-6", "source": "courtside", "device": "lido",
            "number": second, "actions": actions
        });
        reports.commands.push(("lido-table", command));
    }
}

/// Adds to `reports` what the script has for this second.
pub(super) fn play(second: i64, opening: Timestamp, reports: &mut Reports) {
    let finished = |number: usize, goals| {
        let mut row = pool_match(number, "finished", goals);
        row["official"] = (number < 3).into();
        row
    };
    match second {
        0 => {
            reports.programme = programme(opening);
            reports.results.extend((0..IN_PLAY).map(|number| finished(number, POOL[number].1)));
            reports.agency.extend([pool_match(3, "finished", POOL[3].1), pool_match(4, "finished", [14, 8])]);
        }
        RUN_IS_CUT_SHORT => reports.programme = programme(opening).into_iter().take(3).collect(),
        PROTEST => {
            let protest = json!({"type": "protest", "record": "fixture/polo-3", "reason": "A goal after the buzzer"});
            reports.commands.push(("jury", protest));
        }
        JURY_DECIDES => reports.results.push(finished(2, [10, 9])),
        _ => {}
    }
    score(second, reports);
}
