//! What a fixture remembers of those who score it: their devices' counters, and what may have been entered twice.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::claim::SourceValues;
use super::record_state::is_default;
use crate::base::digest::Digest;
use crate::base::text::quote;
use crate::model::field::BuiltinField;
use crate::model::id::SourceCode;
use crate::model::keyed_list;
use crate::sport::Action;

const DOUBLE_ENTRY_WITHIN: SignedDuration = SignedDuration::from_secs(5);
const MAX_KEPT: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceState {
    /// By source and device, the highest number that it has sent.
    #[serde(skip_serializing_if = "is_default")]
    pub devices: BTreeMap<SourceCode, BTreeMap<String, i64>>,
    /// The device that ended play, and so knows that nothing follows.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) closed_by: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    recent: Vec<RecentEntry>,
    /// Like actions from two inputs, until either is voided or changed.
    #[serde(skip_serializing_if = "is_default")]
    doubles: Vec<[RecentEntry; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct RecentEntry {
    source: SourceCode,
    input: String,
    id: String,
    likeness: Digest,
    time: Timestamp,
}

fn likeness(action: &Value) -> Digest {
    Digest::of(&(Action(action).kind(), &action["competitor"], &action["slot"]))
}

impl DeviceState {
    /// Notes the actions that an input has just added. Returns a warning for each that is like another input's.
    pub(crate) fn enter(
        &mut self,
        source: &SourceCode,
        input: &str,
        actions: &[&Value],
        time: Timestamp,
    ) -> Vec<String> {
        self.recent.retain(|entry| time.duration_since(entry.time) <= DOUBLE_ENTRY_WITHIN);
        let mut warnings = Vec::new();
        for action in actions.iter().filter(|action| Action(action).is_play()) {
            let id = Action(action).id().to_owned();
            let likeness = likeness(action);
            let entry = RecentEntry { source: source.clone(), input: input.to_owned(), id, likeness, time };
            let is_like = |other: &RecentEntry| {
                other.source == *source && other.input != input && other.likeness == entry.likeness
            };
            match self.recent.iter().position(is_like) {
                Some(other) => {
                    let pair = [self.recent.remove(other), entry];
                    warnings.push(warning(&pair));
                    self.doubles.push(pair);
                }
                None => self.recent.push(entry),
            }
        }
        self.recent.drain(..self.recent.len().saturating_sub(MAX_KEPT));
        self.doubles.drain(..self.doubles.len().saturating_sub(MAX_KEPT));
        warnings
    }

    /// Forgets what has been voided or changed. It needs whole lists.
    pub(crate) fn review(&mut self, source_values: &BTreeMap<SourceCode, SourceValues>) {
        let stands = |entry: &RecentEntry| {
            let actions = source_values
                .get(&entry.source)
                .and_then(|source_values| source_values.get(&BuiltinField::Actions.into()));
            let action =
                actions.and_then(|all| keyed_list::rows(all).iter().rfind(|action| Action(action).id() == entry.id));
            action.is_some_and(|action| !Action(action).is_void() && likeness(action) == entry.likeness)
        };
        self.recent.retain(stands);
        self.doubles.retain(|pair| pair.iter().all(stands));
    }

    /// Each possible double entry: a cause that names it, and the warning.
    pub(crate) fn doubles(&self) -> impl Iterator<Item = (String, String)> {
        self.doubles.iter().map(|pair| (format!("double/{}/{}", pair[1].source, pair[1].id), warning(pair)))
    }
}

fn warning([first, second]: &[RecentEntry; 2]) -> String {
    let [first, second] =
        [first, second].map(|entry| format!("{} from {}/{}", quote(&entry.id), entry.source, entry.input));
    format!("action {second} is like {first}, moments before. Both count; if it is a double entry, void one")
}
