//! When a trusted source's word makes a result official, or corrects one.

use serde_json::Value;

use super::{Deed, versioned};
use crate::digest::Digest;
use crate::field::{Field, Known, Status};
use crate::id::{Kind, SourceCode};
use crate::resolve::Resolution;
use crate::settings::Settings;
use crate::sheet::Sheet;
use crate::{compare, list};

/// The field that a source's `official` belongs to.
fn vouched_field(kind: Kind) -> Field {
    if kind == Kind::Event { Known::Medals.into() } else { Known::Result.into() }
}

/// A fingerprint of the result that the source holds, whatever the order of its rows.
pub(super) fn held_by(kind: Kind, sheet: &Sheet, source: &SourceCode) -> Option<Digest> {
    let field = vouched_field(kind);
    sheet.sources.get(source)?.get(&field).map(|value| Digest::of(&list::canonical(&field, value)))
}

/// The result that the source calls official.
fn vouched<'a>(kind: Kind, sheet: &'a Sheet, source: &SourceCode) -> Option<&'a Value> {
    let value = sheet.sources.get(source).filter(|said| said.official)?.get(&vouched_field(kind))?;
    let barred = sheet.standing.barred.get(source);
    let is_barred =
        barred.is_some_and(|barred| held_by(kind, sheet, source).is_some_and(|held| barred.contains(&held)));
    (!is_barred).then_some(value)
}

pub(super) struct Word<'a> {
    pub settings: &'a Settings,
    pub kind: Kind,
    pub sheet: &'a Sheet,
    pub resolution: &'a Resolution,
}

impl Word<'_> {
    /// What a source's word does now that it did not do to `before`.
    pub fn deed(&self, before: &Sheet) -> Option<(SourceCode, Deed)> {
        let field = vouched_field(self.kind);
        let is_new = |source: &SourceCode| {
            let [was, is] = [before, self.sheet].map(|sheet| vouched(self.kind, sheet, source).unwrap_or(&Value::Null));
            !list::same(&field, was, is)
        };
        self.settings.trusted.iter().find_map(|source| match &self.sheet.standing.lock {
            None => self.confirms(source).then(|| (source.clone(), Deed::MakeOfficial)),
            Some(_) => {
                (self.corrects(source) && is_new(source)).then(|| (source.clone(), Deed::Correct(source.clone())))
            }
        })
    }

    /// Whether the word that a waiting deed rests on still holds.
    pub fn still_backs(&self, source: &SourceCode) -> bool {
        let holds = if self.sheet.standing.lock.is_some() { self.corrects(source) } else { self.confirms(source) };
        holds && self.settings.trusted.contains(source)
    }

    fn is_over(&self) -> bool {
        self.kind == Kind::Event || *self.resolution.value(&Known::Status.into()) == Status::Finished.name()
    }

    fn confirms(&self, source: &SourceCode) -> bool {
        let Some(theirs) = vouched(self.kind, self.sheet, source) else { return false };
        let field = vouched_field(self.kind);
        let ours = self.resolution.value(&field);

        let covers = || compare::competitors(ours).is_subset(&compare::competitors(theirs));
        self.is_over() && self.sheet.hidden.is_none() && covers() && compare::bears_out(&field, theirs, ours)
    }

    fn corrects(&self, source: &SourceCode) -> bool {
        let (Some(lock), Some(_)) = (&self.sheet.standing.lock, vouched(self.kind, self.sheet, source)) else {
            return false;
        };
        let field = vouched_field(self.kind);
        let wins = self.resolution.is_from(self.sheet, &field, source);
        let is_edited =
            self.sheet.overrides.keys().any(|path| versioned(self.kind).iter().any(|known| path.field.is(*known)));
        wins && self.is_over()
            && !lock.protested
            && !is_edited
            && self.sheet.hidden.is_none()
            && !list::same(&field, self.resolution.value(&field), lock.value(&field))
    }
}
