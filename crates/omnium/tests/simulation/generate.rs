//! Makes up the steps. They wait in a pool, as on a bad network, and so arrive late, doubled and shuffled.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::model::{Fixture, Model};
use crate::step::{
    Action, COMPETITORS, Claim, Command, DERIVED, EVENT, EVERY_OTHER, FINAL, FRIENDLY, Fields, GROUPS, HAND, Name,
    Path, SOURCES, Scope, Setup, Step, sport_of,
};

pub struct Generator {
    random: Rng,
    on_the_way: Vec<Step>,
    order: i64,
    /// It gets most of the steps, so that a short sequence reaches the rare states.
    busy_fixture: Name,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let busy_fixture = if random.bool() { FINAL } else { FRIENDLY };
        Self { random, on_the_way: Vec::new(), order: 1, busy_fixture }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn setup(&mut self) -> Setup {
        Setup { trusted: SOURCES.into_iter().filter(|_| self.chance(50)).collect(), second_approval: self.chance(30) }
    }

    /// The model only steers the choice towards commands that may be accepted.
    pub fn next(&mut self, model: &Model) -> Step {
        loop {
            if !self.on_the_way.is_empty() && self.chance(22) {
                let index = self.random.usize(..self.on_the_way.len());
                return self.on_the_way.swap_remove(index);
            }
            let step = self.fresh(model);
            let is_late = self.chance(15);
            let is_doubled = self.chance(10);
            self.on_the_way.extend(std::iter::repeat_n(step.clone(), usize::from(is_late) + usize::from(is_doubled)));
            if !is_late {
                return step;
            }
        }
    }

    fn fresh(&mut self, model: &Model) -> Step {
        let fixture = if self.chance(80) { self.busy_fixture } else { self.pick(&[FINAL, FRIENDLY]) };
        let held = &model.fixtures[fixture];
        if held.claims.is_empty() {
            return self.first_step(fixture, model);
        }
        match self.random.u8(..100) {
            ..42 => Step::Claim(self.claim(fixture)),
            42..50 => self.set_priority(fixture),
            _ => {
                let person = self.pick(&["operator", "supervisor-1", "supervisor-1", "supervisor-2", "supervisor-2"]);
                let unseen = if self.chance(15) { self.random.usize(1..6) } else { 0 };
                let seen = model.steps_taken().saturating_sub(unseen);
                Step::Command(Command { person, fixture, seen, action: self.action(held) })
            }
        }
    }

    /// A source or a person makes the fixture, and a person may let it go again.
    fn first_step(&mut self, fixture: Name, model: &Model) -> Step {
        let field = self.pick(&["status", "result", "venue"]);
        let action = match self.random.u8(..10) {
            0 => Action::Release(None),
            1 | 2 => Action::Edit(Path::Field(field), self.value(field, fixture)),
            _ => return Step::Claim(self.claim(fixture)),
        };
        Step::Command(Command { person: "operator", fixture, seen: model.steps_taken(), action })
    }

    /// There are few values, so that sources often agree and a value often comes back.
    fn value(&mut self, field: Name, fixture: Name) -> Value {
        match field {
            "status" if self.chance(70) => json!("finished"),
            "status" => json!(self.pick(&["scheduled", "live", "live", "interrupted", "abandoned", "cancelled"])),
            "result" => {
                let (home, away) = self.pick(&[(2, 1), (2, 1), (2, 0), (1, 2)]);
                let has_ranks = fixture == FINAL || self.chance(30);
                let row = |own: u8, other: u8| match has_ranks {
                    true => json!({"score": own.to_string(), "rank": if own > other { 1 } else { 2 }}),
                    false => json!({"score": own.to_string()}),
                };
                json!({"home": row(home, away), "away": row(away, home)})
            }
            _ => json!(format!("{field} {}", self.random.u8(1..=3))),
        }
    }

