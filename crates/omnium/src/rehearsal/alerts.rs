//! The watchers and the channels, by the stage clock. What a channel is owed goes into the report, and to no server.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use omnium_core::model::alert::AlertKind;
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::alerting::message::{Content, Message};
use omnium_core::operations::alerting::snapshot::StoredAlert;
use omnium_engine::operations::{ChannelBacklog, OverdueState};
use serde::Serialize;

use super::Rehearsal;
use crate::workers::alerts;

const LOOK_EVERY: SignedDuration = SignedDuration::from_secs(5);
/// A step is played at the time at which it came, a little before it was saved.
const SAME_MOMENT: SignedDuration = SignedDuration::from_millis(100);
const LOOKS_TO_A_SLOW_WATCH: u32 = 12;

/// These rest on heartbeats, hosts and servers, of which the record keeps only the alerts.
const CARRIED_OVER: &[AlertKind] = &[
    AlertKind::SourceQuiet,
    AlertKind::UpstreamFailing,
    AlertKind::DeliveryFailing,
    AlertKind::DestinationBehind,
    AlertKind::DoorbellFailing,
    AlertKind::ChannelFailing,
    AlertKind::WorkerSilent,
    AlertKind::ServerMissing,
    AlertKind::DiskLow,
];

#[derive(Serialize)]
pub struct Fired {
    pub time: Timestamp,
    pub resolved: Option<Timestamp>,
    pub kind: AlertKind,
    pub subject: String,
    pub text: String,
    /// Whether it fired on the day.
    pub recorded: bool,
    /// Whether it would have; `None` for a kind that cannot be rehearsed.
    pub rehearsed: Option<bool>,
    /// Those that would have been told.
    pub channels: BTreeSet<String>,
}

pub(super) struct Watch<'a> {
    rehearsal: &'a Rehearsal,
    pub next_look: Timestamp,
    looks: u32,
    /// By alert.
    told: HashMap<i64, BTreeSet<String>>,
}

impl<'a> Watch<'a> {
    /// What is overdue already opens before the day does.
    pub fn begin(rehearsal: &'a Rehearsal) -> Result<Self, Refusal> {
        let mut watch = Self { rehearsal, next_look: rehearsal.clock.now(), looks: 0, told: HashMap::new() };
        watch.look_if_due().map(|()| watch)
    }

    pub fn look_if_due(&mut self) -> Result<(), Refusal> {
        let Rehearsal { scratch, competition, clock, .. } = self.rehearsal;
        if clock.now() < self.next_look {
            return Ok(());
        }
        if self.looks.is_multiple_of(LOOKS_TO_A_SLOW_WATCH) {
            scratch.operations().watch_overdue(competition, &mut OverdueState::default())?;
        }
        self.next_look = clock.now() + LOOK_EVERY;
        self.looks += 1;
        let post = scratch.operations().post(competition)?;
        for ChannelBacklog { channel, items, .. } in post.owed.into_iter().filter(|owed| !owed.items.is_empty()) {
            items.iter().for_each(|item| _ = self.told.entry(item.alert.id).or_default().insert(channel.code.clone()));
            let message = Message { content: Content::Alerts(items), ..alerts::blank(scratch, &post.settings, "") };
            scratch.operations().record_message(&channel.code, Arc::new(message), None)?;
        }
        Ok(())
    }

    /// The alerts of both, by time. Two of one subject and cause are the same if they were open at one time.
    pub fn end(mut self, from: Timestamp) -> Result<Vec<Fired>, Refusal> {
        let Rehearsal { original, scratch, competition, clock, .. } = self.rehearsal;
        let [recorded, rehearsed] =
            [original, scratch].map(|engine| engine.read(competition, |txn| Ok(txn.alerts_opened(from, clock.now())?)));
        let mut unpaired: HashMap<(String, String), VecDeque<StoredAlert>> = HashMap::new();
        recorded?
            .into_iter()
            .for_each(|one| unpaired.entry((one.subject.clone(), one.cause.clone())).or_default().push_back(one));
        let fired = |StoredAlert { opened, resolved, alert, subject, .. }, recorded, rehearsed, channels| Fired {
            time: opened,
            resolved,
            kind: alert.kind,
            subject,
            text: alert.text,
            recorded,
            rehearsed,
            channels,
        };
        let mut all = Vec::new();
        for one in rehearsed?.into_iter().filter(|one| !CARRIED_OVER.contains(&one.alert.kind)) {
            let twin = unpaired.get_mut(&(one.subject.clone(), one.cause.clone())).and_then(|twins| {
                let outlasts = |one: &StoredAlert, other: &StoredAlert| {
                    one.resolved.is_none_or(|end| end + SAME_MOMENT > other.opened)
                };
                twins.remove(twins.iter().position(|twin| outlasts(twin, &one) && outlasts(&one, twin))?)
            });
            let channels = self.told.remove(&one.id).unwrap_or_default();
            all.push(fired(one, twin.is_some(), Some(true), channels));
        }
        for one in unpaired.into_values().flatten() {
            let rehearsed = (!CARRIED_OVER.contains(&one.alert.kind)).then_some(false);
            all.push(fired(one, true, rehearsed, BTreeSet::new()));
        }
        all.sort_by(|a, b| (a.time, &a.subject, &a.text).cmp(&(b.time, &b.subject, &b.text)));
        Ok(all)
    }
}
