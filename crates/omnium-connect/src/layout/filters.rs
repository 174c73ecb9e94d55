//! The filters that a layout can call beside the language's own: `date`, `code` and `slug`. Calls are checked here too.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use minijinja::machinery::Instruction;
use minijinja::{Environment, Error, ErrorKind, Value};
use omnium_core::base::document::{Node, SettingsError};
use omnium_core::base::error::InputError;
use omnium_core::base::text;
use omnium_core::base::text::quote;

use crate::expression;
use crate::expression::{CodeTables, filter_error};

/// The most steps of one expression. It is enough to sort the result rows of a whole Games.
const MAX_STEPS: u64 = 1_000_000;
const MAX_PATTERN_BYTES: usize = 200;
const PATTERN_HINT: &str = "write it like \"start | date('%d/%m/%Y %H:%M')\"";
/// The filters that hints suggest. The language has more.
const COMMON_FILTERS: &[&str] = &[
    "date",
    "code",
    "slug",
    "lower",
    "upper",
    "title",
    "trim",
    "replace",
    "split",
    "join",
    "first",
    "last",
    "length",
    "int",
    "float",
    "round",
    "sum",
    "default",
    "map",
    "select",
    "selectattr",
    "rejectattr",
    "sort",
    "groupby",
];

/// The expression environment of one feed, with omnium's filters added.
pub(super) struct Filters {
    pub environment: Environment<'static>,
    /// The names of the feed's code tables.
    table_names: Vec<String>,
}

impl Filters {
    pub fn read(feed: &Node<'_>, zone: &TimeZone) -> Result<Self, SettingsError> {
        let tables = CodeTables::read(feed.get("codes"))?;
        let zone = zone.clone();
        let table_names = tables.names();
        let mut environment = expression::environment(MAX_STEPS);
        environment.add_filter("slug", |value: Value| text::slug(&text_of(&value)));
        // A code that the table lacks is left as it is. Nobody is told of such a code, so it must not vanish.
        environment.add_filter("code", move |value: Value, table: String| {
            Ok::<_, Error>(tables.meaning(&table, &text_of(&value)).map_err(filter_error)?.cloned().unwrap_or(value))
        });
        environment.add_filter("date", move |value: Value, pattern: String| {
            Ok::<_, Error>(
                date(&text_of(&value), &pattern, &zone).map_err(filter_error)?.map(Value::from).unwrap_or_default(),
            )
        });
        Ok(Self { environment, table_names })
    }

    /// Refuses an expression that misuses a filter, a test, a function or a score. The language finds a wrong call only
    /// when it meets it, which could be in the middle of a final.
    pub fn check(&self, steps: &[&Instruction<'_>]) -> Result<(), InputError> {
        use Instruction::{ApplyFilter, CallFunction, CallMethod, LoadConst, PerformTest};
        check_scores(steps)?;
        let mut state = self.environment.empty_state();
        let is_kind = |error: Option<Error>, kind| error.is_some_and(|error| error.kind() == kind);
        for (index, step) in steps.iter().enumerate() {
            let argument = match steps[..index] {
                [.., LoadConst(argument)] => argument.as_str(),
                _ => None,
            };
            match (step, argument) {
                (ApplyFilter("date", Some(2), _), Some(pattern)) => check_pattern(pattern)?,
                (ApplyFilter("code", Some(2), _), Some(table))
                    if !self.table_names.iter().any(|name| name == table) =>
                {
                    return Err(InputError::unknown("code table", table, &self.table_names));
                }
                (ApplyFilter("date" | "code", Some(2), _), _) => {}
                (ApplyFilter("date", ..), _) => return Err(InputError::new("date takes one pattern", PATTERN_HINT)),
                (ApplyFilter("code", ..), _) => {
                    return Err(InputError::new(
                        "code takes one table's name",
                        "write it like \"status | code('status')\"",
                    ));
                }
                (ApplyFilter(name, ..), _)
                    if is_kind(state.apply_filter(name, &[]).err(), ErrorKind::UnknownFilter) =>
                {
                    return Err(InputError::unknown("filter", name, COMMON_FILTERS));
                }
                (PerformTest(name, ..), _) if is_kind(state.perform_test(name, &[]).err(), ErrorKind::UnknownTest) => {
                    return Err(InputError::unknown("test", name, &["defined", "undefined", "number", "string", "in"]));
                }
                (CallFunction(name, _) | CallMethod(name, _), _) if *name != "range" => {
                    let hint = "filters are written like \"name | upper\"; docs/layouts.md lists them";
                    return Err(InputError::new(format!("{} cannot be called", quote(name)), hint));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn text_of(value: &Value) -> String {
    if value.is_none() { String::new() } else { value.to_string() }
}

/// Refuses an expression that uses a score as a number. A score is text, so `"0" > 2` would be true and `"6" + "2"`
/// would be `"62"`, with no error.
fn check_scores(steps: &[&Instruction<'_>]) -> Result<(), InputError> {
    use Instruction::{Add, Eq, GetAttr, Gt, Gte, LoadConst, Lt, Lte, Mul, Ne, Sub};
    let is_numeric_operator = |step: &Instruction<'_>| matches!(step, Add | Sub | Mul | Gt | Gte | Lt | Lte);
    let is_misused = |index: usize| match steps[index..] {
        [GetAttr("score" | "tiebreak"), LoadConst(other), step, ..] => {
            other.is_number() && (is_numeric_operator(step) || matches!(step, Eq | Ne))
        }
        [GetAttr("score" | "tiebreak"), step, ..] => is_numeric_operator(step),
        _ => false,
    };
    if (0..steps.len()).any(is_misused) {
        let hint = "write \"home.score | int\" or \"| float\" for a number, and join text with ~";
        return Err(InputError::new("a score is text, and is used as a number here", hint));
    }
    Ok(())
}

fn check_pattern(pattern: &str) -> Result<(), InputError> {
    date("2000-01-01T00:00:00Z", pattern, &TimeZone::UTC).map(drop)
}

/// Writes a time or a day by a `strftime` pattern. A day has no hour, so a pattern that asks for one gives `None`.
fn date(text: &str, pattern: &str, zone: &TimeZone) -> Result<Option<String>, InputError> {
    let wrong_pattern = || InputError::new(format!("{} is not a pattern for a date", quote(pattern)), PATTERN_HINT);
    if pattern.len() > MAX_PATTERN_BYTES || !pattern.contains('%') {
        return Err(wrong_pattern());
    }
    if let Ok(time) = text.parse::<Timestamp>() {
        return strtime::format(pattern, &time.to_zoned_datetime(zone.clone())).map(Some).map_err(|_| wrong_pattern());
    }
    match text.parse::<Date>() {
        Ok(day) => Ok(strtime::format(pattern, day).ok()),
        Err(_) if text.is_empty() => Ok(None),
        Err(_) => {
            Err(InputError::new(format!("{} is neither a time nor a day", quote(text)), "date takes start, end or day"))
        }
    }
}
