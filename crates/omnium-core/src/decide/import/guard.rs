//! The guards that hold a run for a person, and make a person confirm a command. They count published changes, over
//! the run or the command as a whole.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::text::counted;
use crate::decide::Decision;
use crate::model::field::{BuiltinField, Field, Medal, Status};
use crate::model::id::{Kind, RecordRef};
use crate::model::record::Published;
use crate::model::refusal::{Code, Refusal};
use crate::rules::derive;
use crate::settings::Guards;

/// The records that a run or command has so far reopened, cleared, withdrawn or stripped of medals, each with its
/// values from before.
#[derive(Default)]
pub struct RunImpact(HashMap<RecordRef, RecordImpact>);

struct RecordImpact {
    before: Arc<Published>,
    is_reopened: bool,
    is_reduced: bool,
}

/// Whether a finished fixture is no longer over.
fn is_reopened(before: &Published, after: &Published) -> bool {
    before.status() == Some(Status::Finished) && !matches!(after.status(), Some(Status::Finished | Status::Abandoned))
}

/// Whether a record has lost a field's value, a medal or a part of its tally.
fn is_reduced(before: &Published, after: &Published) -> bool {
    let count = |record: &Published, medal: &Medal| record.get(BuiltinField::Tally)[medal.name()].as_u64();
    let medals_after = derive::medals_won(Some(after));
    before.fields.keys().any(|field| after.value(field).is_null())
        || derive::medals_won(Some(before)).iter().any(|medal| !medals_after.contains(medal))
        || Medal::ALL.iter().any(|medal| count(after, medal) < count(before, medal))
}

/// Whether a record was no more than a name beside a result. Such a record goes with that result, and is not counted as
/// well.
fn is_only_a_name(record: &RecordRef, published: &Published) -> bool {
    let is_mentioned = |field: &Field| field.is(BuiltinField::Name) || field.is(BuiltinField::Org);
    (record.kind == Kind::Participant || (record.kind != Kind::Fixture && published.fields.is_empty()))
        && published.fields.keys().all(is_mentioned)
}

impl RunImpact {
    /// Counts one more decision of the run. `has_participants` says whether the run has rows of participants, in which
    /// case the loss of any participant counts.
    pub fn add(&mut self, decision: &Decision, has_participants: bool) {
        for changed in decision.records.iter().filter(|changed| !changed.changes.is_empty()) {
            let earlier = self.0.remove(&changed.record).map(|impact| impact.before);
            let Some(before) = earlier.or_else(|| changed.before.published.clone()) else { continue };
            let (is_reopened, is_reduced) = match &changed.after.published {
                Some(after) => (is_reopened(&before, after), is_reduced(&before, after)),
                None => (false, has_participants || !is_only_a_name(&changed.record, &before)),
            };
            if is_reopened || is_reduced {
                self.0.insert(changed.record.clone(), RecordImpact { before, is_reopened, is_reduced });
            }
        }
    }

    fn reopened(&self) -> usize {
        self.0.values().filter(|impact| impact.is_reopened).count()
    }

    fn reduced(&self) -> usize {
        self.0.values().filter(|impact| impact.is_reduced).count()
    }

    /// The refusal for an unconfirmed command with this impact, if the guards would have held a run for it.
    pub fn needs_confirmation(&self, guards: &Guards) -> Option<Refusal> {
        let cause = format!("this needs a supervisor's confirmation, since {}", self.hold_reason(guards)?);
        let hint = "a dry run lists the changes; if they are right, a supervisor sends it again with \"confirm\": true, or --confirm";
        Some(
            Refusal::new(Code::NeedsConfirmation, cause, hint)
                .with("reopened", self.reopened())
                .with("removed", self.reduced()),
        )
    }

    /// Why the guards hold a run with this impact, or `None` if they let it through.
    pub fn hold_reason(&self, Guards { most_reopened, most_removed, .. }: &Guards) -> Option<String> {
        let reopened = self.reopened();
        let reduced = self.reduced();
        if reopened > *most_reopened {
            return Some(format!(
                "it would reopen {}, and guards.most_reopened is {most_reopened}",
                counted(reopened, "finished fixture")
            ));
        }
        if reduced > *most_removed {
            return Some(format!(
                "it would clear, withdraw or take medals from {reduced} records, and guards.most_removed is {most_removed}"
            ));
        }
        None
    }
}

/// Why a run is held for having far fewer rows than the last, or `None` if it has enough. This guard is for an input
/// that is pulled or complete.
pub fn shrinkage_hold_reason(guards: &Guards, rows: usize, last_rows: usize) -> Option<String> {
    let least = guards.least_rows_percent;
    if rows * 100 >= last_rows * least {
        return None;
    }
    Some(format!(
        "it has {rows} good rows where the last run had {last_rows}, and guards.least_rows_percent is {least}"
    ))
}
