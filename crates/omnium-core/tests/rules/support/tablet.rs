//! A scorer's device on one fixture.

use std::cell::Cell;

use omnium_core::model::refusal::{Code, Refusal};
use serde_json::{Value, json};

use super::{Desk, Reply, record, sides, with};

pub const SCORERS: &str = "\n[[source]]\ncode = 'table'\nscorers = true\n[[source]]\ncode = 'feed'\n";

pub struct Tablet<'a> {
    pub desk: &'a Desk,
    pub fixture: String,
    device: &'a str,
    number: Cell<i64>,
}

/// An action of a side.
pub fn by(side: &str, kind: &str) -> Value {
    json!({"type": kind, "competitor": side})
}

pub fn act(kind: &str) -> Value {
    json!({"type": kind})
}

pub fn void(id: &str) -> Value {
    json!({"id": id, "void": true})
}

impl Desk {
    pub fn tablet<'a>(&'a self, fixture: &str, device: &'a str) -> Tablet<'a> {
        Tablet { desk: self, fixture: fixture.to_owned(), device, number: Cell::new(0) }
    }

    /// A new fixture between `home` and `away`, unless `fields` say otherwise, whose start is `a1`.
    pub fn begin(&self, fixture: &str, sport: &str, fields: Value) -> Tablet<'_> {
        self.claim("feed", fixture, with(json!({"sport": sport, "sides": sides()}), fields));
        let tablet = self.tablet(fixture, "a");
        tablet.enter(act("start"));
        tablet
    }
}

impl Tablet<'_> {
    /// An action without an id gets the device's name and the command's number: `a7`, then `a7.1` in one command.
    pub fn command(&self, number: i64, actions: Value) -> Value {
        let mut actions = actions.as_array().cloned().unwrap_or(vec![actions]);
        for (index, action) in actions.iter_mut().enumerate() {
            let id = format!("{}{number}.{index}", self.device);
            action.as_object_mut().unwrap().entry("id").or_insert(id.trim_end_matches(".0").into());
        }
        json!({"type": "add_actions", "record": record(&self.fixture), "source": "table", "device": self.device,
            "number": number, "actions": actions})
    }

    pub fn next(&self, actions: Value) -> Value {
        self.number.set(self.number.get() + 1);
        self.command(self.number.get(), actions)
    }

    pub fn send(&self, actions: Value) -> Result<Reply, Refusal> {
        self.desk.by("scorer", self.next(actions))
    }

    #[track_caller]
    pub fn enter(&self, actions: Value) -> &Self {
        self.send(actions).unwrap();
        self
    }

    #[track_caller]
    pub fn times(&self, count: usize, action: Value) -> &Self {
        self.enter(vec![action; count].into())
    }

    /// The rules refuse it with these words, and nothing that is published changes.
    #[track_caller]
    pub fn is_refused(&self, actions: Value, words: &str) -> &Self {
        let before = self.show();
        let refusal = self.send(actions).unwrap_err();
        assert!(refusal.code == Code::AgainstRules && refusal.cause.contains(words), "{refusal:?}");
        assert_eq!(self.show(), before);
        self
    }

    pub fn show(&self) -> Value {
        self.desk.show(&self.fixture)
    }

    /// As [`scoreline`] writes it.
    #[track_caller]
    pub fn expect(&self, line: &str) -> &Self {
        assert_eq!(scoreline(&self.show()), line);
        self
    }
}

/// `finished: home 1 (5) won, away 1 (4); won 5-4 in a shoot-out`, or for a field `live: 1. ann 8.12, bea DNF`.
pub fn scoreline(fixture: &Value) -> String {
    let row = |row: &Value| {
        let text = |member: &str| row[member].as_str().map(str::to_owned);
        let words = [
            row["rank"].as_u64().map(|rank| format!("{rank}.")),
            text("competitor"),
            text("score"),
            text("tiebreak").map(|tiebreak| format!("({tiebreak})")),
            text("irm"),
            text("qualified"),
            text("medal"),
            (row["winner"] == true).then(|| "won".to_owned()),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let rows: Vec<String> = fixture["result"].as_array().into_iter().flatten().map(row).collect();
    let outcome = fixture["outcome"].as_str().map(|outcome| format!("; {outcome}")).unwrap_or_default();
    format!("{}: {}{outcome}", fixture["status"].as_str().unwrap_or("none"), rows.join(", "))
}

/// A result from competitors and their marks. A mark in capitals is an IRM.
pub fn marks(marks: &[(&str, &str)]) -> Value {
    let member = |mark: &str| if mark.starts_with(char::is_uppercase) { "irm" } else { "score" };
    marks.iter().map(|(competitor, mark)| json!({"competitor": competitor, member(mark): mark})).collect()
}
