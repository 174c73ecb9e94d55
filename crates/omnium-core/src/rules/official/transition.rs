//! One command's step through the table of result states.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::confirmation::{SourceConfirmation, held_by};
use super::fill::LockComparison;
use super::{challenged_fields, context_fields, fill, lockable, result_fields, value_of, versioned, whole_lock};
use crate::base::digest::Digest;
use crate::model::field::{BuiltinField, Field};
use crate::model::id::{Id, Kind, RecordRef, SourceCode};
use crate::model::record::{Affiliations, ResultStatus};
use crate::model::sender::Sender;
use crate::model::{compare, keyed_list};
use crate::rules::derive;
use crate::rules::resolve::Resolution;
use crate::settings::Settings;
use crate::state::claim::SourceValues;
use crate::state::official::{Challenge, Correction, CorrectionType, FrozenValue, Lock, PendingApproval, ResultAction};
use crate::state::record_state::{Attribution, RecordState};

pub(crate) struct ResultTransition<'a> {
    pub settings: &'a Settings,
    pub kind: Kind,
    /// The sheet before the command.
    pub before: &'a RecordState,
    /// The winners after it.
    pub resolution: &'a Resolution,
    pub signed: &'a Attribution,
    pub is_published: bool,
    /// What their own records give now for the competitors that the lock holds anything of, and for all medallists.
    pub affiliations: &'a Affiliations,
    /// Whether a trusted source's word may correct the result. It may not where a lower role has set that word free.
    pub takes_corrections: bool,
}

/// A correction that a deed has made.
struct NewCorrection {
    kind: CorrectionType,
    signed: Attribution,
    /// The participant, org or event that it hides (true) or publishes again.
    hidden: Option<(RecordRef, bool)>,
}

