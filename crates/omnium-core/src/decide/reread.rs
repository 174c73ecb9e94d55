//! `reread` and `dismiss_rejected`. They are about an input, and change no record.

use super::work::DecisionDraft;
use crate::command::Command;
use crate::refusal::Refusal;

/// The store keeps the request for whoever pulls.
pub(super) fn check(work: &mut DecisionDraft<'_>, command: &Command) -> Result<(), Refusal> {
    let pulled = work.old_settings.pulled(command.text("source").unwrap_or_default())?;
    if let Some(label) = command.text("page") {
        pulled.page_named(&mut work.state, label, work.signed.time)??;
    }
    Ok(())
}

/// The store ends the input's alerts.
pub(super) fn dismiss_rejected(work: &DecisionDraft<'_>, command: &Command) -> Result<(), Refusal> {
    let (source, input) = command.speaks_for();
    work.settings.source(source)?.input(input)?;
    Ok(())
}
