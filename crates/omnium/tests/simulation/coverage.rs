//! What the sequences reached. Without this, a change that had every step refused would pass.

use std::collections::BTreeSet;

use crate::compare::Facts;
use crate::model::Outcome;
use crate::step::{Action, COMPETITORS, Command, FIXTURES, Path, Step};

const WANTED: &[&str] = &[
    "claim",
    "claim that clears",
    "claim with silence",
    "partial claim",
    "set_priority",
    "edit",
    "edit of a part",
    "release",
    "take_over",
    "switch_back",
    "hide",
    "unhide",
    "make_official",
    "protest",
    "close_protest",
    "accept",
    "reopen",
    "approve_result",
    "reject_result",
    "edit: Refused",
    "edit: Stale",
    "make_official: Stale",
    "accept: Stale",
    "edit: Waits",
    "make_official: Waits",
    "accept: Waits",
    "reopen: Waits",
    "none to live by claim",
    "none to unofficial by claim",
    "live to unofficial by claim",
    "unofficial to live by claim",
    "unofficial to none by claim",
    "unofficial to unofficial by set_priority",
    "unofficial to unofficial by release",
    "unofficial to unofficial by take_over",
    "unofficial to official by claim",
    "unofficial to official by make_official",
    "unofficial to official by approve_result",
    "official to protested by protest",
    "protested to official by close_protest",
    "official to official by claim",
    "official to official by edit",
    "official to official by accept",
    "official to official by approve_result",
    "protested to official by edit",
    "protested to official by accept",
    "official to unofficial by reopen",
    "protested to unofficial by reopen",
    "challenge",
    "medal given",
    "medal taken back",
];

#[derive(Default)]
pub struct Coverage(BTreeSet<String>);

impl Coverage {
    fn reach(&mut self, name: &str, is_reached: bool) {
        if is_reached {
            self.0.insert(name.to_owned());
        }
    }

    pub fn note(&mut self, step: &Step, outcome: Outcome, before: &Facts, after: &Facts) {
        let kind = match step {
            Step::Claim(_) => "claim",
            Step::SetPriority { .. } => "set_priority",
            Step::Command(command) => command.action.name(),
        };
        if outcome != Outcome::Done {
            return self.reach(&format!("{kind}: {outcome:?}"), true);
        }
        self.reach(kind, true);
        self.reach(
            "edit of a part",
            matches!(step, Step::Command(Command { action: Action::Edit(Path::ScoreOf(_), _), .. })),
        );
        if let Step::Claim(claim) = step {
            self.reach("claim that clears", claim.said.values().any(|value| value.is_null()));
            self.reach("claim with silence", !claim.silent.is_empty());
            self.reach("partial claim", claim.is_partial);
        }
        for id in FIXTURES {
            let [from, to] =
                [before, after].map(|facts| facts.get(id, "result_status").as_str().unwrap_or("unpublished"));
            let has_moved = from != to || before.get(id, "version") != after.get(id, "version");
            self.reach(&format!("{from} to {to} by {kind}"), has_moved);
            self.reach("challenge", after.get(id, "challenged") == true);
        }
        for team in COMPETITORS {
            let [had, has] = [before, after].map(|facts| !facts.get(team, "medal").is_null());
            self.reach("medal given", has && !had);
            self.reach("medal taken back", had && !has);
        }
    }

    pub fn add(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn never_reached(&self) -> Vec<&'static str> {
        WANTED.iter().copied().filter(|wanted| !self.0.contains(*wanted)).collect()
    }
}
