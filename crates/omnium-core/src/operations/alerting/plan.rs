//! Decides what each channel is to be told. A channel's queue is the difference between the alerts and what it has been
//! told of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};

use super::message::Item;
use super::snapshot::{AlertSnapshot, StoredAlert};
use crate::model::alert::{AlertKind, Severity};
use crate::named_enum;
use crate::settings::Channel;

/// If a message has more new alerts of one kind than this, they share one thread, so that they page once.
const MAX_THREADS_PER_KIND: usize = 5;
const MAX_ITEMS_PER_MESSAGE: usize = 2_000;
/// How long an ended alert stays in the snapshot, since its end decides when its effects are free to be sent.
const ENDED_ALERT_RETENTION: SignedDuration = SignedDuration::from_secs(60);
/// How long the end of an alert is worth telling.
const MAX_NEWS_AGE: SignedDuration = SignedDuration::from_hours(24);

named_enum! {
    /// What a channel is told about an alert. A message lists its items in this order.
    pub enum NoticeEvent {
        Escalated = "escalated",
        Opened = "opened",
        Reminder = "reminder",
        /// The alert opened and ended between two messages.
        Passed = "passed",
        Acknowledged = "acknowledged",
        Resolved = "resolved",
    }
}

/// The last thing that a channel was told of an alert.
#[derive(Clone, Debug, PartialEq)]
pub struct LastNotice {
    pub event: NoticeEvent,
    pub time: Timestamp,
    /// The id of the alert's thread: the first of the alerts that were sent as one with it.
    pub thread: i64,
}

/// One channel's last notices, by the alert's id.
pub type LastNotices = HashMap<i64, LastNotice>;

impl NoticeEvent {
    pub fn is_an_end(self) -> bool {
        matches!(self, Self::Passed | Self::Resolved)
    }
}

