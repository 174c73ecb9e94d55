//! `reread` and `dismiss_rejected`. They are about an input, and change no record.

use super::Command;
use crate::decide::draft::DecisionDraft;
use crate::model::refusal::Refusal;

/// The store keeps the request for whoever pulls.
pub(crate) fn check(draft: &mut DecisionDraft<'_>, command: &Command) -> Result<(), Refusal> {
    let pulled = draft.old_settings.pulled(command.text("source").unwrap_or_default())?;
    if let Some(label) = command.text("page") {
        pulled.page_named(&mut draft.state, label, draft.signed.time)??;
    }
    Ok(())
}

/// The store ends the input's alerts.
pub(crate) fn dismiss_rejected(draft: &DecisionDraft<'_>, command: &Command) -> Result<(), Refusal> {
    let (source, input) = command.speaks_for();
    draft.settings.source(source)?.input(input)?;
    Ok(())
}
