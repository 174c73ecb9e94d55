//! One message to one channel, and the text that people read in it.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::plan::NoticeEvent;
use super::snapshot::OpenAlert;
use crate::base::text::{counted, describe, shorten};
use crate::decide::command::CommandType;
use crate::model::alert::Severity;

const MAX_TEXT_CHARS: usize = 600;
/// The most ids that a message's acknowledge command lists. With more, the command acknowledges all alerts.
const MAX_LISTED_IDS: usize = 20;
/// The room that is kept free for each line that counts the alerts which are not shown.
const ROOM_PER_COUNT_LINE: usize = 110;

/// The news about one alert in a message.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub event: NoticeEvent,
    #[serde(flatten)]
    pub alert: OpenAlert,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved: Option<Timestamp>,
    /// How many open alerts this one explains, and so hides.
    pub effects: usize,
    /// The id of the alert's thread: the first of the alerts that were sent as one with it.
    pub thread: i64,
    /// Whether this end or acknowledgement now holds for every alert of the thread.
    #[serde(skip)]
    pub is_of_whole_thread: bool,
}

#[derive(Clone, Debug)]
pub enum Content {
    Alerts(Vec<Item>),
    /// The daily status, as text for people and as JSON for programs.
    Digest(String, Value),
    /// A test of the channel that a person has asked for.
    Test,
    /// A message to try a channel that has failed, when there is nothing else to send it.
    Probe,
}

#[derive(Clone, Debug)]
pub struct Message {
    /// The competition's code.
    pub competition: String,
    /// The competition's name.
    pub name: String,
    pub on_duty: Option<String>,
    /// The URL at which omnium is served, without a trailing `/`.
    pub address: String,
    pub time: Timestamp,
    pub content: Content,
}

/// Replaces line breaks and control characters with spaces, so that users' text cannot start a line of its own.
fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

