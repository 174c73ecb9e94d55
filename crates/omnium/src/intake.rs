//! The one path from a payload to a run, for a file and for a push alike.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use omnium_connect::import::{self, Lookup, Payload};
use omnium_core::refusal::Refusal;
use omnium_core::row::{RowReader, Rows};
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
    /// For a pull, when it was asked for.
    pub asked: Option<jiff::Timestamp>,
    pub sending: Sending,
}

pub enum Taken {
    Run(Run),
    /// The payload could not be read. The run says so, and has changed no record.
    Failed(Run, Refusal),
}

impl Intake<'_> {
    pub fn take(self, payloads: &[Payload<'_>], progress: impl FnMut(usize, usize)) -> Result<Taken, Refusal> {
        let settings = self.engine.settings(self.competition)?;
        let source = settings.source(self.source)?;
        let input = source.input(self.input)?;
        let origin = Origin { source: source.code.clone(), input: input.code.clone(), name: self.name.to_owned() };
        let reader = RowReader {
            reading: settings.reading(source, input),
            order: source.order,
            now: self.asked.unwrap_or_else(|| self.engine.now()),
        };
        let (lookup, failed_lookup) = self.lookup();
        let read = payloads.iter().try_fold(Rows::default(), |mut all, payload| {
            let rows = import::read(payload, input, &reader, lookup.clone())?;
            let before = all.accepted.iter().map(|(number, _)| *number).max().unwrap_or(0);
            all.accepted.extend(rows.accepted.into_iter().map(|(number, row)| (before + number, row)));
            all.rejected.extend(rows.rejected);
            all.unknown_codes.extend(rows.unknown_codes);
            all.warnings.extend(rows.warnings);
            Ok::<_, import::Unreadable>(all)
        });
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

    /// Records a pull that gave nothing to read.
    pub fn fail(self, error: String) -> Result<Run, Refusal> {
        let settings = self.engine.settings(self.competition)?;
        let source = settings.source(self.source)?;
        let input = source.input(self.input)?.code.clone();
        let origin = Origin { source: source.code.clone(), input, name: self.name.to_owned() };
        self.engine.fail_run(self.competition, origin, error, self.sending.dry_run)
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
