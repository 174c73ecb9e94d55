//! One reading of one page: fetch it, make its run, then remember that.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use omnium_connect::import::Payload;
use omnium_connect::pull;
use omnium_connect::pull::{Failure, Fetched};
use omnium_core::base::error::InputError;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::operations::pull::{DuePage, PullOutcome};
use omnium_core::settings::Settings;
use omnium_core::settings::pulled_input::PulledInput;
use omnium_engine::Engine;
use omnium_engine::imports::{ImportOutcome, PullKey, Run};
use omnium_engine::txn::idempotency::RequestOptions;

use crate::blocking::blocking;
use crate::intake::Intake;

#[derive(Clone)]
pub struct InputPuller {
    pub engine: Arc<Engine>,
    pub settings: Arc<Settings>,
    pub key: PullKey,
    pub dry_run: bool,
}

pub enum PageOutcome {
    Run(Run),
    /// With how long the server asks to be left alone.
    Failed(Run, Refusal, Option<SignedDuration>),
    NothingNew,
    /// The server lacks the page of a day or fixture that is still to come.
    NotYet,
}

impl PageOutcome {
    pub fn failure(&self) -> Option<String> {
        match self {
            Self::Failed(_, refusal, _) => Some(refusal.cause.clone()),
            Self::Run(run) if run.counts.rows > 0 && run.counts.rejected == run.counts.rows => {
                Some(format!("{}every row was rejected", place(&run.file)))
            }
            _ => None,
        }
    }
}

fn place(label: &str) -> String {
    if label.is_empty() { String::new() } else { format!("{label}: ") }
}

impl InputPuller {
    pub fn pulled(&self) -> Result<PulledInput<'_>, InputError> {
        self.settings.pulled(&self.key.name)
    }

    /// An error is the store's, and leaves the page to be read again.
    pub async fn read(self, due: DuePage) -> Result<PageOutcome, Refusal> {
        let pulled = self.pulled()?;
        let asked = self.engine.now();
        let fetched = pull::fetch(pulled.pull, &due, pulled.input.limits.bytes, asked).await;
        blocking(move || self.save(due, asked, fetched)).await
    }

    fn save(&self, due: DuePage, asked: Timestamp, fetched: Result<Fetched, Failure>) -> Result<PageOutcome, Refusal> {
        let pulled = self.pulled()?;
        let intake = Intake {
            engine: &self.engine,
            competition: &self.key.competition,
            source: pulled.source.code.as_str(),
            input: Some(pulled.input.code.as_str()).filter(|code| !code.is_empty()),
            name: &due.page.label,
            asked: Some(asked),
            sending: RequestOptions { dry_run: self.dry_run, ..RequestOptions::default() },
        };
        let (reading, etag) = match fetched {
            Ok(Fetched::NothingNew) => (PageOutcome::NothingNew, due.etag),
            Ok(Fetched::Answers { answers, etag }) => {
                let payloads: Vec<Payload<'_>> =
                    answers.iter().map(|answer| Payload { bytes: &answer.bytes, format: answer.format }).collect();
                match intake.take(&payloads, |_, _| {})? {
                    ImportOutcome::Run(run) => (PageOutcome::Run(run), etag),
                    ImportOutcome::Failed(run, refusal) => (PageOutcome::Failed(run, refusal, None), None),
                }
            }
            Err(failure) if failure.status == Some(404) && due.page.stage.is_ahead(asked) => {
                (PageOutcome::NotYet, None)
            }
            Err(Failure { fault: InputError { cause, hint }, retry_after, .. }) => {
                let cause = place(&due.page.label) + &cause;
                let run = intake.fail(format!("{cause}; {hint}"))?;
                (PageOutcome::Failed(run, Refusal::new(Code::Unreadable, cause, hint), retry_after), None)
            }
        };
        let retry_after = if let PageOutcome::Failed(.., retry_after) = &reading { *retry_after } else { None };
        let outcome =
            reading.failure().map_or(PullOutcome::Read { etag }, |error| PullOutcome::Failed { error, retry_after });
        if !self.dry_run {
            self.engine.imports().record_pull(&self.key, &due.page, asked, outcome)?;
        }
        Ok(reading)
    }
}
