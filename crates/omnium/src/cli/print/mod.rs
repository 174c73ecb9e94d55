//! Prints a subcommand's output. Data goes to stdout, and everything else to stderr.

pub(crate) mod names;
pub(crate) mod rehearsal_report;
pub(crate) mod reply;

use std::io::{ErrorKind, Write};

use omnium_core::base::json::to_json;
use omnium_core::model::refusal::{Code, Refusal};
use serde::Serialize;

use super::{Context, Exit, Outcome};
use crate::http::problem;
use crate::plain_text::plain;

impl Context {
    /// Prints `value` as JSON, or what `for_people` makes of it.
    pub(super) fn print<T: Serialize>(&self, value: &T, for_people: impl FnOnce(&T) -> String) -> Outcome {
        print(&if self.json { to_json(value) + "\n" } else { for_people(value) })
    }

    /// Reports a refusal on stderr, and with `--json` on stdout too.
    pub(super) fn refuse(&self, refusal: &Refusal) -> Exit {
        print_error(&refusal.cause, &refusal.hint);
        if self.json {
            drop(print(&format!("{}\n", problem::json(refusal))));
        }
        Exit::Failed
    }
}

/// Writes to stdout. A reader that closes the pipe early, as `head` does, is no failure.
pub(super) fn print(text: &str) -> Outcome {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Refusal::new(Code::Unavailable, format!("cannot print: {error}"), "check where the output goes"))
        }
        _ => Ok(Exit::Done),
    }
}

/// Writes one line to stderr, with its control characters escaped.
pub(super) fn note(line: &str) {
    // There is nowhere left to say that stderr failed.
    drop(writeln!(std::io::stderr(), "{}", plain(line)));
}

pub(super) fn print_error(cause: &str, hint: &str) {
    note(&format!("error: {cause}"));
    note(&format!(" hint: {hint}"));
}
