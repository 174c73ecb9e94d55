//! Plays a made-up tournament, a second at a time. Four teams play two semi-finals, a match for bronze and a final.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub(super) const SPORTS: [&str; 3] = ["hockey", "football", "handball"];

const SECONDS_PER_MATCH: i64 = 16;
const SECONDS_TO_OFFICIAL: i64 = 6;
const SECONDS_PER_ROUND: i64 = 24;
pub(super) const SECONDS_PER_TOURNAMENT: i64 = 2 * SECONDS_PER_ROUND + 12;

/// What each source has to say this second.
#[derive(Default)]
pub(super) struct Reports {
    pub results: Vec<Value>,
    pub agency: Vec<Value>,
    pub programme: Vec<Value>,
    /// People's commands, each with its sender's name.
    pub commands: Vec<(&'static str, Value)>,
    /// Whether the scorer sends a heartbeat.
    pub has_heartbeat: bool,
}

/// An org's code and name.
type Team = (&'static str, &'static str);

pub(super) struct Tournament {
    sport: &'static str,
    edition: i64,
    first_second: i64,
    matches: [Match; 4],
}

#[derive(Clone, Copy, Default)]
struct Match {
    teams: Option<[Team; 2]>,
    goals: [u32; 2],
}

struct Stage {
    key: &'static str,
    name: &'static str,
    round: i64,
    awards: &'static [&'static str],
    /// The placeholders that stand for the sides until the teams are known.
    labels: [&'static str; 2],
}

const STAGES: [Stage; 4] = [
    Stage { key: "sf1", name: "Semi-final 1", round: 0, awards: &[], labels: ["", ""] },
    Stage { key: "sf2", name: "Semi-final 2", round: 0, awards: &[], labels: ["", ""] },
    Stage { key: "bronze", name: "Bronze match", round: 1, awards: &["bronze"], labels: ["Loser SF1", "Loser SF2"] },
    Stage { key: "final", name: "Final", round: 1, awards: &["gold", "silver"], labels: ["Winner SF1", "Winner SF2"] },
];

impl Match {
    fn winner_and_loser(self) -> Option<[Team; 2]> {
        self.teams.map(|[home, away]| if self.goals[0] > self.goals[1] { [home, away] } else { [away, home] })
    }
}

impl Tournament {
    pub fn new(sport: &'static str, edition: i64, first_second: i64, [a, b, c, d]: [Team; 4]) -> Self {
        let matches = [Some([a, b]), Some([c, d]), None, None].map(|teams| Match { teams, goals: [0, 0] });
        Self { sport, edition, first_second, matches }
    }

    pub fn is_over(&self, second: i64) -> bool {
        second > self.first_second + 2 * SECONDS_PER_ROUND
    }

    fn event(&self) -> String {
        format!("{}-{}", self.sport, self.edition)
    }

    /// Makes `fields` a native row about the stage's fixture.
    fn row(&self, stage: &Stage, mut fields: Value) -> Value {
        fields["kind"] = "fixture".into();
        fields["key"] = format!("{}-{}", self.event(), stage.key).into();
        fields
    }

    fn competitor(&self, (org, _): Team) -> String {
        format!("{}-{}", org.to_lowercase(), self.sport)
    }

    fn sides(&self, teams: [Team; 2]) -> Value {
        teams.map(|team| json!({"competitor": self.competitor(team), "name": team.1, "org": team.0})).into()
    }

    /// Reports the event and its schedule. The agency gives the wrong venue for the final.
    pub fn announce(&self, start: Timestamp, reports: &mut Reports) {
        let name = format!("Harbour Cup {}", self.edition);
        reports.results.push(json!({"kind": "event", "key": self.event(), "sport": self.sport, "name": name}));
        for (stage, game) in STAGES.iter().zip(self.matches) {
            let sides = match game.teams {
                Some(teams) => self.sides(teams),
                None => stage.labels.map(|label| json!({"label": label})).into(),
            };
            let start = format!("{:.0}", start + SignedDuration::from_secs(stage.round * SECONDS_PER_ROUND));
            let fields = json!({
                "sport": self.sport, "event": self.event(), "stage": stage.name, "awards": stage.awards,
                "start": start, "venue": "Harbour Arena", "sides": sides, "status": "scheduled"
            });
            reports.results.push(self.row(stage, fields));
            let venue = if stage.key == "final" { "Old Dock Hall" } else { "Harbour Arena" };
            reports.agency.push(self.row(stage, json!({"start": start, "venue": venue})));
        }
    }

    /// Plays one second, and reports the scores. In two of the four matches the agency counts a goal that was
    /// disallowed, until the result is official.
    pub fn play(&mut self, second: i64, random: &mut fastrand::Rng, reports: &mut Reports) {
        if second == self.first_second + SECONDS_PER_ROUND
            && let [Some(first), Some(other)] = [0, 1].map(|index| self.matches[index].winner_and_loser())
        {
            self.matches[2].teams = Some([first[1], other[1]]);
            self.matches[3].teams = Some([first[0], other[0]]);
        }
        for (index, stage) in STAGES.iter().enumerate() {
            let clock = second - self.first_second - stage.round * SECONDS_PER_ROUND;
            let game = &mut self.matches[index];
            let is_official = clock == SECONDS_PER_MATCH + SECONDS_TO_OFFICIAL;
            let is_in_play = (0..=SECONDS_PER_MATCH).contains(&clock);
            if !is_in_play && !is_official {
                continue;
            }
            let Some(teams) = game.teams else { continue };
            let is_finished = clock >= SECONDS_PER_MATCH;
            // A match that ends level gets a deciding goal.
            let has_goal = if is_finished { game.goals[0] == game.goals[1] } else { clock > 0 && random.u8(..4) == 0 };
            if has_goal {
                game.goals[random.usize(..2)] += 1;
            }
            let goals = game.goals;
            let status = if is_finished { "finished" } else { "live" };
            let result = |goals: [u32; 2]| {
                [0, 1].map(|side| {
                    let winner = (is_finished && goals[side] > goals[1 - side]).then_some(true);
                    let competitor = self.competitor(teams[side]);
                    json!({"competitor": competitor, "score": goals[side].to_string(), "winner": winner})
                })
            };
            let truth =
                json!({"sides": self.sides(teams), "status": status, "result": result(goals), "official": is_official});
            let disallowed = u32::from(index % 2 == 1 && clock >= 3 && !is_official);
            reports.results.push(self.row(stage, truth));
            reports
                .agency
                .push(self.row(stage, json!({"status": status, "result": result([goals[0] + disallowed, goals[1]])})));
        }
    }
}
