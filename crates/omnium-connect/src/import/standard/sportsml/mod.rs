//! Reads SportsML 3, alone or inside NewsML-G2. A tournament or a league is an event, and its parts are stages.

mod competitor;
mod fixture;

use std::collections::HashMap;

use omnium_core::base::text::slug;
use omnium_core::settings::SourceOrder;
use serde_json::{Value, json};

use self::competitor::Competitor;
use super::{MessageRows, full_name, without_empty};
use crate::import::format::xml::Element;

/// The subject under which the IPTC's vocabularies list the sports.
const SPORT_SUBJECT: &str = "15000000";
/// The vocabulary of the documents that omnium writes.
const OMNIUM_VOCABULARY: &str = "omnium";

/// What the enclosing elements say about the element that is being read.
#[derive(Clone, Default)]
struct Ancestors<'a> {
    sport: String,
    /// The tournament's or league's own key.
    key: Option<String>,
    /// The tournament's or league's name.
    name: Option<String>,
    season: Option<&'a str>,
    division: Option<String>,
    stages: Vec<String>,
    /// The start of the part just around the element, if that part lasts no more than a day.
    start: Option<&'a str>,
    /// The nearest start at any level.
    first_day: Option<&'a str>,
    /// The status of an enclosing part, if it is over. Any other status says nothing about one fixture in it.
    finished: Option<&'a str>,
    /// The key of the enclosing fixture.
    parent: Option<String>,
}

/// A walk through one document, which adds the rows that it finds.
struct Walk<'a> {
    output: &'a mut MessageRows,
    order: SourceOrder,
    /// How often each key has been made up.
    made_up_counts: HashMap<String, usize>,
}

/// Gives a code without its vocabulary: `post-event` of `speventstatus:post-event`.
fn local_code(code: &str) -> &str {
    code.split_once(':').map_or(code, |(_, local_code)| local_code)
}

/// Whether omnium wrote this metadata, so that its key and its nationality are ids.
fn is_from_omnium(metadata: &Element) -> bool {
    metadata
        .get("key")
        .and_then(|key| key.split_once(':'))
        .is_some_and(|(vocabulary, _)| vocabulary == OMNIUM_VOCABULARY)
}

/// Reads a `sports-property`, which omnium writes where the standard has no place for a value.
fn property<'a>(holder: &'a Element, name: &str) -> Option<&'a str> {
    let is_it =
        |one: &&Element| one.get("vocabulary") == Some(OMNIUM_VOCABULARY) && one.get("formal-name") == Some(name);
    holder.all("sports-property").find(is_it)?.get("value")
}

/// Gives the metadata's key without its vocabulary. A bare number keeps the vocabulary, or team 6 would be player 6.
fn key_of(metadata: &Element) -> Option<String> {
    let key = metadata.get("key")?;
    Some(if !is_from_omnium(metadata) && local_code(key).bytes().all(|byte| byte.is_ascii_digit()) {
        key.replace(':', ".")
    } else {
        local_code(key).to_owned()
    })
}

/// Gives the best of the metadata's names: a whole one, or else one joined from its parts, or else the first.
fn name_of(metadata: &Element) -> Option<String> {
    let with =
        |attribute, value| metadata.all("name").find(|name| name.get(attribute).map(local_code) == value)?.text();
    let whole = with("role", Some("full")).or_else(|| with("part", None)).map(str::to_owned);
    let of_parts = || full_name(with("part", Some("given")), with("part", Some("family")));
    whole.or_else(of_parts).or_else(|| metadata.child("name").text().map(str::to_owned))
}

/// Adds to a list, which need not be there yet.
fn extend(list: &mut Value, items: impl IntoIterator<Item = Value>) {
    match list {
        Value::Array(earlier) => earlier.extend(items),
        _ => *list = items.into_iter().collect(),
    }
}

pub(super) fn read(root: &Element, order: SourceOrder, output: &mut MessageRows) {
    Walk { output, order, made_up_counts: HashMap::new() }.visit(root, &Ancestors::default());
    if output.rows.is_empty() {
        output.remarks.warnings.push("it holds no sports-event, standing, team or player".to_owned());
    }
}

impl<'a> Ancestors<'a> {
    /// Gives the event's key: the tournament's own key or its name, then the season and the division.
    fn event_key(&self) -> Option<String> {
        let named = || Some(format!("{}.{}", self.sport, slug(self.name.as_ref()?)).trim_start_matches('.').to_owned());
        let mut key = self.key.clone().or_else(named)?;
        let season = self.season.filter(|season| !key.contains(season));
        for part in season.into_iter().chain(self.division.as_deref()) {
            key = format!("{key}.{}", slug(part));
        }
        Some(key)
    }

    fn set_sport(&mut self, name: Option<&str>) {
        match name.map(slug) {
            Some(sport) if sport == "soccer" => self.sport = "football".to_owned(),
            Some(sport) => self.sport = sport,
            None => {}
        }
    }

    /// Takes the sport, the league or event, and the season from a NewsML item's subjects.
    fn take_subjects(&mut self, metadata: &'a Element) {
        let is_sport =
            |subject: &&Element| subject.child("broader").get("qcode").map(local_code) == Some(SPORT_SUBJECT);
        self.set_sport(metadata.all("subject").find(is_sport).and_then(|subject| subject.child("name").text()));
        let of_type = |kind| metadata.all("subject").find(|subject| subject.get("type").map(local_code) == Some(kind));
        self.name = of_type("league").or_else(|| of_type("event")).and_then(name_of);
        self.season = of_type("season").and_then(|season| season.get("literal"));
    }

