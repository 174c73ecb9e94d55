//! The alerts that follow from one record: sources that disagree with what is published, and a challenged result.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::alert::{Alert, AlertKind, Concern};
use crate::change::Ground;
use crate::derive::Findings;
use crate::digest::Digest;
use crate::field::{Field, Known, Status};
use crate::id::{RecordRef, SourceCode};
use crate::identity::ReviewState;
use crate::record::Published;
use crate::resolve::{Resolution, said_by};
use crate::settings::Settings;
use crate::sheet::Sheet;
use crate::text::{describe, quote, shorten};
use crate::{compare, list, official};

pub(crate) const CHALLENGED: &str = "challenged";

fn brief(value: &Value) -> String {
    shorten(&describe(value), 300)
}

/// Replaces the sheet's concerns with those that hold now. One that held before keeps its start.
pub(crate) fn review(
    settings: &Settings,
    record: &RecordRef,
    sheet: &mut Sheet,
    resolution: &Resolution,
    mut findings: Findings,
    now: Timestamp,
) {
    let mut found = BTreeMap::new();
    if sheet.seal.is_none() {
        let mut scoring = std::mem::take(&mut sheet.scoring);
        scoring.review(sheet.as_said());
        sheet.scoring = scoring;
    }
    if let Some(published) = &sheet.published {
        let review = Review { settings, record, sheet, resolution, published, now };
        found.extend(review.disagreements());
        found.extend(review.strangers_in_result());
        found.extend(review.challenge());
        if let Some(contradiction) = contradiction(settings, published) {
            let text = format!("{record} has places that its marks do not bear out: {contradiction}");
            findings.add("places", AlertKind::Contradiction, text, None);
        }
        for (cause, warning) in sheet.scoring.doubles() {
            findings.add(&cause, AlertKind::DoubleEntry, format!("{record}: {warning}"), None);
        }
        found.extend(findings.0);
        found.values_mut().for_each(|concern: &mut Concern| concern.alert = concern.alert.clone().in_sport(published));
    }
    if let Some(key) = sheet.key.as_ref().filter(|_| sheet.review_state(record.kind) == Some(ReviewState::Waiting)) {
        let text = format!(
            "{}'s {} {} may be one that we hold. Its rows wait until someone links it",
            key.source,
            record.kind,
            quote(&key.text)
        );
        found.insert(
            "identity".to_owned(),
            Concern { alert: Alert::new(AlertKind::RowsWaiting, text, now), about: Digest::of(key) },
        );
    }
    sheet.dismissed.retain(|cause, about| found.get(cause).is_some_and(|concern| concern.about == *about));
    found.retain(|cause, _| !sheet.dismissed.contains_key(cause));
    for (cause, Concern { alert, .. }) in &mut found {
        alert.since = sheet.concerns.get(cause).map_or(now, |earlier| earlier.alert.since);
        alert.opens = match alert.kind {
            AlertKind::Disagreement => alert.since.checked_add(settings.disagree_after).unwrap_or(Timestamp::MAX),
            _ => alert.since,
        };
    }
    sheet.concerns = found;
}

fn contradiction(settings: &Settings, fixture: &Published) -> Option<String> {
    let rows = fixture.get(Known::Result).as_array()?;
    let is_under_way = fixture.status().is_some_and(|status| status != Status::Finished);
    settings.sports.rules_of(fixture).filter(|_| !is_under_way)?.contradiction(rows)
}

struct Review<'a> {
    settings: &'a Settings,
    record: &'a RecordRef,
    sheet: &'a Sheet,
    resolution: &'a Resolution,
    published: &'a Published,
    now: Timestamp,
}

impl Review<'_> {
    fn disagreements(&self) -> Vec<(String, Concern)> {
        let is_compared =
            |field: &&Field| compare::is_compared_by_default(field) || self.settings.compare.contains(field);
        let pairs = self
            .resolution
            .fields
            .iter()
            .filter(is_compared)
            .flat_map(|field| self.resolution.ranking(field).sources.iter().map(move |source| (field, source)));
        pairs.filter_map(|(field, source)| self.disagreement(field, source)).collect()
    }

    fn disagreement(&self, field: &Field, source: &SourceCode) -> Option<(String, Concern)> {
        let (theirs, ours) = (said_by(self.sheet, source, field)?, self.published.value(field));
        let winner = self.resolution.winners.get(field)?;
        // The winner's quarrel with a locked value is a challenge, which has an alert of its own.
        let is_challenger = winner.source == *source && !list::same(field, &winner.value, ours);
        if is_challenger || compare::agree(field, theirs, ours) {
            return None;
        }
        let holder = match self.sheet.standing.lock.as_ref().and_then(|lock| lock.fields.get(field)) {
            Some(_) => "official".to_owned(),
            None if winner.ground == Ground::TakeOver => {
                format!("from {}, which has taken over until switch_back", winner.source)
            }
            None if winner.parts.is_empty() => format!("from {}", winner.source),
            None => "set by hand".to_owned(),
        };
        let text = format!(
            "{} {field}: {source} says {}; published is {} ({holder})",
            self.record,
            brief(theirs),
            brief(ours)
        );
        let alert = self.disagreement_alert(text, field, theirs, ours).with("source", source.as_str());
        Some((format!("disagreement/{field}/{source}"), concern(alert, field, theirs, ours)))
    }

    fn strangers_in_result(&self) -> Option<(String, Concern)> {
        let (sides, result) = (self.published.get(Known::Sides), self.published.get(Known::Result));
        let (lineup, named) = (compare::competitors(sides), compare::competitors(result));
        if !compare::is_complete_lineup(sides) || named.is_subset(&lineup) {
            return None;
        }
        let (strangers, lineup) = (json!(named.difference(&lineup).collect::<Vec<_>>()), json!(lineup));
        let text = format!("{} result names {}, but the line-up is {}", self.record, brief(&strangers), brief(&lineup));
        let alert = self.disagreement_alert(text, &Known::Sides.into(), &strangers, &lineup);
        Some(("disagreement/lineup".to_owned(), Concern { alert, about: Digest::of(&(strangers, lineup)) }))
    }

    fn disagreement_alert(&self, text: String, field: &Field, theirs: &Value, ours: &Value) -> Alert {
        Alert::new(AlertKind::Disagreement, text, self.now)
            .with("field", field.to_string())
            .with("value", theirs.clone())
            .with("published", ours.clone())
    }

    fn challenge(&self) -> Option<(String, Concern)> {
        let challenge = self.sheet.standing.challenge.as_ref()?;
        let differences: Vec<String> = official::challenged_fields(self.record.kind, self.sheet, self.resolution)
            .iter()
            .map(|field| {
                let source = self.resolution.winners.get(field).map_or("no source", |winner| winner.source.as_str());
                let (theirs, ours) = (brief(self.resolution.value(field)), brief(self.published.value(field)));
                format!("{source} now gives {field} {theirs}; official is {ours}")
            })
            .collect();
        let text = format!("{} is locked: {}", self.record, differences.join(". "));
        let offer =
            json!({"type": "accept", "record": self.record, "seen": challenge.seq.max(self.published.revision)});
        let alert = Alert::new(AlertKind::Challenged, text, self.now).with("offer", offer);
        Some((CHALLENGED.to_owned(), Concern { alert, about: challenge.values.clone() }))
    }
}

fn concern(alert: Alert, field: &Field, theirs: &Value, ours: &Value) -> Concern {
    Concern { alert, about: Digest::of(&[theirs, ours].map(|value| list::canonical(field, value))) }
}
