//! Prints the desk's lists: `omnium alerts`, `overrides`, `approvals`, `runs`, `review`, `report-cards` and
//! `destinations`.

use clap::{Args, Subcommand};
use omnium_core::model::refusal::Refusal;
use omnium_engine::publishing::FileState;
use omnium_engine::{Page, Paging, ReadTxn};

use crate::cli::print::reply;
use crate::cli::{Context, Outcome};
use crate::plain_text::table::Table;
use crate::plain_text::table_row::TableRow;

#[derive(Subcommand)]
pub(crate) enum List {
    /// List the open alerts
    Alerts(Of),
    /// List the open overrides, beside what the sources say
    Overrides(Of),
    /// List what waits for a second person
    Approvals(Of),
    /// List the runs, or one run's rejected rows
    Runs {
        #[command(flatten)]
        of: Of,
        /// List the rejected rows of this run
        #[arg(value_parser = clap::value_parser!(i64).range(1..))]
        run: Option<i64>,
        /// List all of its rows, with the numbers that replay-run takes
        #[arg(long, requires = "run")]
        rows: bool,
        /// Show what it would change, if it is held
        #[arg(long, requires = "run", conflicts_with = "rows")]
        diff: bool,
    },
    /// List the keys that wait for a link, and the placeholders
    Review(Of),
    /// List how often each source had the official result, and how late
    ReportCards {
        #[command(flatten)]
        of: Of,
        /// Only the results of this sport
        #[arg(long)]
        sport: Option<String>,
    },
    /// List the destinations and how far behind each is, or what one of them holds
    Destinations {
        #[command(flatten)]
        of: Of,
        /// List this destination's files, each with the version that it holds
        destination: Option<String>,
        /// List only its dead letters
        #[arg(long, requires = "destination")]
        dead: bool,
    },
}

#[derive(Args)]
pub(crate) struct Of {
    /// The competition's code
    competition: String,
}

impl List {
    pub fn run(self, context: &Context) -> Outcome {
        let all = &Paging::ALL;
        match self {
            Self::Alerts(of) => of.print(context, |txn| txn.alerts(all)),
            Self::Overrides(of) => of.print(context, |txn| Ok(txn.overrides(all)?)),
            Self::Approvals(of) => of.print(context, |txn| Ok(txn.approvals(all)?)),
            Self::ReportCards { of, sport } => of.print(context, |txn| txn.report_cards(sport.as_deref(), all)),
            Self::Review(of) => of.print(context, |txn| Ok(txn.review(all)?)),
            Self::Runs { of, run: Some(run), rows: true, .. } => of.print(context, |txn| txn.run_rows(run, all)),
            Self::Runs { of, run: Some(run), diff: true, .. } => {
                let run = context.open()?.read(&of.competition, |txn| txn.run(run))?;
                context.print(&run, |run| {
                    run.changes.as_deref().map_or(format!("It is {}, not held.\n", run.status), reply::changes)
                        + &reply::held(&of.competition, run)
                })
            }
            Self::Runs { of, run: None, .. } => of.print(context, |txn| txn.runs(all)),
            Self::Runs { of, run: Some(run), .. } => of.print(context, |txn| txn.rejected_rows(run, all)),
            Self::Destinations { of, destination: None, .. } => of.print(context, |txn| Ok(txn.destinations(all)?)),
            Self::Destinations { of, destination: Some(code), dead } => {
                of.print(context, |txn| txn.file_deliveries(&code, dead.then_some(FileState::Dead), all))
            }
        }
    }
}

impl Of {
    fn print<T: TableRow>(
        &self,
        context: &Context,
        read: impl FnOnce(&mut ReadTxn<'_>) -> Result<Page<T>, Refusal>,
    ) -> Outcome {
        context.print(&context.open()?.read(&self.competition, read)?, |page| {
            let mut table = Table::with_header(T::COLUMNS);
            for item in &page.items {
                table.add(item.cells());
            }
            table.text_or(&format!("No {}.", T::NAME))
        })
    }
}
