//! `pull`: where an input is read from, page by page, and how often.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::Date;
use serde_json::Value;

use super::request::{CALL_KEYS, RequestTemplate};
use super::template::{Slots, Template};
use super::{Doorbell, Input};
use crate::base::digest::Digest;
use crate::base::document::{Node, SettingsError};
use crate::model::parse;
use crate::named_enum;

const KEYS: &[&str] = &["every", "timeout", "each", "doorbell"];
const URL_KEYS: &[&str] = &["paging"];
const PROGRAM_KEYS: &[&str] = &["program", "env"];
const PAGE_KEYS: &[&str] = &["days", "sports", "settle", "at_once"];
const EVERY: SignedDuration = SignedDuration::from_secs(60);
const MIN_EVERY: SignedDuration = SignedDuration::from_millis(250);
const TIMEOUT: SignedDuration = SignedDuration::from_secs(30);
const SETTLE: SignedDuration = SignedDuration::from_hours(72);
const AT_ONCE: usize = 4;
const MAX_PAGES: usize = 100;
const MAX_DAYS: i64 = 1_000;

named_enum! {
    /// What one page is about.
    pub enum Each {
        Day = "day",
        Sport = "sport",
        Fixture = "fixture",
    }
}

named_enum! {
    enum PagingBy {
        Link = "link",
        Body = "body",
        Number = "number",
    }
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub from: Upstream,
    pub every: SignedDuration,
    /// For one page, with all that follows from its paging.
    pub timeout: SignedDuration,
    pub each: Option<Each>,
    pub days: Option<RangeInclusive<Date>>,
    /// The pages, for one a sport. For one a fixture, the sports to read; all if empty.
    pub sports: Vec<String>,
    pub settle: SignedDuration,
    pub at_once: usize,
    pub doorbell: Option<Doorbell>,
    /// The slots of all of its templates.
    pub slots: BTreeSet<String>,
    /// As it was written.
    pub table: Value,
    /// Of all the settings that bear on what a pull of this input gives.
    pub digest: Digest,
}

#[derive(Clone, Debug)]
pub enum Upstream {
    Url(RequestTemplate, Option<Paging>),
    Program(Program),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub path: String,
    pub arguments: Vec<Template>,
    pub env: Vec<(String, Template)>,
}

#[derive(Clone, Debug)]
pub struct Paging {
    pub next: NextPage,
    pub most: usize,
}

/// How an answer leads to the one after it.
#[derive(Clone, Debug)]
pub enum NextPage {
    Link,
    /// The body holds a URL, or with `parameter` a cursor.
    Body {
        at: String,
        parameter: Option<String>,
    },
    /// `parameter` counts up until the list at `at` is empty.
    Number {
        at: String,
        parameter: String,
    },
}

impl Input {
    /// `holder` is the input's own table, or that of a source without inputs.
    pub(crate) fn with_pull(
        self,
        holder: &Node<'_>,
        source: &Node<'_>,
        competition: &Node<'_>,
    ) -> Result<Self, SettingsError> {
        let Some(node) = holder.get("pull") else { return Ok(self) };
        if holder.value["input"].as_array().is_some_and(|inputs| !inputs.is_empty()) {
            return Err(
                node.wrong("a source that has inputs is not pulled as a whole", "move pull to one of its inputs")
            );
        }
        let shared: Vec<_> = source.entries()?.into_iter().filter(|(key, _)| *key != "input").collect();
        let shared: Vec<_> = shared.iter().map(|(key, node)| (key, node.value)).collect();
        let digest = Digest::of(&(holder.value, shared, &competition.value["timezone"], &competition.value["limits"]));
        let pull = Pull::read(&node, digest, self.table["rows"].as_str().unwrap_or_default())?;
        if let Some(each) = pull.each.filter(|_| self.complete) {
            let cause = format!("one page a {each} cannot be complete: each page would withdraw all the others");
            return Err(node.wrong(cause, format!("set complete = false on {}", self.title)));
        }
        Ok(Self { pull: Some(pull), ..self })
    }
}

