//! Plans which files one destination is sent once more, because an older send of the file got no answer and may yet
//! overwrite the newer version.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::operations::unanswered_send::UnansweredSend;

#[derive(Default)]
pub(super) struct Repeats {
    /// The unanswered send of each file that has one.
    unanswered_sends: HashMap<Arc<str>, UnansweredSend>,
    /// The repeats to come: for each file, the newer version that has landed, and when it is to be sent again.
    planned: HashMap<Arc<str>, (Seq, Timestamp)>,
}

impl Repeats {
    pub fn add(&mut self, file: &Arc<str>, unanswered: UnansweredSend) {
        self.unanswered_sends.insert(file.clone(), unanswered);
    }

    /// Notes that a send of `version` got no answer.
    pub fn unanswered(&mut self, file: &Arc<str>, version: Seq, now: Timestamp) {
        self.add(file, UnansweredSend::after(self.unanswered_sends.get(file).copied(), version, now));
    }

    /// Notes that `version` has landed, and plans its next repeat. The unanswered version can do no harm by landing
    /// twice, so only a newer one is repeated.
    pub fn landed(&mut self, file: &Arc<str>, version: Seq, time: Timestamp) {
        let Some(unanswered) = self.unanswered_sends.get(file) else { return };
        match unanswered.repeat_after(time) {
            Some(next) if version > unanswered.version => {
                self.planned.insert(file.clone(), (version, next));
            }
            Some(_) => {}
            None => {
                self.unanswered_sends.remove(file);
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
