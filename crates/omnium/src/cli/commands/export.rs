//! `omnium export` prints the settings in force.

use clap::Args;

use crate::cli::{Context, Outcome};

#[derive(Args)]
pub(crate) struct Export {
    /// The competition's code
    competition: String,
}

impl Export {
    pub fn run(self, context: &Context) -> Outcome {
        let settings = context.open()?.settings(&self.competition)?;
        context.print(&settings.saved.document, |_| settings.to_toml())
    }
}
