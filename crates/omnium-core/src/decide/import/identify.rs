//! Decides what sources' own keys stand for. It links what is certain, and leaves the rest to a person.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::StoreResult;
use crate::base::folded_name::NameFit;
use crate::decide::draft::DecisionDraft;
use crate::model::field::BuiltinField;
use crate::model::id::{Id, Kind, RecordRef};
use crate::rules::identity::fixture::NameOptions;
use crate::rules::identity::{fixture, named, source_references};
use crate::rules::official;
use crate::settings::Settings;
use crate::state::identity::Identity;
use crate::state::index_key::IndexKey;
use crate::state::record_state::RecordState;
use crate::state::store::State;

const MAX_FIXTURES_ASKED: usize = 20;

/// Whether a person has done anything that rests on its id.
fn is_pinned(record_state: &RecordState) -> bool {
    !record_state.overrides.is_empty() || record_state.official_state.lock.is_some() || record_state.hidden.is_some()
}

/// A placeholder can still turn out to be a held record, unless it or a record that names it is pinned.
pub(crate) fn is_loose(state: &mut dyn State, record: &RecordRef) -> StoreResult<bool> {
    if state.record_state(record)?.identity != Some(Identity::New) {
        return Ok(false);
    }
    let resting = [state.indexed(&[IndexKey::naming(record)])?.concat(), vec![record.clone()]].concat();
    let is_any_pinned = state.record_states(&resting)?.iter().any(|record_state| is_pinned(record_state));
    Ok(!is_any_pinned && official::results_showing(state, record)?.is_empty())
}

/// For a placeholder that is no longer loose, the record that it would have been linked to.
pub(crate) fn twin_of(state: &mut dyn State, settings: &Settings, record: &RecordRef) -> StoreResult<Option<Id>> {
    if state.record_state(record)?.identity != Some(Identity::New) {
        return Ok(None);
    }
    if record.kind == Kind::Fixture {
        let near = fixture::candidates(state, settings, record, &NameOptions::new())?;
        return Ok(fixture::certain(&near).map(|best| best.record.id.clone()));
    }
    let same = named::candidates(state, settings, record, false)?;
    Ok(same.into_iter().find(|held| held.fit == Some(NameFit::Same)).map(|held| held.record.id))
}

/// Every run that used the key has been taken back, so what omnium made of it is forgotten too.
fn is_forgotten(record_state: &RecordState) -> bool {
    let is_unused = record_state
        .key
        .as_ref()
        .is_some_and(|key| !key.by_hand && !record_state.own_sources().contains_key(&key.source));
    is_unused && record_state.aliases.is_empty() && !is_pinned(record_state)
}

pub(crate) fn after_claims(draft: &mut DecisionDraft<'_>) -> StoreResult<()> {
    let is_plain = draft.record_drafts.values().all(|record_draft| record_draft.record_state.own_sources.is_none());
    if is_plain && draft.state.indexed(&[IndexKey::merged()])?.concat().is_empty() {
        return Ok(());
    }
    let touched: Vec<RecordRef> = draft.record_drafts.keys().cloned().collect();
    let named: Vec<RecordRef> = draft
        .record_drafts
        .values()
        .flat_map(|record_draft| {
            record_draft.record_state.own_sources().values().flat_map(source_references::in_source_values)
        })
        .collect();
    draft.state.record_states(&named)?;
    let mut open = BTreeSet::new();
    for record in &touched {
        draft.update(record, |_| ())?;
        let before = &draft.record_drafts[record].before;
        let record_state = &draft.record_drafts[record].record_state;
        let is_named_now = record.kind != Kind::Fixture
            && before.stated(BuiltinField::Name).is_null()
            && record_state.stated(BuiltinField::Name).is_string();
        let is_unsettled = record_state.is_unsettled();
        if is_forgotten(record_state) && official::results_showing(&mut draft.state, record)?.is_empty() {
            draft.identify(record, None)?;
        } else if is_unsettled || (is_named_now && is_loose(&mut draft.state, record)?) {
            open.insert(record.clone());
        }
    }
    // A key that this run withdraws frees its record for the key that takes its place.
    touched.iter().filter(|record| !open.contains(record)).try_for_each(|record| draft.project(record))?;
    decide(draft, open, BTreeSet::new())?;
    touched.iter().try_for_each(|record| draft.project(record))
}

