//! The commands that change which claim wins: `set_priority`, `take_over`, `switch_back` and `reset_order`.

use std::sync::Arc;

use serde_json::Value;

use super::args::SetPriority;
use super::settings;
use crate::base::error::InputError;
use crate::decide::draft::{DecisionDraft, wrong_state};
use crate::model::alert::AlertChange;
use crate::model::field::{BuiltinGroup, Group};
use crate::model::id::{Kind, RecordRef, SourceCode};
use crate::model::parse;
use crate::model::refusal::Refusal;
use crate::settings::priority_lists;
use crate::state::record_state::TakeOver;

/// Parses the name of a group, and refuses one that records of `kind` do not have.
fn group_of(kind: Kind, name: &str) -> Result<Group, InputError> {
    let group = Group::read(name)?;
    if group.applies_to(kind) {
        return Ok(group);
    }
    let valid: Vec<&str> = BuiltinGroup::ALL
        .iter()
        .filter(|group| Group::from(**group).applies_to(kind))
        .map(|group| group.name())
        .collect();
    Err(InputError::new(format!("a {kind} has no group {group}"), format!("use one of: {}", valid.join(", "))))
}

fn read_groups(names: Option<&[String]>, kind: Kind) -> Result<Option<Vec<Group>>, InputError> {
    match names {
        Some([]) => Err(InputError::new("groups is empty", "name a group, such as result")),
        names => names.map(|names| names.iter().map(|name| group_of(kind, name)).collect()).transpose(),
    }
}

/// Sets or unsets a group's priority list. A record's own list goes into its state, and any other into the settings.
pub(crate) fn set_priority(
    draft: &mut DecisionDraft<'_>,
    record: Option<RecordRef>,
    args: &SetPriority,
) -> Result<(), Refusal> {
    let name = args.group.as_str();
    let settings = draft.settings.clone();
    let list = args.sources.as_ref().map(|names| priority_lists::read_list(names, &settings.sources)).transpose();
    let list = list.map_err(|error| error.about("sources"))?;
    match (record, args.sport.as_deref()) {
        (Some(_), Some(_)) => {
            Err(InputError::new("the command names both a sport and a record", "give one, or neither").into())
        }
        (Some(record), None) => {
            let group = group_of(record.kind, name)?;
            let aliases = draft.existing(&record)?.aliases.clone();
            let ids = aliases.into_iter().map(|id| RecordRef::new(record.kind, id));
            let ids: Vec<RecordRef> = ids.chain([record.clone()]).collect();
            for entry in list.iter().flatten().filter(|entry| entry.input().is_some()) {
                draft.split_siblings(&ids, settings.source(entry.source().as_str())?)?;
            }
            let lists = &mut draft.record_draft(&record)?.record_state.lists;
            match list {
                Some(list) => lists.insert(group, list),
                None => lists.remove(&group),
            };
            Ok(())
        }
        (None, sport) => {
            let group = Group::read(name)?.to_string();
            let key = if Group::read(&group).is_ok() { &group } else { name };
            let sport = sport.map(parse::sport).transpose().map_err(|error| error.about("sport"))?;
            let key_path: Vec<&str> = ["priority"].into_iter().chain(sport.as_deref()).chain([key]).collect();
            let list = list.map_or(Value::Null, |list| list.iter().map(SourceCode::as_str).collect());
            settings::change(draft, &key_path, &list)
        }
    }
}

pub(crate) fn take_over(
    draft: &mut DecisionDraft<'_>,
    record: &RecordRef,
    source: &str,
    groups: Option<&[String]>,
) -> Result<(), Refusal> {
    let source = match source {
        SourceCode::DERIVED => SourceCode::derived(),
        name => draft.settings.source(name)?.code.clone(),
    };
    let groups: Vec<Group> = match read_groups(groups, record.kind)? {
        Some(groups) => groups,
        None => ["play", "result"].iter().map(|name| group_of(record.kind, name)).collect::<Result<_, _>>()?,
    };
    draft.existing(record)?;
    let taken = TakeOver { source, signed: draft.signed.clone() };
    draft.record_draft(record)?.record_state.taken_over.extend(groups.into_iter().map(|group| (group, taken.clone())));
    Ok(())
}

pub(crate) fn switch_back(
    draft: &mut DecisionDraft<'_>,
    record: &RecordRef,
    groups: Option<&[String]>,
) -> Result<(), Refusal> {
    let groups = read_groups(groups, record.kind)?;
    let is_selected = |group: &Group| groups.as_ref().is_none_or(|groups| groups.contains(group));
    if !draft.existing(record)?.taken_over.keys().any(is_selected) {
        return Err(wrong_state(
            format!("no source has taken over those groups of {record}"),
            "why shows who holds each field",
        ));
    }
    let now = draft.signed.time;
    let record_state = &mut draft.record_draft(record)?.record_state;
    record_state.taken_over.retain(|group, _| !is_selected(group));
    record_state.switched_back = Some(now);
    Ok(())
}

/// Starts a new epoch for a source, so that its next claims outrank all its earlier ones, whatever their numbers. This
/// ends its inputs' `stale` alerts.
pub(crate) fn reset_order(draft: &mut DecisionDraft<'_>, source: &str) -> Result<(), Refusal> {
    let source = draft.settings.source(source)?.clone();
    if let Some(source_epoch) = Arc::make_mut(&mut draft.settings).saved.source_epochs.get_mut(&source.code) {
        source_epoch.epoch = draft.signed.seq;
    }
    let subjects = source.inputs.iter().map(|input| format!("source/{}", source.name_with(&input.code)));
    draft.alerts.extend(subjects.map(|subject| AlertChange { subject, cause: "stale".to_owned(), alert: None }));
    Ok(())
}
