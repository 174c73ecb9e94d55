//! Sends alerts to PagerDuty's Events API v2. A thread of alerts is one incident.

use std::collections::BTreeMap;

use omnium_core::base::text::shorten;
use omnium_core::operations::alerting::message::{Content, Item, Message};
use omnium_core::operations::alerting::plan::NoticeEvent;
use serde_json::{Value, json};

use super::Failure;
use super::post::JsonPost;
use crate::net::secret;

/// The length to which a summary is cut. PagerDuty's limit is 1,024, and one more character stands for what is cut.
const MAX_SUMMARY_CHARS: usize = 1_000;
/// The most alerts that one event describes in its details.
const MAX_DETAILS: usize = 100;

pub(super) async fn send(post: &JsonPost, routing_key: &str, message: &Message) -> Result<(), Failure> {
    let routing_key = secret::read(routing_key)?;
    for mut event in events(message) {
        event["routing_key"] = routing_key.as_str().into();
        post.send(event.to_string(), &[]).await?;
    }
    Ok(())
}

fn event(message: &Message, action: &str, thread: impl ToString) -> Value {
    json!({"event_action": action, "dedup_key": format!("omnium/{}/{}", message.competition, thread.to_string())})
}

/// Turns a message into PagerDuty events, at most one for each thread of alerts. An alert that came and went pages
/// nobody. It is resolved all the same, since a message that failed half way may have triggered it.
fn events(message: &Message) -> Vec<Value> {
    match &message.content {
        Content::Test => {
            let mut trigger = event(message, "trigger", "test");
            trigger["payload"] = json!({"summary": message.title(), "source": message.competition, "severity": "info"});
            vec![trigger, event(message, "resolve", "test")]
        }
        Content::Probe | Content::Digest(..) => vec![event(message, "resolve", "test")],
        Content::Alerts(items) => {
            let mut threads = BTreeMap::<i64, Vec<&Item>>::new();
            for item in items {
                threads.entry(item.thread).or_default().push(item);
            }
            threads.values().filter_map(|items| thread_event(message, items)).collect()
        }
    }
}

/// Gives the event for one thread's items. An incident is resolved or acknowledged only when its whole thread is.
fn thread_event(message: &Message, items: &[&Item]) -> Option<Value> {
    let first = items.first()?;
    match first.event {
        NoticeEvent::Resolved | NoticeEvent::Passed => {
            first.is_of_whole_thread.then(|| event(message, "resolve", first.thread))
        }
        NoticeEvent::Acknowledged => first.is_of_whole_thread.then(|| event(message, "acknowledge", first.thread)),
        NoticeEvent::Opened | NoticeEvent::Reminder | NoticeEvent::Escalated => {
            let alert = &first.alert;
            let mut trigger = event(message, "trigger", first.thread);
            let more = if items.len() > 1 { format!("{} alerts like ", items.len()) } else { String::new() };
            let details: Vec<String> = items.iter().take(MAX_DETAILS).map(|item| message.paragraph(item)).collect();
            trigger["payload"] = json!({
                "summary": shorten(&format!("{}: {more}{}", message.competition, first.summary()), MAX_SUMMARY_CHARS),
                "source": alert.subject, "severity": alert.severity, "timestamp": alert.since, "class": alert.kind,
                "group": message.competition, "custom_details": {"alerts": details},
            });
            trigger["links"] = json!([{"href": message.link(alert), "text": "See it in omnium"}]);
            Some(trigger)
        }
    }
}
