//! Every time that a claim was said, kept so that a run can be taken back. A claim that an input says in run after run
//! is one span, so a repeat costs no space.

use serde::{Deserialize, Serialize};

use crate::Seq;
use crate::claim::ClaimOrder;

/// A run's place among its source's runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunPosition {
    pub epoch: Seq,
    /// When it was asked for or arrived, in microseconds. No two runs share one, bar a replay and its original.
    pub place: i64,
    /// The place of the input's run before it. `None` if it was applied after a later run: it is then inside no span
    /// but those of its own.
    pub previous: Option<i64>,
}

/// Said in the run of `last`, and with the same order otherwise in each of the input's runs back to the place `first`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RepeatRange {
    pub last: ClaimOrder,
    pub first: i64,
}

impl RepeatRange {
    pub fn once(order: ClaimOrder) -> Self {
        Self { last: order, first: order.run }
    }

    /// The span with `order` as its new end, if that follows straight on.
    pub(crate) fn extended(self, order: ClaimOrder, turn: RunPosition) -> Option<Self> {
        let follows = turn.previous == Some(self.last.run) && ClaimOrder { run: order.run, ..self.last } == order;
        follows.then_some(Self { last: order, ..self })
    }

    /// What is left of it once a run is taken back.
    pub(crate) fn without(self, RunPosition { place, previous, .. }: RunPosition) -> Vec<Self> {
        match previous {
            _ if (self.first, self.last.run) == (place, place) => Vec::new(),
            Some(previous) if (self.first..=self.last.run).contains(&place) => {
                let before = Self { last: ClaimOrder { run: previous, ..self.last }, ..self };
                [before, Self { first: place + 1, ..self }]
                    .into_iter()
                    .filter(|part| part.first <= part.last.run)
                    .collect()
            }
            _ => vec![self],
        }
    }
}
