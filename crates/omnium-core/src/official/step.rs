//! One command's step through the table of result states.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::word::{Word, held_by};
use super::{
    Challenge, Correction, CorrectionType, Deed, Lock, Waiting, challenged_fields, lockable, value_of, versioned,
};
use crate::digest::Digest;
use crate::field::{Field, Known};
use crate::id::{Kind, SourceCode};
use crate::record::ResultStatus;
use crate::resolve::Resolution;
use crate::sender::Sender;
use crate::settings::Settings;
use crate::sheet::{Sheet, Signature};
use crate::{derive, list};

pub(crate) struct Step<'a> {
    pub settings: &'a Settings,
    pub kind: Kind,
    /// The sheet before the command.
    pub before: &'a Sheet,
    /// The winners after it.
    pub resolution: &'a Resolution,
    pub signed: &'a Signature,
    pub is_published: bool,
}

impl Step<'_> {
    /// Carries out what a person asked for, if anything, then what trusted sources say, and counts the version.
    /// An edit's overrides and a record's hiding are in the sheet already.
    pub fn take(&self, sheet: &mut Sheet, asked: Option<(Deed, Signature)>) {
        if versioned(self.kind).is_empty() {
            return;
        }
        let mut correction = asked.and_then(|(deed, signed)| self.carry_out(sheet, &deed, signed));
        self.lapse(sheet);
        let word = Word { settings: self.settings, kind: self.kind, sheet, resolution: self.resolution };
        if let Some((source, deed)) = word.deed(self.before) {
            let reason = Some(format!("official result from {source}"));
            let signed = Signature { by: Sender::Source(source.clone()).to_string(), reason, ..self.signed.clone() };
            if !self.settings.second_approval {
                correction = self.carry_out(sheet, &deed, signed).or(correction);
                self.lapse(sheet);
            } else if sheet.standing.waiting.is_none() {
                let basis = self.basis(sheet, &deed);
                sheet.standing.waiting = Some(Waiting { deed, signed, source: Some(source), basis });
            }
        }
        self.count(sheet, correction.is_some());
        match correction {
            Some((kind, signed)) => {
                sheet.standing.correction = true;
                self.note(sheet, kind, signed);
            }
            None if self.takes_a_medal_back(sheet) => {
                self.note(sheet, CorrectionType::MedalTakenBack, self.signed.clone())
            }
            None => {}
        }
        self.review_challenge(sheet);
    }

    /// Stops the word of `sources` from counting for the results that they hold now.
    pub fn bar(kind: Kind, sheet: &mut Sheet, sources: &[SourceCode]) {
        for source in sources {
            if let Some(held) = held_by(kind, sheet, source) {
                sheet.standing.barred.entry(source.clone()).or_default().insert(held);
            }
        }
    }

    /// What a deed is asked for: the published result, and for one that takes the winners' values, those too.
    pub fn basis(&self, sheet: &Sheet, deed: &Deed) -> Digest {
        let canonical = |field: Field, value: &Value| list::canonical(&field, value);
        let ours = lockable(self.kind).map(|field| canonical(field.clone(), self.value(sheet, &field)));
        let takes_winners = matches!(deed, Deed::Accept | Deed::Correct(_));
        let winners = takes_winners.then(|| self.winners_digest());
        Digest::of(&(ours.collect::<Vec<_>>(), winners, sheet.standing.lock.is_some(), sheet.hidden.is_some()))
    }

    fn winners_digest(&self) -> Digest {
        let values = lockable(self.kind).map(|field| list::canonical(&field, self.resolution.value(&field)));
        Digest::of(&values.collect::<Vec<_>>())
    }

    fn value<'a>(&'a self, sheet: &'a Sheet, field: &Field) -> &'a Value {
        if self.is_published { value_of(self.kind, &sheet.standing, self.resolution, field) } else { &Value::Null }
    }

    fn old_value(&self, field: &Field) -> &Value {
        self.before.published.as_ref().map_or(&Value::Null, |published| published.value(field))
    }

    /// Returns the correction that the deed is, if it is one.
    fn carry_out(&self, sheet: &mut Sheet, deed: &Deed, signed: Signature) -> Option<(CorrectionType, Signature)> {
        let Some(mut lock) = sheet.standing.lock.take() else {
            if *deed == Deed::MakeOfficial {
                let mut lock = Lock { fields: BTreeMap::new(), signed, protested: false };
                lockable(self.kind).for_each(|field| lock.freeze(&field, self.resolution));
                sheet.standing.lock = Some(lock);
            }
            return None;
        };
        match deed {
            Deed::Reopen => {
                sheet.standing.barred.clear();
                Self::bar(self.kind, sheet, &self.settings.source_codes());
                return Some((CorrectionType::Reopened, signed));
            }
            Deed::Accept => lockable(self.kind).for_each(|field| lock.freeze(&field, self.resolution)),
            Deed::Correct(source) => {
                lockable(self.kind)
                    .filter(|field| self.resolution.is_from(sheet, field, source))
                    .for_each(|field| lock.freeze(&field, self.resolution));
            }
            Deed::Edit(edits) => lock = lock.with_edits(self.kind, edits),
            Deed::MakeOfficial | Deed::Hide | Deed::Unhide | Deed::Merge => {}
        }
        if !matches!(deed, Deed::Hide | Deed::Unhide | Deed::Merge) {
            (lock.protested, lock.signed) = (false, signed.clone());
        }
        sheet.standing.lock = Some(lock);
        Some((CorrectionType::Correction, signed))
    }

    fn lapse(&self, sheet: &mut Sheet) {
        let Some(waiting) = &sheet.standing.waiting else { return };
        let word = Word { settings: self.settings, kind: self.kind, sheet, resolution: self.resolution };
        let is_backed = waiting.source.as_ref().is_none_or(|source| word.still_backs(source));
        if !is_backed || waiting.basis != self.basis(sheet, &waiting.deed) {
            sheet.standing.waiting = None;
        }
    }

    fn count(&self, sheet: &mut Sheet, is_correction: bool) {
        let is_official = |sheet: &Sheet| sheet.standing.lock.as_ref().is_some_and(|lock| !lock.protested);
        let became_official = is_official(sheet) && !is_official(self.before);
        let mut fields = versioned(self.kind).iter().map(|known| Field::from(*known));
        let has_changed = fields.any(|field| !list::same(&field, self.old_value(&field), self.value(sheet, &field)));
        let has_begun = sheet.standing.version > 0
            || super::result_status(self.kind, &sheet.standing, self.resolution) == ResultStatus::Live
            || [Known::Result, Known::Medals].iter().any(|known| self.value(sheet, &(*known).into()).is_array());
        if is_correction || became_official || (self.is_published && has_changed && has_begun) {
            sheet.standing.version += 1;
        }
    }

    fn takes_a_medal_back(&self, sheet: &Sheet) -> bool {
        let held = derive::medals_in(self.value(sheet, &Known::Medals.into()));
        derive::medals_won(self.before.published.as_deref()).iter().any(|medal| !held.contains(medal))
    }

    fn note(&self, sheet: &mut Sheet, kind: CorrectionType, signed: Signature) {
        let (mut old, mut new) = (Map::new(), Map::new());
        for field in lockable(self.kind) {
            let (was, is) = (self.old_value(&field), self.value(sheet, &field));
            if !list::same(&field, was, is) {
                old.insert(field.to_string(), was.clone());
                new.insert(field.to_string(), is.clone());
            }
        }
        if let Some(was) = self.before.published.as_ref().filter(|_| kind == CorrectionType::Reopened) {
            let is = super::result_status(self.kind, &sheet.standing, self.resolution);
            old.insert("result_status".to_owned(), was.result_status().name().into());
            new.insert("result_status".to_owned(), is.name().into());
        }
        sheet.standing.corrections.push(Correction { kind, version: sheet.standing.version, old, new, signed });
    }

    fn review_challenge(&self, sheet: &mut Sheet) {
        if sheet.redirect().is_some() || challenged_fields(self.kind, sheet, self.resolution).is_empty() {
            sheet.standing.challenge = None;
            return;
        }
        let values = self.winners_digest();
        if sheet.standing.challenge.as_ref().is_none_or(|challenge| challenge.values != values) {
            sheet.standing.challenge = Some(Challenge { values, seq: self.signed.seq });
        }
    }
}
