//! Decides when a file is sent again after a send that got no answer. The host may yet store that send, on top of a
//! later version. Nothing tells when, so for an hour the newest version is sent again at longer and longer intervals.

use jiff::{SignedDuration, Timestamp};

use crate::Seq;

/// When the file is sent again, in seconds after the send that got no answer.
const REPEAT_SECONDS: [i64; 8] = [5, 15, 30, 60, 180, 600, 1_800, 3_600];

/// The sends of one file to one destination that got no answer, and that the host may still store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnansweredSend {
    /// The oldest version that may still be stored.
    pub version: Seq,
    /// When the last send that got no answer ended.
    pub since: Timestamp,
}

impl UnansweredSend {
    /// Adds a send of `version` that has just got no answer. The `earlier` sends count only if their hour is not over.
    pub fn after(earlier: Option<Self>, version: Seq, now: Timestamp) -> Self {
        let version = match earlier {
            Some(earlier) if earlier.repeat_after(now).is_some() => earlier.version.min(version),
            _ => version,
        };
        Self { version, since: now }
    }

    /// When a file that landed at `landed` is to be sent once more. Returns `None` once the last repeat is past.
    pub fn repeat_after(self, landed: Timestamp) -> Option<Timestamp> {
        let mut times = REPEAT_SECONDS
            .iter()
            .filter_map(|seconds| self.since.checked_add(SignedDuration::from_secs(*seconds)).ok());
        times.find(|time| *time > landed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_grow_further_apart_and_end_after_an_hour() {
        let at = |seconds: i64| Timestamp::from_second(seconds).unwrap();
        let unanswered = UnansweredSend::after(None, 7, at(100));
        let repeats = std::iter::successors(unanswered.repeat_after(at(101)), |last| unanswered.repeat_after(*last));
        assert_eq!(repeats.map(|time| time.as_second() - 100).collect::<Vec<_>>(), REPEAT_SECONDS);
        assert_eq!(UnansweredSend::after(Some(unanswered), 9, at(200)), UnansweredSend { version: 7, since: at(200) });
        assert_eq!(
            UnansweredSend::after(Some(unanswered), 9, at(4_000)),
            UnansweredSend { version: 9, since: at(4_000) }
        );
    }
}
