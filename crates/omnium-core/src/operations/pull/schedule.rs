//! When a page is read: at the input's own pace while it is in play, and less and less often before and after.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::base::digest::Digest;
use crate::named_enum;
use crate::rules::pull_pages::{Page, PagePhase, Pages};
use crate::settings::Pull;

/// The wait is this part of the distance from a page's time.
const SLOWING: i32 = 8;
const SLOWEST: SignedDuration = SignedDuration::from_hours(6);
const UNDATED: SignedDuration = SignedDuration::from_hours(1);
/// A ring that names no fixture is for those that are read at least this often.
const NEAR: SignedDuration = SignedDuration::from_hours(1);
/// However often a doorbell rings.
const MIN_GAP: SignedDuration = SignedDuration::from_secs(1);
const FIRST_RETRY: SignedDuration = SignedDuration::from_secs(10);
const SLOWEST_RETRY_IN_PLAY: SignedDuration = SignedDuration::from_secs(60);
const MAX_HOLD: SignedDuration = SignedDuration::from_hours(6);
/// A page past its settle window is given up after this many failures.
const LAST_TRIES: i64 = 5;
/// A reading that lies further in the future than this was made before the clock was set back.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(60);

named_enum! {
    pub enum PullTrigger {
        Ring = "ring",
        Reread = "reread",
    }
}

