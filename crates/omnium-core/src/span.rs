//! Every time that a claim was said, kept so that a run can be taken back. A claim that an input says in run after run
//! is one span, so a repeat costs no space.

use serde::{Deserialize, Serialize};

use crate::Seq;
use crate::claim::Order;

/// A run's place among its source's runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub epoch: Seq,
    /// When it was asked for or arrived, in microseconds. No two runs share one, bar a replay and its original.
    pub place: i64,
    /// The place of the input's run before it. `None` if it was applied after a later run: it is then inside no span
    /// but those of its own.
    pub previous: Option<i64>,
}

/// Said in the run of `last`, and with the same order otherwise in each of the input's runs back to the place `first`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub last: Order,
    pub first: i64,
}

impl Span {
    pub fn once(order: Order) -> Self {
        Self { last: order, first: order.run }
    }

    /// The span with `order` as its new end, if that follows straight on.
    pub(crate) fn extended(self, order: Order, turn: Turn) -> Option<Self> {
        let follows = turn.previous == Some(self.last.run) && Order { run: order.run, ..self.last } == order;
        follows.then_some(Self { last: order, ..self })
    }

    /// What is left of it once a run is taken back.
    pub(crate) fn without(self, Turn { place, previous, .. }: Turn) -> Vec<Self> {
        match previous {
            _ if (self.first, self.last.run) == (place, place) => Vec::new(),
            Some(previous) if (self.first..=self.last.run).contains(&place) => {
                let before = Self { last: Order { run: previous, ..self.last }, ..self };
                [before, Self { first: place + 1, ..self }]
                    .into_iter()
                    .filter(|part| part.first <= part.last.run)
                    .collect()
            }
            _ => vec![self],
        }
    }
}
