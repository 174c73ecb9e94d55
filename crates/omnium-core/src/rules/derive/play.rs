//! Where the fold of a fixture's actions starts from.

use serde_json::Value;

use crate::base::digest::Digest;
use crate::base::error::InputError;
use crate::model::field::BuiltinField;
use crate::model::id::SourceCode;
use crate::settings::Settings;
use crate::sport::{Lineup, Play, Sport};
use crate::state::record_state::RecordState;

pub(crate) struct FoldStart<'a> {
    pub sport: &'a Sport,
    /// Before any action.
    fresh: Play,
}

impl<'a> FoldStart<'a> {
    /// For the actions of `source`. `None` for a sport without rules.
    pub fn of<'v>(
        settings: &'a Settings,
        source: &SourceCode,
        fixture: &dyn Fn(BuiltinField) -> &'v Value,
    ) -> Option<Result<Self, InputError>> {
        let sport = settings.sports.get(fixture(BuiltinField::Sport).as_str()?)?;
        let has_own_keys = settings.source(source.as_str()).is_ok_and(|source| source.own_keys);
        let lineup = Lineup::of(fixture(BuiltinField::Sides));
        let lineup = if has_own_keys { lineup.without_members() } else { lineup };
        let choice = sport.choice(&|field| if field == BuiltinField::Result { &Value::Null } else { fixture(field) });
        Some(choice.map(|choice| Self { sport, fresh: Play::new(sport, choice, lineup) }))
    }

    /// All that a stored fold rests on.
    pub fn basis(&self) -> Digest {
        Digest::of(&(env!("CARGO_PKG_VERSION"), self.sport, &self.fresh))
    }

    /// The fold up to the first action that the sheet holds.
    pub fn play(&self, record_state: &RecordState) -> Play {
        record_state.checkpoint.as_ref().map_or(&self.fresh, |checkpoint| &checkpoint.play).clone()
    }
}
