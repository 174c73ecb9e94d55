//! `omnium feed`.

use clap::Args;

use super::{Context, Outcome, output};

#[derive(Args)]
pub(super) struct Feed {
    /// The competition's code
    competition: String,
    #[arg(help = format!("A file of a client's feed, or one of: {}", omnium_core::feed::NAMES.join(", ")))]
    file: String,
}

impl Feed {
    pub fn run(self, context: &Context) -> Outcome {
        output::print(&context.open()?.read(&self.competition, |txn| txn.feed(&txn.file(&self.file)?))?)
    }
}
