//! From changed sheets to published records, in the order in which each kind derives from the last.

mod fixtures;
pub(crate) mod redirect;
mod retain;
mod siblings;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::draft::{DecisionDraft, RecordDraft, ResultIntent};
use super::{ChangedRecord, Decision, ScorerVerdict};
use crate::base::error::StoreResult;
use crate::model::alert::AlertChange;
use crate::model::change;
use crate::model::change::{Change, WinReason};
use crate::model::field::{BuiltinField, Field, Medal};
use crate::model::id::{Id, Kind, RecordRef, SourceCode};
use crate::model::path::Path;
use crate::model::record::{Affiliations, Published};
use crate::model::sender::{Role, Sender};
use crate::rules::derive::{Findings, FixtureDerivation};
use crate::rules::official::ResultTransition;
use crate::rules::record_alerts::Trigger;
use crate::rules::resolve::Resolution;
use crate::rules::{derive, official, record_alerts};
use crate::settings;
use crate::settings::Settings;
use crate::state::claim::SourceValues;
use crate::state::identity::Identity;
use crate::state::index_key::IndexKey;
use crate::state::official::PendingApproval;
use crate::state::record_state::RecordState;
use crate::state::siblings::MedalPlaces;
use crate::state::store::State;

/// A medal that moves: the org that loses it or gains it, its key, and the medal if gained.
type MedalMove = (RecordRef, String, Option<Medal>);

pub(super) struct PublishedRecord {
    pub before: Arc<RecordState>,
    /// The very same `Arc` if nothing has changed.
    pub after: Arc<RecordState>,
    changes: Vec<Change>,
}

