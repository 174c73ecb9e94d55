//! The one path from payloads to a run, for a file, a push and a pull alike.

use std::sync::Arc;

use jiff::Timestamp;
use omnium_connect::import::Payload;
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::Settings;
use omnium_engine::Engine;
pub use omnium_engine::imports::ImportOutcome;
use omnium_engine::imports::{Origin, Run};
use omnium_engine::txn::idempotency::RequestOptions;

/// Where some payloads come from, and how they are to be imported.
#[derive(Clone)]
pub struct Intake<'a> {
    pub engine: &'a Arc<Engine>,
    pub competition: &'a str,
    pub source: &'a str,
    /// The input's code, if the sender named one.
    pub input: Option<&'a str>,
    /// The name of the file, or the label of the pulled page. It is empty for a push.
    pub name: &'a str,
    /// The time at which a pull requested the page. Files and pushes have none.
    pub requested_at: Option<Timestamp>,
    pub options: RequestOptions,
}

impl Intake<'_> {
    fn origin(&self) -> Result<Origin, Refusal> {
        self.origin_under(&*self.engine.settings(self.competition)?)
    }

    /// Looks the source and its input up in `settings`, and returns the origin of the run.
    pub fn origin_under(&self, settings: &Settings) -> Result<Origin, Refusal> {
        let source = settings.source(self.source)?;
        let input = source.input(self.input)?.code.clone();
        Ok(Origin { source: source.code.clone(), input, name: self.name.to_owned(), requested_at: self.requested_at })
    }

    /// Imports the payloads as one run. `progress` is called with the work done so far, and the total.
    pub fn import(
        self,
        payloads: &[Payload<'_>],
        progress: impl FnMut(usize, usize),
    ) -> Result<ImportOutcome, Refusal> {
        let payloads: Vec<_> = payloads.iter().map(|payload| (payload.bytes, payload.format)).collect();
        self.engine.imports().import(self.competition, self.origin()?, &payloads, self.options, progress)
    }

    /// Records a pull that gave nothing to read.
    pub fn fail(self, error: String) -> Result<Run, Refusal> {
        self.engine.imports().fail_run(self.competition, self.origin()?, error, self.options.dry_run)
    }
}
