//! `omnium test-channel`.

use clap::Args;

use super::output::complain;
use super::serve::DEFAULT_ADDRESS;
use super::{Context, Exit, Outcome, runtime};
use crate::notifying::TestMessage;

#[derive(Args)]
pub(super) struct TestChannel {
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
