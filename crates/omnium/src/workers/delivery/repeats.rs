//! The files of one destination that are to be sent once more, because an older send of theirs got no answer.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::operations::unanswered_send::UnansweredSend;

#[derive(Default)]
pub(super) struct Repeats {
    doubts: HashMap<Arc<str>, UnansweredSend>,
    /// For each file in doubt, the newer version that has landed, and when it is to be sent again.
    planned: HashMap<Arc<str>, (Seq, Timestamp)>,
}

impl Repeats {
    pub fn add(&mut self, file: &Arc<str>, doubt: UnansweredSend) {
        self.doubts.insert(file.clone(), doubt);
    }

    pub fn unanswered(&mut self, file: &Arc<str>, version: Seq, now: Timestamp) {
        self.add(file, UnansweredSend::after(self.doubts.get(file).copied(), version, now));
    }

    /// The version in doubt can do no harm by landing twice, so only a newer one is repeated.
    pub fn landed(&mut self, file: &Arc<str>, version: Seq, time: Timestamp) {
        let Some(doubt) = self.doubts.get(file) else { return };
        match doubt.repeat_after(time) {
            Some(next) if version > doubt.version => drop(self.planned.insert(file.clone(), (version, next))),
            Some(_) => {}
            None => {
                self.doubts.remove(file);
                self.planned.remove(file);
            }
        }
    }

    pub fn take_due(&mut self, now: Timestamp) -> Vec<(Arc<str>, Seq)> {
        let due = self.planned.extract_if(|_, (_, next)| *next <= now);
        due.map(|(file, (version, _))| (file, version)).collect()
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.planned.values().map(|(_, next)| *next).min()
    }
}
