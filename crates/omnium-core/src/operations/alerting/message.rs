//! One message to one channel, and its words.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::plan::NoticeEvent;
use super::snapshot::OpenAlert;
use crate::base::text::{counted, describe, shorten};
use crate::decide::command::CommandType;
use crate::model::alert::Severity;

const MAX_TEXT_CHARS: usize = 600;
/// Beyond this many, the command that is shown acknowledges all.
const MAX_IDS: usize = 20;
/// Kept free for the lines that count what is not shown.
const ROOM_FOR_A_COUNT: usize = 110;

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub event: NoticeEvent,
    #[serde(flatten)]
    pub alert: OpenAlert,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved: Option<Timestamp>,
    /// How many open alerts it hides.
    pub effects: usize,
    pub thread: i64,
    /// For an end or an acknowledgement, whether that now holds for every alert of the thread.
    #[serde(skip)]
    pub is_of_whole_thread: bool,
}

#[derive(Clone, Debug)]
pub enum Content {
    Alerts(Vec<Item>),
    /// The status, for people and for programs.
    Digest(String, Value),
    /// A person has asked for it.
    Test,
    /// To a channel that has failed, when there is nothing else to try it with.
    Probe,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub competition: String,
    pub name: String,
    pub on_duty: Option<String>,
    /// Where omnium is served, without a last `/`.
    pub address: String,
    pub time: Timestamp,
    pub content: Content,
}

/// Users' text cannot start a line of its own.
fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

fn in_shell(word: &str) -> String {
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
                format!("ACKNOWLEDGED by {}", self.alert.acknowledged.as_ref().map_or("", |signed| &signed.by))
            }
            NoticeEvent::Resolved => "RESOLVED".to_owned(),
        }
    }

    pub fn summary(&self) -> String {
        one_line(&format!("{}: {}", self.alert.kind, shorten(&self.alert.text, MAX_TEXT_CHARS)))
    }
}

impl Message {
    pub fn items(&self) -> &[Item] {
        if let Content::Alerts(items) = &self.content { items } else { &[] }
    }

    fn desk(&self) -> String {
        format!("{}/console/{}", self.address, self.competition)
    }

    /// Where to mend it.
    pub fn link(&self, alert: &OpenAlert) -> String {
        format!("{}/alerts/{}", self.desk(), alert.id)
    }

    /// The alert's offer as it is typed.
    pub fn mend(&self, alert: &OpenAlert) -> Option<String> {
        let offer = alert.details.get("offer")?.as_object()?;
        let kind = CommandType::parse(offer.get("type")?.as_str()?)?;
        let mut words = vec!["omnium".to_owned(), kind.name().replace('_', "-"), self.competition.clone()];
        for member in kind.spec().params {
            let Some(value) = offer.get(member.name) else { continue };
            words.extend((!member.required || member.name == "seen").then(|| format!("--{}", member.name)));
            words.push(in_shell(&describe(value).replace(", ", ",")));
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
                let open = (!open.is_empty()).then(|| format!("{} ({gravest})", counted(open.len(), "open alert")));
                let ended = (!ended.is_empty()).then(|| format!("{} resolved or acknowledged", ended.len()));
                open.into_iter().chain(ended).collect::<Vec<_>>().join(", ")
            }
        };
        one_line(&format!("{}: {what}", shorten(&self.name, 100)))
    }

    pub fn paragraph(&self, item: &Item) -> String {
        let alert = &item.alert;
        let head = format!("{} #{} {}", one_line(&item.label()), alert.id, item.summary());
        match (item.event, item.resolved) {
            (NoticeEvent::Acknowledged, _) => head,
            (_, Some(resolved)) => format!("{head}\n  That was so from {:.0} to {resolved:.0}.", alert.since),
            (_, None) => {
                let effects =
                    (item.effects > 0).then(|| format!(" It explains {}.", counted(item.effects, "other alert")));
                let mend = self.mend(alert).map(|mend| format!("\n  Mend: {}", one_line(&mend)));
                let effects = effects.unwrap_or_default();
                let mend = mend.unwrap_or_default();
                format!(
                    "{head}\n  Since {:.0}. Clients see {}.{effects}\n  {}{mend}",
                    alert.since,
                    alert.clients_see,
                    self.link(alert)
                )
            }
        }
    }

    /// At most `most` long, by the measure of `length`. Each kind and event is shown once before any is shown twice,
    /// and those that do not fit are counted.
    pub fn text(&self, most: usize, length: impl Fn(&str) -> usize) -> String {
        let mut foot = Vec::from_iter(self.on_duty.as_ref().map(|person| one_line(&format!("On duty: {person}"))));
        let runs: Vec<&[Item]> =
            self.items().chunk_by(|a, b| (a.event, a.alert.kind) == (b.event, b.alert.kind)).collect();
        let open = self.items().iter().filter(|item| item.event <= NoticeEvent::Reminder);
        let ids: Vec<String> = open.map(|item| item.alert.id.to_string()).collect();
        if !ids.is_empty() {
            let which = if ids.len() > MAX_IDS { String::new() } else { format!(" --alerts {}", ids.join(",")) };
            foot.push(format!("Acknowledge: omnium acknowledge {}{which} --as NAME", self.competition));
        }
        foot.push(self.desk());
        let title = self.title();
        let foot = foot.join("\n");
        let mut room = most.saturating_sub(length(&title) + length(&foot) + ROOM_FOR_A_COUNT * (runs.len() + 1));
        let mut fits = |text: &str| room.checked_sub(length(text) + 2).map(|left| room = left).is_some();
        let mut body = Vec::new();
        if let Content::Digest(status, _) = &self.content {
            let lines: Vec<&str> = status.lines().take_while(|line| fits(line)).collect();
            body.push(lines.join("\n") + if lines.len() < status.lines().count() { "\n…" } else { "" });
        }
        let mut shown: Vec<Vec<String>> = vec![Vec::new(); runs.len()];
        for turn in 0..runs.iter().map(|run| run.len()).max().unwrap_or(0) {
            for (run, shown) in runs.iter().zip(&mut shown).filter(|(_, shown)| shown.len() == turn) {
                shown.extend(run.get(turn).map(|item| self.paragraph(item)).filter(|paragraph| fits(paragraph)));
            }
        }
        for (run, shown) in runs.iter().zip(shown) {
            let rest = &run[shown.len()..];
            let more = if shown.is_empty() { "" } else { " more" };
            body.extend(shown);
            body.extend(rest.first().zip(rest.last()).map(|(Item { event, alert, .. }, last)| {
                format!("{}{more} {} {event}, #{} to #{}", rest.len(), alert.kind, alert.id, last.alert.id)
            }));
        }
        [vec![title], body, vec![foot]].concat().join("\n\n")
    }
}
