//! Changing settings, from a file or one key at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::work::DecisionDraft;
use crate::command::Command;
use crate::fault::InputError;
use crate::id::RecordRef;
use crate::refusal::{Code, Refusal};
use crate::sender::{Role, Sender};
use crate::settings::{self, MOST_SETTINGS_BYTES, SavedSettings, Settings, SettingsFile, Source, SourceEpoch};
use crate::text::shorten;

pub(super) fn apply(work: &mut DecisionDraft<'_>, file: &SettingsFile) -> Result<(), Refusal> {
    work.sender.require(Role::Admin, "apply a settings file")?;
    let (saved, file) = (&work.settings.saved, &file.settings.saved.document);
    let document = settings::merge(&saved.last_file, file, &saved.document);
    work.kept_settings = settings::differences(file, &document);
    guard_server_resources(work, &document)?;
    let saved = SavedSettings { document, last_file: file.clone(), tenures: saved.tenures.clone() };
    read(work, saved).and_then(|settings| adopt(work, settings)).map_err(|refusal| match refusal.code {
        Code::Invalid => Refusal::new(
            Code::WrongState,
            format!("the file does not fit with a setting that was changed live: {}", refusal.cause),
            "change or unset that setting first, or give it a new value in the file",
        ),
        _ => refusal,
    })
}

pub(super) fn set_setting(work: &mut DecisionDraft<'_>, command: &Command) -> Result<(), Refusal> {
    let key = command.text("key").unwrap_or_default();
    let steps: Vec<&str> = key.split('.').collect();
    work.sender.require(work.settings.least_role_to_name(&steps), &format!("change {}", shorten(key, 200)))?;
    change(work, &steps, command.value("value"))
}

pub(super) fn change(work: &mut DecisionDraft<'_>, steps: &[&str], value: &Value) -> Result<(), Refusal> {
    let mut saved = work.settings.saved.clone();
    settings::set(&mut saved.document, steps, value)?;
    if let Some((role, key)) = work.settings.least_role_to_become(&saved.document) {
        work.sender.require(role, &format!("change {}", shorten(&key.to_string(), 200)))?;
    }
    guard_server_resources(work, &saved.document)?;

    if saved.document.to_string().len() > MOST_SETTINGS_BYTES {
        return Err(Refusal::new(
            Code::TooLarge,
            "the settings would be larger than 1 MiB",
            "unset what is not in use",
        ));
    }
    let settings = read(work, saved)?;
    guard_programs(work, &settings)?;
    adopt(work, settings)
}

/// Whoever can name a secret can have it sent to them, and whoever can name a folder can overwrite another
/// competition's files. So a role for one competition may only use those that its settings name already.
fn guard_server_resources(work: &DecisionDraft<'_>, document: &Value) -> Result<(), Refusal> {
    let Sender::Person { name, is_global: false, .. } = work.sender else { return Ok(()) };
    let allowed = settings::server_resources(&work.settings.saved.document);
    if settings::server_resources(document).iter().all(|resource| allowed.contains(resource)) {
        return Ok(());
    }
    let cause = format!(
        "{name}'s role is for this competition alone, and cannot name a new secret, folder or program of the server"
    );
    Err(Refusal::new(Code::Forbidden, cause, "it takes the role admin for all competitions"))
}

/// A program runs with the server's rights, which no role has.
fn guard_programs(work: &DecisionDraft<'_>, settings: &Settings) -> Result<(), Refusal> {
    let old: BTreeMap<_, _> = work.settings.pulled_inputs().map(|pulled| (pulled.name(), pulled.pull)).collect();
    let new: BTreeMap<_, _> = settings.pulled_inputs().map(|pulled| (pulled.name(), pulled.pull)).collect();
    for (name, pull) in &new {
        if pull.program().is_some() && pull.program() != old.get(name).and_then(|old| old.program()) {
            let cause = format!("a command cannot add or alter the program of {name}");
            return Err(Refusal::new(Code::Forbidden, cause, "name it in the settings file, and run omnium apply"));
        }
    }
    Ok(())
}

fn read(work: &DecisionDraft<'_>, saved: SavedSettings) -> Result<Settings, Refusal> {
    Ok(Settings::read(saved).and_then(|settings| settings.checked(work.check)).map_err(InputError::from)?)
}

fn adopt(work: &mut DecisionDraft<'_>, mut settings: Settings) -> Result<(), Refusal> {
    if settings.code != work.settings.code {
        return Err(InputError::new(
            "a competition's code cannot change",
            "apply a file with the new code to make another",
        )
        .into());
    }
    for source in &settings.sources {
        let fresh = SourceEpoch { order: source.order, epoch: work.signed.seq, declared: work.signed.time };
        let tenure = settings.saved.tenures.entry(source.code.clone()).or_insert(fresh);
        if tenure.order != source.order {
            *tenure = fresh;
        } else if !work.settings.knows(&source.code) {
            tenure.declared = fresh.declared;
        }
    }
    let settings = Arc::new(settings);
    let old = std::mem::replace(&mut work.settings, settings.clone());
    let inputs_of = |source: &Source| source.inputs.iter().map(|input| input.code.clone()).collect::<BTreeSet<_>>();
    let has_other_inputs =
        |source: &&Source| old.source(source.code.as_str()).map(inputs_of).ok() != Some(inputs_of(source));
    let changed: Vec<&Source> = settings.sources.iter().filter(has_other_inputs).collect();
    if !settings.resolves_like(&old) || !changed.is_empty() {
        work.draft_everything()?;
    }
    let drafted: Vec<RecordRef> = work.record_drafts.keys().cloned().collect();
    for source in changed {
        work.review_inputs(&drafted, source)?;
    }
    for source in settings.sources.iter().filter(|source| settings.lists_inputs_of(&source.code)) {
        work.split_siblings(&drafted, source)?;
    }
    Ok(())
}
