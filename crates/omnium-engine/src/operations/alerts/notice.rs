//! What each channel has been told, and so what it is owed. A message is recorded after it is sent, so a crash between
//! the two sends it again, and never loses it.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use omnium_core::base::error::StoreResult;
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::refusal::Refusal;
use omnium_core::operations::alerting::message::{Content, Item, Message};
use omnium_core::operations::alerting::plan::{LastNotice, LastNotices, NoticeEvent};
use omnium_core::settings::{Channel, Settings};

use crate::db::params;
use crate::operations::Operations;
use crate::save::alerts::channel_subject;
use crate::txn::{ReadTxn, WriteTxn};

pub struct PendingNotices {
    pub settings: Arc<Settings>,
    pub on_duty: Option<String>,
    pub owed: Vec<ChannelBacklog>,
}

pub struct ChannelBacklog {
    pub channel: Channel,
    pub items: Vec<Item>,
    pub is_digest_due: bool,
    pub is_failing: bool,
}

impl Operations<'_> {
    /// What each channel is owed now. It also puts away the ended alerts of which nothing is left to tell.
    pub fn post(&self, competition: &str) -> Result<PendingNotices, Refusal> {
        let (post, finished) = self.engine.read(competition, |txn| Ok(txn.post()?))?;
        if !finished.is_empty() {
            self.engine.write(competition, move |txn| Ok(txn.finish_alerts(&finished)?))?;
        }
        Ok(post)
    }

    /// Records a message that has arrived, or with `error` one that has not.
    pub fn record_message(&self, code: &str, message: Arc<Message>, error: Option<String>) -> Result<(), Refusal> {
        let code = code.to_owned();
        self.engine.write(&message.competition.clone(), move |txn| {
            if txn.settings.alerting.channel(&code).is_err() {
                return Ok(());
            }
            let change = match &error {
                Some(error) => {
                    let text = format!("the channel {code} is not getting its alerts: {error}");
                    AlertChange::of(channel_subject(&code), Alert::new(AlertKind::ChannelFailing, text, txn.now))
                }
                None => {
                    txn.note_told(&code, &message)?;
                    AlertChange::ending(channel_subject(&code), AlertKind::ChannelFailing)
                }
            };
            Ok(txn.change_alerts(&[change])?)
        })
    }
}

impl Operations<'_> {
    /// Whether there are channels, and none of them takes its messages.
    pub fn is_mute(&self, competition: &str) -> Result<bool, Refusal> {
        self.engine.read(competition, |txn| {
            let failing = txn.alerts_of(&[AlertKind::ChannelFailing])?;
            let channels = &txn.settings.alerting.channels;
            let fails = |channel: &Channel| failing.iter().any(|open| open.subject == channel_subject(&channel.code));
            Ok(!channels.is_empty() && channels.iter().all(fails))
        })
    }

    /// With `error`, that the dead-man's switch cannot be pinged.
    pub fn record_ping(&self, competition: &str, error: Option<String>) -> Result<(), Refusal> {
        self.engine.write(competition, move |txn| {
            let text = error.as_ref().filter(|_| txn.settings.alerting.dead_man.is_some());
            let alert = text.map(|error| {
                Alert::new(
                    AlertKind::ChannelFailing,
                    format!("the dead-man's switch cannot be pinged: {error}"),
                    txn.now,
                )
            });
            Ok(txn.change_alerts(&[AlertChange {
                alert,
                ..AlertChange::ending("dead_man", AlertKind::ChannelFailing)
            }])?)
        })
    }
}

impl ReadTxn<'_> {
    fn heard(&mut self) -> StoreResult<HashMap<String, LastNotices>> {
        let sql = "SELECT channel, alert, event, time, thread FROM notice WHERE competition = ?1";
        let mut heard = HashMap::<String, LastNotices>::new();
        for row in self.db.query(sql, params![self.id])? {
            let told = LastNotice { event: row.named(2, NoticeEvent::parse)?, time: row.time(3)?, thread: row.int(4)? };
            heard.entry(row.string(0)?).or_default().insert(row.int(1)?, told);
        }
        Ok(heard)
    }

    /// By channel, when it was last sent anything, and its last digest.
    pub(crate) fn channel_times(&mut self) -> StoreResult<HashMap<String, (Option<Timestamp>, Timestamp)>> {
        let rows = self.db.query("SELECT code, sent, digest FROM channel WHERE competition = ?1", params![self.id])?;
        rows.iter().map(|row| Ok((row.string(0)?, (row.maybe_time(1)?, row.time(2)?)))).collect()
    }

    fn post(&mut self) -> StoreResult<(PendingNotices, Vec<i64>)> {
        let settings = self.settings.clone();
        let snapshot = self.snapshot(&settings)?;
        let heard = self.heard()?;
        let times = self.channel_times()?;
        let owed = |channel: &Channel| {
            let last_digest = times.get(&channel.code).map_or(self.now, |(_, digest)| *digest);
            ChannelBacklog {
                items: snapshot.plan(channel, heard.get(&channel.code).unwrap_or(&LastNotices::new())),
                is_digest_due: settings.digest_due(channel, self.now).is_some_and(|due| due > last_digest),
                is_failing: snapshot.open().any(|one| one.subject == channel_subject(&channel.code)),
                channel: channel.clone(),
            }
        };
        let owed = settings.alerting.channels.iter().map(owed).collect();
        let on_duty = snapshot.on_duty.clone();
        Ok((
            PendingNotices { settings: settings.clone(), on_duty: on_duty.map(|duty| duty.person), owed },
            snapshot.finished(&heard),
        ))
    }
}

impl WriteTxn<'_> {
    fn finish_alerts(&mut self, ids: &[i64]) -> StoreResult<()> {
        let keys: Vec<_> = ids.iter().map(|alert| params![self.id, *alert]).collect();
        self.write_each("UPDATE alert SET is_finished = 1 WHERE competition = ?1 AND id = ?2", keys.clone())?;
        self.write_each("DELETE FROM notice WHERE competition = ?1 AND alert = ?2", keys)
    }

    fn note_told(&mut self, code: &str, message: &Message) -> StoreResult<()> {
        let id = self.id;
        let time = message.time;
        self.write_each(
            "INSERT INTO notice (competition, alert, channel, event, time, thread) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT (competition, alert, channel) DO UPDATE SET event = ?4, time = ?5",
            message
                .items()
                .iter()
                .map(|item| params![id, item.alert.id, code, item.event.name(), time, item.thread])
                .collect(),
        )?;
        let digest = matches!(message.content, Content::Digest(..)).then_some(time);
        let sql = "UPDATE channel SET sent = ?3, digest = coalesce(?4, digest) WHERE competition = ?1 AND code = ?2";
        self.write(sql, params![id, code, time, digest])
    }
}
