//! The marks beside a score that change what it is worth: `DQ`, a medal, a record, `q`. One page may show them and
//! another not, so they add up like any member. But a stale page must not bring one back.

use std::borrow::Cow;

use serde_json::Value;

use crate::model::field::{BuiltinField, Field};
use crate::model::rows::ResultRow;
use crate::model::{compare, keyed_list};
use crate::state::siblings::{Sibling, WithdrawnMark};

/// The members of a result row that hold marks.
const MARKS: [&str; 4] = ["irm", "medal", "record_marks", "qualified"];

fn rows_of(result: &Value) -> Vec<(Cow<'_, str>, &Value)> {
    keyed_list::keyed(&BuiltinField::Result.into(), result)
}

/// Pairs the rows of the competitors that both results have.
fn shared_rows<'a>(one: &'a Value, other: &'a Value) -> impl Iterator<Item = (ResultRow<'a>, ResultRow<'a>)> {
    let shared = compare::shared_rows(&BuiltinField::Result.into(), one, other);
    shared.into_iter().map(|(ours, theirs)| (ResultRow(ours), ResultRow(theirs)))
}

impl Sibling {
    fn result(&self) -> &Value {
        self.source_values.get(&BuiltinField::Result.into()).unwrap_or(&Value::Null)
    }

    /// Notes the marks that this sibling has taken back, and forgets those that it gives again. `before` is this
    /// sibling before its change.
    pub(super) fn note_withdrawn_marks(&mut self, before: &Self) {
        let old_rows = keyed_list::by_key(&BuiltinField::Result.into(), before.result());
        let mut withdrawn = self.withdrawn_marks.clone();
        for (competitor, row) in rows_of(self.result()) {
            for member in MARKS {
                let mark = || WithdrawnMark { competitor: competitor.to_string(), member: member.to_owned() };
                if !row[member].is_null() {
                    withdrawn.remove(&mark());
                } else if old_rows.get(&competitor).is_some_and(|old| !old[member].is_null()) {
                    withdrawn.insert(mark());
                }
            }
        }
        self.withdrawn_marks = withdrawn;
    }

    /// Whether `result` has a mark that this sibling has taken back.
    pub(super) fn has_withdrawn_a_mark_of(&self, result: &Value) -> bool {
        self.withdrawn_marks.iter().any(|WithdrawnMark { competitor, member }| {
            ResultRow::all(result).any(|row| row.competitor() == Some(competitor) && !row.0[member].is_null())
        })
    }

    /// Whether the marks in another sibling's result may be added to this one's.
    pub(super) fn takes_marks_from(&self, other: &Self) -> bool {
        let strikes_a_result = |(ours, theirs): (ResultRow<'_>, ResultRow<'_>)| {
            let has_a_result = ours.score().is_some() || ours.rank().is_some();
            has_a_result && ours.irm().is_none() && theirs.irm().is_some()
        };
        let outranks = self.source_values.official && !other.source_values.official;
        let strikes_an_official_result = outranks && shared_rows(self.result(), other.result()).any(strikes_a_result);
        !strikes_an_official_result && !self.has_withdrawn_a_mark_of(other.result())
    }
}

/// Whether `own` gives a competitor a mark that `result` does not.
pub(crate) fn lacks_marks_of(result: &Value, own: &Value) -> bool {
    let shared = compare::shared_rows(&Field::from(BuiltinField::Result), result, own);
    shared.iter().any(|(ours, theirs)| MARKS.iter().any(|member| ours[member].is_null() && !theirs[member].is_null()))
}

/// Whether `one` gives a medal to a competitor whom `other` has struck out, or passed over for that colour.
pub(super) fn gives_a_denied_medal(one: &Value, other: &Value) -> bool {
    let is_given = |medal| ResultRow::all(other).any(|row| row.medal() == Some(medal));
    shared_rows(one, other).any(|(ours, theirs)| {
        let (Some(medal), None) = (ours.medal(), theirs.medal()) else { return false };
        is_given(medal) || (ours.irm().is_none() && theirs.irm().is_some())
    })
}
