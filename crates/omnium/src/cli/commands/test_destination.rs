//! `omnium test-destination` tries each step of a send, and says which one fails.

use clap::Args;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_engine::Paging;

use crate::cli::print::{print_error, reply};
use crate::cli::{Context, Exit, Outcome, runtime};
use crate::plain_text::table::Table;
use crate::workers::delivery::DestinationTest;

#[derive(Args)]
pub(crate) struct TestDestination {
    /// The competition's code
    competition: String,
    /// The destination's code
    destination: String,
}

impl TestDestination {
    pub fn run(self, context: &Context) -> Outcome {
        let engine = context.open()?;
        engine.operations().site()?.require_adopted()?;
        let settings = engine.settings(&self.competition)?;
        let destination =
            settings.destination(&self.destination).map_err(|error| Refusal::of(Code::NotFound, error))?;
        let runtime = runtime()?;
        let outcome = runtime.block_on(DestinationTest::run(destination, engine.now()));
        // A write to a folder that hangs never frees its thread, so do not wait for the runtime's threads.
        runtime.shutdown_background();
        context.print(&outcome, |outcome| {
            let mut table = Table::default();
            for step in &outcome.steps {
                table.add([if step.ok { "ok" } else { "FAILED" }, step.step, &step.detail].map(str::to_owned));
            }
            table.text("")
        })?;
        let Some(failed) = outcome.steps.iter().find(|step| !step.ok) else {
            let states = engine.read(&self.competition, |txn| Ok(txn.destinations(&Paging::ALL)?))?.items;
            if let Some(error) =
                states.into_iter().find(|state| state.code == destination.code).and_then(|state| state.error)
            {
                reply::warn(&[format!("this test read secrets from this shell, and the server last said: {error}")]);
            }
            return Ok(Exit::Done);
        };
        let cause = format!("{} fails at the step \"{}\": {}", outcome.destination, failed.step, failed.detail);
        print_error(&cause, failed.hint.as_deref().unwrap_or_default());
        Ok(Exit::Failed)
    }
}