impl DecisionDraft<'_> {
    pub fn publish(mut self) -> StoreResult<Decision> {
        let [old, new] = [&self.old_settings.saved, &self.settings.saved];
        let is_touched = !std::ptr::eq(old, new);
        let mut decision = Decision {
            signed: self.signed.clone(),
            records: Vec::new(),
            claims: Vec::new(),
            index_keys: Vec::new(),
            alerts: std::mem::take(&mut self.alerts),
            settings: (is_touched && old != new).then(|| self.settings.clone()),
            setting_changes: if is_touched { settings::differences(&old.document, &new.document) } else { Vec::new() },
            kept_settings: std::mem::take(&mut self.kept_settings),
            outcomes: BTreeMap::new(),
            waits: self.waits,
            warnings: std::mem::take(&mut self.warnings),
            alert_command: self.alert_command.take(),
            verdict: ScorerVerdict::Taken,
            unconfirmed: None,
        };
        for kind in Kind::ALL {
            match kind {
                Kind::Event => {
                    self.derive_medals()?;
                    self.count_medal_places()?;
                }
                Kind::Org => self.derive_tallies(&decision.records)?,
                Kind::Fixture => {
                    self.hold_affiliations(&decision.records)?;
                    self.settle_fixtures(&mut decision)?;
                }
                Kind::Participant => {}
            }
            for (record, record_draft) in self.take_drafts(*kind) {
                let resolution = Resolution::of(&self.settings, *kind, &record_draft.record_state);
                let settled = self.conclude(&record, record_draft, resolution)?;
                self.commit(record, settled, &mut decision);
            }
        }
        Ok(decision)
    }

    /// What a draft comes to. It changes nothing, so it can be asked again.
    pub(super) fn conclude(
        &mut self,
        record: &RecordRef,
        record_draft: RecordDraft,
        mut resolution: Resolution,
    ) -> StoreResult<PublishedRecord> {
        let RecordDraft { before, mut record_state, intent } = record_draft;
        let event_name = &self.event_name(&resolution)?;
        let settings = &self.settings.clone();
        let kind = record.kind;
        let mut findings = Findings::default();
        if kind == Kind::Fixture {
            let follows_anyway = self.follows_anyway.as_ref() == Some(record);
            let fixture = FixtureDerivation {
                settings,
                record,
                before: &before,
                seq: self.signed.seq,
                event_name,
                follows_anyway,
            };
            findings = fixture.derive(&mut self.state, &mut record_state, &mut resolution)?;
        }
        record_state.retained_fields = self.values_to_keep(record, &record_state, &resolution)?;
        resolution.fields.extend(record_state.retained_fields.keys().cloned());
        let affiliations = &self.affiliations(kind, &record_state, &resolution)?;
        let signed = &self.signed;
        let step = ResultTransition {
            settings,
            kind,
            before: &before,
            resolution: &resolution,
            signed,
            is_published: is_published(settings, &record_state),
            affiliations,
            takes_corrections: matches!(self.sender, Sender::Source(_)) || self.sender.has_role(Role::Supervisor),
        };

        match intent {
            Some(ResultIntent::Do(result_action, signed)) => {
                step.take(&mut record_state, Some((result_action, signed)))
            }
            Some(ResultIntent::Await(result_action)) => {
                let basis = step.basis(&record_state, &result_action);
                record_state.official_state.waiting =
                    Some(PendingApproval { result_action, signed: signed.clone(), source: None, basis });
            }
            None => step.take(&mut record_state, None),
        }
        let published = published_form(settings, kind, &record_state, &resolution);

        record_state.twin.take_if(|_| record_state.identity != Some(Identity::New));
        let explain = |path: &Path| explain(kind, &record_state, &resolution, path);
        let mut changes = change::between(&record.id, before.published.as_deref(), published.as_ref(), explain);
        if let Some(old) = before.published.as_ref().filter(|_| self.republishes && changes.is_empty()) {
            changes.push(Change::new(change::REVISION, &old.revision.into(), &signed.seq.into()));
        }
        if !changes.is_empty() {
            record_state.published =
                published.map(|published| Arc::new(Published { revision: signed.seq, ..published }));
        } else if let Some((stored, Published { frozen_affiliations: held, .. })) =
            record_state.published.as_mut().zip(published)
            && stored.frozen_affiliations != held
        {
            // Holding on to what clients already have is no new revision.
            Arc::make_mut(stored).frozen_affiliations = held;
        }
        let trigger = Trigger { before: &before, speaker: self.speaker.as_ref(), now: signed.time };
        record_alerts::review(settings, record, &mut record_state, &resolution, findings, trigger);
        let after = if record_state == *before { before.clone() } else { Arc::new(record_state) };
        Ok(PublishedRecord { before, after, changes })
    }

    /// Lets the rest of the decision read a sheet. Returns the tags that it gains (true) or loses.
    pub(super) fn show(
        &mut self,
        record: &RecordRef,
        last: &RecordState,
        next: &Arc<RecordState>,
    ) -> Vec<(IndexKey, RecordRef, bool)> {
        let old = IndexKey::all_of(record.kind, last, self.old_settings);
        let new = IndexKey::all_of(record.kind, next, &self.settings);
        let moves: Vec<_> = old
            .symmetric_difference(&new)
            .map(|index_key| (index_key.clone(), record.clone(), new.contains(index_key)))
            .collect();
        moves.iter().for_each(|(index_key, record, has_it)| self.state.retag(index_key, record, *has_it));
        self.state.put_record_state(record, next.clone());
        moves
    }

    pub(super) fn commit(
        &mut self,
        record: RecordRef,
        PublishedRecord { before, after, changes }: PublishedRecord,
        decision: &mut Decision,
    ) {
        let is_changed = !Arc::ptr_eq(&before, &after);
        if is_changed || !self.settings.index_keys_like(self.old_settings) {
            decision.index_keys.extend(self.show(&record, &before, &after));
        }
        if is_changed {
            decision.alerts.extend(alert_changes(&record, &before, &after));
            let [was, is] =
                [&before, &after].map(|record_state| record_state.published.as_deref().and_then(award_terms));
            if was != is {
                self.to_derive.extend([was, is].into_iter().flatten().map(|(event, ..)| event));
            }

            decision.records.push(ChangedRecord { record, before, after, changes });
        }
    }

    fn derive_medals(&mut self) -> StoreResult<()> {
        let events: Vec<RecordRef> = std::mem::take(&mut self.to_derive).into_iter().collect();
        let medals = derive::medals_of(&mut self.state, &events)?;
        self.draft_all(&events)?;
        let seq = self.signed.seq;
        for (event, medals) in events.iter().zip(medals) {
            let awarded_for = self.orgs_awarded_for(event)?;
            let record_state = &mut self.record_draft(event)?.record_state;
            derive::state(record_state, BuiltinField::Medals, medals, seq);
            record_state.awarded_for = awarded_for;
        }
        Ok(())
    }

    /// Where several inputs list an event's medals, its fixtures' `awards` say how far those can add up.
    fn count_medal_places(&mut self) -> StoreResult<()> {
        let field = Field::from(BuiltinField::Medals);
        let has_several_lists = |source_values: &SourceValues| {
            source_values.with_siblings().skip(1).filter(|one| one.get(&field).is_some()).count() > 1
        };
        let events = self
            .record_drafts
            .iter()
            .filter(|(_, record_draft)| record_draft.record_state.sources.values().any(has_several_lists));
        for event in events.map(|(event, _)| event.clone()).collect::<Vec<_>>() {
            let fixtures = self.state.with_any_index_key(Kind::Fixture, &[IndexKey::naming(&event)])?;
            let fixtures = self.state.published(&fixtures)?;
            self.record_draft(&event)?.record_state.medal_places =
                MedalPlaces::awarded_by(fixtures.iter().flatten().map(Arc::as_ref));
        }
        Ok(())
    }

    fn derive_tallies(&mut self, settled: &[ChangedRecord]) -> StoreResult<()> {
        let moves = self.medal_moves(settled)?;
        let orgs: Vec<RecordRef> =
            moves.iter().map(|(org, ..)| org.clone()).collect::<BTreeSet<_>>().into_iter().collect();
        self.draft_all(&orgs)?;
        for (org, key, medal) in moves {
            let won = &mut self.record_draft(&org)?.record_state.medals_won;
            match medal {
                Some(medal) => won.insert(key, medal),
                None => won.remove(&key),
            };
        }
        let seq = self.signed.seq;
        let is_unsaying = self.is_retracting;
        // Whether `derived` says zero also rests on what the sources say, so every org that has changed is counted.
        for (org, RecordDraft { record_state, .. }) in
            self.record_drafts.iter_mut().filter(|(record, _)| record.kind == Kind::Org)
        {
            if is_unsaying && record_state.medals_won.is_empty() && orgs.contains(org) {
                derive::state(record_state, BuiltinField::Tally, None, seq);
            }
            derive::state(
                record_state,
                BuiltinField::Tally,
                derive::tally(&record_state.medals_won, record_state),
                seq,
            );
        }

        Ok(())
    }

    /// For each event whose medals changed, or one of whose competitors changed org: every old medal leaves its old
    /// org, then every new medal goes to its new one.
    fn medal_moves(&mut self, settled: &[ChangedRecord]) -> StoreResult<Vec<MedalMove>> {
        let org_of = |record_state: &RecordState| record_state.published.as_ref().and_then(|published| published.org());
        let moved = settled.iter().filter(|changed| org_of(&changed.before) != org_of(&changed.after));
        let old_orgs: BTreeMap<_, _> = moved.map(|changed| (&changed.record, org_of(&changed.before))).collect();
        let index_keys: Vec<IndexKey> = old_orgs.keys().map(|participant| IndexKey::naming(participant)).collect();
        let naming = self.state.with_any_index_key(Kind::Event, &index_keys)?;
        let mut events: BTreeMap<RecordRef, [Option<Arc<Published>>; 2]> = BTreeMap::new();
        for (event, published) in self.state.those_published(naming)? {
            events.insert(event, [Some(published.clone()), Some(published)]);
        }
        for changed in settled.iter().filter(|changed| changed.record.kind == Kind::Event) {
            let both = [changed.before.published.clone(), changed.after.published.clone()];
            let [was, is] = both.each_ref().map(|event| {
                let terms = event.as_ref().map(|event| (&event.frozen_affiliations.orgs, event.is_locked()));
                (derive::medals_won(event.as_deref()), terms)
            });
            if was != is {
                events.insert(changed.record.clone(), both);
            }
        }

        let medals = events.values().flatten().flat_map(|event| derive::medals_won(event.as_deref()));
        let published = self.state.those_published(medals.map(|(who, _)| who).collect())?;
        let orgs: BTreeMap<_, _> =
            published.into_iter().filter_map(|(who, values)| Some((who, values.org()?))).collect();
        let mut moves = Vec::new();
        for (event, [was, is]) in &events {
            let held =
                |event: &Option<Arc<Published>>, who: &RecordRef| event.as_ref()?.frozen_affiliations.org_of(who);
            for (who, _) in derive::medals_won(was.as_deref()) {
                let own = old_orgs.get(&who).map_or(orgs.get(&who), Option::as_ref).cloned();
                moves.extend(held(was, &who).or(own).map(|org| (org, derive::won_key(event, &who), None)));
            }
            for (who, medal) in derive::medals_won(is.as_deref()) {
                let org = held(is, &who).or_else(|| orgs.get(&who).cloned());
                moves.extend(org.map(|org| (org, derive::won_key(event, &who), Some(medal))));
            }
        }
        Ok(moves)
    }
}

