//! `omnium feed` prints one feed file.

use clap::Args;
use omnium_core::settings::file_name::NAMES;

use crate::cli::{Context, Outcome, print};

#[derive(Args)]
pub(crate) struct Feed {
    /// The competition's code
    competition: String,
    #[arg(help = format!("A file of a client's feed, or one of: {}", NAMES.join(", ")))]
    file: String,
}

impl Feed {
    pub fn run(self, context: &Context) -> Outcome {
        print::print(&context.open()?.read(&self.competition, |txn| txn.feed(&txn.file(&self.file)?))?)
    }
}
