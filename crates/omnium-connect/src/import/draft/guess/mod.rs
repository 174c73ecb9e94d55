//! Guesses which column of a sample is which field.

mod competitors;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::tz::TimeZone;
use omnium_core::base::error::InputError;
use omnium_core::model::field::{Shape, Status};
use omnium_core::model::id::Kind;
use omnium_core::model::parse::{DateOrder, ValueParser, is_silent, key_text, whole_number};
use serde_json::Value;

use super::sample::{Column, Sample};
use super::{names, toml_string};
use crate::import::cell;
use crate::import::group::shape_of;

const MAX_KEY_PARTS: usize = 6;
const MAX_STATUS_CODES: usize = 30;

/// A mapping that is guessed from one sample.
pub(super) struct Guess<'a> {
    pub sample: &'a Sample,
    pub kind: Kind,
    /// The lines of the mapping's table, in order.
    pub lines: Vec<Line>,
    /// The sample's status codes, where they are not omnium's, each with the status that it seems to mean.
    pub status_codes: BTreeMap<String, Option<Status>>,
    /// The expressions of the columns that the mapping reads.
    used: BTreeSet<&'a str>,
    /// For each row, the first row of its record.
    first_rows: Vec<usize>,
    parser: ValueParser,
}

/// One line of a drafted mapping.
pub(super) struct Line {
    /// The line's `key = value`, or `None` for a guess that the sample speaks against.
    pub setting: Option<String>,
    /// The text of the line's comment, which may be empty.
    pub note: String,
}

fn is_always_a_key(column: &&Column) -> bool {
    column.values.iter().all(|value| !is_silent(value) && key_text(value).is_ok())
}

/// Gives, for each row, the first row that has the same values in these columns.
fn first_rows(columns: &[&Column], rows: usize) -> Vec<usize> {
    let mut seen = HashMap::new();
    let key = |row: usize| columns.iter().map(|column| key_text(&column.values[row]).ok()).collect::<Vec<_>>();
    (0..rows).map(|row| *seen.entry(key(row)).or_insert(row)).collect()
}

fn count_distinct(columns: &[&Column], rows: usize) -> usize {
    first_rows(columns, rows).iter().enumerate().filter(|(row, first)| row == *first).count()
}

/// Writes an inline TOML table of expressions.
fn inline_table(members: &[(&str, &str)]) -> String {
    let members: Vec<String> =
        members.iter().map(|(name, expression)| format!("{name} = {}", toml_string(expression))).collect();
    format!("{{ {} }}", members.join(", "))
}

impl<'a> Guess<'a> {
    /// Guesses a mapping from a sample. Gives `None` if nothing can be the key.
    pub fn of(sample: &'a Sample, date_order: Option<DateOrder>) -> Option<Self> {
        let has = |names: &str| sample.named(names).next().is_some();
        let has_sides =
            has(names::HEAD_TO_HEAD[0].0) || has("score result mark rank place") || !sample.lists.is_empty();
        let kind = if names::COUNTS.iter().all(|(_, names)| has(names)) {
            Kind::Org
        } else if !has_sides && has("born birthdate dateofbirth dob") {
            Kind::Participant
        } else {
            Kind::Fixture
        };
        let parser = ValueParser {
            date_order,
            settings_place: Some("this input".to_owned()),
            ..ValueParser::in_zone(TimeZone::UTC)
        };
        let mut guess = Self {
            sample,
            kind,
            lines: Vec::new(),
            status_codes: BTreeMap::new(),
            used: BTreeSet::new(),
            first_rows: Vec::new(),
            parser,
        };
        let is_by_competitor = kind == Kind::Fixture && !has(names::HEAD_TO_HEAD[0].0);
        let competitor = if is_by_competitor { sample.named(names::COMPETITOR).find(is_always_a_key) } else { None };
        guess.key(competitor)?;
        for (field, names) in names::fields(kind) {
            guess.field(field, names);
        }
        match kind {
            Kind::Fixture => {
                guess.status();
                guess.head_to_head().or_else(|| guess.by_line(competitor?)).or_else(|| guess.by_list());
            }
            Kind::Org => {
                guess.tally();
            }
            _ => {}
        }
        Some(guess)
    }

    /// Ranks the guess: by how much of the sample it makes sense of, then by how many rows that is. A key of several
    /// parts is no sign of sense.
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

