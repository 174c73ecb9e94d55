//! `omnium test-channel` sends a test message to a channel.

use clap::Args;

use super::serve::DEFAULT_ADDRESS;
use crate::cli::print::print_error;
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
        let test = TestMessage::prepare(
            &context.open()?,
            &self.competition,
            &self.channel,
            &format!("http://{DEFAULT_ADDRESS}"),
        )?;
        let outcome = runtime()?.block_on(test.send());
        context.print(&outcome, |outcome| {
            if outcome.ok { format!("{} took a test message.\n", outcome.channel) } else { String::new() }
        })?;
        let Some((error, hint)) = outcome.error.zip(outcome.hint) else { return Ok(Exit::Done) };
        print_error(&format!("{} did not take a test message: {error}", outcome.channel), &hint);
        Ok(Exit::Failed)
    }
}