fn shell_quote(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-,".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}

impl Item {
    fn label(&self) -> String {
        match self.event {
            NoticeEvent::Opened => self.alert.severity.name().to_uppercase(),
            NoticeEvent::Escalated => format!("ESCALATED, not acknowledged, {}", self.alert.severity),
            NoticeEvent::Reminder => format!("STILL OPEN, {}", self.alert.severity),
            NoticeEvent::Passed => "CAME AND WENT".to_owned(),
            NoticeEvent::Acknowledged => {
                format!(
                    "ACKNOWLEDGED by {}",
                    self.alert.acknowledged.as_ref().map_or("", |attribution| &attribution.by)
                )
            }
            NoticeEvent::Resolved => "RESOLVED".to_owned(),
        }
    }

    /// The alert's kind and text, on one line.
    pub fn summary(&self) -> String {
        one_line(&format!("{}: {}", self.alert.kind, shorten(&self.alert.text, MAX_TEXT_CHARS)))
    }
}

impl Message {
    pub fn items(&self) -> &[Item] {
        if let Content::Alerts(items) = &self.content { items } else { &[] }
    }

    fn console_url(&self) -> String {
        format!("{}/console/{}", self.address, self.competition)
    }

    /// The URL of the alert's page in the console.
    pub fn link(&self, alert: &OpenAlert) -> String {
        format!("{}/alerts/{}", self.console_url(), alert.id)
    }

    /// The command that the alert offers, as a person would type it in a shell.
    pub fn suggested_command(&self, alert: &OpenAlert) -> Option<String> {
        let offer = alert.details.get("offer")?.as_object()?;
        let kind = CommandType::parse(offer.get("type")?.as_str()?)?;
        let mut words = vec!["omnium".to_owned(), kind.name().replace('_', "-"), self.competition.clone()];
        for param in kind.spec().params {
            let Some(value) = offer.get(param.name) else { continue };
            if !param.required || param.name == "seen" {
                words.push(format!("--{}", param.name));
            }
            words.push(shell_quote(&describe(value).replace(", ", ",")));
        }
        Some(words.join(" ") + " --as NAME")
    }

    pub fn title(&self) -> String {
        let (ended, open): (Vec<_>, Vec<_>) = self.items().iter().partition(|item| item.event > NoticeEvent::Reminder);
        let what = match (&self.content, self.items()) {
            (Content::Digest(..), _) => "the daily digest".to_owned(),
            (Content::Test, _) => "a test of this channel".to_owned(),
            (Content::Probe, _) => "this channel works again".to_owned(),
            (_, [only]) => format!("{} {} {}", only.label(), only.alert.kind, only.alert.subject),
            _ => {
                let gravest = open.iter().map(|item| item.alert.severity).max().unwrap_or(Severity::Info);
                let mut counts = Vec::new();
                if !open.is_empty() {
                    counts.push(format!("{} ({gravest})", counted(open.len(), "open alert")));
                }
                if !ended.is_empty() {
                    counts.push(format!("{} resolved or acknowledged", ended.len()));
                }
                counts.join(", ")
            }
        };
        one_line(&format!("{}: {what}", shorten(&self.name, 100)))
    }

    /// The text for one item. For an open alert it says what clients see, and how to mend the cause.
    pub fn paragraph(&self, item: &Item) -> String {
        let alert = &item.alert;
        let head = format!("{} #{} {}", one_line(&item.label()), alert.id, item.summary());
        match (item.event, item.resolved) {
            (NoticeEvent::Acknowledged, _) => head,
            (_, Some(resolved)) => format!("{head}\n  That was so from {:.0} to {resolved:.0}.", alert.since),
            (_, None) => {
                let effects = match item.effects {
                    0 => String::new(),
                    count => format!(" It explains {}.", counted(count, "other alert")),
                };
                let mend_line = self
                    .suggested_command(alert)
                    .map(|command| format!("\n  Mend: {}", one_line(&command)))
                    .unwrap_or_default();
                format!(
                    "{head}\n  Since {:.0}. Clients see {}.{effects}\n  {}{mend_line}",
                    alert.since,
                    alert.clients_see,
                    self.link(alert)
                )
            }
        }
    }

    /// The whole message, at most `max_length` long as `length` measures it. Each kind and event is shown once before
    /// any is shown twice, and the items that do not fit are counted.
    pub fn text(&self, max_length: usize, length: impl Fn(&str) -> usize) -> String {
        let mut footer = Vec::new();
        if let Some(person) = &self.on_duty {
            footer.push(one_line(&format!("On duty: {person}")));
        }
        let groups: Vec<&[Item]> =
            self.items().chunk_by(|a, b| (a.event, a.alert.kind) == (b.event, b.alert.kind)).collect();
        let open = self.items().iter().filter(|item| item.event <= NoticeEvent::Reminder);
        let ids: Vec<String> = open.map(|item| item.alert.id.to_string()).collect();
        if !ids.is_empty() {
            let which = if ids.len() > MAX_LISTED_IDS { String::new() } else { format!(" --alerts {}", ids.join(",")) };
            footer.push(format!("Acknowledge: omnium acknowledge {}{which} --as NAME", self.competition));
        }
        footer.push(self.console_url());
        let title = self.title();
        let footer = footer.join("\n");
        let mut room =
            max_length.saturating_sub(length(&title) + length(&footer) + ROOM_PER_COUNT_LINE * (groups.len() + 1));
        // Takes the room for a text and the blank line after it, if that much is left.
        let mut take_room = |text: &str| {
            let needed = length(text) + 2;
            if needed > room {
                return false;
            }
            room -= needed;
            true
        };
        let mut body = Vec::new();
        if let Content::Digest(status, _) = &self.content {
            let lines: Vec<&str> = status.lines().take_while(|line| take_room(line)).collect();
            body.push(lines.join("\n") + if lines.len() < status.lines().count() { "\n…" } else { "" });
        }
        let mut shown: Vec<Vec<String>> = vec![Vec::new(); groups.len()];
        for round in 0..groups.iter().map(|group| group.len()).max().unwrap_or(0) {
            for (group, shown) in groups.iter().zip(&mut shown) {
                // A group shows no more items once one of them has not fitted.
                if shown.len() == round
                    && let Some(item) = group.get(round)
                {
                    let paragraph = self.paragraph(item);
                    if take_room(&paragraph) {
                        shown.push(paragraph);
                    }
                }
            }
        }
        for (group, shown) in groups.iter().zip(shown) {
            let rest = &group[shown.len()..];
            let more = if shown.is_empty() { "" } else { " more" };
            body.extend(shown);
            if let Some(Item { event, alert, .. }) = rest.first()
                && let Some(last) = rest.last()
            {
                body.push(format!("{}{more} {} {event}, #{} to #{}", rest.len(), alert.kind, alert.id, last.alert.id));
            }
        }
        [vec![title], body, vec![footer]].concat().join("\n\n")
    }
}