/// New aliases can settle what waits, and placeholders too.
pub(crate) fn after_aliases(draft: &mut DecisionDraft<'_>) -> StoreResult<()> {
    let mut open = BTreeSet::new();
    for record in draft.state.indexed(&[IndexKey::to_review()])?.concat() {
        open.extend(
            (draft.state.record_state(&record)?.is_unsettled() || is_loose(&mut draft.state, &record)?)
                .then_some(record),
        );
    }
    decide(draft, open, BTreeSet::new())
}

/// `moved` are those that a person has just decided. What waited for them is tried again.
pub(crate) fn decide(
    draft: &mut DecisionDraft<'_>,
    mut open: BTreeSet<RecordRef>,
    mut moved: BTreeSet<RecordRef>,
) -> StoreResult<()> {
    let mut followed = BTreeSet::new();
    loop {
        for record in moved.difference(&followed) {
            for user in draft.users_of(record)? {
                draft.project(&user)?;
                let follows_a_link =
                    user.kind == Kind::Fixture && draft.state.record_state(record)?.redirect().is_some();
                let is_open = draft.state.record_state(&user)?.is_unsettled()
                    || (follows_a_link && is_loose(&mut draft.state, &user)?);
                if is_open {
                    open.insert(user);
                } else if follows_a_link && let Some(twin) = twin_of(&mut draft.state, &draft.settings.clone(), &user)?
                {
                    draft.update(&user, |record_state| record_state.twin = Some(twin))?;
                }
            }
        }
        if open.is_empty() {
            return Ok(());
        }
        followed.clone_from(&moved);
        let mut round = MatchingRound {
            draft,
            open: std::mem::take(&mut open),
            options: NameOptions::new(),
            doubted: BTreeSet::new(),
            moved: &mut moved,
        };
        round.play()?;
    }
}

struct MatchingRound<'a, 'b> {
    draft: &'b mut DecisionDraft<'a>,
    open: BTreeSet<RecordRef>,
    options: NameOptions,
    /// Those that may be a record that we hold.
    doubted: BTreeSet<RecordRef>,
    moved: &'b mut BTreeSet<RecordRef>,
}

impl MatchingRound<'_, '_> {
    fn of_kind(&self, kind: Kind) -> Vec<RecordRef> {
        self.open.iter().filter(|record| record.kind == kind).cloned().collect()
    }

    fn settle(&mut self, record: &RecordRef, identity: Identity) -> StoreResult<()> {
        self.open.remove(record);
        self.options.remove(record);
        let was = self.draft.state.record_state(record)?.identity.clone();
        // What has been published is not taken back for a doubt.
        if was.as_ref() != Some(&identity) && (was != Some(Identity::New) || identity != Identity::Waiting) {
            self.moved.extend((identity != Identity::Waiting).then(|| record.clone()));
            self.draft.identify(record, Some(identity))?;
        }
        Ok(())
    }

    fn play(&mut self) -> StoreResult<()> {
        // A fixture can bear out a name that has waited since an earlier run.
        let mut sports: BTreeMap<RecordRef, BTreeSet<String>> = BTreeMap::new();
        for fixture in self.of_kind(Kind::Fixture) {
            let record_state = self.draft.state.record_state(&fixture)?;
            for named in record_state.said_by_owner().map(source_references::in_source_values).unwrap_or_default() {
                let is_open = self.draft.state.record_state(&named)?.is_unsettled()
                    || (!record_state.is_unsettled() && is_loose(&mut self.draft.state, &named)?);
                if named.kind == Kind::Participant && is_open {
                    sports
                        .entry(named.clone())
                        .or_default()
                        .extend(record_state.stated(BuiltinField::Sport).as_str().map(str::to_owned));
                    self.open.insert(named);
                }
            }
        }
        [Kind::Org, Kind::Event, Kind::Participant].into_iter().try_for_each(|kind| self.by_name(kind, &sports))?;
        self.by_fixture()?;
        for record in self.open.clone() {
            let record_state = self.draft.state.record_state(&record)?;
            // Once a competitor waits, only a link or a person ends that.
            let is_doubted = self.doubted.contains(&record)
                || (record.kind != Kind::Fixture && record_state.identity == Some(Identity::Waiting));
            let named = record_state
                .said_by_owner()
                .filter(|_| record.kind == Kind::Fixture)
                .map(source_references::in_source_values)
                .unwrap_or_default();
            let waits_for_another = named
                .iter()
                .zip(self.draft.state.record_states(&named)?)
                .any(|(named, record_state)| named.kind == Kind::Participant && record_state.is_unsettled());
            self.settle(&record, if is_doubted || waits_for_another { Identity::Waiting } else { Identity::New })?;
        }
        Ok(())
    }