/// It is met by any reading that is asked for after `time`.
#[derive(Clone, Debug, PartialEq)]
pub struct PullRequest {
    pub trigger: PullTrigger,
    /// Empty for no page in particular.
    pub page: String,
    pub time: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PullOutcome {
    /// Its run is saved, or there was nothing new.
    Read {
        etag: Option<String>,
    },
    Failed {
        error: String,
        retry_after: Option<SignedDuration>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct LastRead {
    pub version: Digest,
    pub asked: Timestamp,
    pub etag: Option<String>,
    /// The name of the page's stage after it, and since when that has been so.
    pub stage: String,
    pub since: Timestamp,
    /// In a row.
    pub failures: i64,
    pub not_before: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DuePage {
    pub page: Page,
    pub etag: Option<String>,
}

fn after(time: Timestamp, wait: SignedDuration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}

/// The wait after a reading at `at` of a page that has been at its stage from `since`.
fn pace(pull: &Pull, stage: PagePhase, since: Timestamp, at: Timestamp) -> SignedDuration {
    let wait = match stage {
        PagePhase::Active => SignedDuration::ZERO,
        PagePhase::Undated => UNDATED,
        PagePhase::Day(from, to) | PagePhase::Expected(from, to) => {
            from.duration_since(at).max(at.duration_since(to)) / SLOWING
        }
        PagePhase::Finished | PagePhase::Closed => at.duration_since(since) / SLOWING,
    };
    wait.min(SLOWEST).max(pull.every)
}

impl LastRead {
    /// `page` is as the reading has left it.
    pub fn after(
        earlier: Option<&Self>,
        pull: &Pull,
        page: &Page,
        asked: Timestamp,
        outcome: &PullOutcome,
        now: Timestamp,
    ) -> Self {
        let stage = page.stage.name().to_owned();
        let since = earlier.filter(|earlier| earlier.stage == stage).map_or(asked, |earlier| earlier.since);
        let read =
            Self { version: page.version.clone(), asked, etag: None, stage, since, failures: 0, not_before: None };
        match outcome {
            PullOutcome::Read { etag } => Self { etag: etag.clone(), ..read },
            // Without its ETag the next good reading is a run, which ends the failed run's alert.
            PullOutcome::Failed { retry_after, .. } => {
                let failures = earlier.map_or(0, |earlier| earlier.failures) + 1;
                let is_given_up = failures >= LAST_TRIES && read.is_settled(pull, page);
                Self {
                    failures: if is_given_up { 0 } else { failures },
                    not_before: retry_after.map(|wait| after(now, wait.min(MAX_HOLD))),
                    ..read
                }
            }
        }
    }

    fn window_end(&self, pull: &Pull, page: &Page) -> Option<Timestamp> {
        match page.stage {
            PagePhase::Day(_, end) => Some(after(end, pull.settle)),
            PagePhase::Closed => Some(after(self.since, pull.settle)),
            _ => None,
        }
    }

    fn is_settled(&self, pull: &Pull, page: &Page) -> bool {
        self.stage == page.stage.name() && self.window_end(pull, page).is_some_and(|end| self.asked >= end)
    }

    /// When the timer next reads the page. `None` once it has settled.
    pub fn next(&self, pull: &Pull, page: &Page) -> Option<Timestamp> {
        let pace = pace(pull, page.stage, self.since, self.asked);
        if self.failures == 0 && self.is_settled(pull, page) {
            return None;
        }
        if self.version != page.version {
            return Some(self.asked);
        }
        if self.stage != page.stage.name() {
            return Some(after(self.asked, pull.every));
        }
        if self.failures > 0 {
            let doubled = pull.every.min(FIRST_RETRY) * (1 << (self.failures - 1).min(16));
            return Some(after(self.asked, doubled.min(pace.max(SLOWEST_RETRY_IN_PLAY))));
        }
        // The last reading is at the very end of the window, so that nothing within it is missed.
        Some(after(self.asked, pace).min(self.window_end(pull, page).unwrap_or(Timestamp::MAX)))
    }

    fn is_for(&self, request: &PullRequest, pull: &Pull, page: &Page, now: Timestamp) -> bool {
        match (request.trigger, page.stage) {
            _ if request.time <= self.asked || request.time > now => false,
            _ if !request.page.is_empty() => request.page == page.label,
            (PullTrigger::Reread, _) => true,
            (PullTrigger::Ring, PagePhase::Day(..)) => !self.is_settled(pull, page),
            (PullTrigger::Ring, stage) => {
                !self.is_settled(pull, page) && pace(pull, stage, self.since, request.time) <= NEAR.max(pull.every)
            }
        }
    }
}

/// A server that asks for a pause asks it for all of its pages.
pub fn held_until(pages: &Pages, reads: &BTreeMap<String, LastRead>) -> Option<Timestamp> {
    let holds = reads.iter().filter(|(_, last)| last.not_before.is_some());
    let current = holds.filter(|(label, last)| pages.get(*label).is_some_and(|page| page.version == last.version));
    current.filter_map(|(_, last)| last.not_before).max()
}

/// The `most` pages that can least wait, so that thousands of old ones do not delay one that is in play.
pub fn due(
    pull: &Pull,
    pages: &Pages,
    reads: &BTreeMap<String, LastRead>,
    requests: &[PullRequest],
    now: Timestamp,
    most: usize,
) -> Vec<DuePage> {
    if held_until(pages, reads).is_some_and(|until| now < until) {
        return Vec::new();
    }
    let mut by_page: BTreeMap<&str, Vec<&PullRequest>> = BTreeMap::new();
    requests.iter().for_each(|request| by_page.entry(&request.page).or_default().push(request));
    let consider = |page: &Page| {
        let last = reads.get(&page.label).filter(|last| last.asked <= after(now, CLOCK_SLACK));
        let patience = match page.stage {
            PagePhase::Finished | PagePhase::Closed if last.is_none() => NEAR,
            stage => pace(pull, stage, last.map_or(now, |last| last.since), now),
        };
        let Some(last) = last else { return Some((after(now, patience), None)) };
        let asked_for = [page.label.as_str(), ""].into_iter().filter_map(|label| by_page.get(label)).flatten();
        let may_repeat = now >= after(last.asked, MIN_GAP.min(pull.every));
        let asked_for: Vec<_> =
            asked_for.filter(|request| may_repeat && last.is_for(request, pull, page, now)).collect();
        let wished = asked_for.iter().map(|request| match request.page.is_empty() {
            true => after(now, patience),
            false => request.time,
        });
        let timed = last.next(pull, page).filter(|next| *next <= now).map(|next| match last.version == page.version {
            true => after(next, patience),
            false => after(now, patience),
        });
        let is_whole =
            last.version != page.version || asked_for.iter().any(|request| request.trigger == PullTrigger::Reread);
        Some((wished.chain(timed).min()?, last.etag.as_ref().filter(|_| !is_whole)))
    };
    let mut due: Vec<_> = pages.values().filter_map(|page| Some((consider(page)?, page))).collect();
    due.sort_by_key(|((deadline, _), _)| *deadline);
    due.into_iter().take(most).map(|((_, etag), page)| DuePage { page: page.clone(), etag: etag.cloned() }).collect()
}
