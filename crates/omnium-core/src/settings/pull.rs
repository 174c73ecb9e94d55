//! Reads `pull`: where an input is read from, page by page, and how often.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::Date;
use serde_json::Value;

use super::request::{REQUEST_KEYS, RequestTemplate};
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
const DEFAULT_INTERVAL: SignedDuration = SignedDuration::from_secs(60);
const MIN_INTERVAL: SignedDuration = SignedDuration::from_millis(250);
const MAX_INTERVAL: SignedDuration = SignedDuration::from_hours(24 * 30);
const DEFAULT_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);
const MIN_TIMEOUT: SignedDuration = SignedDuration::from_millis(250);
const MAX_TIMEOUT: SignedDuration = SignedDuration::from_hours(1);
const DEFAULT_SETTLE: SignedDuration = SignedDuration::from_hours(72);
const DEFAULT_CONCURRENT_PAGES: usize = 4;
const DEFAULT_MAX_ANSWERS: usize = 100;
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
    /// The values of `paging.by`.
    enum PagingBy {
        Link = "link",
        Body = "body",
        Number = "number",
    }
}

/// The settings of an input that omnium fetches by itself.
#[derive(Clone, Debug)]
pub struct Pull {
    pub from: Upstream,
    /// The time between two reads of a page that is in play.
    pub every: SignedDuration,
    /// The time limit for one page, with all the answers that its paging leads to.
    pub timeout: SignedDuration,
    /// What each page is about. `None` means that the input has a single page.
    pub each: Option<Each>,
    /// The first and last day to read, if there is a page for each day.
    pub days: Option<RangeInclusive<Date>>,
    /// With a page for each sport, the sports that have a page. With a page for each fixture, the sports whose fixtures
    /// are read, where an empty list means all.
    pub sports: Vec<String>,
    /// The settle window: how long a page is still read once it is over.
    pub settle: SignedDuration,
    /// How many pages are read side by side.
    pub at_once: usize,
    pub doorbell: Option<Doorbell>,
    /// The slots of all the templates in the request, or in the program's arguments.
    pub slots: BTreeSet<String>,
    /// The `pull` table as it was written.
    pub table: Value,
    /// A digest of all the settings that bear on what a pull of this input gives.
    pub digest: Digest,
}

/// Where pages come from: an HTTP request, or the output of a program.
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

/// How to fetch a page that comes in several answers.
#[derive(Clone, Debug)]
pub struct Paging {
    pub next: NextPage,
    /// The most answers that one page may have. More fail the pull.
    pub max_answers: usize,
}

/// How an answer leads to the one after it.
#[derive(Clone, Debug)]
pub enum NextPage {
    /// The `Link` header holds the next URL.
    Link,
    /// The body holds the next URL at `at`. If `parameter` is set, it holds a cursor to send in that parameter instead.
    Body { at: String, parameter: Option<String> },
    /// The query parameter `parameter` counts up until the list at `at` is empty.
    Number { at: String, parameter: String },
}

impl Input {
    /// Gives this input the `pull` of `parent`, if there is one. `parent` is the input's own table, or that of a source
    /// without inputs.
    pub(crate) fn with_pull(
        self,
        parent: &Node<'_>,
        source: &Node<'_>,
        competition: &Node<'_>,
    ) -> Result<Self, SettingsError> {
        let Some(node) = parent.get("pull") else { return Ok(self) };
        if parent.value["input"].as_array().is_some_and(|inputs| !inputs.is_empty()) {
            return Err(
                node.invalid("a source that has inputs is not pulled as a whole", "move pull to one of its inputs")
            );
        }
        let shared: Vec<_> = source.entries()?.into_iter().filter(|(key, _)| *key != "input").collect();
        let shared: Vec<_> = shared.iter().map(|(key, node)| (key, node.value)).collect();
        let digest = Digest::of(&(parent.value, shared, &competition.value["timezone"], &competition.value["limits"]));
        let pull = Pull::read(&node, digest, self.table["rows"].as_str().unwrap_or_default())?;
        if self.complete
            && let Some(each) = pull.each
        {
            let cause = format!("one page a {each} cannot be complete: each page would withdraw all the others");
            return Err(node.invalid(cause, format!("set complete = false on {}", self.title)));
        }
        Ok(Self { pull: Some(pull), ..self })
    }
}

