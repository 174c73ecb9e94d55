//! The one path from a payload to a run, for a file and for a push alike.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use omnium_connect::import::{self, Lookup, Payload};
use omnium_core::refusal::Refusal;
use omnium_core::row::RowReader;
use omnium_core::state::State;
use omnium_engine::{Engine, Origin, Run, Sending};

#[derive(Clone)]
pub struct Intake<'a> {
    pub engine: &'a Arc<Engine>,
    pub competition: &'a str,
    pub source: &'a str,
    pub input: Option<&'a str>,
    /// A file's name; empty for a push.
    pub name: &'a str,
    pub sending: Sending,
}

pub enum Taken {
    Run(Run),
    /// The payload could not be read. The run says so, and has changed no record.
    Failed(Run, Refusal),
}

impl Intake<'_> {
    pub fn take(self, payload: &Payload<'_>, progress: impl FnMut(usize, usize)) -> Result<Taken, Refusal> {
        let settings = self.engine.settings(self.competition)?;
        let source = settings.source(self.source)?;
        let input = source.input(self.input)?;
        let origin = Origin { source: source.code.clone(), input: input.code.clone(), name: self.name.to_owned() };
        let reader =
            RowReader { reading: settings.reading(source, input), order: source.order, now: self.engine.now() };
        let (lookup, failed_lookup) = self.lookup();
        let read = import::read(payload, input, &reader, lookup);
        if let Some(refusal) = failed_lookup.get() {
            return Err(refusal.clone());
        }
        match read {
            Ok(rows) => self.engine.import(self.competition, origin, rows, self.sending, progress).map(Taken::Run),
            Err(unreadable) => {
                let refusal = unreadable.in_payload(if self.name.is_empty() { "the body" } else { self.name });
                let run =
                    self.engine.fail_run(self.competition, origin, refusal.cause.clone(), self.sending.dry_run)?;
                Ok(Taken::Failed(run, refusal))
            }
        }
    }

    /// Answers a mapping's `known`, and keeps the first failure to do so.
    fn lookup(&self) -> (Lookup, Arc<OnceLock<Refusal>>) {
        let failure = Arc::new(OnceLock::new());
        let (engine, competition, noted) = (self.engine.clone(), self.competition.to_owned(), failure.clone());
        let answers = Mutex::new(HashMap::new());
        let lookup: Lookup = Arc::new(move |record, source| {
            let ask = || {
                let sheet =
                    engine.read(&competition, |view| Ok(view.sheet(record)?)).map_err(|refusal| noted.set(refusal));
                sheet.is_ok_and(|sheet| {
                    source.map_or(sheet.published.is_some(), |source| sheet.sources.contains_key(source))
                })
            };
            let mut answers = answers.lock().unwrap_or_else(PoisonError::into_inner);
            noted.get().is_none() && *answers.entry((record.clone(), source.cloned())).or_insert_with(ask)
        });
        (lookup, failure)
    }
}
