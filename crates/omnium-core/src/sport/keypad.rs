//! The keys of a scorer's device. They follow from the rules, so a sport that is added in settings has its own.

use serde_json::{Value, json};

use super::rules::{ActionPoints, FamilyRules};
use super::{Sports, cricket};
use crate::model::record::Published;

#[derive(Clone, Debug, Default)]
pub struct Keypad {
    pub keys: Vec<Key>,
    pub blanks: Vec<Blank>,
}

#[derive(Clone, Debug)]
pub struct Key {
    pub label: String,
    /// Without their ids.
    pub actions: Vec<Value>,
    /// Whether each side has one, which names it.
    pub is_of_a_side: bool,
    /// Whether it is in use all the time.
    pub is_main: bool,
    /// Those that its first action takes members from.
    pub blanks: Vec<&'static str>,
    /// `before` the start, or `under_way`.
    pub only_when: Option<&'static str>,
}

/// A member that the scorer fills in before they press a key.
#[derive(Clone, Debug)]
pub struct Blank {
    pub name: &'static str,
    pub takes: BlankType,
    pub is_main: bool,
    /// Whether it holds for the next action too.
    pub stays: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BlankType {
    Text,
    Number,
    Player,
    OneOf(Vec<String>),
}

fn label_of(kind: &str) -> String {
    let mut letters = kind.chars().map(|letter| if letter == '_' { ' ' } else { letter });
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

impl Key {
    pub(super) fn of_a_side(&mut self) -> &mut Self {
        self.is_of_a_side = true;
        self
    }

    pub(super) fn main(&mut self, is_main: bool) -> &mut Self {
        self.is_main = is_main;
        self
    }

    pub(super) fn taking(&mut self, blanks: &[&'static str]) -> &mut Self {
        self.blanks = blanks.to_vec();
        self
    }
}

impl Keypad {
    pub(super) fn key(&mut self, label: &str, action: Value) -> &mut Key {
        let label = label_of(label);
        let actions = vec![action];
        let only_when = Some("under_way");
        self.keys.push_mut(Key { label, actions, is_of_a_side: false, is_main: false, blanks: Vec::new(), only_when })
    }

    pub(super) fn plain(&mut self, kind: &str) -> &mut Key {
        self.key(kind, json!({"type": kind}))
    }

    pub(super) fn blanks(&mut self, names: &[&'static str], takes: &BlankType, is_main: bool, stays: bool) {
        self.blanks.extend(names.iter().map(|name| Blank { name, takes: takes.clone(), is_main, stays }));
    }

    /// A key for each worth of each type. One with many worths lies among the rest.
    pub(super) fn worths(&mut self, worths: &ActionPoints, is_main: bool, blanks: &[&'static str]) {
        let mut all = Vec::from_iter(worths);
        all.sort_by_key(|(_, worths)| *worths);
        for (kind, worths) in all {
            for worth in worths {
                let key = match worths.len() {
                    1 => self.plain(kind),
                    _ => self.key(&format!("{kind} {worth}"), json!({"type": kind, "points": worth})),
                };
                key.of_a_side().main(is_main && worths.len() == 1).taking(blanks);
            }
        }
    }

    fn sets(&mut self) {
        self.plain("point").of_a_side().main(true);
        self.key("whole game", json!({"type": "game"})).of_a_side();
    }

    fn cricket(&mut self) {
        const BALL: &[&str] =
            &["batter", "non_striker", "bowler", "wides", "no_balls", "byes", "leg_byes", "wicket", "out", "fielder"];
        self.blanks(&BALL[..3], &BlankType::Player, true, true);
        self.blanks(&["wides", "no_balls", "byes", "leg_byes", "runs"], &BlankType::Number, false, false);
        self.blanks(&["wicket"], &BlankType::OneOf(cricket::ways_out()), false, false);
        self.blanks(&["out", "fielder"], &BlankType::Player, false, false);
        self.blanks(&["overs", "method"], &BlankType::Text, false, false);
        for runs in [0, 1, 2, 3, 4, 6, 5] {
            self.key(&runs.to_string(), json!({"type": "ball", "runs": runs})).main(runs != 5).taking(BALL);
        }
        for (label, extra) in [("wide", "wides"), ("no-ball", "no_balls"), ("bye", "byes"), ("leg bye", "leg_byes")] {
            self.key(label, json!({"type": "ball", extra: 1})).main(true).taking(BALL);
        }
        for how in ["bowled", "caught", "lbw", "run_out", "stumped"] {
            self.key(how, json!({"type": "ball", "wicket": how})).main(true).taking(BALL);
        }
        self.key("out between balls", json!({"type": "wicket"})).taking(&["wicket", "out"]);
        self.key("revise the target", json!({"type": "target"})).taking(&["runs", "overs", "method"]);
        self.plain("declare");
        self.key("close the innings", json!({"type": "close"}));
        self.key("begin innings", json!({"type": "innings"})).of_a_side().main(true);
        self.key("super over", json!({"type": "innings", "super_over": true})).of_a_side();
        self.key("5 penalty runs", json!({"type": "penalty"})).of_a_side();
    }
}

impl Sports {
    /// With the keys that the input may send. `None` if the fixture's sport or format is not known.
    pub fn keypad(&self, fixture: &Published, may_send: impl Fn(&Value) -> bool) -> Option<Keypad> {
        let mut keypad = Keypad::default();
        keypad.plain("start").main(true).only_when = Some("before");
        match &self.rules_of(fixture)?.family {
            FamilyRules::Timed(rules) => rules.lay_out(&mut keypad),
            FamilyRules::Sets(_) => keypad.sets(),
            FamilyRules::Cricket(_) => keypad.cricket(),
            FamilyRules::Bout(rules) => rules.lay_out(&mut keypad),
            FamilyRules::Measured(rules) => rules.lay_out(&mut keypad),
        }
        for kind in ["suspend", "resume", "abandon"] {
            keypad.plain(kind);
        }
        if keypad.keys.iter().all(|key| key.actions[0]["type"] != "end") {
            keypad.plain("end");
        }
        keypad.key("retires", json!({"type": "retire"})).of_a_side();
        keypad.key("disqualified", json!({"type": "disqualify"})).of_a_side();
        keypad.key("does not start", json!({"type": "walkover"})).of_a_side().only_when = None;
        keypad.keys.iter_mut().for_each(|key| key.actions.retain(&may_send));
        keypad.keys.retain(|key| !key.actions.is_empty());
        // A console that cannot start the match must not wait for a key that it lacks.
        if keypad.keys.iter().all(|key| key.only_when != Some("before")) {
            keypad.keys.iter_mut().for_each(|key| key.only_when = None);
        }
        Some(keypad)
    }
}
