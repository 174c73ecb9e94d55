//! Changing settings, from a file or one key at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::work::Work;
use crate::command::Command;
use crate::fault::Fault;
use crate::refusal::{Code, Refusal};
use crate::sender::Role;
use crate::settings::{self, MOST_SETTINGS_BYTES, SavedSettings, Settings, SettingsFile, Tenure};

/// Who is believed, who must agree, who may read, and what data goes where.
const ADMIN_KEYS: &[&str] = &[
    "competition.trusted",
    "competition.second_approval",
    "competition.public",
    "feed",
    "destination",
    "channel",
    "alerts.dead_man",
    "alerts.link",
];

pub(super) fn apply(work: &mut Work<'_>, file: &SettingsFile) -> Result<(), Refusal> {
    work.sender.require(Role::Admin, "apply a settings file")?;
    let (saved, file) = (&work.settings.saved, &file.settings.saved.document);
    let document = settings::merge(&saved.last_file, file, &saved.document);
    work.kept = settings::differences(file, &document);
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

fn is_within(key: &str, outer: &str) -> bool {
    key.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub(super) fn set_setting(work: &mut Work<'_>, command: &Command) -> Result<(), Refusal> {
    let key = command.text("key").unwrap_or_default();
    require_role_for(work, key)?;
    change(work, &key.split('.').collect::<Vec<_>>(), command.value("value"))
}

fn require_role_for(work: &Work<'_>, key: &str) -> Result<(), Refusal> {
    match ADMIN_KEYS.iter().find(|outer| is_within(key, outer)) {
        Some(outer) => work.sender.require(Role::Admin, &format!("change {outer}")),
        None => Ok(()),
    }
}

pub(super) fn change(work: &mut Work<'_>, steps: &[&str], value: &Value) -> Result<(), Refusal> {
    let mut saved = work.settings.saved.clone();
    settings::set(&mut saved.document, steps, value)?;
    for changed in settings::differences(&work.settings.saved.document, &saved.document) {
        require_role_for(work, &changed.key)?;
    }
    if saved.document.to_string().len() > MOST_SETTINGS_BYTES {
        return Err(Refusal::new(
            Code::TooLarge,
            "the settings would be larger than 1 MiB",
            "unset what is not in use",
        ));
    }
    let settings = read(work, saved)?;
    guard_pulls(work, &settings)?;
    adopt(work, settings)
}

/// It compares settings and not keys, since a key can hold a whole source. A pull decides where secrets are sent, and a
/// program runs with the server's rights, which no role has.
fn guard_pulls(work: &Work<'_>, settings: &Settings) -> Result<(), Refusal> {
    let old: BTreeMap<_, _> = work.settings.pulled_inputs().map(|pulled| (pulled.name(), pulled.pull)).collect();
    let new: BTreeMap<_, _> = settings.pulled_inputs().map(|pulled| (pulled.name(), pulled.pull)).collect();
    for (name, pull) in &new {
        if pull.program().is_some() && pull.program() != old.get(name).and_then(|old| old.program()) {
            let cause = format!("a command cannot add or alter the program of {name}");
            return Err(Refusal::new(Code::Forbidden, cause, "name it in the settings file, and run omnium apply"));
        }
    }
    let is_same = old.len() == new.len()
        && new.iter().all(|(name, pull)| old.get(name).is_some_and(|old| old.table == pull.table));
    if is_same { Ok(()) } else { work.sender.require(Role::Admin, "change a pull") }
}

fn read(work: &Work<'_>, saved: SavedSettings) -> Result<Settings, Refusal> {
    Ok(Settings::read(saved).and_then(|settings| settings.checked(work.check)).map_err(Fault::from)?)
}

fn adopt(work: &mut Work<'_>, mut settings: Settings) -> Result<(), Refusal> {
    if settings.code != work.settings.code {
        return Err(
            Fault::new("a competition's code cannot change", "apply a file with the new code to make another").into()
        );
    }
    for source in &settings.sources {
        let fresh = Tenure { order: source.order, epoch: work.signed.seq, declared: work.signed.time };
        let tenure = settings.saved.tenures.entry(source.code.clone()).or_insert(fresh);
        if tenure.order != source.order {
            *tenure = fresh;
        } else if !work.settings.knows(&source.code) {
            tenure.declared = fresh.declared;
        }
    }
    if !settings.resolves_like(&work.settings) {
        work.draft_everything()?;
    }
    work.settings = Arc::new(settings);
    Ok(())
}