    /// A country's teams share its name, so a team that has only played other sports is no sure match.
    fn plays_only_other_sports(&mut self, held: &RecordRef, sports: Option<&BTreeSet<String>>) -> StoreResult<bool> {
        let Some(sports) = sports.filter(|sports| !sports.is_empty()) else { return Ok(false) };
        let mut fixtures = self.draft.state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(held)])?;
        fixtures.truncate(MAX_FIXTURES_ASKED);
        let fixtures = self.draft.state.those_published(fixtures)?;
        Ok(!fixtures.is_empty()
            && fixtures
                .iter()
                .all(|(_, fixture)| fixture.text(BuiltinField::Sport).is_some_and(|sport| !sports.contains(sport))))
    }

    /// Links where one key and one held record have a name to themselves.
    fn by_name(&mut self, kind: Kind, sports: &BTreeMap<RecordRef, BTreeSet<String>>) -> StoreResult<()> {
        let settings = self.draft.settings.clone();
        let mut suitors: BTreeMap<RecordRef, Vec<RecordRef>> = BTreeMap::new();
        for record in self.of_kind(kind) {
            let mut same = named::candidates(&mut self.draft.state, &settings, &record, false)?;
            same.retain(|held| held.fit == Some(NameFit::Same));
            if let [only] = &same[..]
                && !self.plays_only_other_sports(&only.record, sports.get(&record))?
            {
                suitors.entry(only.record.clone()).or_default().push(record);
            }
        }
        for (held, suitors) in suitors {
            if let [only] = &suitors[..]
                && self.draft.state.record_state(&held)?.redirect().is_none()
            {
                self.settle(only, Identity::Linked(held.id))?;
            }
        }
        for record in self.of_kind(kind) {
            let near = named::candidates(&mut self.draft.state, &settings, &record, kind == Kind::Participant)?;
            self.doubted.extend(near.iter().any(|held| held.fit.is_some()).then(|| record.clone()));
            self.options.insert(
                record,
                near.into_iter().filter(|held| held.fit >= Some(NameFit::Shortened)).map(|held| held.record).collect(),
            );
        }
        Ok(())
    }

    fn near(&mut self, record: &RecordRef) -> StoreResult<Vec<fixture::Candidate>> {
        let settings = self.draft.settings.clone();
        fixture::candidates(&mut self.draft.state, &settings, record, &self.options)
    }

    /// The nearest in time choose first, and two that are as near to one fixture both wait.
    fn by_fixture(&mut self) -> StoreResult<()> {
        let mut choices = Vec::new();
        for record in self.of_kind(Kind::Fixture) {
            choices.extend(fixture::certain(&self.near(&record)?).map(|best| (best.gap, best.record.clone(), record)));
        }
        choices.sort();
        for rivals in choices.chunk_by(|a, b| (a.0, &a.1) == (b.0, &b.1)) {
            let [(.., record)] = rivals else { continue };
            let Some(best) = fixture::certain(&self.near(record)?).cloned() else { continue };
            best.bears_out.into_iter().try_for_each(|(own, held)| self.settle(&own, Identity::Linked(held.id)))?;
            self.settle(record, Identity::Linked(best.record.id))?;
        }
        for record in self.of_kind(Kind::Fixture) {
            if let Some(best) = self.near(&record)?.into_iter().next() {
                let (own, theirs) = best.unmatched;
                self.doubted.extend(own.into_iter().filter(|_| !theirs.is_empty()).chain([record]));
            }
        }
        Ok(())
    }
}
