//! `omnium status` prints how one competition is doing, or all of them.

use clap::Args;
use omnium_engine::Page;

use crate::cli::{Context, Exit, Outcome};
use crate::plain_text::status::status_text;

#[derive(Args)]
pub(crate) struct ShowStatus {
    /// The competition's code [default: all]
    competition: Option<String>,
    /// Exit with 1 unless all is well
    #[arg(long)]
    check: bool,
}

impl ShowStatus {
    pub fn run(self, context: &Context) -> Outcome {
        let engine = context.open()?;
        let is_well = match &self.competition {
            Some(competition) => {
                let status = engine.read(competition, |txn| txn.status())?;
                context.print(&status, status_text)?;
                status.ok
            }
            None => {
                let page = Page { items: engine.operations().statuses()?, next: None };
                let emptiness = engine.operations().empty_database_warning()?;
                context.print(&page, |page| {
                    if page.items.is_empty() {
                        return format!("No competitions: {}.\n", emptiness.as_deref().unwrap_or_default());
                    }
                    page.items.iter().map(status_text).collect::<Vec<_>>().join("\n")
                })?;
                emptiness.is_none() && page.items.iter().all(|status| status.ok)
            }
        };
        Ok(if self.check && !is_well { Exit::Failed } else { Exit::Done })
    }
}