impl Pull {
    /// Reads a `pull` table. `rows_at` is where the input's mapping finds its rows, which is the default for
    /// `paging.at`.
    fn read(node: &Node<'_>, digest: Digest, rows_at: &str) -> Result<Self, SettingsError> {
        node.allow_only(&[REQUEST_KEYS, URL_KEYS, PROGRAM_KEYS, KEYS, PAGE_KEYS].concat())?;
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
            refuse_any(node, REQUEST_KEYS.iter().chain(URL_KEYS), "a program")?;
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
            Upstream::Url(request, _) => request.templates(),
            Upstream::Program(program) => program.arguments.iter().collect(),
        };
        let slots: BTreeSet<String> = templates.into_iter().flat_map(Template::slots).map(str::to_owned).collect();
        let tells_pages_apart =
            |slot: &String| each != Some(Each::Fixture) || slot == "fixture" || slot.starts_with("extra.");
        if let Some(each) = each
            && !slots.iter().any(tells_pages_apart)
        {
            let hint = format!("put {{{each}}} in the URL, or in an argument of the program");
            return Err(node.invalid(format!("every {each} would get the same page"), hint));
        }
        if each == Some(Each::Sport) {
            node.need("sports", "sports = [\"hockey\", \"rowing\"]")?;
        }
        Ok(Self {
            every: node
                .maybe("every", |node| duration_within(node, MIN_INTERVAL, MAX_INTERVAL))?
                .unwrap_or(DEFAULT_INTERVAL),
            timeout: node
                .maybe("timeout", |node| duration_within(node, MIN_TIMEOUT, MAX_TIMEOUT))?
                .unwrap_or(DEFAULT_TIMEOUT),
            days: node.maybe("days", days)?,
            sports: node.maybe("sports", |node| sports(node, each))?.unwrap_or_default(),
            settle: node.maybe("settle", Node::duration)?.unwrap_or(DEFAULT_SETTLE),
            at_once: node.maybe("at_once", |node| node.number(1..=32))?.unwrap_or(DEFAULT_CONCURRENT_PAGES),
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

/// Refuses the first of `keys` that is set, as having no meaning for `kind`.
fn refuse_any<'a>(
    node: &Node<'_>,
    mut keys: impl Iterator<Item = &'a &'a str>,
    kind: &str,
) -> Result<(), SettingsError> {
    match keys.find_map(|key| node.get(key)) {
        Some(stray) => Err(stray.invalid(format!("this has no meaning for {kind}"), "take it out")),
        None => Ok(()),
    }
}

fn duration_within(node: &Node<'_>, min: SignedDuration, max: SignedDuration) -> Result<SignedDuration, SettingsError> {
    let duration = node.duration()?;
    if !(min..=max).contains(&duration) {
        return Err(node.invalid(format!("this must be from {min:#} to {max:#}"), "write it like \"30s\""));
    }
    Ok(duration)
}

fn days(node: &Node<'_>) -> Result<RangeInclusive<Date>, SettingsError> {
    let days: Option<Vec<Date>> = node.texts()?.iter().map(|day| day.parse().ok()).collect();
    match days.as_deref() {
        Some(&[first, last]) if (0..MAX_DAYS * 24).contains(&last.duration_since(first).as_hours()) => Ok(first..=last),
        _ => Err(node.invalid(
            "this must be a first and a last day, of at most 1,000 in all",
            "write it like [\"2026-09-19\", \"2026-10-04\"]",
        )),
    }
}

/// Reads `sports`. With a page for each sport they are the site's own codes, and stay as they are written. With a page
/// for each fixture they are omnium's codes.
fn sports(node: &Node<'_>, each: Option<Each>) -> Result<Vec<String>, SettingsError> {
    let sport = |item: &Node<'_>| match each {
        Some(Each::Fixture) => item.parsed(parse::sport),
        _ => item.code().map(str::to_owned),
    };
    let sports: Vec<String> = node.items()?.iter().map(sport).collect::<Result<_, _>>()?;
    if sports.is_empty() { Err(node.invalid("the list is empty", "name at least one sport")) } else { Ok(sports) }
}

fn program(node: &Node<'_>, slots: Slots) -> Result<Program, SettingsError> {
    let list = node.need("program", "program = [\"/opt/scrape\"]")?;
    let words = list.items()?;
    let no_program = || list.invalid("this names no program", "write it like [\"/opt/scrape\", \"--day\", \"{day}\"]");
    let (path, arguments) = words.split_first().ok_or_else(no_program)?;
    let argument = |node: &Node<'_>| match Template::read_braces(node, slots)? {
        template if template.has_secret() => Err(node.invalid(
            "everyone on the machine can read a program's arguments",
            "pass the secret in env = { NAME = \"env:NAME\" }",
        )),
        template => Ok(template),
    };
    let variable = |(name, node): &(&str, Node<'_>)| {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Err(node.invalid("this is not a variable's name", "use letters, digits and '_'"));
        }
        Ok(((*name).to_owned(), Template::read(node, &[])?))
    };
    let path = path.text()?;
    if path.is_empty() {
        return Err(no_program());
    }
    Ok(Program {
        path: path.to_owned(),
        arguments: arguments.iter().map(argument).collect::<Result<_, _>>()?,
        env: node.maybe("env", Node::entries)?.unwrap_or_default().iter().map(variable).collect::<Result<_, _>>()?,
    })
}

fn paging(node: &Node<'_>, rows_at: &str) -> Result<Paging, SettingsError> {
    node.allow_only(&["by", "at", "parameter", "most"])?;
    let by = node.need("by", "by = \"link\", \"body\" or \"number\"")?;
    let text = |key| Ok::<_, SettingsError>(node.maybe(key, Node::text)?.map(str::to_owned));
    let next = match by.parsed(|name| PagingBy::read("way of paging", name))? {
        PagingBy::Link => {
            refuse_any(node, ["at", "parameter"].iter(), "paging by link")?;
            NextPage::Link
        }
        PagingBy::Body => NextPage::Body {
            at: node.need("at", "at = \"links.next\"")?.text()?.to_owned(),
            parameter: text("parameter")?,
        },
        PagingBy::Number => NextPage::Number {
            at: text("at")?.unwrap_or_else(|| rows_at.to_owned()),
            parameter: text("parameter")?.unwrap_or_else(|| "page".to_owned()),
        },
    };
    Ok(Paging { next, max_answers: node.maybe("most", |node| node.number(1..=10_000))?.unwrap_or(DEFAULT_MAX_ANSWERS) })
}