impl AlertSnapshot<'_> {
    /// Whether the alert goes to the channel. An alert goes to the channels of its routes or, if no route takes it, to
    /// every channel that is not kept for a person or for escalation. A warning or critical alert also goes to the
    /// channels of the person on duty, and to every channel if all the chosen ones are failing.
    fn is_routed(&self, stored: &StoredAlert, channel: &Channel) -> bool {
        let alerting = &self.settings.alerting;
        let severity = self.severity(stored);
        let on_duty = self.on_duty.as_ref().and_then(|duty| alerting.person(&duty.person));
        let routes = alerting.routes.iter().filter(|route| route.takes(stored.alert.kind, stored.sport(), severity));
        let can_carry = |code: &&String| !is_about_channel(stored, code);
        let mut chosen: Vec<&String> = routes.flat_map(|route| &route.channels).filter(can_carry).collect();
        let all = || alerting.channels.iter().map(|channel| &channel.code).filter(can_carry);
        if chosen.is_empty() {
            chosen.extend(all().filter(|code| alerting.is_shared(code)));
        }
        if severity > Severity::Info
            && let Some(person) = on_duty
        {
            chosen.extend(person.channels.iter().filter(can_carry));
        }
        if chosen.iter().all(|code| self.failing.contains(code)) && severity > Severity::Info {
            chosen.extend(all());
        }
        chosen.contains(&&channel.code)
    }

    /// Whether the alert goes to the channel once it is escalated. Without `escalate_to`, a critical alert escalates to
    /// every channel.
    fn escalates_to(&self, stored: &StoredAlert, channel: &Channel) -> bool {
        if is_about_channel(stored, &channel.code) {
            return false;
        }
        let to = &self.settings.alerting.escalate_to;
        match self.severity(stored) {
            Severity::Info => false,
            Severity::Warning => to.contains(&channel.code),
            Severity::Critical => to.is_empty() || to.contains(&channel.code),
        }
    }

    /// What the channel is to be told of the alert now, given its last notice. Returns `None` if there is no news.
    fn next_event(
        &self,
        stored: &StoredAlert,
        channel: &Channel,
        last_notice: Option<&LastNotice>,
    ) -> Option<NoticeEvent> {
        let alerting = &self.settings.alerting;
        let free_since = self.free_since(stored);
        let free_for = stored.resolved.unwrap_or(self.now).duration_since(free_since);
        // A failed run is sent without the hold, since it has failed even if the next run is good a moment later.
        let hold = if stored.alert.kind == AlertKind::RunFailed { SignedDuration::ZERO } else { alerting.hold };
        let is_due = || free_for >= hold && self.is_routed(stored, channel);
        match (last_notice, stored.resolved, &stored.acknowledged) {
            (Some(last_notice), Some(_), _) if last_notice.event.is_an_end() => None,
            (Some(_), Some(_), _) => Some(NoticeEvent::Resolved),
            (Some(last_notice), None, Some(_)) if last_notice.event == NoticeEvent::Acknowledged => None,
            (Some(_), None, Some(_)) => Some(NoticeEvent::Acknowledged),
            (None, Some(_), None) if is_due() => Some(NoticeEvent::Passed),
            (None, Some(_), None) | (None, _, Some(_)) => None,
            (last_notice, None, None) => {
                let escalation = alerting.escalate_after.and_then(|after| free_since.checked_add(after).ok());
                let is_escalated = escalation
                    .is_some_and(|at| at <= self.now && last_notice.is_none_or(|last_notice| last_notice.time < at));
                let has_waited = |last_notice: &LastNotice| {
                    alerting.repeat_after.is_some_and(|after| self.now.duration_since(last_notice.time) >= after)
                };
                match last_notice {
                    None if is_due() => Some(NoticeEvent::Opened),
                    _ if is_escalated && self.escalates_to(stored, channel) => Some(NoticeEvent::Escalated),
                    Some(last_notice) if has_waited(last_notice) && self.severity(stored) > Severity::Info => {
                        let is_for_channel =
                            is_due() || (free_for >= alerting.hold && self.escalates_to(stored, channel));
                        if is_for_channel { Some(NoticeEvent::Reminder) } else { None }
                    }
                    _ => None,
                }
            }
        }
    }

    /// The items of the channel's next message, gravest first. What does not fit is left for the message after.
    pub fn plan(&self, channel: &Channel, notices: &LastNotices) -> Vec<Item> {
        let news = self
            .alerts
            .iter()
            .filter_map(|stored| Some((stored, self.next_event(stored, channel, notices.get(&stored.id))?)));
        let mut news: Vec<(&StoredAlert, NoticeEvent)> = news.collect();
        news.sort_by_cached_key(|(stored, event)| {
            (*event, std::cmp::Reverse(self.severity(stored)), stored.alert.kind, stored.id)
        });
        news.truncate(MAX_ITEMS_PER_MESSAGE);
        let mut new_ids = BTreeMap::<(NoticeEvent, AlertKind), Vec<i64>>::new();
        for (stored, event) in news.iter().filter(|(stored, _)| !notices.contains_key(&stored.id)) {
            new_ids.entry((*event, stored.alert.kind)).or_default().push(stored.id);
        }
        let thread_of = |stored: &StoredAlert| notices.get(&stored.id).map(|last_notice| last_notice.thread);
        let unacknowledged: BTreeSet<i64> =
            self.open().filter(|stored| stored.acknowledged.is_none()).filter_map(thread_of).collect();
        let unresolved: BTreeSet<i64> = self.open().filter_map(thread_of).collect();
        let mut threads = BTreeSet::new();
        let mut items = Vec::new();
        for (stored, event) in news {
            let flood = new_ids.get(&(event, stored.alert.kind)).filter(|ids| ids.len() > MAX_THREADS_PER_KIND);
            let thread = thread_of(stored).or(flood.map(|ids| ids[0])).unwrap_or(stored.id);
            if threads.len() >= channel.kind.max_threads() && !threads.contains(&thread) {
                continue;
            }
            threads.insert(thread);
            let ongoing_threads = if event == NoticeEvent::Acknowledged { &unacknowledged } else { &unresolved };
            let mut alert = self.shown(stored);
            if let Some(offer) = self.offer_among_effects(stored) {
                alert.details.insert("offer".to_owned(), offer.clone());
            }
            items.push(Item {
                event,
                alert,
                resolved: stored.resolved,
                effects: self.count_effects(stored),
                thread,
                is_of_whole_thread: !ongoing_threads.contains(&thread),
            });
        }
        items
    }

    /// The ids of the ended alerts of which nothing is left to tell.
    pub fn finished(&self, notices_by_channel: &HashMap<String, LastNotices>) -> Vec<i64> {
        let alerting = &self.settings.alerting;
        let has_no_news = |stored: &StoredAlert| {
            let last_notice = |channel: &Channel| notices_by_channel.get(&channel.code)?.get(&stored.id);
            alerting.channels.iter().all(|channel| self.next_event(stored, channel, last_notice(channel)).is_none())
        };
        let is_finished =
            |stored: &&StoredAlert| match stored.resolved.map(|resolved| self.now.duration_since(resolved)) {
                Some(age) => age > MAX_NEWS_AGE || (age > ENDED_ALERT_RETENTION + alerting.hold && has_no_news(stored)),
                None => false,
            };
        self.alerts.iter().filter(is_finished).map(|stored| stored.id).collect()
    }
}

/// Whether the alert is about this channel. A channel is not told of its own failure.
fn is_about_channel(stored: &StoredAlert, channel: &str) -> bool {
    stored.subject.strip_prefix("channel/") == Some(channel)
}