impl ResultTransition<'_> {
    /// Carries out what a person asked for, if anything, then what trusted sources say, and counts the version.
    /// An edit's overrides and a record's hiding are in the sheet already.
    pub fn take(&self, record_state: &mut RecordState, asked: Option<(ResultAction, Attribution)>) {
        if versioned(self.kind).is_empty() {
            return;
        }
        let was_waiting_soundly = self.is_waiting_soundly(record_state);
        record_state.official_state.lock = whole_lock(self.kind, record_state, self.resolution);
        let held_before =
            record_state.official_state.lock.as_ref().map(|lock| lock.frozen_affiliations.clone()).unwrap_or_default();
        let mut correction =
            asked.and_then(|(result_action, signed)| self.carry_out(record_state, &result_action, signed));
        let has_filled = self.update_lock(record_state);
        // A gap that is filled changes nothing that a waiting request was made for.
        if has_filled && correction.is_none() && was_waiting_soundly {
            self.renew_basis(record_state);
        }
        self.lapse(record_state);

        let word =
            SourceConfirmation { settings: self.settings, kind: self.kind, record_state, resolution: self.resolution };
        let result_action = word
            .result_action(self.before)
            .filter(|(_, result_action)| self.takes_corrections || *result_action == ResultAction::MakeOfficial);
        if let Some((source, result_action)) = result_action {
            let reason = Some(format!("official result from {source}"));
            let signed = Attribution { by: Sender::Source(source.clone()).to_string(), reason, ..self.signed.clone() };
            if !self.settings.second_approval {
                correction = self.carry_out(record_state, &result_action, signed).or(correction);
                self.update_lock(record_state);
                self.lapse(record_state);
            } else if record_state.official_state.waiting.is_none() {
                let basis = self.basis(record_state, &result_action);
                record_state.official_state.waiting =
                    Some(PendingApproval { result_action, signed, source: Some(source), basis });
            }
        }
        self.count(record_state, correction.is_some(), has_filled);
        match correction {
            Some(made) => {
                record_state.official_state.correction = true;
                self.note(record_state, made, &held_before);
            }
            None if self.takes_a_medal_back(record_state) => {
                let made =
                    NewCorrection { kind: CorrectionType::MedalTakenBack, signed: self.signed.clone(), hidden: None };
                self.note(record_state, made, &held_before);
            }
            None => {}
        }

        self.review_challenge(record_state);
    }

    /// Stops the word of `sources` from counting for the results that they hold now.
    pub fn bar(kind: Kind, record_state: &mut RecordState, sources: &[SourceCode]) {
        for source in sources {
            let held = held_by(kind, record_state, source);
            if !held.is_empty() {
                record_state.official_state.barred.entry(source.clone()).or_default().extend(held);
            }
        }
    }

    /// What a deed is asked for: the published result, and for one that takes the winners' values, those too.
    pub fn basis(&self, record_state: &RecordState, result_action: &ResultAction) -> Digest {
        let canonical = |field: Field, value: &Value| keyed_list::canonical(&field, value);
        let ours = result_fields(self.kind).map(|field| canonical(field.clone(), self.value(record_state, &field)));
        let takes_winners = matches!(result_action, ResultAction::Accept | ResultAction::Correct(_));
        let winners = takes_winners.then(|| self.winners_digest(record_state));
        Digest::of(&(
            ours.collect::<Vec<_>>(),
            winners,
            record_state.official_state.lock.is_some(),
            record_state.hidden.is_some(),
        ))
    }

    /// A fingerprint of all that `accept` would publish.
    fn winners_digest(&self, record_state: &RecordState) -> Digest {
        let challenged = challenged_fields(self.kind, record_state, self.resolution);
        let fields =
            result_fields(self.kind).chain(context_fields(self.kind).filter(|field| challenged.contains(field)));
        let mut values: Vec<Value> =
            fields.map(|field| keyed_list::canonical(&field, self.resolution.value(&field))).collect();
        let affiliations = self.challenged_affiliations(record_state);
        if !affiliations.is_empty() {
            values.push(serde_json::json!(affiliations));
        }
        Digest::of(&values)
    }

    /// What the competitors' own records give, where the lock holds something else.
    fn challenged_affiliations(&self, record_state: &RecordState) -> Affiliations {
        let Some(Lock { frozen_affiliations: held, .. }) = &record_state.official_state.lock else {
            return Affiliations::default();
        };
        let mut offered = self.affiliations.clone();
        offered.orgs.retain(|who, org| held.orgs.get(who).is_some_and(|held| held != org));
        offered.members.retain(|who, members| {
            held.members.get(who).is_some_and(|held| !fill::are_the_same_members(held, members))
        });
        offered
    }

    /// Lets into the lock what needs no correction. Returns whether that changed any of its values.
    fn update_lock(&self, record_state: &mut RecordState) -> bool {
        let Some(lock) = &mut record_state.official_state.lock else { return false };
        // A medal with no members of its own shows its team's, so those are what a new list of members is held against.
        for (team, members) in &self.affiliations.members {
            lock.frozen_affiliations.members.entry(team.clone()).or_insert_with(|| members.clone());
        }
        let has_filled = self.fill_gaps(lock, &record_state.sources);
        self.drop_unneeded_affiliations(lock);
        has_filled
    }

    fn fill_gaps(&self, lock: &mut Lock, sources: &BTreeMap<SourceCode, SourceValues>) -> bool {
        let mut has_filled = false;
        for field in lockable(self.kind) {
            match fill::compare_with_lock(lock, sources, &field, self.resolution) {
                LockComparison::Same => {}
                LockComparison::Fills(value) => {
                    let earlier = lock.source(&field).filter(|_| !lock.value(&field).is_null());
                    let source = earlier.unwrap_or(&self.resolution.winners[&field].source).clone();
                    lock.fields.insert(field, FrozenValue { value, source });
                    has_filled = true;
                }
                LockComparison::Differs if context_fields(self.kind).any(|context| context == field) => {
                    lock.fields
                        .entry(field)
                        .or_insert(FrozenValue { value: Value::Null, source: SourceCode::derived() });
                }
                LockComparison::Differs => {}
            }
        }
        has_filled
    }

    /// The lock keeps an org or a team's members only while the result shows them and something else is on offer.
    fn drop_unneeded_affiliations(&self, lock: &mut Lock) {
        let medals = Field::from(BuiltinField::Medals);
        let lists_members = |medals: &Value, team: &Id| {
            keyed_list::rows(medals)
                .iter()
                .any(|row| row["competitor"] == team.as_str() && row.get("members").is_some())
        };
        let mut held = std::mem::take(&mut lock.frozen_affiliations);
        let lists =
            [BuiltinField::Sides, BuiltinField::Result, BuiltinField::Medals].map(|list| lock.value(&list.into()));
        let is_named = |who: &Id| lists.iter().any(|list| compare::competitors(list).contains(who.as_str()));
        held.orgs.retain(|who, org| is_named(who) && self.affiliations.orgs.get(who) != Some(org));
        held.members.retain(|team, members| {
            let is_shown = is_named(team) && !lists_members(lock.value(&medals), team);
            let has_changed = self.affiliations.members.get(team) != Some(members);
            is_shown && (has_changed || lists_members(self.resolution.value(&medals), team))
        });
        lock.frozen_affiliations = held;
    }

    fn is_waiting_soundly(&self, record_state: &RecordState) -> bool {
        record_state
            .official_state
            .waiting
            .as_ref()
            .is_some_and(|waiting| waiting.basis == self.basis(record_state, &waiting.result_action))
    }

    fn renew_basis(&self, record_state: &mut RecordState) {
        let Some(waiting) = record_state.official_state.waiting.clone() else { return };
        record_state.official_state.waiting =
            Some(PendingApproval { basis: self.basis(record_state, &waiting.result_action), ..waiting });
    }

    fn value<'a>(&'a self, record_state: &'a RecordState, field: &Field) -> &'a Value {
        if self.is_published {
            value_of(self.kind, &record_state.official_state, self.resolution, field)
        } else {
            &Value::Null
        }
    }

    fn old_value(&self, field: &Field) -> &Value {
        self.before.published.as_ref().map_or(&Value::Null, |published| published.value(field))
    }

    /// Returns the correction that the deed is, if it is one.
    fn carry_out(
        &self,
        record_state: &mut RecordState,
        result_action: &ResultAction,
        signed: Attribution,
    ) -> Option<NewCorrection> {
        let word =
            SourceConfirmation { settings: self.settings, kind: self.kind, record_state, resolution: self.resolution };
        let confirmed_by = word.sibling_of(&signed);
        let challenged = challenged_fields(self.kind, record_state, self.resolution);
        let offered = self.challenged_affiliations(record_state);
        let Some(mut lock) = record_state.official_state.lock.take() else {
            if *result_action == ResultAction::MakeOfficial {
                let held = Affiliations { orgs: record_state.awarded_for.clone(), ..Affiliations::default() };
                let mut lock =
                    Lock { fields: BTreeMap::new(), signed, protested: false, frozen_affiliations: held, confirmed_by };
                lockable(self.kind).for_each(|field| lock.freeze(&field, self.resolution));
                record_state.official_state.lock = Some(lock);
            }
            return None;
        };
        let mut made = NewCorrection { kind: CorrectionType::Correction, signed: signed.clone(), hidden: None };
        match result_action {
            ResultAction::Reopen => {
                record_state.official_state.barred.clear();
                Self::bar(self.kind, record_state, &self.settings.source_codes());
                return Some(NewCorrection { kind: CorrectionType::Reopened, ..made });
            }
            ResultAction::Accept => {
                result_fields(self.kind).chain(challenged).for_each(|field| lock.freeze(&field, self.resolution));
                lock.frozen_affiliations.orgs.retain(|who, _| !offered.orgs.contains_key(who));
                lock.frozen_affiliations.members.retain(|team, _| !offered.members.contains_key(team));
            }
            ResultAction::Correct(source) => {
                // The sides belong to the result. The other fields of the lock are for a person to accept.
                let sides = challenged.into_iter().filter(|field| field.is(BuiltinField::Sides));
                for field in result_fields(self.kind).chain(sides) {
                    let is_stale_outcome =
                        field.is(BuiltinField::Outcome) && !self.resolution.winners.contains_key(&field);
                    if is_stale_outcome || self.resolution.is_from(record_state, &field, source) {
                        lock.freeze(&field, self.resolution);
                    }
                }
                lock.confirmed_by = confirmed_by;
            }
            // While it waited for a second person, a source may have filled in just what it sets.
            ResultAction::Edit(edits) if lock.with_edits(self.kind, edits) == lock => {
                record_state.official_state.lock = Some(lock);
                return None;
            }
            ResultAction::Edit(edits) => lock = lock.with_edits(self.kind, edits),
            ResultAction::Merge => {
                // What the merge itself has changed in the competitors' records is the correction.
                let before = self
                    .before
                    .official_state
                    .lock
                    .as_ref()
                    .map(|lock| lock.frozen_affiliations.clone())
                    .unwrap_or_default();
                lock.frozen_affiliations
                    .orgs
                    .retain(|who, _| before.orgs.contains_key(who) || !offered.orgs.contains_key(who));
                lock.frozen_affiliations
                    .members
                    .retain(|team, _| before.members.contains_key(team) || !offered.members.contains_key(team));
            }
            ResultAction::SetHidden(record, is_hidden) => made.hidden = Some((record.clone(), *is_hidden)),
            ResultAction::MakeOfficial | ResultAction::Hide | ResultAction::Unhide => {}
        }
        if matches!(result_action, ResultAction::Accept | ResultAction::Correct(_) | ResultAction::Edit(_)) {
            lock.protested = false;
            lock.signed = signed;
        }
        record_state.official_state.lock = Some(lock);
        Some(made)
    }

    fn lapse(&self, record_state: &mut RecordState) {
        let Some(waiting) = &record_state.official_state.waiting else { return };
        let word =
            SourceConfirmation { settings: self.settings, kind: self.kind, record_state, resolution: self.resolution };
        let is_backed = waiting.source.as_ref().is_none_or(|source| word.still_backs(source));
        if !is_backed || waiting.basis != self.basis(record_state, &waiting.result_action) {
            record_state.official_state.waiting = None;
        }
    }

    fn count(&self, record_state: &mut RecordState, is_correction: bool, has_filled: bool) {
        let is_official =
            |record_state: &RecordState| record_state.official_state.lock.as_ref().is_some_and(|lock| !lock.protested);
        let became_official = is_official(record_state) && !is_official(self.before);
        let mut fields = versioned(self.kind).iter().map(|known| Field::from(*known));
        let has_changed =
            fields.any(|field| !keyed_list::same(&field, self.old_value(&field), self.value(record_state, &field)));
        let has_begun = record_state.official_state.version > 0
            || super::result_status(self.kind, &record_state.official_state, self.resolution) == ResultStatus::Live
            || [BuiltinField::Result, BuiltinField::Medals]
                .iter()
                .any(|known| self.value(record_state, &(*known).into()).is_array());
        if is_correction || became_official || (self.is_published && (has_changed || has_filled) && has_begun) {
            record_state.official_state.version += 1;
        }
    }

    fn takes_a_medal_back(&self, record_state: &RecordState) -> bool {
        let held = derive::medals_in(self.value(record_state, &BuiltinField::Medals.into()));
        derive::medals_won(self.before.published.as_deref()).iter().any(|medal| !held.contains(medal))
    }

    /// `held_before` is what the lock held of its competitors before the correction.
    fn note(
        &self,
        record_state: &mut RecordState,
        NewCorrection { kind, signed, hidden }: NewCorrection,
        held_before: &Affiliations,
    ) {
        let mut old = Map::new();
        let mut new = Map::new();
        // A record that comes or goes as a whole is told by its result alone.
        let is_shown_throughout = self.is_published && self.before.published.is_some();
        for field in result_fields(self.kind).chain(context_fields(self.kind).filter(|_| is_shown_throughout)) {
            let was = self.old_value(&field);
            let is = self.value(record_state, &field);
            if !keyed_list::same(&field, was, is) {
                old.insert(field.to_string(), was.clone());
                new.insert(field.to_string(), is.clone());
            }
        }
        let held =
            record_state.official_state.lock.as_ref().map(|lock| lock.frozen_affiliations.clone()).unwrap_or_default();
        let mut note_change = |name: &str, who: &str, was: Value, is: Value| {
            if was != is {
                old.entry(name).or_insert(Value::Null)[who] = was;
                new.entry(name).or_insert(Value::Null)[who] = is;
            }
        };
        for (who, org) in held_before.orgs.iter().filter(|(who, _)| !held.orgs.contains_key(*who)) {
            note_change(
                "orgs",
                who.as_str(),
                org.as_str().into(),
                self.affiliations.orgs.get(who).map(Id::as_str).into(),
            );
        }
        for (team, members) in held_before.members.iter().filter(|(team, _)| !held.members.contains_key(*team)) {
            note_change("members", team.as_str(), members.clone(), self.affiliations.members.get(team).cloned().into());
        }
        if let Some((record, is_hidden)) = hidden {
            note_change("hidden", &record.to_string(), (!is_hidden).into(), is_hidden.into());
        }
        if let Some(was) = self.before.published.as_ref().filter(|_| kind == CorrectionType::Reopened) {
            let is = super::result_status(self.kind, &record_state.official_state, self.resolution);
            old.insert("result_status".to_owned(), was.result_status().name().into());
            new.insert("result_status".to_owned(), is.name().into());
        }
        record_state.official_state.corrections.push(Correction {
            kind,
            version: record_state.official_state.version,
            old,
            new,
            signed,
        });
    }

    fn review_challenge(&self, record_state: &mut RecordState) {
        let affiliations = self.challenged_affiliations(record_state);
        let is_challenged =
            !affiliations.is_empty() || !challenged_fields(self.kind, record_state, self.resolution).is_empty();
        if record_state.redirect().is_some() || !is_challenged {
            record_state.official_state.challenge = None;
            return;
        }
        let values = self.winners_digest(record_state);
        if record_state.official_state.challenge.as_ref().is_none_or(|challenge| challenge.values != values) {
            record_state.official_state.challenge = Some(Challenge { values, seq: self.signed.seq, affiliations });
        }
    }
}
