//! Which column is which field.

mod competitors;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::tz::TimeZone;
use omnium_core::base::error::InputError;
use omnium_core::model::field::{Shape, Status};
use omnium_core::model::id::Kind;
use omnium_core::model::parse::{DateOrder, ValueParser, is_silent, key_text, whole_number};
use serde_json::Value;

use super::sample::{Column, Sample};
use super::{names, string};
use crate::import::cell;
use crate::import::group::shape_of;

const MAX_KEY_PARTS: usize = 6;
const MAX_STATES: usize = 30;

pub(super) struct Guess<'a> {
    pub sample: &'a Sample,
    pub kind: Kind,
    pub lines: Vec<Line>,
    /// The sample's status codes, where they are not omnium's.
    pub states: BTreeMap<String, Option<Status>>,
    used: BTreeSet<&'a str>,
    /// For each row, the first row of its record.
    firsts: Vec<usize>,
    reading: ValueParser,
}

pub(super) struct Line {
    /// `None` for a guess that the sample speaks against.
    pub setting: Option<String>,
    pub note: String,
}

fn is_always_a_key(column: &&Column) -> bool {
    column.values.iter().all(|value| !is_silent(value) && key_text(value).is_ok())
}

/// For each row, the first that has the same values in these columns.
fn firsts(columns: &[&Column], rows: usize) -> Vec<usize> {
    let mut seen = HashMap::new();
    let key = |row: usize| columns.iter().map(|column| key_text(&column.values[row]).ok()).collect::<Vec<_>>();
    (0..rows).map(|row| *seen.entry(key(row)).or_insert(row)).collect()
}

fn distinct(columns: &[&Column], rows: usize) -> usize {
    firsts(columns, rows).iter().enumerate().filter(|(row, first)| row == *first).count()
}

fn table(members: &[(&str, &str)]) -> String {
    let members: Vec<String> =
        members.iter().map(|(name, expression)| format!("{name} = {}", string(expression))).collect();
    format!("{{ {} }}", members.join(", "))
}

impl<'a> Guess<'a> {
    /// `None` if nothing can be the key.
    pub fn of(sample: &'a Sample, date_order: Option<DateOrder>) -> Option<Self> {
        let has = |names: &str| sample.named(names).next().is_some();
        let has_sides = has(names::DUEL[0].0) || has("score result mark rank place") || !sample.lists.is_empty();
        let kind = match () {
            () if names::COUNTS.iter().all(|(_, names)| has(names)) => Kind::Org,
            () if !has_sides && has("born birthdate dateofbirth dob") => Kind::Participant,
            () => Kind::Fixture,
        };
        let reading = ValueParser {
            date_order,
            settings_place: Some("this input".to_owned()),
            ..ValueParser::in_zone(TimeZone::UTC)
        };
        let (lines, states, used, firsts) = Default::default();
        let mut guess = Self { sample, kind, lines, states, used, firsts, reading };
        let is_by_competitor = kind == Kind::Fixture && !has(names::DUEL[0].0);
        let competitor = sample.named(names::COMPETITOR).find(is_always_a_key).filter(|_| is_by_competitor);
        guess.key(competitor)?;
        names::fields(kind).iter().for_each(|(field, names)| guess.field(field, names));
        match kind {
            Kind::Fixture => {
                guess.status();
                guess.duel().or_else(|| guess.by_line(competitor?)).or_else(|| guess.by_list());
            }
            Kind::Org => drop(guess.tally()),
            _ => {}
        }
        Some(guess)
    }

    /// How much of the sample it makes sense of, then how many rows that is. A key of parts is no sign of sense.
    pub fn strength(&self) -> (usize, usize) {
        let weight = |setting: &String| if setting.starts_with("key = [") { 0 } else { setting.matches(" = ").count() };
        (self.lines.iter().filter_map(|line| line.setting.as_ref()).map(weight).sum(), self.sample.rows)
    }

    pub fn unused(&self) -> impl Iterator<Item = &Column> {
        let is_unread = |column: &&Column| !self.used.contains(column.expression.as_str());
        self.sample.columns.iter().filter(is_unread)
    }

    fn set(&mut self, field: &str, value: &str, note: String) {
        self.lines.push(Line { setting: Some(format!("{field} = {value}")), note });
    }

    /// With `competitor`, a record has a line for each of its competitors.
    fn key(&mut self, competitor: Option<&'a Column>) -> Option<()> {
        let sample = self.sample;
        let rows = self.sample.rows;
        let count = |key: &[&Column]| distinct(&key.iter().copied().chain(competitor).collect::<Vec<_>>(), rows);
        let ids = || sample.named(names::key(self.kind)).filter(is_always_a_key);
        let id = ids().find(|id| count(&[id]) == rows);
        let mut key: Vec<&Column> = id.into_iter().collect();
        if id.is_none() {
            let sides = names::DUEL.iter().filter_map(|(side, _)| sample.named(side).next());
            let fields = names::fields(self.kind).iter().flat_map(|(_, names)| sample.named(names));
            // These belong in the key even if the sample could do without them.
            key = sample.named(names::DAY).take(1).chain(sides).filter(is_always_a_key).collect();
            // What a match changes as it is played cannot name it.
            let changes = |column: &Column| {
                let words = ["status", "state", "score", "goals", "result", "winner"];
                words.iter().any(|word| column.names[0].contains(word))
            };
            let others = sample.columns.iter().filter(|column| competitor.is_none() && !changes(column));
            for column in ids().chain(fields).chain(others).filter(is_always_a_key) {
                let adds = || count(&[key.as_slice(), &[column]].concat()) > count(&key);
                if key.is_empty() || (key.len() < MAX_KEY_PARTS && adds()) {
                    key.push(column);
                }
            }
        }
        let parts: Vec<String> = key.iter().map(|column| string(&column.expression)).collect();
        match (id, parts.is_empty() || rows == 0) {
            (_, true) => return None,
            (Some(id), _) => {
                self.used.insert(&id.expression);
                self.set("key", &parts[0], format!("{}; check that it stays the same from file to file", id.example()));
            }
            (None, _) => {
                let note = match rows - count(&key) {
                    0 => "no id was found: check that these never change".to_owned(),
                    alike => format!("no id was found, and with these {alike} rows would join others: mend it"),
                };
                self.set("key", &format!("[{}]", parts.join(", ")), note);
            }
        }
        self.firsts = firsts(&key, rows);
        Some(())
    }

