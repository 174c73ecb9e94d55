//! What each channel is to be told. Its queue is the difference between the alerts and what it has been told of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};

use super::message::Item;
use super::snapshot::{AlertSnapshot, StoredAlert};
use crate::model::alert::{AlertKind, Severity};
use crate::named_enum;
use crate::settings::Channel;

/// More new alerts of one kind than this are one thread, so that they page once.
const MAX_THREADS_OF_A_KIND: usize = 5;
const MAX_ITEMS: usize = 2_000;
/// For how long an ended alert is kept on the board, since it decides when its effects are free to be sent.
const AFTERGLOW: SignedDuration = SignedDuration::from_secs(60);
/// The end of an alert is no news after this long.
const OLDEST_NEWS: SignedDuration = SignedDuration::from_hours(24);

named_enum! {
    /// In the order of a message.
    pub enum NoticeEvent {
        Escalated = "escalated",
        Opened = "opened",
        Reminder = "reminder",
        /// It opened and ended between two messages.
        Passed = "passed",
        Acknowledged = "acknowledged",
        Resolved = "resolved",
    }
}

/// The last that a channel was told of an alert.
#[derive(Clone, Debug, PartialEq)]
pub struct LastNotice {
    pub event: NoticeEvent,
    pub time: Timestamp,
    /// The first alert of those with which it was sent as one.
    pub thread: i64,
}

/// By alert.
pub type LastNotices = HashMap<i64, LastNotice>;

impl NoticeEvent {
    pub fn is_an_end(self) -> bool {
        matches!(self, Self::Passed | Self::Resolved)
    }
}

