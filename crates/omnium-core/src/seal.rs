//! Keeps the cost of a scorer's next action apart from the number before it.
//!
//! The store holds a scored fixture's older actions outside its sheet, with the fold up to there. It gives the sheet
//! back whole, except to a command that only adds actions at the end.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::derive::FoldStart;
use crate::digest::Digest;
use crate::field::BuiltinField;
use crate::id::SourceCode;
use crate::record::Published;
use crate::resolve::Resolution;
use crate::settings::Settings;
use crate::sheet::RecordState;
use crate::sport::{Action, Play};

/// Says that a source's list of actions, and the published one, lack their first `count`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionCheckpoint {
    pub source: SourceCode,
    pub count: usize,
    basis: Digest,
    pub(crate) play: Play,
}

fn lists<'a>(sheet: &'a mut RecordState, source: &SourceCode) -> impl Iterator<Item = &'a mut Vec<Value>> {
    let field = BuiltinField::Actions.into();
    let said = sheet.sources.get_mut(source).and_then(|said| said.fields.get_mut(&field)).map(|stated| &mut stated.0);
    let published = sheet.published.as_mut().and_then(|published| Arc::make_mut(published).fields.get_mut(&field));
    said.into_iter().chain(published).filter_map(|list| Arc::make_mut(list).as_array_mut())
}

/// Whether nothing but the fold needs the older actions. A source's word could lock the result at any moment.
fn is_plain(settings: &Settings, sheet: &RecordState) -> bool {
    let field = BuiltinField::Actions.into();
    sheet.as_said.is_none()
        && sheet.standing.lock.is_none()
        && sheet.standing.waiting.is_none()
        && !settings.compare.contains(&field)
        && !sheet.overrides.keys().any(|path| path.field == field)
        && !settings
            .trusted
            .iter()
            .any(|source| sheet.sources.get(source).is_some_and(|said| said.with_siblings().any(|one| one.official)))
}

fn start<'a>(settings: &'a Settings, source: &SourceCode, published: &Published) -> Option<FoldStart<'a>> {
    FoldStart::of(settings, source, &|field| published.get(field))?.ok()
}

impl ActionCheckpoint {
    /// The sheet with only its last action, and the actions that this takes out. `None` if it is to be stored as it is.
    pub fn cut(settings: &Settings, sheet: &RecordState) -> Option<(RecordState, Vec<Value>)> {
        let published = sheet.published.as_deref().filter(|_| !sheet.scoring.devices.is_empty())?;
        let (_, older) = published.rows(BuiltinField::Actions).split_last().filter(|_| is_plain(settings, sheet))?;
        let is_published = |source: &&SourceCode| {
            sheet.sources.get(*source).and_then(|said| said.get(&BuiltinField::Actions.into()))
                == Some(published.get(BuiltinField::Actions))
        };
        let source =
            sheet.seal.as_ref().map(|seal| &seal.source).or_else(|| sheet.scoring.devices.keys().find(is_published))?;
        let start = start(settings, source, published)?;
        let mut play = start.play(sheet);
        play.take_all(start.sport, older).ok().filter(|_| play.has_started())?;
        let count = sheet.seal.as_ref().map_or(0, |seal| seal.count) + older.len();
        let seal = Self { source: source.clone(), count, basis: start.basis(), play };
        let mut short = RecordState { seal: Some(Arc::new(seal)), ..sheet.clone() };
        lists(&mut short, source).for_each(|list| drop(list.drain(..older.len())));
        Some((short, older.to_vec()))
    }

    /// Undoes [`Self::cut`].
    pub fn join(sheet: &mut RecordState, source: &SourceCode, older: &[Value]) {
        lists(sheet, source).for_each(|list| drop(list.splice(..0, older.iter().cloned())));
    }

    pub fn join_published(published: &mut Published, older: Vec<Value>) {
        let list =
            published.fields.get_mut(&BuiltinField::Actions.into()).and_then(|list| Arc::make_mut(list).as_array_mut());
        list.into_iter().zip([older]).for_each(|(list, older)| drop(list.splice(..0, older)));
    }

    /// Whether a short sheet will do to add `actions`, none of which is among the older ones.
    pub(crate) fn takes(settings: &Settings, sheet: &RecordState, source: &SourceCode, actions: &[Value]) -> bool {
        let (Some(seal), Some(published)) = (&sheet.seal, &sheet.published) else { return false };
        let resolution = Resolution::of(settings, crate::id::Kind::Fixture, sheet);
        let is_held =
            |new: &Value| published.rows(BuiltinField::Actions).iter().any(|old| Action(old).id() == Action(new).id());
        seal.source == *source
            && resolution.winners.get(&BuiltinField::Actions.into()).is_some_and(|winner| winner.source == *source)
            && is_plain(settings, sheet)
            && start(settings, source, published).is_some_and(|start| start.basis() == seal.basis)
            && !actions.iter().any(is_held)
    }
}
