//! Sends alerts while a server runs. Each channel's message is a task of its own, so one that hangs holds up no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use omnium_connect::notify;
use omnium_connect::notify::{Failure, Retry};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::operations::alerting::message::{Content, Message};
use omnium_core::settings::{Channel, Settings};
use omnium_engine::Engine;
use omnium_engine::operations::{ChannelBacklog, PendingNotices};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use super::context::WorkerContext;
use crate::blocking::blocking;
use crate::plain_text::status;

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// With thousands of open alerts, a look is followed by a rest this many times as long.
const REST_FOR_A_LOOK: u32 = 60;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const MAX_RETRY: Duration = Duration::from_secs(60);
/// After a refusal that would only come again. New settings are tried at once.
const SELDOM: Duration = Duration::from_secs(300);
/// How long the messages under way get to arrive when the server stops, so that they are not sent again.
const GRACE: Duration = Duration::from_secs(2);

struct ChannelTask {
    channel: Channel,
    sending: Option<Id>,
    not_before: Instant,
    /// In a row.
    failures: u32,
    is_failing: bool,
}

pub async fn run(context: WorkerContext) {
    let mut sends = JoinSet::new();
    tokio::select! {
        () = dispatch(&context, &mut sends) => {}
        () = context.ended() => {}
    }
    drop(timeout(GRACE, async { while sends.join_next().await.is_some() {} }).await);
}

async fn dispatch(context: &WorkerContext, sends: &mut JoinSet<Result<Duration, Duration>>) {
    let mut lines = HashMap::<String, ChannelTask>::new();
    loop {
        // Before the store is read, or what a send records meanwhile would be sent again.
        while let Some(ended) = sends.try_join_next_with_id() {
            let (id, outcome) = ended.unwrap_or_else(|panic| (panic.id(), Err(MAX_RETRY)));
            if let Some(line) = lines.values_mut().find(|line| line.sending == Some(id)) {
                line.failures = if outcome.is_ok() { 0 } else { line.failures + 1 };
                line.sending = None;
                line.not_before = Instant::now() + outcome.unwrap_or_else(|wait| wait);
            }
        }
        let start = Instant::now();
        let Some(PendingNotices { settings, on_duty, owed }) =
            context.step(|engine, competition| engine.operations().post(competition)).await
        else {
            continue;
        };
        lines.retain(|_, line| line.sending.is_some() || settings.alerting.channels.contains(&line.channel));
        for owed in owed {
            // A secret that is missing must not wait for the first alert to show.
            let lacks_secret = !lines.contains_key(&owed.channel.code) && !notify::has_secrets(&owed.channel);
            let fresh = || ChannelTask {
                channel: owed.channel.clone(),
                sending: None,
                not_before: start,
                failures: u32::from(lacks_secret),
                is_failing: false,
            };
            let line = lines.entry(owed.channel.code.clone()).or_insert_with(fresh);
            // A test message has got through.
            if std::mem::replace(&mut line.is_failing, owed.is_failing) && !owed.is_failing && line.failures > 0 {
                line.not_before = start;
            }
            let has_work = !owed.items.is_empty() || owed.is_digest_due || owed.is_failing || lacks_secret;
            if has_work && line.sending.is_none() && line.not_before <= Instant::now() {
                let message =
                    Message { on_duty: on_duty.clone(), ..blank(&context.engine, &settings, &context.address) };
                let gap = settings.alerting.group_for.unsigned_abs();
                line.sending = Some(sends.spawn(send(context.clone(), owed, message, gap, line.failures)).id());
            }
        }
        let longest = settings.alerting.group_for.unsigned_abs().min(settings.alerting.worker_after.unsigned_abs() / 6);
        sleep((start.elapsed() * REST_FOR_A_LOOK).max(LOOK_EVERY).min(longest)).await;
    }
}

pub fn blank(engine: &Engine, settings: &Settings, address: &str) -> Message {
    Message {
        competition: settings.code.clone(),
        name: settings.name.clone(),
        on_duty: None,
        address: settings.alerting.link.as_deref().unwrap_or(address).to_owned(),
        time: engine.now(),
        content: Content::Probe,
    }
}

/// Returns how long the channel is to rest.
async fn send(
    context: WorkerContext,
    owed: ChannelBacklog,
    mut message: Message,
    gap: Duration,
    failures: u32,
) -> Result<Duration, Duration> {
    let ChannelBacklog { channel, items, is_digest_due, .. } = owed;
    if !items.is_empty() {
        message.content = Content::Alerts(items);
    } else if is_digest_due {
        let status = context
            .beside()
            .step(|engine, competition| engine.read(competition, |txn| txn.status()))
            .await
            .ok_or(gap)?;
        message.content = Content::Digest(status::status_text(&status), serde_json::json!(status));
    }
    let sent = context.lease_guard.guard(notify::send(&channel, &message)).await.ok_or(gap)?;
    let competition = &context.competition;
    let code = &channel.code;
    let (rest, error) = match sent {
        Ok(()) => {
            tracing::info!(%competition, channel = code, alerts = message.items().len(), "sent {}", message.title());
            (Ok(gap), None)
        }
        Err(Failure { fault, retry }) => {
            let error = format!("{}; {}", fault.cause, fault.hint);
            tracing::warn!(%competition, channel = code, "cannot send a message: {error}");
            // One failure is a hiccup, and a request for a pause is none.
            let (rest, allowed) = match retry {
                Retry::Soon => ((FIRST_RETRY * 2_u32.pow(failures.min(6))).min(MAX_RETRY), 1),
                Retry::After(pause) => (pause.max(FIRST_RETRY), 3),
                Retry::Seldom => (SELDOM, 0),
            };
            if failures < allowed {
                return Err(rest);
            }
            (Err(rest), Some(error))
        }
    };
    // What has been sent cannot be taken back, so this goes on until the store takes it.
    let context = context.beside();
    let message = Arc::new(message);
    loop {
        let code = code.clone();
        let message = message.clone();
        let error = error.clone();
        if context.step(move |engine, _| engine.operations().record_message(&code, message, error)).await.is_some() {
            return rest;
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ChannelTrial")]
pub struct ChannelTest {
    pub channel: String,
    pub ok: bool,
    pub error: Option<String>,
    pub hint: Option<String>,
}

/// A test message that is ready to go.
pub struct TestMessage(Channel, Message, Arc<Engine>);

impl TestMessage {
    pub fn of(engine: &Arc<Engine>, competition: &str, code: &str, address: &str) -> Result<Self, Refusal> {
        let settings = engine.settings(competition)?;
        let channel = settings.alerting.channel(code).map_err(|fault| Refusal::of(Code::NotFound, fault))?;
        engine.operations().site()?.require()?;
        Ok(Self(
            channel.clone(),
            Message { content: Content::Test, ..blank(engine, &settings, address) },
            engine.clone(),
        ))
    }

    /// One that arrives ends the channel's alert.
    pub async fn send(self) -> ChannelTest {
        let fault = notify::send(&self.0, &self.1).await.err().map(|failure| failure.fault);
        if fault.is_none() {
            let code = self.0.code.clone();
            drop(blocking(move || self.2.operations().record_message(&code, Arc::new(self.1), None)).await);
        }
        let (error, hint) = fault.map(|fault| (fault.cause, fault.hint)).unzip();
        ChannelTest { channel: self.0.code, ok: error.is_none(), error, hint }
    }
}
