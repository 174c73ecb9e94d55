//! Keeps the cost of a scorer's next action apart from the number before it.
//!
//! The store holds a scored fixture's older actions outside its sheet, with the fold up to there. It gives the sheet
//! back whole, except to a command that only adds actions at the end.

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

fn lists<'a>(record_state: &'a mut RecordState, source: &SourceCode) -> impl Iterator<Item = &'a mut Vec<Value>> {
    let field = BuiltinField::Actions.into();
    let source_values = record_state
        .sources
        .get_mut(source)
        .and_then(|source_values| source_values.fields.get_mut(&field))
        .map(|stated| &mut stated.0);
    let published =
        record_state.published.as_mut().and_then(|published| Arc::make_mut(published).fields.get_mut(&field));
    source_values.into_iter().chain(published).filter_map(|list| Arc::make_mut(list).as_array_mut())
}

/// Whether nothing but the fold needs the older actions. A source's word could lock the result at any moment.
fn is_plain(settings: &Settings, record_state: &RecordState) -> bool {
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

fn start<'a>(settings: &'a Settings, source: &SourceCode, published: &Published) -> Option<FoldStart<'a>> {
    FoldStart::of(settings, source, &|field| published.get(field))?.ok()
}

impl ActionCheckpoint {
    /// The sheet with only its last action, and the actions that this takes out. `None` if it is to be stored as it is.
    pub fn cut(settings: &Settings, record_state: &RecordState) -> Option<(RecordState, Vec<Value>)> {
        let published = record_state.published.as_deref().filter(|_| !record_state.scoring.devices.is_empty())?;
        let (_, older) =
            published.rows(BuiltinField::Actions).split_last().filter(|_| is_plain(settings, record_state))?;
        let is_published = |source: &&SourceCode| {
            record_state.sources.get(*source).and_then(|source_values| source_values.get(&BuiltinField::Actions.into()))
                == Some(published.get(BuiltinField::Actions))
        };
        let source = record_state
            .checkpoint
            .as_ref()
            .map(|checkpoint| &checkpoint.source)
            .or_else(|| record_state.scoring.devices.keys().find(is_published))?;
        let start = start(settings, source, published)?;
        let mut play = start.play(record_state);
        play.take_all(start.sport, older).ok().filter(|_| play.has_started())?;
        let count = record_state.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.count) + older.len();
        let checkpoint = Self { source: source.clone(), count, basis: start.basis(), play };
        let mut short = RecordState { checkpoint: Some(Arc::new(checkpoint)), ..record_state.clone() };
        lists(&mut short, source).for_each(|list| drop(list.drain(..older.len())));
        Some((short, older.to_vec()))
    }

    /// Undoes [`Self::cut`].
    pub fn join(record_state: &mut RecordState, source: &SourceCode, older: &[Value]) {
        lists(record_state, source).for_each(|list| drop(list.splice(..0, older.iter().cloned())));
    }

    pub fn join_published(published: &mut Published, older: Vec<Value>) {
        let list =
            published.fields.get_mut(&BuiltinField::Actions.into()).and_then(|list| Arc::make_mut(list).as_array_mut());
        list.into_iter().zip([older]).for_each(|(list, older)| drop(list.splice(..0, older)));
    }

    /// Whether a short sheet will do to add `actions`, none of which is among the older ones.
    pub(crate) fn takes(
        settings: &Settings,
        record_state: &RecordState,
        source: &SourceCode,
        actions: &[Value],
    ) -> bool {
        let (Some(checkpoint), Some(published)) = (&record_state.checkpoint, &record_state.published) else {
            return false;
        };
        let resolution = Resolution::of(settings, Kind::Fixture, record_state);
        let is_held =
            |new: &Value| published.rows(BuiltinField::Actions).iter().any(|old| Action(old).id() == Action(new).id());
        checkpoint.source == *source
            && resolution.winners.get(&BuiltinField::Actions.into()).is_some_and(|winner| winner.source == *source)
            && is_plain(settings, record_state)
            && start(settings, source, published).is_some_and(|start| start.basis() == checkpoint.basis)
            && !actions.iter().any(is_held)
    }
}
