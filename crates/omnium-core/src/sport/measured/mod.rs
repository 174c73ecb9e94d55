//! Fields in which each competitor makes a mark, and the marks give the places.

mod attempts;
mod qualify;
mod rank;

pub(super) use self::attempts::Game;
use self::qualify::Qualify;
pub(crate) use self::qualify::{Heat, qualified};
use super::BlankType;
use super::rules::{count, names};
use crate::base::document::{Node, SettingsError};
use crate::base::text::{snake_case, trim};
use crate::model::mark::Mark;
use crate::named_enum;

pub(super) const KEYS: &[&str] =
    &["mark", "best", "decimals", "truncates", "attempts", "failures", "counts", "parts", "count_back", "qualify"];
pub(super) const ACTIONS: &[&str] = &["mark", "tiebreak", "irm"];

named_enum! {
    enum Measure {
        Time = "time",
        Distance = "distance",
        Weight = "weight",
        Points = "points",
    }
}

named_enum! {
    enum Best {
        Low = "low",
        High = "high",
    }
}

named_enum! {
    /// How attempts make a mark.
    enum Counts {
        Best = "best",
        Sum = "sum",
    }
}

named_enum! {
    /// What parts level marks.
    enum CountBack {
        /// The marks before they were rounded (World Athletics TR 21).
        Finer = "finer",
        /// The second best attempt, then the third (TR 25.22).
        NextBest = "next_best",
        /// Fewer failures at the height cleared, then fewer in all up to it (TR 26.8).
        Failures = "failures",
        /// The last attempt, then the one before (ISSF 6.15).
        Last = "last",
        /// Who made the mark first (IWF 6.8).
        FirstReached = "first_reached",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rules {
    measure: Measure,
    best: Best,
    decimals: u32,
    /// Whether finer digits are dropped, as in swimming (World Aquatics swimming rules 11.2).
    truncates: bool,
    /// For each competitor and part; 0 for no limit.
    attempts: u32,
    /// So many failures running put a competitor out; 0 for no limit.
    failures: u32,
    counts: Counts,
    /// Each needs a mark, and the marks are added.
    parts: Vec<String>,
    count_back: Vec<CountBack>,
    qualify: Option<Qualify>,
}

impl Rules {
    pub(super) fn lay_out(&self, keypad: &mut super::Keypad) {
        use serde_json::json;
        keypad.blanks(&["mark"], &BlankType::Text, true, false);
        if !self.parts.is_empty() {
            keypad.blanks(&["part"], &BlankType::OneOf(self.parts.clone()), true, true);
        }
        keypad.key("enter", json!({"type": "mark"})).of_a_side().main(true).taking(&["mark", "part"]);
        keypad
            .key("foul", json!({"type": "mark", "foul": true}))
            .of_a_side()
            .main(self.attempts != 1)
            .taking(&["mark", "part"]);
        keypad.key("tie-break mark", json!({"type": "tiebreak"})).of_a_side().taking(&["mark"]);
        keypad.plain("end").main(true);
    }

    pub(super) fn read(node: &Node<'_>) -> Result<Self, SettingsError> {
        let measure = node.maybe("mark", |node| node.parsed(|name| Measure::read("mark", name)))?;
        let measure = measure.unwrap_or(Measure::Points);
        let best = node.maybe("best", |node| node.parsed(|name| Best::read("direction", name)))?;
        let counts = node.maybe("counts", |node| node.parsed(|name| Counts::read("way to count", name)))?;
        Ok(Self {
            measure,
            best: best.unwrap_or(if measure == Measure::Time { Best::Low } else { Best::High }),
            decimals: count(node, "decimals", 0..=6, 2)?,
            truncates: node.maybe("truncates", Node::flag)?.unwrap_or(false),
            attempts: count(node, "attempts", 0..=999, 0)?,
            failures: count(node, "failures", 0..=999, 0)?,
            counts: counts.unwrap_or(Counts::Best),
            parts: names(node, "parts", |name| Ok(snake_case(name)))?,
            count_back: names(node, "count_back", |name| CountBack::read("count-back", name))?,
            qualify: node.maybe("qualify", Qualify::read)?,
        })
    }

    pub fn is_higher_better(&self) -> bool {
        self.best == Best::High
    }

    pub fn has_qualifiers(&self) -> bool {
        self.qualify.is_some()
    }

    /// A unit or a note may follow the number, as in `8.12 m` or `9.79w`. `+0.12` is a gap, and no time.
    fn read_mark(&self, text: &str) -> Option<Mark> {
        let number = trim(text.trim_end_matches(|c: char| c.is_alphabetic() || c == '%'));
        let is_possible = |mark: &Mark| self.measure == Measure::Points || mark.0 > 0;
        Mark::parse(number).filter(|_| self.measure != Measure::Time || !number.starts_with('+')).filter(is_possible)
    }

    /// Rounding never flatters: a time goes up, a distance down (World Athletics TR 19.24 and 25.20).
    fn rounded(&self, mark: Mark) -> Mark {
        mark.rounded(self.decimals, self.best == Best::Low && !self.truncates)
    }

    fn text(&self, mark: Mark) -> String {
        self.rounded(mark).text(self.decimals, self.measure == Measure::Time)
    }

    /// Lower is better.
    fn merit(&self, mark: Mark) -> i64 {
        if self.best == Best::Low { mark.0 } else { mark.0.saturating_neg() }
    }
}
