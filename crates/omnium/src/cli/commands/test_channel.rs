//! `omnium test-channel`.

use clap::Args;

use super::serve::DEFAULT_ADDRESS;
use crate::cli::print::complain;
use crate::cli::{Context, Exit, Outcome, runtime};
use crate::workers::alerts::TestMessage;

#[derive(Args)]
pub(crate) struct TestChannel {
    /// The competition's code
    competition: String,
    /// The channel's code
    channel: String,
}

impl TestChannel {
    pub fn run(self, context: &Context) -> Outcome {
        let test =
            TestMessage::of(&context.open()?, &self.competition, &self.channel, &format!("http://{DEFAULT_ADDRESS}"))?;
        let trial = runtime()?.block_on(test.send());
        context.print(&trial, |trial| {
            if trial.ok { format!("{} took a test message.\n", trial.channel) } else { String::new() }
        })?;
        let Some((error, hint)) = trial.error.zip(trial.hint) else { return Ok(Exit::Done) };
        complain(&format!("{} did not take a test message: {error}", trial.channel), &hint);
        Ok(Exit::Failed)
    }
}
