//! What people can ask for.

pub mod alerts;
pub(crate) mod destination;
pub(crate) mod disqualify;
pub(crate) mod edit;
pub(crate) mod link;
pub(crate) mod priority;
pub(crate) mod reread;
pub(crate) mod result;
pub(crate) mod score;
pub(crate) mod settings;
mod spec;

use serde_json::{Map, Value};

pub use self::spec::{CONFIRM, CommandSpec, CommandType, Param, ParamType, REASON};
use crate::Seq;
use crate::base::error::InputError;
use crate::base::glob;
use crate::base::text::{quote_value, trim};
use crate::model::id::RecordRef;
use crate::model::refusal::Refusal;
use crate::model::sender::Sender;

pub const MAX_COMMAND_BYTES: usize = 1024 * 1024;
const MAX_TEXT_CHARS: usize = 2_000;
const MAX_ITEMS: usize = 1_000;

/// A command whose members are those of its [`Spec`], each in the right form.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub kind: CommandType,
    members: Map<String, Value>,
}

impl Command {
    /// The sender's role is checked first, so that a command that is not theirs to send tells them nothing else.
    pub fn read(body: Value, sender: &Sender) -> Result<Self, Refusal> {
        let example = "send an object, such as {\"type\":\"protest\",\"record\":\"fixture/M1\"}";
        let Value::Object(mut members) = body else {
            return Err(InputError::new("the body is not a command", example).into());
        };
        let name = members.get("type").and_then(Value::as_str);
        let name = name.ok_or_else(|| InputError::new("the command has no type", example))?;
        let kind = CommandType::parse(name).ok_or_else(|| InputError::unknown("command", name, CommandType::NAMES))?;
        let spec = kind.spec();
        sender.require(spec.least_role, &format!("send {kind}"))?;
        members.shift_remove("type");
        let known: Vec<&str> = spec.all_members().map(|member| member.name).collect();
        if let Some(name) = members.keys().find(|name| !known.contains(&name.as_str())) {
            return Err(InputError::unknown(&format!("{kind} member"), name, &known).into());
        }
        for member in spec.all_members() {
            match members.get(member.name) {
                Some(Value::Null) if member.kind.takes_null() => {}
                None | Some(Value::Null) if member.required => {
                    let cause = format!("{kind} needs {}", member.name);
                    return Err(InputError::new(cause, format!("add {}: {}", member.name, member.help)).into());
                }
                None | Some(Value::Null) => {}
                Some(value) => check_form(member.kind, value).map_err(|fault| fault.about(member.name))?,
            }
        }
        Ok(Self { kind, members })
    }

    /// The members beside `type`, as sent.
    pub fn members(&self) -> &Map<String, Value> {
        &self.members
    }

    pub(crate) fn value(&self, member: &str) -> &Value {
        self.members.get(member).unwrap_or(&Value::Null)
    }

    pub(crate) fn text(&self, member: &str) -> Option<&str> {
        self.value(member).as_str()
    }

    pub(crate) fn texts(&self, member: &str) -> Option<Vec<String>> {
        Some(self.value(member).as_array()?.iter().filter_map(Value::as_str).map(str::to_owned).collect())
    }

    pub fn run(&self) -> Option<i64> {
        self.value("run").as_i64()
    }

    pub fn rows(&self) -> Option<Vec<i64>> {
        self.numbers("rows")
    }

    pub(crate) fn numbers(&self, member: &str) -> Option<Vec<i64>> {
        Some(self.value(member).as_array()?.iter().filter_map(Value::as_i64).collect())
    }

    pub fn destination(&self) -> Option<&str> {
        self.text("destination")
    }

    /// The source, and its input if one is named.
    pub fn speaks_for(&self) -> (&str, Option<&str>) {
        let source = self.text("source").unwrap_or_default();
        source.split_once('/').map_or((source, self.text("input")), |(source, input)| (source, Some(input)))
    }

    pub fn names_files(&self) -> bool {
        self.value("files").is_array()
    }

    /// Whether `files`, if it is there, names this one.
    pub fn covers_file(&self, name: &str) -> bool {
        let patterns = self.value("files").as_array();
        patterns.is_none_or(|all| all.iter().filter_map(Value::as_str).any(|glob| glob::matches(glob, name)))
    }

    pub fn record(&self) -> Option<RecordRef> {
        RecordRef::parse(self.text("record")?).ok()
    }

    pub(crate) fn seen(&self) -> Option<Seq> {
        self.value("seen").as_i64()
    }

    pub fn is_confirmed(&self) -> bool {
        *self.value(CONFIRM.name) == true
    }

    pub fn reason(&self) -> Option<String> {
        self.text("reason").map(trim).filter(|reason| !reason.is_empty()).map(str::to_owned)
    }
}

fn check_form(form: ParamType, value: &Value) -> Result<(), InputError> {
    let wrong = |what: &str, hint: &str| Err(InputError::new(format!("{} is not {what}", quote_value(value)), hint));
    match (form, value) {
        (ParamType::Record, Value::String(text)) => RecordRef::parse(text).map(drop),
        (ParamType::Record, _) => wrong("a record", "write KIND/ID, such as \"fixture/M1\""),
        (ParamType::Seq, _) if value.as_i64().is_some_and(|seq| seq >= 0) => Ok(()),
        (ParamType::Seq, _) => wrong("a log number", "send the competition's seq as you saw it"),
        (ParamType::Number, _) if value.as_i64().is_some_and(|number| number > 0) => Ok(()),
        (ParamType::Number, _) => wrong("a whole number from 1", "write it without quotes"),
        (ParamType::Numbers, Value::Array(items)) if (1..=MAX_ITEMS).contains(&items.len()) => {
            items.iter().try_for_each(|item| check_form(ParamType::Number, item))
        }
        (ParamType::Numbers, _) => wrong("a list of 1 to 1,000 numbers", "write it like [3,17]"),
        (ParamType::Text, Value::String(text)) if text.chars().count() <= MAX_TEXT_CHARS => Ok(()),
        (ParamType::Text, _) => wrong("text of up to 2,000 characters", "write it in double quotes"),
        (ParamType::Texts | ParamType::TextsOrNull, Value::Array(items)) if items.len() <= MAX_ITEMS => {
            items.iter().try_for_each(|item| check_form(ParamType::Text, item))
        }
        (ParamType::Texts | ParamType::TextsOrNull, _) => {
            wrong("a list of up to 1,000 names", "write it like [\"a\",\"b\"]")
        }
        (ParamType::Values, Value::Object(values)) if values.len() <= MAX_ITEMS => Ok(()),
        (ParamType::Values, _) => wrong("an object of up to 1,000 values", "write it like {\"venue\":\"Pitch 2\"}"),
        (ParamType::Counter, _) if value.as_i64().is_some_and(|number| number >= 0) => Ok(()),
        (ParamType::Counter, _) => wrong("a whole number from 0", "write it without quotes"),
        (ParamType::Actions, Value::Array(items)) if items.len() <= MAX_ITEMS => Ok(()),
        (ParamType::Actions, _) => {
            wrong("a list of up to 1,000 actions", "write it like [{\"id\":\"a1\",\"type\":\"start\"}]")
        }
        (ParamType::Flag, Value::Bool(_)) | (ParamType::Any, _) => Ok(()),
        (ParamType::Flag, _) => wrong("true or false", "write it without quotes"),
    }
}
