//! The rules once more, as plainly as they can be put. It uses no omnium code, and works everything out afresh from all
//! the claims at every step.

mod claims;
mod commands;
mod fixture;
mod lock;
mod medals;
mod official;
mod priority;

use std::collections::BTreeMap;

pub use self::fixture::Fixture;
use self::priority::Lists;
use crate::step::{FINAL, FIXTURES, Fields, Name, Setup, Step};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done,
    Waits,
    Refused,
    /// Refused, because its sender had not seen a change.
    Stale,
}

pub struct Model {
    setup: Setup,
    lists: Lists,
    pub fixtures: BTreeMap<Name, Fixture>,
    pub event_version: u64,
    /// The fixtures as each step found them.
    past: Vec<BTreeMap<Name, Fixture>>,
}

impl Model {
    pub fn new(setup: Setup) -> Self {
        let fixtures = FIXTURES.map(|id| (id, Fixture { id, ..Fixture::default() })).into();
        Self { setup, lists: Lists::default(), fixtures, event_version: 0, past: Vec::new() }
    }

    pub fn steps_taken(&self) -> usize {
        self.past.len()
    }

    pub fn medals(&self) -> Fields {
        medals::awarded_by(&self.fixtures[FINAL])
    }

    pub fn take(&mut self, step: &Step) -> Outcome {
        let before = self.fixtures.clone();
        let mut outcome = Outcome::Done;
        if let Step::SetPriority { scope, group, sources } = step {
            self.lists.set(*scope, group, sources.clone());
        }
        for (id, fixture) in &mut self.fixtures {
            match step {
                Step::Claim(claim) if claim.fixture == *id => fixture.claims.push(claim.clone()),
                Step::Command(command) if command.fixture == *id => {
                    let since: Vec<&Fixture> = self.past[command.seen..].iter().map(|then| &then[id]).collect();
                    outcome = fixture.command(command, &since, self.past.len() + 1, &self.setup);
                }
                _ => {}
            }
            fixture.resolve(&self.lists);
            fixture.settle(&before[id], crate::driver::sender_of(step) == "operator", self.past.len() + 1, &self.setup);
        }
        self.event_version += u64::from(self.medals() != medals::awarded_by(&before[FINAL]));
        self.past.push(before);
        outcome
    }
}
