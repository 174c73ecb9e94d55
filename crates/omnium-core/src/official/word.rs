//! When a trusted source's word makes a result official, or corrects one.

use std::sync::Arc;

use serde_json::Value;

use super::{ResultAction, challenged_fields, versioned};
use crate::digest::Digest;
use crate::field::{BuiltinField, Field, Status};
use crate::id::{Kind, SourceCode};
use crate::resolve::{self, Resolution};
use crate::sender::Sender;
use crate::settings::Settings;
use crate::sheet::{Attribution, RecordState};
use crate::siblings::{self, SiblingName};
use crate::{compare, list};

/// The field that a source's `official` belongs to.
fn vouched_field(kind: Kind) -> Field {
    if kind == Kind::Event { BuiltinField::Medals.into() } else { BuiltinField::Result.into() }
}

fn exact_fingerprint(field: &Field, value: &Value) -> Digest {
    Digest::of(&list::canonical(field, value))
}

/// Fingerprints of the results that the source and each of its inputs hold, whatever the order of their rows.
pub(super) fn held_by(kind: Kind, sheet: &RecordState, source: &SourceCode) -> Vec<Digest> {
    let field = vouched_field(kind);
    let all = sheet.sources.get(source).into_iter().flat_map(|said| said.with_siblings());
    all.filter_map(|said| Some(exact_fingerprint(&field, said.get(&field)?))).collect()
}

/// A result that a source calls official.
struct ConfirmedValue {
    value: Arc<Value>,
    /// The inputs or pages that call it so. It is empty for a source without siblings.
    by: Vec<SiblingName>,
}

pub(super) struct SourceConfirmation<'a> {
    pub settings: &'a Settings,
    pub kind: Kind,
    pub sheet: &'a RecordState,
    pub resolution: &'a Resolution,
}

impl SourceConfirmation<'_> {
    /// What a source's word does now that it did not do to `before`.
    pub fn deed(&self, before: &RecordState) -> Option<(SourceCode, ResultAction)> {
        let field = vouched_field(self.kind);
        let is_new = |source: &SourceCode| match (self.vouched(before, source), self.vouched(self.sheet, source)) {
            (Some(was), Some(is)) => {
                !list::same(&field, &was.value, &is.value) || !self.has_the_say(before, source, &was)
            }
            _ => true,
        };
        self.settings.trusted.iter().find_map(|source| match &self.sheet.standing.lock {
            None => self.confirms(source).then(|| (source.clone(), ResultAction::MakeOfficial)),
            Some(_) => (self.corrects(source) && is_new(source))
                .then(|| (source.clone(), ResultAction::Correct(source.clone()))),
        })
    }

    fn vouched(&self, sheet: &RecordState, source: &SourceCode) -> Option<ConfirmedValue> {
        let field = vouched_field(self.kind);
        let said = sheet.sources.get(source).filter(|said| said.with_siblings().any(|one| one.official))?;
        let barred = sheet.standing.barred.get(source);
        let counts = |value: &Value| barred.is_none_or(|barred| !barred.contains(&exact_fingerprint(&field, value)));
        let ranking = self.resolution.ranking(&field);
        let (entry, value) = resolve::voice_of(sheet, source, &field, ranking)?;
        let Some(siblings) = &said.siblings else {
            return if counts(&value) { Some(ConfirmedValue { value, by: Vec::new() }) } else { None };
        };
        let combined = resolve::siblings_of(sheet, &entry, &field, ranking)?;
        let by: Vec<SiblingName> = siblings.vouching(&field, &combined, &counts).into_iter().cloned().collect();
        if by.is_empty() { None } else { Some(ConfirmedValue { value, by }) }
    }

    /// If a trusted source has signed, the input or page through which it calls the result official.
    pub fn sibling_of(&self, signed: &Attribution) -> Option<(SourceCode, SiblingName)> {
        let source =
            self.settings.trusted.iter().find(|source| Sender::Source((*source).clone()).to_string() == signed.by)?;
        let vouched = self.vouched(self.sheet, source)?;
        let name = self.confirming_sibling(source).filter(|name| vouched.by.contains(name)).or(vouched.by.first())?;
        Some((source.clone(), name.clone()))
    }

    fn confirming_sibling(&self, source: &SourceCode) -> Option<&SiblingName> {
        let (confirming, name) = self.sheet.standing.lock.as_ref()?.confirmed_by.as_ref()?;
        if confirming == source { Some(name) } else { None }
    }

    /// A source corrects a result only through the sibling that made it official, or when all of its siblings agree.
    fn has_the_say(&self, sheet: &RecordState, source: &SourceCode, vouched: &ConfirmedValue) -> bool {
        let field = vouched_field(self.kind);
        let siblings = sheet.sources.get(source).and_then(|said| said.siblings.as_ref());
        let (Some(siblings), Some(lock)) = (siblings, &self.sheet.standing.lock) else { return true };
        let confirming = self.confirming_sibling(source).filter(|name| vouched.by.contains(name));
        let confirmed = confirming.and_then(|name| siblings.all.get(name)?.said.get(&field));
        if confirmed.is_some_and(|own| !siblings::adds_up(&field, own, lock.value(&field))) {
            return true;
        }
        let mut values = siblings.listed(self.settings, source).filter_map(|(_, sibling)| sibling.said.get(&field));
        values.all(|own| siblings::adds_up(&field, own, &vouched.value))
    }

    /// Whether the word that a waiting deed rests on still holds.
    pub fn still_backs(&self, source: &SourceCode) -> bool {
        let holds = if self.sheet.standing.lock.is_some() { self.corrects(source) } else { self.confirms(source) };
        holds && self.settings.trusted.contains(source)
    }

    fn is_over(&self) -> bool {
        self.kind == Kind::Event || *self.resolution.value(&BuiltinField::Status.into()) == Status::Finished.name()
    }

    fn confirms(&self, source: &SourceCode) -> bool {
        let Some(ConfirmedValue { value: theirs, .. }) = self.vouched(self.sheet, source) else { return false };
        let field = vouched_field(self.kind);
        let ours = self.resolution.value(&field);

        let covers = || compare::competitors(ours).is_subset(&compare::competitors(&theirs));
        self.is_over() && self.sheet.hidden.is_none() && covers() && compare::bears_out(&field, &theirs, ours)
    }

    fn corrects(&self, source: &SourceCode) -> bool {
        let (Some(lock), Some(vouched)) = (&self.sheet.standing.lock, self.vouched(self.sheet, source)) else {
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
            && challenged_fields(self.kind, self.sheet, self.resolution).contains(&field)
            && self.has_the_say(self.sheet, source, &vouched)
    }
}
