//! `switch_off`, `switch_on` and `resend`. They change no record: the store keeps what they order for whoever sends.

use super::{Command, CommandType};
use crate::base::error::InputError;
use crate::base::text::quote;
use crate::decide::draft::DecisionDraft;
use crate::model::refusal::{Code, Refusal};
use crate::settings::file_pattern::Pattern;

pub(crate) fn check(draft: &DecisionDraft<'_>, command: &Command) -> Result<(), Refusal> {
    let destination = draft.settings.destination(command.destination().unwrap_or_default());
    let destination = destination.map_err(|fault| Refusal::of(Code::NotFound, fault))?;
    if command.kind == CommandType::SwitchOff && command.reason().is_none() {
        return Err(InputError::new("switch_off needs a reason", "say why, for whoever finds it switched off").into());
    }
    for text in command.texts("files").unwrap_or_default() {
        let pattern = Pattern::parse(&text, &draft.settings.feeds)?;
        if !destination.files.iter().any(|taken| taken.meets(&pattern)) {
            let taken: Vec<&str> = destination.files.iter().map(Pattern::as_str).collect();
            let cause = format!("{} does not take {}", destination.code, quote(&text));
            return Err(InputError::new(cause, format!("it takes: {}", taken.join(", "))).into());
        }
    }
    Ok(())
}
