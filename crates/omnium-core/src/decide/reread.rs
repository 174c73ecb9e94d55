//! `reread`. It changes no record: the store keeps the request for whoever pulls.

use super::work::Work;
use crate::command::Command;
use crate::refusal::Refusal;

pub(super) fn check(work: &mut Work<'_>, command: &Command) -> Result<(), Refusal> {
    let pulled = work.old_settings.pulled(command.text("source").unwrap_or_default())?;
    if let Some(label) = command.text("page") {
        pulled.page_named(&mut work.state, label, work.signed.time)??;
    }
    Ok(())
}
