//! `[[destination]]`: a client, the files that it takes, and how it is sent them.

use std::sync::Arc;
use std::time::Duration;

use super::file_pattern::Pattern;
use super::{Feed, Transport};
use crate::base::document::{Node, SettingsError};
use crate::model::alert::Severity;

const KEYS: &[&str] = &["code", "files", "min_interval", "first_retry", "longest_retry", "dead_after", "severity"];
const FIRST_RETRY: Duration = Duration::from_millis(500);
const MIN_RETRY: Duration = Duration::from_millis(10);
const MAX_RETRY: Duration = Duration::from_secs(60);
const DEAD_AFTER: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    pub code: String,
    pub transport: Transport,
    pub files: Vec<Pattern>,
    pub pace: Pace,
    /// How many failures in a row make a file a dead letter.
    pub dead_after: usize,
    pub severity: Severity,
}

fn retry(node: &Node<'_>) -> Result<Duration, SettingsError> {
    let wait = Some(node.duration()?.unsigned_abs()).filter(|wait| (MIN_RETRY..=MAX_RETRY).contains(wait));
    wait.ok_or_else(|| node.wrong("this is not from 10 ms to a minute", "write it like \"5s\""))
}

impl Destination {
    pub(crate) fn read(code: &str, node: &Node<'_>, feeds: &[Arc<Feed>]) -> Result<Self, SettingsError> {
        node.allow(&[KEYS, Transport::KEYS].concat())?;
        let transport = Transport::read(node)?;
        let files = node.need("files", "files = [\"medal_table.json\", \"results/*\"], or [\"*\"] for all")?.items()?;
        let files = files.iter().map(|file| file.parsed(|text| Pattern::parse(text, feeds)));
        let severity = node.maybe("severity", |node| node.parsed(|name| Severity::read("severity", name)))?;
        Ok(Self {
            code: code.to_owned(),
            transport,
            files: files.collect::<Result<_, _>>()?,
            pace: Pace {
                min_interval: node.maybe("min_interval", Node::duration)?.unwrap_or_default().unsigned_abs(),
                first_retry: node.maybe("first_retry", retry)?.unwrap_or(FIRST_RETRY),
                longest_retry: node.maybe("longest_retry", retry)?.unwrap_or(MAX_RETRY),
            },
            dead_after: node.maybe("dead_after", |node| node.number(1..=1_000))?.unwrap_or(DEAD_AFTER),
            severity: severity.unwrap_or(Severity::Critical),
        })
    }

    /// Whether it is sent a stored file. One that has never had items goes only to those who name it in full.
    pub fn gets(&self, name: &str, is_blank: bool) -> bool {
        if is_blank { self.files.iter().any(|pattern| pattern.as_str() == name) } else { self.takes(name) }
    }

    pub fn takes(&self, name: &str) -> bool {
        self.files.iter().any(|pattern| pattern.matches(name))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    /// The least time between two sends of one file.
    pub min_interval: Duration,
    pub first_retry: Duration,
    pub longest_retry: Duration,
}

impl Pace {
    pub(crate) fn backoff(&self, failures: u32, jitter: f64) -> Duration {
        let doubled = self.first_retry.saturating_mul(1 << failures.saturating_sub(1).min(16));
        doubled.min(self.longest_retry).mul_f64(0.5 + jitter / 2.0)
    }
}