impl AlertSnapshot<'_> {
    /// The channels of its routes, and those of the person on duty. What no route takes goes to every channel that is
    /// not kept for a person or for escalation, and what only failing channels take goes to every one.
    fn is_routed(&self, raised: &StoredAlert, channel: &Channel) -> bool {
        let alerting = &self.settings.alerting;
        let severity = self.severity(raised);
        let on_duty = self.on_duty.as_ref().and_then(|duty| alerting.person(&duty.person));
        let own = on_duty.filter(|_| severity > Severity::Info).map(|person| &person.channels[..]).unwrap_or_default();
        let routes = alerting.routes.iter().filter(|route| route.takes(raised.alert.kind, raised.sport(), severity));
        let can_carry = |code: &&String| !is_about(raised, code);
        let mut chosen: Vec<&String> = routes.flat_map(|route| &route.channels).filter(can_carry).collect();
        let all = || alerting.channels.iter().map(|channel| &channel.code).filter(can_carry);
        if chosen.is_empty() {
            chosen.extend(all().filter(|code| alerting.is_shared(code)));
        }
        chosen.extend(own.iter().filter(can_carry));
        if chosen.iter().all(|code| self.failing.contains(code)) && severity > Severity::Info {
            chosen.extend(all());
        }
        chosen.contains(&&channel.code)
    }

    /// Without `escalate_to`, a critical alert escalates to every channel.
    fn escalates_to(&self, raised: &StoredAlert, channel: &Channel) -> bool {
        let to = &self.settings.alerting.escalate_to;
        match self.severity(raised) {
            _ if is_about(raised, &channel.code) => false,
            Severity::Info => false,
            Severity::Warning => to.contains(&channel.code),
            Severity::Critical => to.is_empty() || to.contains(&channel.code),
        }
    }

    fn news(&self, raised: &StoredAlert, channel: &Channel, told: Option<&LastNotice>) -> Option<NoticeEvent> {
        let alerting = &self.settings.alerting;
        let free_since = self.free_since(raised);
        let free_for = raised.resolved.unwrap_or(self.now).duration_since(free_since);
        // A run has failed even if the next is good a moment later.
        let hold = if raised.alert.kind == AlertKind::RunFailed { SignedDuration::ZERO } else { alerting.hold };
        let is_due = || free_for >= hold && self.is_routed(raised, channel);
        match (told, raised.resolved, &raised.acknowledged) {
            (Some(told), Some(_), _) => (!told.event.is_an_end()).then_some(NoticeEvent::Resolved),
            (Some(told), None, Some(_)) => {
                (told.event != NoticeEvent::Acknowledged).then_some(NoticeEvent::Acknowledged)
            }
            (None, _, Some(_)) => None,
            (None, Some(_), None) => is_due().then_some(NoticeEvent::Passed),
            (told, None, None) => {
                let escalation = alerting.escalate_after.and_then(|after| free_since.checked_add(after).ok());
                let is_escalated =
                    escalation.is_some_and(|at| at <= self.now && told.is_none_or(|told| told.time < at));
                let has_waited = |told: &LastNotice| {
                    alerting.repeat_after.is_some_and(|after| self.now.duration_since(told.time) >= after)
                };
                match told {
                    None if is_due() => Some(NoticeEvent::Opened),
                    _ if is_escalated && self.escalates_to(raised, channel) => Some(NoticeEvent::Escalated),
                    Some(told) if has_waited(told) && self.severity(raised) > Severity::Info => {
                        let is_theirs = is_due() || free_for >= alerting.hold && self.escalates_to(raised, channel);
                        is_theirs.then_some(NoticeEvent::Reminder)
                    }
                    _ => None,
                }
            }
        }
    }

    /// The channel's next message, gravest first. What does not fit is left for the one after.
    pub fn plan(&self, channel: &Channel, heard: &LastNotices) -> Vec<Item> {
        let news = self.alerts.iter().filter_map(|one| Some((one, self.news(one, channel, heard.get(&one.id))?)));
        let mut news: Vec<(&StoredAlert, NoticeEvent)> = news.collect();
        news.sort_by_cached_key(|(one, event)| (*event, std::cmp::Reverse(self.severity(one)), one.alert.kind, one.id));
        news.truncate(MAX_ITEMS);
        let mut new = BTreeMap::<(NoticeEvent, AlertKind), Vec<i64>>::new();
        for (one, event) in news.iter().filter(|(one, _)| !heard.contains_key(&one.id)) {
            new.entry((*event, one.alert.kind)).or_default().push(one.id);
        }
        let thread_of = |one: &StoredAlert| heard.get(&one.id).map(|told| told.thread);
        let unacknowledged: BTreeSet<i64> =
            self.open().filter(|one| one.acknowledged.is_none()).filter_map(thread_of).collect();
        let unresolved: BTreeSet<i64> = self.open().filter_map(thread_of).collect();
        let mut threads = BTreeSet::new();
        let mut items = Vec::new();
        for (one, event) in news {
            let many = new.get(&(event, one.alert.kind)).filter(|ids| ids.len() > MAX_THREADS_OF_A_KIND);
            let thread = thread_of(one).or(many.map(|ids| ids[0])).unwrap_or(one.id);
            if threads.len() < channel.kind.most_threads() || threads.contains(&thread) {
                threads.insert(thread);
                let goes_on = if event == NoticeEvent::Acknowledged { &unacknowledged } else { &unresolved };
                let mut alert = self.shown(one);
                let resolved = one.resolved;
                let effects = self.effects_of(one);
                alert.details.extend(self.offer_among_effects(one).map(|offer| ("offer".to_owned(), offer.clone())));
                items.push(Item {
                    event,
                    alert,
                    resolved,
                    effects,
                    thread,
                    is_of_whole_thread: !goes_on.contains(&thread),
                });
            }
        }
        items
    }

    /// The ended alerts of which nothing is left to tell. `heard` is by channel.
    pub fn finished(&self, heard: &HashMap<String, LastNotices>) -> Vec<i64> {
        let alerting = &self.settings.alerting;
        let is_told = |one: &StoredAlert| {
            let told = |channel: &Channel| heard.get(&channel.code).and_then(|heard| heard.get(&one.id));
            alerting.channels.iter().all(|channel| self.news(one, channel, told(channel)).is_none())
        };
        let is_finished = |one: &&StoredAlert| match one.resolved.map(|resolved| self.now.duration_since(resolved)) {
            Some(age) => age > OLDEST_NEWS || age > AFTERGLOW + alerting.hold && is_told(one),
            None => false,
        };
        self.alerts.iter().filter(is_finished).map(|one| one.id).collect()
    }
}

/// A channel is not told of its own failure.
fn is_about(raised: &StoredAlert, channel: &str) -> bool {
    raised.subject.strip_prefix("channel/") == Some(channel)
}