/// A fixture's event, the medals that it gives there, its `awards`, and the orgs that its lock holds.
type AwardTerms<'a> = (RecordRef, Vec<(Id, Medal)>, &'a Value, &'a BTreeMap<Id, Id>);

/// All that an event reads of a fixture. `None` for one that has no bearing on medals.
fn award_terms(fixture: &Published) -> Option<AwardTerms<'_>> {
    let medals = derive::medals_given(fixture);
    let awards = fixture.get(BuiltinField::Awards);
    if medals.is_empty() && awards.is_null() {
        return None;
    }
    Some((fixture.event()?, medals, awards, &fixture.frozen_affiliations.orgs))
}

fn is_published(settings: &Settings, record_state: &RecordState) -> bool {
    let is_spoken_for =
        record_state.sources.iter().any(|(source, source_values)| settings.knows(source) && !source_values.is_gone)
            || record_state.overrides.keys().any(|path| !path.is_part());
    record_state.hidden.is_none()
        && record_state.redirect().is_none()
        && (is_spoken_for || record_state.official_state.lock.is_some() || !record_state.retained_fields.is_empty())
}

/// The record that a sheet makes, without its revision.
pub(crate) fn published_form(
    settings: &Settings,
    kind: Kind,
    record_state: &RecordState,
    resolution: &Resolution,
) -> Option<Published> {
    is_published(settings, record_state).then(|| {
        let value = |field: &Field| match official::lock_on(kind, &record_state.official_state, field) {
            Some(lock) => Some(Arc::new(lock.value(field).clone())),
            None => {
                record_state.retained_fields.get(field).or_else(|| Some(&resolution.winners.get(field)?.value)).cloned()
            }
        };
        let frozen = record_state.official_state.lock.iter().flat_map(|lock| lock.fields.keys());
        let values = resolution.fields.iter().chain(frozen).filter_map(|field| Some((field.clone(), value(field)?)));
        let fields = values.filter(|(_, value)| !value.is_null());
        let held = match &record_state.official_state.lock {
            Some(lock) => lock.frozen_affiliations.clone(),
            None => Affiliations { orgs: record_state.awarded_for.clone(), ..Affiliations::default() },
        };
        Published {
            revision: 0,
            fields: fields.collect(),
            marks: official::marks(kind, &record_state.official_state, resolution),
            frozen_affiliations: held,
        }
    })
}