    fn claim(&mut self, fixture: Name) -> Claim {
        let source = self.pick(&SOURCES);
        let mut said = Fields::from([("sport", json!(sport_of(fixture)))]);
        let mut silent = Fields::new();
        if fixture == FINAL {
            said.extend([("event", json!(EVENT)), ("awards", json!(["gold", "silver"]))]);
        }
        for (field, percent) in [("status", 70), ("result", 75), ("outcome", 12), ("venue", 30), ("stage", 10)] {
            if self.chance(percent) {
                said.insert(field, if self.chance(6) { Value::Null } else { self.value(field, fixture) });
            } else if self.chance(40) {
                let names_only = json!(COMPETITORS.map(|competitor| json!({"competitor": competitor})));
                let forms = if field == "result" { [json!([]), names_only] } else { [json!(""), Value::Null] };
                silent.insert(field, self.pick(&forms));
            }
        }
        let mut is_partial = false;
        if let Some(Value::Object(rows)) = said.get_mut("result")
            && self.chance(20)
        {
            rows.remove(self.pick(&COMPETITORS));
            is_partial = self.chance(75);
        }
        self.order += i64::from(self.chance(80));
        let order = (source != "arrival").then_some(self.order);
        let is_official = self.chance(35);
        let is_reversed = self.chance(25);
        Claim { source, fixture, order, said, silent, is_partial, is_official, is_reversed }
    }

    fn set_priority(&mut self, fixture: Name) -> Step {
        let scope = self.pick(&[Scope::Competition, Scope::Sport(sport_of(fixture)), Scope::Fixture(fixture)]);
        let mut sources = [&SOURCES[..], &[HAND, DERIVED, EVERY_OTHER]].concat();
        self.random.shuffle(&mut sources);
        sources.truncate(self.random.usize(1..=5));
        Step::SetPriority { scope, group: self.group(), sources: self.chance(80).then_some(sources) }
    }

    fn group(&mut self) -> Name {
        if self.chance(50) { "result" } else { self.pick(&GROUPS) }
    }

    fn path(&mut self) -> Path {
        match self.chance(35) {
            true => Path::ScoreOf(self.pick(&COMPETITORS)),
            false => Path::Field(self.pick(&["status", "result", "result", "outcome", "venue"])),
        }
    }

    fn action(&mut self, fixture: &Fixture) -> Action {
        let path = self.path();
        let status = fixture.marks.status;
        let overrides: Vec<Path> = fixture.overrides.keys().copied().collect();
        let value = match path {
            Path::ScoreOf(_) => json!(self.random.u8(..4).to_string()),
            Path::Field(_) if self.chance(12) => Value::Null,
            Path::Field(field) => self.value(field, fixture.id),
        };
        let released = if overrides.is_empty() || self.chance(20) { self.path() } else { self.pick(&overrides) };
        let weights = [
            (Action::Edit(path, value), true, 24),
            (Action::Release(self.chance(50).then_some(released)), !overrides.is_empty(), 20),
            (Action::TakeOver(self.group(), self.pick(&SOURCES)), true, 7),
            (Action::SwitchBack, !fixture.taken_over.is_empty(), 7),
            (Action::Hide, !fixture.is_hidden, 3),
            (Action::Unhide, fixture.is_hidden, 50),
            (Action::MakeOfficial, status == "unofficial", 30),
            (Action::Protest, status == "official", 15),
            (Action::CloseProtest, status == "protested", 15),
            (Action::Accept, fixture.is_challenged(), 20),
            (Action::Reopen, fixture.marks.is_locked(), 12),
            (Action::ApproveResult, fixture.waiting.is_some(), 90),
            (Action::RejectResult, fixture.waiting.is_some(), 15),
        ];
        let choices: Vec<&Action> = weights
            .iter()
            .flat_map(|(action, fits, weight)| std::iter::repeat_n(action, if *fits { *weight } else { 1 }))
            .collect();
        self.pick(&choices).clone()
    }
}
