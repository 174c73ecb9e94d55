//! The keys of a scorer's device. They follow from the rules, so a sport that is added in settings has its own.

use serde_json::{Value, json};

use super::rules::{ActionPoints, FamilyRules};
use super::{Action, Sports, cricket};
use crate::model::record::Published;

/// The keys and the blanks to fill in that a scorer sees for one fixture.
#[derive(Clone, Debug, Default)]
pub struct Keypad {
    pub keys: Vec<Key>,
    pub blanks: Vec<Blank>,
}

/// One button of a keypad.
#[derive(Clone, Debug)]
pub struct Key {
    pub label: String,
    /// The actions that a press sends, without their ids.
    pub actions: Vec<Value>,
    /// Whether each side has its own copy of the key, whose action names that side.
    pub is_per_side: bool,
    /// Whether the key is used so often that it is always shown. The others are under "More".
    pub is_main: bool,
    /// The names of the blanks whose values go into the key's first action.
    pub blanks: Vec<&'static str>,
    /// The phase in which the key is offered: `before` the start, or `under_way`. With `None` it is always offered.
    pub only_when: Option<&'static str>,
}

/// A member of an action that the scorer fills in before they press a key.
#[derive(Clone, Debug)]
pub struct Blank {
    pub name: &'static str,
    /// The type of value that the blank takes.
    pub value_type: BlankType,
    /// Whether the blank is always shown, beside the main keys.
    pub is_main: bool,
    /// Whether the blank keeps its value for the next action.
    pub keeps_value: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BlankType {
    Text,
    Number,
    Player,
    OneOf(Vec<String>),
}

/// A key's label for a type of action: `own_goal` becomes `Own goal`.
fn label_of(kind: &str) -> String {
    let mut letters = kind.chars().map(|letter| if letter == '_' { ' ' } else { letter });
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

impl Key {
    pub(super) fn per_side(&mut self) -> &mut Self {
        self.is_per_side = true;
        self
    }

    pub(super) fn main(&mut self, is_main: bool) -> &mut Self {
        self.is_main = is_main;
        self
    }

    pub(super) fn with_blanks(&mut self, blanks: &[&'static str]) -> &mut Self {
        self.blanks = blanks.to_vec();
        self
    }
}

impl Keypad {
    /// Adds a key that sends `action` while play is under way, and returns it to be adjusted.
    pub(super) fn add_key(&mut self, label: &str, action: Value) -> &mut Key {
        let label = label_of(label);
        let actions = vec![action];
        let only_when = Some("under_way");
        self.keys.push_mut(Key { label, actions, is_per_side: false, is_main: false, blanks: Vec::new(), only_when })
    }

    /// Adds a key for an action that has only a type.
    pub(super) fn add_plain_key(&mut self, kind: &str) -> &mut Key {
        self.add_key(kind, json!({"type": kind}))
    }

    pub(super) fn add_blanks(&mut self, names: &[&'static str], takes: &BlankType, is_main: bool, stays: bool) {
        self.blanks.extend(names.iter().map(|name| Blank {
            name,
            value_type: takes.clone(),
            is_main,
            keeps_value: stays,
        }));
    }

    /// Adds a key for each number of points that each type of action may be worth. A type with several such numbers
    /// never has main keys.
    pub(super) fn add_scoring_keys(&mut self, action_points: &ActionPoints, is_main: bool, blanks: &[&'static str]) {
        let mut by_points = Vec::from_iter(action_points);
        by_points.sort_by_key(|(_, allowed)| *allowed);
        for (kind, allowed) in by_points {
            for worth in allowed {
                let key = match allowed.len() {
                    1 => self.add_plain_key(kind),
                    _ => self.add_key(&format!("{kind} {worth}"), json!({"type": kind, "points": worth})),
                };
                key.per_side().main(is_main && allowed.len() == 1).with_blanks(blanks);
            }
        }
    }

    fn add_sets_keys(&mut self) {
        self.add_plain_key("point").per_side().main(true);
        self.add_key("whole game", json!({"type": "game"})).per_side();
    }

    fn add_cricket_keys(&mut self) {
        const BALL_BLANKS: &[&str] =
            &["batter", "non_striker", "bowler", "wides", "no_balls", "byes", "leg_byes", "wicket", "out", "fielder"];
        self.add_blanks(&BALL_BLANKS[..3], &BlankType::Player, true, true);
        self.add_blanks(&["wides", "no_balls", "byes", "leg_byes", "runs"], &BlankType::Number, false, false);
        self.add_blanks(&["wicket"], &BlankType::OneOf(cricket::ways_out()), false, false);
        self.add_blanks(&["out", "fielder"], &BlankType::Player, false, false);
        self.add_blanks(&["overs", "method"], &BlankType::Text, false, false);
        for runs in [0, 1, 2, 3, 4, 6, 5] {
            self.add_key(&runs.to_string(), json!({"type": "ball", "runs": runs}))
                .main(runs != 5)
                .with_blanks(BALL_BLANKS);
        }
        for (label, extra) in [("wide", "wides"), ("no-ball", "no_balls"), ("bye", "byes"), ("leg bye", "leg_byes")] {
            self.add_key(label, json!({"type": "ball", extra: 1})).main(true).with_blanks(BALL_BLANKS);
        }
        for how in ["bowled", "caught", "lbw", "run_out", "stumped"] {
            self.add_key(how, json!({"type": "ball", "wicket": how})).main(true).with_blanks(BALL_BLANKS);
        }
        self.add_key("out between balls", json!({"type": "wicket"})).with_blanks(&["wicket", "out"]);
        self.add_key("revise the target", json!({"type": "target"})).with_blanks(&["runs", "overs", "method"]);
        self.add_plain_key("declare");
        self.add_key("close the innings", json!({"type": "close"}));
        self.add_key("begin innings", json!({"type": "innings"})).per_side().main(true);
        self.add_key("super over", json!({"type": "innings", "super_over": true})).per_side();
        self.add_key("5 penalty runs", json!({"type": "penalty"})).per_side();
    }
}

impl Sports {
    /// The keypad for a fixture, with only the actions that `may_send` allows. Returns `None` if the fixture's sport or
    /// format is not known.
    pub fn keypad(&self, fixture: &Published, may_send: impl Fn(&Value) -> bool) -> Option<Keypad> {
        let mut keypad = Keypad::default();
        keypad.add_plain_key("start").main(true).only_when = Some("before");
        match &self.rules_of(fixture)?.family {
            FamilyRules::Timed(rules) => rules.add_keys(&mut keypad),
            FamilyRules::Sets(_) => keypad.add_sets_keys(),
            FamilyRules::Cricket(_) => keypad.add_cricket_keys(),
            FamilyRules::Bout(rules) => rules.add_keys(&mut keypad),
            FamilyRules::Measured(rules) => rules.add_keys(&mut keypad),
        }
        for kind in ["suspend", "resume", "abandon"] {
            keypad.add_plain_key(kind);
        }
        if keypad.keys.iter().all(|key| Action(&key.actions[0]).kind() != "end") {
            keypad.add_plain_key("end");
        }
        keypad.add_key("retires", json!({"type": "retire"})).per_side();
        keypad.add_key("disqualified", json!({"type": "disqualify"})).per_side();
        keypad.add_key("does not start", json!({"type": "walkover"})).per_side().only_when = None;
        for key in &mut keypad.keys {
            key.actions.retain(&may_send);
        }
        keypad.keys.retain(|key| !key.actions.is_empty());
        // A device that may not send `start` must not wait for that key, so all its keys are offered at once.
        if keypad.keys.iter().all(|key| key.only_when != Some("before")) {
            for key in &mut keypad.keys {
                key.only_when = None;
            }
        }
        Some(keypad)
    }
}
