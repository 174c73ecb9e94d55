//! The result's status and version, the lock, and the word of a trusted source.

use serde_json::Value;

use super::claims::fold;
use super::fixture::{Fixture, value_at};
use crate::step::{Action, COMPETITORS, Name, PLACING_FIELDS, Path, RESULT_FIELDS, SOURCES, Setup};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marks {
    pub status: Name,
    pub version: u64,
}

impl Default for Marks {
    fn default() -> Self {
        Self { status: "none", version: 0 }
    }
}

impl Marks {
    pub fn is_locked(self) -> bool {
        matches!(self.status, "official" | "protested")
    }
}

#[derive(Clone, PartialEq)]
pub struct Waiting {
    pub action: Action,
    /// A person, or a trusted source.
    pub first: Name,
    pub step: usize,
}

/// The word covers every competitor, and differs from the result in nothing that both state.
fn agrees(word: &Value, result: &Value) -> bool {
    let same = |competitor: &str, member: &str| {
        let said = &word[competitor][member];
        let published = &result[competitor][member];
        said.is_null() || published.is_null() || said == published
    };
    let covered =
        |competitor: &str| !word[competitor].is_null() && same(competitor, "score") && same(competitor, "rank");
    !result.is_null() && COMPETITORS.iter().all(|competitor| result[competitor].is_null() || covered(competitor))
}

impl Fixture {
    /// Runs after every step. `before` is the fixture as the step found it.
    pub fn settle(&mut self, before: &Fixture, is_by_operator: bool, step: usize, setup: &Setup) {
        let has_changed_by_itself = self.marks.is_locked() && self.shown_result() != before.shown_result();
        if self.marks.is_locked() {
            self.follow(before.is_published());
        } else {
            self.schedule = self.offered_schedule.clone();
            self.result = self.offered.clone();
            self.marks.status = match self.value(Path::Field("status")).as_str() {
                Some("live" | "interrupted") => "live",
                Some("finished" | "abandoned") => "unofficial",
                _ => "none",
            };
        }
        self.words = SOURCES.into_iter().filter_map(|source| Some((source, self.word_of(source)?))).collect();
        if self.waiting.as_ref().is_some_and(|waiting| has_changed_by_itself || self.has_lapsed(waiting, before)) {
            self.waiting = None;
        }
        self.hear_trusted_sources(before, is_by_operator, step, setup);

        let has_result = !self.shown(Path::Field("result")).is_null();
        let has_begun = self.marks.version > 0 || self.marks.status == "live" || has_result;
        let is_filled = |field| before.shown(Path::Field(field)).is_null() && !self.shown(Path::Field(field)).is_null();
        let fills_a_gap = self.marks.is_locked() && PLACING_FIELDS.into_iter().any(is_filled);
        let has_changed = self.is_published() && (self.shown_result() != before.shown_result() || fills_a_gap);
        let became_official = self.marks.status == "official" && before.marks.status != "official";
        if (has_begun && has_changed) || became_official || self.corrections > before.corrections {
            self.marks.version += 1;
        }
    }

    fn word_of(&self, source: Name) -> Option<Value> {
        fold(&self.claims, source).word.filter(|word| !self.spent_words.contains(&(source, word.clone())))
    }

    fn has_lapsed(&self, waiting: &Waiting, before: &Fixture) -> bool {
        (!self.marks.is_locked() && self.shown_result() != before.shown_result())
            || (self.is_hidden, self.marks.is_locked()) != (before.is_hidden, before.marks.is_locked())
            || (waiting.action == Action::Accept && self.offer_to_accept() != before.offer_to_accept())
            || (SOURCES.contains(&waiting.first) && self.asked_by_word(waiting.first).is_none())
    }

    fn asked_by_word(&self, source: Name) -> Option<Action> {
        let word = self.words.get(source).filter(|_| !self.is_hidden)?;
        let published = self.value(Path::Field("result"));
        let wins = self.offered.get("result").is_some_and(|won| won.source == source);
        let is_edited = self.overrides.keys().any(|path| RESULT_FIELDS.contains(&path.field()));
        let is_finished = self.value(Path::Field("status")) == "finished";
        match self.marks.status {
            "unofficial" if is_finished && agrees(word, published) => Some(Action::MakeOfficial),
            "official"
                if wins
                    && value_at(&self.offered, Path::Field("status")) == "finished"
                    && self.challenged_fields().contains(&"result")
                    && !is_edited =>
            {
                Some(Action::Accept)
            }
            _ => None,
        }
    }

    fn hear_trusted_sources(&mut self, before: &Fixture, is_by_operator: bool, step: usize, setup: &Setup) {
        let asked = setup.trusted.iter().find_map(|&source| {
            let action = self.asked_by_word(source)?;
            let is_new = self.words.get(source) != before.words.get(source);
            (action == Action::MakeOfficial || (is_new && !is_by_operator)).then_some(Waiting {
                action,
                first: source,
                step,
            })
        });
        match asked {
            Some(asked) if setup.second_approval => drop(self.waiting.get_or_insert(asked)),
            Some(asked) => {
                self.perform(&asked.action, asked.first, step);
                self.follow(before.is_published());
            }
            None => {}
        }
    }
}
