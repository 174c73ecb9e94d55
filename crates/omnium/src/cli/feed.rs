//! `omnium feed`.

use clap::Args;
use omnium_core::feed::FeedFile;
use omnium_core::refusal::{Code, Refusal};

use super::{Context, Outcome, output};

#[derive(Args)]
pub(super) struct Feed {
    /// The competition's code
    competition: String,
    #[arg(help = format!("One of: {}", omnium_core::feed::NAMES.join(", ")))]
    file: String,
}

impl Feed {
    pub fn run(self, context: &Context) -> Outcome {
        let file = FeedFile::parse(&self.file).map_err(|fault| Refusal::of(Code::NotFound, fault))?;
        output::print(&context.open()?.read(&self.competition, |view| Ok(view.feed(&file)?))?)
    }
}
