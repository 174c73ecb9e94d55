//! `omnium feed`.

use clap::Args;

use crate::cli::{Context, Outcome, print};

#[derive(Args)]
pub(crate) struct Feed {
    /// The competition's code
    competition: String,
    #[arg(help = format!("A file of a client's feed, or one of: {}", omnium_core::feed::NAMES.join(", ")))]
    file: String,
}

impl Feed {
    pub fn run(self, context: &Context) -> Outcome {
        print::print(&context.open()?.read(&self.competition, |txn| txn.feed(&txn.file(&self.file)?))?)
    }
}
