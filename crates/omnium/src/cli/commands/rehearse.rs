//! `omnium rehearse` plays a day again into a scratch database, and reports what would have been different.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::civil::Date;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_engine::Engine;
use omnium_engine::operations::Site;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::apply;
use super::demo::scratch_database;
use crate::blocking::blocking;
use crate::cli::print::rehearsal_report::for_people;
use crate::cli::print::reply;
use crate::cli::{Context, Outcome, cannot_start};
use crate::plain_text::time;
use crate::rehearsal::{PriorityLists, Rehearsal, Report, Script};
use crate::stage_clock::StageClock;
use crate::{cli, demo};

#[derive(Args)]
pub(crate) struct Rehearse {
    /// The competition whose day is played [default: a made-up one, which needs no database]
    competition: Option<String>,
    /// The day on which things were sent, in the competition's time zone [default: the last]
    #[arg(long, value_name = "YYYY-MM-DD")]
    day: Option<Date>,
    /// How many times faster than it happened, or max
    #[arg(long, default_value = "60", value_parser = speed)]
    speed: Speed,
    /// Play under this list, such as 'result=derived,agency,*' or 'hockey.result=agency,*'; it can be given again
    #[arg(long, value_name = "GROUP=SOURCES")]
    priority: Vec<String>,
    /// Play under the [priority] lists of this settings file
    #[arg(long, value_name = "FILE")]
    priority_from: Option<String>,
    /// Keep the scratch database, at this new path or postgres:// URL
    #[arg(long, value_name = "DB")]
    into: Option<String>,
}

/// How many times faster than real time to play. `None` is as fast as possible.
#[derive(Clone, Copy)]
struct Speed(Option<f64>);

fn speed(text: &str) -> Result<Speed, &'static str> {
    match text.trim_end_matches('x').parse() {
        Ok(times) if (0.1..=1e6).contains(&times) => Ok(Speed(Some(times))),
        _ if text.eq_ignore_ascii_case("max") => Ok(Speed(None)),
        _ => Err("give a number from 0.1 to 1000000, or max"),
    }
}

/// Opens or creates the database to play into, and refuses one that holds anything.
fn open_scratch(db: &str, clock: &StageClock) -> Result<Arc<Engine>, Refusal> {
    // An existing database is opened without `create`, so that it is not migrated only to be refused.
    let open = |create| cli::open_with(db, create, Some(Site::REHEARSAL.to_owned()), clock.for_engine());
    let engine = open(false).or_else(|refusal| if refusal.code == Code::NotFound { open(true) } else { Err(refusal) });
    let engine = engine.map_err(|refusal| Refusal {
        hint: refusal.hint.replace("--db or OMNIUM_DB", "--into").replace("--db", "--into"),
        ..refusal
    })?;
    if !engine.competitions()?.is_empty() || !engine.operations().site()?.adopted {
        let hint = "a rehearsal never overwrites: give --into a new path or database";
        return Err(Refusal::new(Code::WrongState, "the database named by --into holds something already", hint));
    }
    Ok(engine)
}

impl Rehearse {
    pub fn run(self, context: &Context) -> Outcome {
        let mut lists = PriorityLists::default();
        for list in &self.priority {
            lists.add(list)?;
        }
        let file = self.priority_from.as_deref().map(apply::read_settings).transpose()?;
        lists.whole = file.map(|file| file.settings.saved.document.get("priority").cloned().unwrap_or(json!({})));
        let (_folder, scratch) = scratch_database()?;
        let (_demo_folder, demo_db) = scratch_database()?;
        let (original, competition) = match self.competition {
            Some(competition) => (cli::open(&context.db, false)?, competition),
            None => {
                let clock = StageClock::default();
                let engine = open_scratch(&demo_db, &clock)?;
                demo::record(&engine, &clock)?;
                (engine, demo::COMPETITION.to_owned())
            }
        };
        reply::warn(&original.read(&competition, |txn| lists.check(txn))?);
        let script = Script::read(&original, &competition, self.day)?;
        let clock = StageClock::default();
        let scratch = open_scratch(self.into.as_ref().unwrap_or(&scratch), &clock)?;
        let is_cancelled = Arc::default();
        let rehearsal = Rehearsal { original, scratch, clock, competition, speed: self.speed.0, lists, is_cancelled };
        context.print(&play(rehearsal, script)?, for_people)
    }
}

/// Plays the rehearsal, with a progress bar. SIGINT or SIGTERM ends it early, with a report.
fn play(rehearsal: Rehearsal, script: Script) -> Result<Report, Refusal> {
    tokio::runtime::Runtime::new().map_err(cannot_start)?.block_on(async {
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let mut signals = signal(kind).map_err(cannot_start)?;
            let is_cancelled = rehearsal.is_cancelled.clone();
            tokio::spawn(async move { is_cancelled.store(signals.recv().await.is_some(), Ordering::Relaxed) });
        }
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed:>3} {wide_msg}");
        let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        blocking(move || {
            let report = rehearsal.play(&script, |done, total, now| {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
                bar.set_message(time(now));
            });
            bar.finish_and_clear();
            report
        })
        .await
    })
}