    /// Whether the values can be read in a shape, and some say something.
    fn check(&self, shape: Shape, values: &[Value]) -> Result<bool, InputError> {
        values.iter().try_fold(false, |any, value| Ok(self.reading.plain(shape, value)?.is_some() || any))
    }

    fn is_one_a_record(&self, values: &[Value]) -> bool {
        values.iter().zip(&self.firsts).all(|(value, first)| *value == values[*first])
    }

    /// The likeliest column that is still free and can be read in a shape.
    fn take(
        &mut self,
        sample: &'a Sample,
        names: &'a str,
        shape: Shape,
        fits: impl Fn(&Self, &Column) -> bool,
    ) -> Option<&'a Column> {
        let is_free = |column: &&Column| !self.used.contains(column.expression.as_str());
        let column = sample
            .named(names)
            .filter(is_free)
            .find(|column| self.check(shape, &column.values) == Ok(true) && fits(self, column))?;
        self.used.insert(&column.expression);
        Some(column)
    }

    fn take_own(&mut self, names: &'a str, shape: Shape) -> Option<&'a Column> {
        self.take(self.sample, names, shape, |guess, column| guess.is_one_a_record(&column.values))
    }

    fn field(&mut self, field: &str, names: &'a str) {
        let shape = shape_of(self.kind, field).unwrap_or(Shape::Text);
        if let Some(column) = self.take_own(names, shape) {
            self.set(field, &string(&column.expression), column.example());
        } else if field == "start" {
            self.start_of_parts().unwrap_or_else(|| self.field("day", names::DAY));
        } else if let Some(column) = self.sample.named(names).next()
            && let Err(InputError { cause, hint }) = self.check(shape, &column.values)
        {
            let note = format!("{field} = {}   left out, since {cause}: {hint}", string(&column.expression));
            self.lines.push(Line { setting: None, note });
        }
    }

    fn start_of_parts(&mut self) -> Option<()> {
        let day = self.sample.named(names::DAY).next()?;
        let clock = self.sample.named(names::CLOCK).next()?;
        let join = |(day, clock): (&Value, &Value)| match (day.as_str(), clock.as_str()) {
            _ if is_silent(day) || is_silent(clock) => Value::Null,
            (day, clock) => format!("{} {}", day.unwrap_or_default(), clock.unwrap_or_default()).into(),
        };
        let starts: Vec<Value> = day.values.iter().zip(&clock.values).map(join).collect();
        (self.check(Shape::Instant, &starts) == Ok(true) && self.is_one_a_record(&starts)).then_some(())?;
        let day = day.expression.as_str();
        let clock = clock.expression.as_str();
        self.used.extend([day, clock]);
        let note = "a time without an offset is in the competition's zone, unless timezone is set".to_owned();
        self.set("start", &string(&format!("{day} ~ ' ' ~ {clock} if {day} and {clock}")), note);
        Some(())
    }

    fn status(&mut self) {
        if let Some(column) = self.take_own(names::STATUS, Shape::Status) {
            self.set("status", &string(&column.expression), column.example());
        } else if let Some(column) = self.take_own(names::STATUS, Shape::Text) {
            let codes = column.values.iter().filter(|value| !is_silent(value)).filter_map(|value| key_text(value).ok());
            let mut seen = HashSet::new();
            let codes = codes.filter(|code| seen.insert(cell::fold(code))).take(MAX_STATES);
            self.states = codes.map(|code| (code.clone(), names::status(&code))).collect();
            self.set("status", &string(&format!("{} | code('status')", column.expression)), String::new());
        } else {
            let note = "status = \"'finished'\"   without a status, a fixture is in no results feed".to_owned();
            self.lines.push(Line { setting: None, note });
        }
    }

    fn tally(&mut self) -> Option<()> {
        let is_a_count = |guess: &Self, column: &Column| {
            guess.is_one_a_record(&column.values)
                && column
                    .values
                    .iter()
                    .all(|value| whole_number(value).is_ok_and(|count| (0..=1_000_000).contains(&count)))
        };
        let count = |(medal, names): &(&'static str, &'static str)| {
            Some((*medal, self.take(self.sample, names, Shape::Text, is_a_count)?.expression.as_str()))
        };
        let counts: Vec<_> = names::COUNTS.iter().map(count).collect::<Option<_>>()?;
        self.set("tally", &table(&counts), String::new());
        Some(())
    }
}
