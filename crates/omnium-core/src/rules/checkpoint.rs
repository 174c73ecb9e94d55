//! Checkpoints keep the cost of a scorer's next action independent of the number of actions before it.
//!
//! The store holds a scored fixture's older actions outside its record state, with the fold up to there. It gives the
//! state back whole, except to a command that only adds actions at the end.

use std::sync::Arc;

use serde_json::Value;

use super::derive::FoldStart;
use super::resolve::Resolution;
use crate::model::field::BuiltinField;
use crate::model::id::{Kind, SourceCode};
use crate::model::record::Published;
use crate::settings::Settings;
use crate::sport::Action;
use crate::state::record_state::{ActionCheckpoint, RecordState};

/// The two lists of actions that a checkpoint truncates: that of `source`, and the published one.
fn action_lists<'a>(
    record_state: &'a mut RecordState,
    source: &SourceCode,
) -> impl Iterator<Item = &'a mut Vec<Value>> {
    let field = BuiltinField::Actions.into();
    let stated = record_state
        .sources
        .get_mut(source)
        .and_then(|source_values| source_values.fields.get_mut(&field))
        .map(|stated| &mut stated.0);
    let published =
        record_state.published.as_mut().and_then(|published| Arc::make_mut(published).fields.get_mut(&field));
    stated.into_iter().chain(published).filter_map(|list| Arc::make_mut(list).as_array_mut())
}

/// Whether nothing but the fold needs the older actions. A lock needs them, and a trusted source's confirmation could
/// lock the result at any moment.
fn can_truncate(settings: &Settings, record_state: &RecordState) -> bool {
    let field = BuiltinField::Actions.into();
    record_state.own_sources.is_none()
        && record_state.official_state.lock.is_none()
        && record_state.official_state.waiting.is_none()
        && !settings.compare.contains(&field)
        && !record_state.overrides.keys().any(|path| path.field == field)
        && !settings.trusted.iter().any(|source| {
            record_state
                .sources
                .get(source)
                .is_some_and(|source_values| source_values.with_siblings().any(|one| one.official))
        })
}

fn fold_start<'a>(settings: &'a Settings, source: &SourceCode, published: &Published) -> Option<FoldStart<'a>> {
    FoldStart::of(settings, source, &|field| published.get(field))?.ok()
}

impl ActionCheckpoint {
    /// Splits a record state into a truncated state, which has only its last action, and the older actions that this
    /// takes out. Returns `None` if the state is to be stored as it is.
    pub fn cut(settings: &Settings, record_state: &RecordState) -> Option<(RecordState, Vec<Value>)> {
        let published = record_state.published.as_deref()?;
        if record_state.scoring.devices.is_empty() {
            return None;
        }
        let (_, older) = published.rows(BuiltinField::Actions).split_last()?;
        if !can_truncate(settings, record_state) {
            return None;
        }
        let is_published = |source: &&SourceCode| {
            record_state.sources.get(*source).and_then(|source_values| source_values.get(&BuiltinField::Actions.into()))
                == Some(published.get(BuiltinField::Actions))
        };
        let source = match &record_state.checkpoint {
            Some(checkpoint) => &checkpoint.source,
            None => record_state.scoring.devices.keys().find(is_published)?,
        };
        let start = fold_start(settings, source, published)?;
        let mut play = start.play(record_state);
        play.apply_all(start.sport, older).ok()?;
        if !play.has_started() {
            return None;
        }
        let count = record_state.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.count) + older.len();
        let checkpoint = Self { source: source.clone(), count, basis: start.basis(), play };
        let mut truncated = RecordState { checkpoint: Some(Arc::new(checkpoint)), ..record_state.clone() };
        for list in action_lists(&mut truncated, source) {
            list.drain(..older.len());
        }
        Some((truncated, older.to_vec()))
    }

    /// Puts the `older` actions back into a truncated state.
    pub fn join(record_state: &mut RecordState, source: &SourceCode, older: &[Value]) {
        for list in action_lists(record_state, source) {
            list.splice(..0, older.iter().cloned());
        }
    }

    /// Puts the `older` actions back into the published record of a truncated state.
    pub fn join_published(published: &mut Published, older: Vec<Value>) {
        let list =
            published.fields.get_mut(&BuiltinField::Actions.into()).and_then(|list| Arc::make_mut(list).as_array_mut());
        if let Some(list) = list {
            list.splice(..0, older);
        }
    }

    /// Whether a truncated state is enough to add `actions`. The caller has checked that none is among the older ones.
    pub(crate) fn can_append(
        settings: &Settings,
        record_state: &RecordState,
        source: &SourceCode,
        actions: &[Value],
    ) -> bool {
        let (Some(checkpoint), Some(published)) = (&record_state.checkpoint, &record_state.published) else {
            return false;
        };
        let resolution = Resolution::of(settings, Kind::Fixture, record_state);
        let is_known =
            |new: &Value| published.rows(BuiltinField::Actions).iter().any(|old| Action(old).id() == Action(new).id());
        checkpoint.source == *source
            && resolution.winners.get(&BuiltinField::Actions.into()).is_some_and(|winner| winner.source == *source)
            && can_truncate(settings, record_state)
            && fold_start(settings, source, published).is_some_and(|start| start.basis() == checkpoint.basis)
            && !actions.iter().any(is_known)
    }
}