impl Pull {
    fn read(node: &Node<'_>, digest: Digest, rows_at: &str) -> Result<Self, SettingsError> {
        node.allow(&[CALL_KEYS, URL_KEYS, PROGRAM_KEYS, KEYS, PAGE_KEYS].concat())?;
        let each = node.maybe("each", |node| node.parsed(|name| Each::read("kind of page", name)))?;
        let (slots, page_keys): (Slots, &[&str]) = match each {
            None => (&[], &[]),
            Some(Each::Day) => (&["day"], &["days", "settle", "at_once"]),
            Some(Each::Sport) => (&["sport"], &["sports", "at_once"]),
            Some(Each::Fixture) => {
                (&["fixture", "sport", "event", "day", "extra.NAME"], &["sports", "settle", "at_once"])
            }
        };
        let kind = each.map_or("a pull without each".to_owned(), |each| format!("one page a {each}"));
        refuse_any(node, PAGE_KEYS.iter().filter(|key| !page_keys.contains(key)), &kind)?;
        let from = if node.get("program").is_some() {
            refuse_any(node, CALL_KEYS.iter().chain(URL_KEYS), "a program")?;
            Upstream::Program(program(node, slots)?)
        } else {
            node.need("url", "url = \"https://example.com/results.json\", or program = [\"/opt/scrape\"]")?;
            refuse_any(node, PROGRAM_KEYS.iter(), "a URL")?;
            Upstream::Url(
                RequestTemplate::read(node, "GET", slots)?,
                node.maybe("paging", |node| paging(node, rows_at))?,
            )
        };
        let templates = match &from {
            Upstream::Url(call, _) => call.templates(),
            Upstream::Program(program) => program.arguments.iter().collect(),
        };
        let slots: BTreeSet<String> = templates.into_iter().flat_map(Template::slots).map(str::to_owned).collect();
        let tells_apart =
            |slot: &String| each != Some(Each::Fixture) || slot == "fixture" || slot.starts_with("extra.");
        if let Some(each) = each.filter(|_| !slots.iter().any(tells_apart)) {
            let hint = format!("put {{{each}}} in the URL, or in an argument of the program");
            return Err(node.wrong(format!("every {each} would get the same page"), hint));
        }
        if each == Some(Each::Sport) {
            node.need("sports", "sports = [\"hockey\", \"rowing\"]")?;
        }
        let hours = SignedDuration::from_hours;
        Ok(Self {
            every: node.maybe("every", |node| within(node, MIN_EVERY, hours(24 * 30)))?.unwrap_or(EVERY),
            timeout: node.maybe("timeout", |node| within(node, MIN_EVERY, hours(1)))?.unwrap_or(TIMEOUT),
            days: node.maybe("days", days)?,
            sports: node.maybe("sports", |node| sports(node, each))?.unwrap_or_default(),
            settle: node.maybe("settle", Node::duration)?.unwrap_or(SETTLE),
            at_once: node.maybe("at_once", |node| node.number(1..=32))?.unwrap_or(AT_ONCE),
            doorbell: node.maybe("doorbell", Doorbell::read)?,
            table: node.value.clone(),
            from,
            each,
            slots,
            digest,
        })
    }

    pub fn program(&self) -> Option<&Program> {
        if let Upstream::Program(program) = &self.from { Some(program) } else { None }
    }
}

fn refuse_any<'a>(
    node: &Node<'_>,
    mut keys: impl Iterator<Item = &'a &'a str>,
    kind: &str,
) -> Result<(), SettingsError> {
    let stray = keys.find_map(|key| node.get(key));
    stray.map_or(Ok(()), |stray| Err(stray.wrong(format!("this has no meaning for {kind}"), "take it out")))
}