    /// Maps the key, from an id column or else from several columns together. If `competitor` is given, a record has a
    /// line for each of its competitors. Gives `None` if nothing can be the key.
    fn key(&mut self, competitor: Option<&'a Column>) -> Option<()> {
        let sample = self.sample;
        let rows = self.sample.rows;
        let count = |key: &[&Column]| count_distinct(&key.iter().copied().chain(competitor).collect::<Vec<_>>(), rows);
        let ids = || sample.named(names::key(self.kind)).filter(is_always_a_key);
        let id = ids().find(|id| count(&[id]) == rows);
        let mut key: Vec<&Column> = id.into_iter().collect();
        if id.is_none() {
            let sides = names::HEAD_TO_HEAD.iter().filter_map(|(side, _)| sample.named(side).next());
            let fields = names::fields(self.kind).iter().flat_map(|(_, names)| sample.named(names));
            // The day and the sides belong in the key even if the sample could do without them.
            key = sample.named(names::DAY).take(1).chain(sides).filter(is_always_a_key).collect();
            // A column that changes as a match is played cannot name the match.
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
        let parts: Vec<String> = key.iter().map(|column| toml_string(&column.expression)).collect();
        if parts.is_empty() || rows == 0 {
            return None;
        }
        if let Some(id) = id {
            self.used.insert(&id.expression);
            self.set("key", &parts[0], format!("{}; check that it stays the same from file to file", id.example()));
        } else {
            let note = match rows - count(&key) {
                0 => "no id was found: check that these never change".to_owned(),
                alike => format!("no id was found, and with these {alike} rows would join others: mend it"),
            };
            self.set("key", &format!("[{}]", parts.join(", ")), note);
        }
        self.first_rows = first_rows(&key, rows);
        Some(())
    }

    /// Reads the values in a shape, and says whether any of them is not empty. It fails if one cannot be read.
    fn check(&self, shape: Shape, values: &[Value]) -> Result<bool, InputError> {
        values.iter().try_fold(false, |any, value| Ok(self.parser.plain(shape, value)?.is_some() || any))
    }

    /// Whether all the rows of each record have the same value.
    fn is_same_within_records(&self, values: &[Value]) -> bool {
        values.iter().zip(&self.first_rows).all(|(value, first)| *value == values[*first])
    }

    /// Takes the likeliest column that is still free, can be read in the shape, and passes `fits`.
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

    /// Takes a column that belongs to the record as a whole, and so does not differ between its rows.
    fn take_for_record(&mut self, names: &'a str, shape: Shape) -> Option<&'a Column> {
        self.take(self.sample, names, shape, |guess, column| guess.is_same_within_records(&column.values))
    }

    /// Maps one field, or notes why the likeliest column for it is left out.
    fn field(&mut self, field: &str, names: &'a str) {
        let shape = shape_of(self.kind, field).unwrap_or(Shape::Text);
        if let Some(column) = self.take_for_record(names, shape) {
            self.set(field, &toml_string(&column.expression), column.example());
        } else if field == "start" {
            if self.start_from_day_and_time().is_none() {
                self.field("day", names::DAY);
            }
        } else if let Some(column) = self.sample.named(names).next()
            && let Err(InputError { cause, hint }) = self.check(shape, &column.values)
        {
            let note = format!("{field} = {}   left out, since {cause}: {hint}", toml_string(&column.expression));
            self.lines.push(Line { setting: None, note });
        }
    }

    /// Maps `start` from a column of days and a column of times of day, if the sample has both.
    fn start_from_day_and_time(&mut self) -> Option<()> {
        let day = self.sample.named(names::DAY).next()?;
        let clock = self.sample.named(names::CLOCK).next()?;
        let join = |(day, clock): (&Value, &Value)| match (day.as_str(), clock.as_str()) {
            _ if is_silent(day) || is_silent(clock) => Value::Null,
            (day, clock) => format!("{} {}", day.unwrap_or_default(), clock.unwrap_or_default()).into(),
        };
        let starts: Vec<Value> = day.values.iter().zip(&clock.values).map(join).collect();
        if self.check(Shape::Instant, &starts) != Ok(true) || !self.is_same_within_records(&starts) {
            return None;
        }
        let day = day.expression.as_str();
        let clock = clock.expression.as_str();
        self.used.extend([day, clock]);
        let note = "a time without an offset is in the competition's zone, unless timezone is set".to_owned();
        self.set("start", &toml_string(&format!("{day} ~ ' ' ~ {clock} if {day} and {clock}")), note);
        Some(())
    }

    fn status(&mut self) {
        if let Some(column) = self.take_for_record(names::STATUS, Shape::Status) {
            self.set("status", &toml_string(&column.expression), column.example());
        } else if let Some(column) = self.take_for_record(names::STATUS, Shape::Text) {
            let codes = column.values.iter().filter(|value| !is_silent(value)).filter_map(|value| key_text(value).ok());
            let mut seen = HashSet::new();
            let codes = codes.filter(|code| seen.insert(cell::fold(code))).take(MAX_STATUS_CODES);
            self.status_codes = codes.map(|code| (code.clone(), names::status(&code))).collect();
            self.set("status", &toml_string(&format!("{} | code('status')", column.expression)), String::new());
        } else {
            let note = "status = \"'finished'\"   without a status, a fixture is in no results feed".to_owned();
            self.lines.push(Line { setting: None, note });
        }
    }

    fn tally(&mut self) -> Option<()> {
        let is_a_count = |guess: &Self, column: &Column| {
            guess.is_same_within_records(&column.values)
                && column
                    .values
                    .iter()
                    .all(|value| whole_number(value).is_ok_and(|count| (0..=1_000_000).contains(&count)))
        };
        let count = |(medal, names): &(&'static str, &'static str)| {
            Some((*medal, self.take(self.sample, names, Shape::Text, is_a_count)?.expression.as_str()))
        };
        let counts: Vec<_> = names::COUNTS.iter().map(count).collect::<Option<_>>()?;
        self.set("tally", &inline_table(&counts), String::new());
        Some(())
    }
}
