//! Data goes to stdout, and everything else to stderr.

pub(crate) mod names;
pub(crate) mod rehearsal_report;
pub(crate) mod reply;
pub(crate) mod table;
pub(crate) mod table_row;

use std::io::{ErrorKind, Write};

use jiff::Timestamp;
use omnium_core::base::digest::to_json;
use omnium_core::base::text::{describe, shorten};
use omnium_core::model::refusal::{Code, Refusal};
use serde::Serialize;
use serde_json::Value;

use super::{Context, Exit, Outcome};

const MAX_BRIEF_CHARS: usize = 100;

impl Context {
    /// Prints `value` as JSON, or what `for_people` makes of it.
    pub(super) fn print<T: Serialize>(&self, value: &T, for_people: impl FnOnce(&T) -> String) -> Outcome {
        print(&if self.json { to_json(value) + "\n" } else { for_people(value) })
    }

    pub(super) fn refuse(&self, refusal: &Refusal) -> Exit {
        complain(&refusal.cause, &refusal.hint);
        if self.json {
            drop(print(&format!("{}\n", crate::http::problem::json(refusal))));
        }
        Exit::Failed
    }
}

/// A reader that has had enough, as `head` does, is no failure.
pub(super) fn print(text: &str) -> Outcome {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Refusal::new(Code::Unavailable, format!("cannot print: {error}"), "check where the output goes"))
        }
        _ => Ok(Exit::Done),
    }
}

pub(super) fn note(line: &str) {
    // There is nowhere left to say that stderr failed.
    drop(writeln!(std::io::stderr(), "{}", plain(line)));
}

pub(super) fn complain(cause: &str, hint: &str) {
    note(&format!("error: {cause}"));
    note(&format!(" hint: {hint}"));
}

/// A source's text must not move the cursor, start a line of its own, or turn the rest of one round.
pub(super) fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

pub(super) fn brief(value: &Value) -> String {
    shorten(&describe(value), MAX_BRIEF_CHARS)
}

/// A list of rows gets a line for each.
pub(super) fn lines(value: &Value) -> Vec<String> {
    match value.as_array() {
        Some(rows) if rows.iter().any(Value::is_object) => rows.iter().map(describe).collect(),
        _ => vec![describe(value)],
    }
}

pub(super) fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}
