//! One expression of a mapping, and the passage of values between JSON and the expression language.

use std::collections::BTreeSet;
use std::ops::Range;

use minijinja::machinery::{CodeGenerator, Instruction, parse_expr};
use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind};
use omnium_core::fault::Fault;
use omnium_core::settings::Place;
use serde_json::{Number, Value};

/// The highest that `limits.depth` can be, so that any line that is read can pass through.
const MOST_DEPTH: usize = 100;
const MOST_VALUES: usize = 1_000_000;

pub(super) struct Expression<'env> {
    pub place: Place,
    pub form: Form<'env>,
    /// Its part of the mapping's list of nested members.
    pub nested: Range<usize>,
}

pub(super) enum Form<'env> {
    /// `score` or `home.score`. It is looked up, which is quick and keeps a number as it was written.
    Path(Name, Vec<String>),
    Worked(minijinja::Expression<'env, 'static>, Vec<(minijinja::Value, Name)>),
}

/// What a name in an expression stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Name {
    Column(usize),
    Let(usize),
    /// The item of an `each`, counted from the outermost.
    Item(usize),
    /// `loop.index`, of the innermost `each`.
    Loop,
    /// The whole line, for a header that cannot be written as a name.
    Row,
}

impl Expression<'_> {
    pub fn fault(&self, error: &Error) -> Fault {
        let hint = match error.kind() {
            ErrorKind::OutOfFuel => "make it simpler, or raise limits.fuel",
            _ => "mend the line, or that expression of the mapping",
        };
        Fault::new(format!("{}: {}", self.place, describe(error)), hint)
    }
}

/// The names that an expression looks up, each with the members that it then reads. minijinja's own
/// `undeclared_variables` misses the `code` in `code[:3]`.
pub(super) fn paths_in(text: &str) -> Result<BTreeSet<(String, Vec<String>)>, Error> {
    let mut generator = CodeGenerator::new("", text);
    generator.compile_expr(&parse_expr(text)?);
    let (instructions, _) = generator.finish();
    let step = |index| match instructions.get(index)? {
        Instruction::GetAttr(name) => Some((*name).to_owned()),
        _ => None,
    };
    let path = |(index, instruction): (_, &Instruction<'_>)| match instruction {
        Instruction::Lookup(name) => Some(((*name).to_owned(), (index + 1..).map_while(step).collect())),
        _ => None,
    };
    Ok((0..).map_while(|index| Some((index, instructions.get(index)?))).filter_map(path).collect())
}

pub(super) fn describe(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "the expression takes too many steps".to_owned(),
        (_, Some(detail)) => omnium_core::text::shorten(detail, 300),
        (kind, None) => kind.to_string(),
    }
}

pub(super) fn from_json(value: &Value) -> minijinja::Value {
    match value {
        Value::Null => minijinja::Value::UNDEFINED,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(from_json).collect(),
        Value::Object(members) => {
            minijinja::Value::from_pairs(members.iter().map(|(name, value)| (name, from_json(value))))
        }
    }
}

pub(super) fn to_json(value: &minijinja::Value) -> Result<Value, Error> {
    convert(value, 0, &mut 0)
}

/// A list in an expression can be lazy, and far longer than the steps that made it.
fn convert(value: &minijinja::Value, depth: usize, count: &mut usize) -> Result<Value, Error> {
    *count += 1;
    if depth > MOST_DEPTH || *count > MOST_VALUES {
        return Err(Error::new(ErrorKind::InvalidOperation, "the value is too large or nested too deep"));
    }
    Ok(match value.kind() {
        ValueKind::Undefined | ValueKind::None => Value::Null,
        ValueKind::Bool => value.is_true().into(),
        ValueKind::Number => value.to_string().parse::<Number>().map_or(Value::Null, Value::Number),
        ValueKind::Seq | ValueKind::Iterable => {
            value.try_iter()?.map(|item| convert(&item, depth + 1, count)).collect::<Result<_, _>>()?
        }
        ValueKind::Map => {
            let member =
                |name: minijinja::Value| Ok((name.to_string(), convert(&value.get_item(&name)?, depth + 1, count)?));
            value.try_iter()?.map(member).collect::<Result<_, Error>>()?
        }
        _ => value.to_string().into(),
    })
}
