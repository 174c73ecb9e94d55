//! What a write changed, or would, for people.

use omnium_core::base::text::counted;
use omnium_core::settings::SettingChange;
use omnium_engine::commands::Reply;
use omnium_engine::imports::{Run, RunStatus};
use omnium_engine::save::RecordChange;

use super::note;
use crate::plain_text::brief;
use crate::plain_text::table::Table;

const MAX_LINES: usize = 200;

fn and_more(count: usize) -> String {
    let more = count.saturating_sub(MAX_LINES);
    if more == 0 { String::new() } else { format!("  and {more} more; --json lists them all\n") }
}

pub(crate) fn changes(changes: &[RecordChange]) -> String {
    let mut table = Table::default();
    for RecordChange { record, path, old, new } in changes.iter().take(MAX_LINES) {
        table.add([record.to_string(), path.clone(), format!("{} -> {}", brief(old), brief(new))]);
    }
    table.text("  ") + &and_more(changes.len())
}

pub(crate) fn settings(changes: &[SettingChange]) -> String {
    let mut table = Table::default();
    for SettingChange { key, old, new } in changes {
        table.add([key.clone(), format!("{} -> {}", brief(old), brief(new))]);
    }
    table.text("  ")
}

/// A dry run has a list of files, even if it is empty.
pub(crate) fn dry_run_ending(files: &Option<Vec<String>>, destinations: &Option<Vec<String>>) -> String {
    let Some(files) = files else { return String::new() };
    let names: String = files.iter().take(MAX_LINES).map(|file| format!("  {file}\n")).collect();
    let touched = destinations.as_ref().filter(|codes| !codes.is_empty());
    let touched =
        touched.map(|codes| format!("It would touch {}: {}.\n", counted(codes.len(), "destination"), codes.join(", ")));
    format!(
        "Dry run: nothing was saved. {} would change.\n{names}{}{}",
        counted(files.len(), "file"),
        and_more(files.len()),
        touched.unwrap_or_default()
    )
}

pub(crate) fn held(competition: &str, run: &Run) -> String {
    match (run.held_because.as_ref().filter(|_| run.status == RunStatus::Held), run.id) {
        (None, _) => String::new(),
        (Some(why), None) if run.replay_of.is_some() => {
            format!("{}It would be held: {why}.\n", run.changes.as_deref().map(changes).unwrap_or_default())
        }
        (Some(why), None) => format!("It would be held: {why}.\n"),
        (Some(why), Some(id)) => format!(
            "Held, and nothing published: {why}.\nDecide with omnium approve-run {competition} {id}, or discard-run.\n"
        ),
    }
}

pub(crate) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
}

pub(crate) fn body(reply: &Reply) -> String {
    settings(&reply.settings) + &changes(&reply.changes) + &dry_run_ending(&reply.files, &reply.destinations)
}