fn within(node: &Node<'_>, least: SignedDuration, most: SignedDuration) -> Result<SignedDuration, SettingsError> {
    let length = Some(node.duration()?).filter(|length| (least..=most).contains(length));
    length.ok_or_else(|| node.wrong(format!("this must be from {least:#} to {most:#}"), "write it like \"30s\""))
}

fn days(node: &Node<'_>) -> Result<RangeInclusive<Date>, SettingsError> {
    let days: Option<Vec<Date>> = node.texts()?.iter().map(|day| day.parse().ok()).collect();
    match days.as_deref() {
        Some(&[first, last]) if (0..MAX_DAYS * 24).contains(&last.duration_since(first).as_hours()) => Ok(first..=last),
        _ => Err(node.wrong(
            "this must be a first and a last day, of at most 1,000 in all",
            "write it like [\"2026-09-19\", \"2026-10-04\"]",
        )),
    }
}

/// A site's own codes stay as they are written. Those that choose fixtures are omnium's.
fn sports(node: &Node<'_>, each: Option<Each>) -> Result<Vec<String>, SettingsError> {
    let sport = |item: &Node<'_>| match each {
        Some(Each::Fixture) => item.parsed(parse::sport),
        _ => item.code().map(str::to_owned),
    };
    let sports: Vec<String> = node.items()?.iter().map(sport).collect::<Result<_, _>>()?;
    if sports.is_empty() { Err(node.wrong("the list is empty", "name at least one sport")) } else { Ok(sports) }
}

fn program(node: &Node<'_>, slots: Slots) -> Result<Program, SettingsError> {
    let list = node.need("program", "program = [\"/opt/scrape\"]")?;
    let words = list.items()?;
    let no_program = || list.wrong("this names no program", "write it like [\"/opt/scrape\", \"--day\", \"{day}\"]");
    let (path, arguments) = words.split_first().ok_or_else(no_program)?;
    let argument = |node: &Node<'_>| match Template::read_braces(node, slots)? {
        template if template.has_secret() => Err(node.wrong(
            "everyone on the machine can read a program's arguments",
            "pass the secret in env = { NAME = \"env:NAME\" }",
        )),
        template => Ok(template),
    };
    let variable = |(name, node): &(&str, Node<'_>)| {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Err(node.wrong("this is not a variable's name", "use letters, digits and '_'"));
        }
        Ok(((*name).to_owned(), Template::read(node, &[])?))
    };
    Ok(Program {
        path: Some(path.text()?).filter(|path| !path.is_empty()).ok_or_else(no_program)?.to_owned(),
        arguments: arguments.iter().map(argument).collect::<Result<_, _>>()?,
        env: node.maybe("env", Node::entries)?.unwrap_or_default().iter().map(variable).collect::<Result<_, _>>()?,
    })
}

fn paging(node: &Node<'_>, rows_at: &str) -> Result<Paging, SettingsError> {
    node.allow(&["by", "at", "parameter", "most"])?;
    let by = node.need("by", "by = \"link\", \"body\" or \"number\"")?;
    let text = |key| Ok::<_, SettingsError>(node.maybe(key, Node::text)?.map(str::to_owned));
    let next = match by.parsed(|name| PagingBy::read("way of paging", name))? {
        PagingBy::Link => refuse_any(node, ["at", "parameter"].iter(), "paging by link").map(|()| NextPage::Link)?,
        PagingBy::Body => NextPage::Body {
            at: node.need("at", "at = \"links.next\"")?.text()?.to_owned(),
            parameter: text("parameter")?,
        },
        PagingBy::Number => NextPage::Number {
            at: text("at")?.unwrap_or_else(|| rows_at.to_owned()),
            parameter: text("parameter")?.unwrap_or_else(|| "page".to_owned()),
        },
    };
    Ok(Paging { next, most: node.maybe("most", |node| node.number(1..=10_000))?.unwrap_or(MAX_PAGES) })
}