/// Who gave the value at `path`, and why it won.
fn explain(
    kind: Kind,
    record_state: &RecordState,
    resolution: &Resolution,
    path: &Path,
) -> (Option<SourceCode>, WinReason) {
    match (official::lock_on(kind, &record_state.official_state, &path.field), resolution.winners.get(&path.field)) {
        _ if record_state.hidden.is_some() => (None, WinReason::Hidden),
        (Some(lock), _) => (lock.source(&path.field).cloned(), WinReason::Official),
        _ if record_state.retained_fields.contains_key(&path.field) => (None, WinReason::Kept),
        (None, None) => (None, WinReason::Unsaid),
        (None, Some(winner)) if winner.parts.iter().any(|part| part.covers(path)) => {
            (Some(SourceCode::hand()), WinReason::Override)
        }
        (None, Some(winner)) => (Some(winner.source.clone()), winner.win_reason),
    }
}

fn alert_changes(record: &RecordRef, before: &RecordState, after: &RecordState) -> Vec<AlertChange> {
    let causes: BTreeSet<&String> = before.record_alerts.keys().chain(after.record_alerts.keys()).collect();
    let changed =
        causes.into_iter().filter(|cause| before.record_alerts.get(*cause) != after.record_alerts.get(*cause));
    let change = |cause: &String| AlertChange {
        subject: record.to_string(),
        cause: cause.clone(),
        alert: after.record_alerts.get(cause).map(|record_alert| record_alert.alert.clone()),
    };
    changed.map(change).collect()
}
