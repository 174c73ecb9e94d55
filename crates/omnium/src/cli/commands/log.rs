//! `omnium log` prints who did what, and why.

use clap::Args;
use omnium_core::model::id::RecordRef;
use omnium_core::settings::SettingChange;
use omnium_engine::Paging;
use omnium_engine::queries::LogEntry;

use crate::cli::print::reply;
use crate::cli::{Context, Outcome};
use crate::plain_text::table::Table;
use crate::plain_text::{brief, plain, time};

/// How many changes of an entry are shown unless a record is named. An import's entry can hold thousands.
const MAX_CHANGES_PER_ENTRY: usize = 20;

#[derive(Args)]
pub(crate) struct Log {
    /// The competition's code
    competition: String,
    /// Only the entries that touched this record
    #[arg(value_name = "KIND/ID")]
    record: Option<String>,
    /// Only the entries after this log number
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
}

impl Log {
    pub fn run(self, context: &Context) -> Outcome {
        let record = self.record.as_deref().map(RecordRef::parse).transpose()?;
        let paging = Paging { after: self.after.map(|after| after.to_string()), ..Paging::ALL };
        let page = context.open()?.read(&self.competition, |txn| txn.log(record.as_ref(), &paging))?;
        let max_changes = if record.is_some() { usize::MAX } else { MAX_CHANGES_PER_ENTRY };
        context.print(&page, |page| match page.items.as_slice() {
            [] => "No entries.\n".to_owned(),
            entries => entries.iter().map(|logged| entry(logged, max_changes)).collect(),
        })
    }
}

fn entry(entry: &LogEntry, max_changes: usize) -> String {
    let LogEntry { seq, by, kind, reason, details, changes, .. } = entry;
    let members =
        details.as_object().into_iter().flatten().filter(|(name, _)| !["seen", "settings"].contains(&name.as_str()));
    let members: String = members.map(|(name, value)| format!(", {name} {}", brief(value))).collect();
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let settings: Vec<SettingChange> = serde_json::from_value(details["settings"].clone()).unwrap_or_default();
    let mut table = Table::default();
    for change in changes.iter().take(max_changes) {
        let values = format!("{} -> {}", brief(&change.old), brief(&change.new));
        table.add([change.record.to_string(), change.path.clone(), values, change.why.clone().unwrap_or_default()]);
    }
    let more = match changes.len().saturating_sub(max_changes) {
        0 => String::new(),
        more => format!("  and {more} more; name a record to see all of its changes\n"),
    };
    let heading = plain(&format!("{seq}  {}  {by}  {kind}{members}{reason}", time(entry.time)));
    format!("{heading}\n{}{}{more}", reply::settings(&settings), table.text("  "))
}
