//! `omnium export`.

use clap::Args;

use super::{Context, Outcome};

#[derive(Args)]
pub(super) struct Export {
    /// The competition's code
    competition: String,
}

impl Export {
    pub fn run(self, context: &Context) -> Outcome {
        let settings = context.open()?.settings(&self.competition)?;
        context.print(&settings.saved.document, |_| settings.to_toml())
    }
}