    /// Takes the sport, the league and the season from the metadata's content codes.
    fn take_codes(&mut self, metadata: &'a Element) {
        for code in metadata.child("sports-content-codes").all("sports-content-code") {
            let key = code.get("code-key").map(local_code);
            let name = code.get("code-name");
            match code.get("code-type").map(local_code) {
                Some("sport") => self.set_sport(name),
                Some("league") => {
                    self.key = key.map(str::to_owned);
                    self.name = name.map(str::to_owned);
                }
                Some("season") => self.season = key,
                _ => {}
            }
        }
    }

    /// Takes what a tournament, a division or a part says about all that is inside it.
    fn take_part(&mut self, element: &'a Element) {
        let metadata = element.child(&format!("{}-metadata", element.name));
        let name = name_of(metadata);
        let start = metadata.get("start-date-time");
        self.take_codes(metadata);
        match element.name.as_str() {
            "tournament" => {
                self.key = key_of(metadata).or(self.key.take());
                self.name = name.or(self.name.take());
            }
            "tournament-division" => {
                let qualifiers =
                    metadata.under(&["sports-content-codes", "sports-content-code", "sports-content-qualifier"]);
                self.division = name.or_else(|| qualifiers.iter().find_map(|of| of.get("gender")).map(str::to_owned));
            }
            _ if name.is_some() => self.stages.extend(name),
            // An unnamed part that only holds other parts adds nothing that a reader needs.
            _ if element.all("tournament-part").next().is_some() => {}
            _ => self.stages.extend(full_name(metadata.get("type").map(local_code), metadata.get("number"))),
        }
        let is_one_day =
            metadata.get("end-date-time").is_none_or(|end| end.get(..10) == start.and_then(|start| start.get(..10)));
        let inherited = if element.name == "tournament-division" { self.start } else { None };
        self.start = if is_one_day { start.or(inherited) } else { None };
        self.first_day = start.or(self.first_day);
        self.finished = metadata.get("status").or(self.finished).filter(|status| local_code(status) == "post-event");
    }
}

impl Walk<'_> {
    fn visit<'a>(&mut self, element: &'a Element, ancestors: &Ancestors<'a>) {
        let mut inside = ancestors.clone();
        match element.name.as_str() {
            "newsItem" => {
                inside.take_subjects(element.child("contentMeta"));
                self.take_order(element.get("version"), element.child("itemMeta").child("versionCreated").text());
            }
            "sports-content" => {
                inside.take_codes(element.child("sports-metadata"));
                self.take_order(None, element.child("sports-metadata").get("date-time"));
            }
            "tournament" | "tournament-division" | "tournament-part" => inside.take_part(element),
            "sports-event" => {
                inside.take_codes(element.child("event-metadata"));
                inside.parent = Some(self.fixture(element, &inside));
                inside.start = None;
            }
            "standing" => return self.standing(element, ancestors),
            "newsMessage" | "itemSet" | "contentSet" | "inlineXML" | "schedule" | "statistic" => {}
            _ => return,
        }
        if element.name != "sports-event" {
            for competitor in Competitor::all_in(element, &inside.sport) {
                competitor.add_participants(self.output);
            }
        }
        for child in &element.children {
            self.visit(child, &inside);
        }
    }

    /// Takes the message's number or its time as its place in the source's order, whichever the source is ordered by.
    fn take_order(&mut self, number: Option<&str>, time: Option<&str>) {
        match (self.order, number, time) {
            (SourceOrder::Number, Some(number), _) => self.output.order = vec![("source_number", number.into())],
            (SourceOrder::Time, _, Some(time)) => self.output.order = vec![("source_time", time.into())],
            _ => {}
        }
    }

    /// Gives the row of the event that an element is in, if the document names one. The row is added if it is new.
    fn event(&mut self, element: &Element, ancestors: &Ancestors<'_>) -> Option<&mut Value> {
        let name = [ancestors.name.as_deref(), ancestors.division.as_deref()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ");
        let event = json!({"kind": "event", "key": ancestors.event_key()?, "sport": ancestors.sport, "name": name});
        Some(&mut self.output.add(element, event).row)
    }

    /// Reads a `standing`. A line with medal counts is an org's tally, and the rest go into the event's
    /// `extra.standings`.
    fn standing(&mut self, element: &Element, ancestors: &Ancestors<'_>) {
        let mut lines = Vec::new();
        for competitor in Competitor::all_in(element, &ancestors.sport) {
            if competitor.element.name == "team"
                && let Some(tally) = competitor.tally()
            {
                let key = competitor.org().or(competitor.key.as_deref());
                let name = name_of(competitor.metadata);
                self.output
                    .add_once(competitor.element, json!({"kind": "org", "key": key, "name": name, "tally": tally}));
            } else {
                competitor.add_participants(self.output);
                lines.push(competitor.standing());
            }
        }
        if lines.is_empty() {
            return;
        }
        let table = without_empty(json!({"stage": ancestors.stages.join(", "), "rows": lines}));
        match self.event(element, ancestors) {
            Some(event) => extend(&mut event["extra"]["standings"], [table]),
            None => self.output.remarks.warnings.push(format!(
                "the standing at line {} is in no tournament or league, so only its competitors are taken",
                element.line
            )),
        }
    }
}
