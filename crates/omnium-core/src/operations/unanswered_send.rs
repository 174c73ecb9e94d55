//! A send that got no answer may yet be stored by its host, on top of a later version. Nothing tells when, so for an hour
//! the newest version is sent again at longer and longer intervals.

use jiff::{SignedDuration, Timestamp};

use crate::Seq;

/// Seconds after the send that got no answer.
const REPEATS: [i64; 8] = [5, 15, 30, 60, 180, 600, 1_800, 3_600];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnansweredSend {
    /// The oldest version that may still be stored.
    pub version: Seq,
    /// When the last send that got no answer ended.
    pub since: Timestamp,
}

impl UnansweredSend {
    /// The doubt after one more send of `version` has got no answer.
    pub fn after(earlier: Option<Self>, version: Seq, now: Timestamp) -> Self {
        let earlier = earlier.filter(|earlier| earlier.repeat_after(now).is_some());
        Self { version: earlier.map_or(version, |earlier| earlier.version.min(version)), since: now }
    }

    /// When a file that landed at `landed` is to be sent once more. `None` once the doubt is over.
    pub fn repeat_after(self, landed: Timestamp) -> Option<Timestamp> {
        let mut times =
            REPEATS.iter().filter_map(|seconds| self.since.checked_add(SignedDuration::from_secs(*seconds)).ok());
        times.find(|time| *time > landed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_grow_further_apart_and_end_after_an_hour() {
        let at = |seconds: i64| Timestamp::from_second(seconds).unwrap();
        let doubt = UnansweredSend::after(None, 7, at(100));
        let repeats = std::iter::successors(doubt.repeat_after(at(101)), |last| doubt.repeat_after(*last));
        assert_eq!(repeats.map(|time| time.as_second() - 100).collect::<Vec<_>>(), REPEATS);
        assert_eq!(UnansweredSend::after(Some(doubt), 9, at(200)), UnansweredSend { version: 7, since: at(200) });
        assert_eq!(UnansweredSend::after(Some(doubt), 9, at(4_000)), UnansweredSend { version: 9, since: at(4_000) });
    }
}
