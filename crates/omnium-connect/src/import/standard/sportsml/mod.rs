//! SportsML 3, alone or inside NewsML-G2. A tournament or a league is an event, and its parts are stages.

mod competitor;
mod fixture;

use std::collections::HashMap;

use omnium_core::base::text::slug;
use omnium_core::settings::SourceOrder;
use serde_json::{Value, json};

use self::competitor::Competitor;
use super::{MessageRows, full_name, stated};
use crate::import::format::xml::Element;

/// The subject under which the IPTC's vocabularies list the sports.
const SPORT: &str = "15000000";
/// The vocabulary of the documents that omnium writes.
const OWN: &str = "omnium";

/// What the elements around one say about it.
#[derive(Clone, Default)]
struct Ancestors<'a> {
    sport: String,
    /// The tournament's or league's own key and its name.
    key: Option<String>,
    name: Option<String>,
    season: Option<&'a str>,
    division: Option<String>,
    stages: Vec<String>,
    /// The start of the part just around it, if that lasts no more than a day.
    start: Option<&'a str>,
    /// The nearest start at any level.
    first_day: Option<&'a str>,
    /// The status of a part that is over. Any other says nothing about one fixture in it.
    finished: Option<&'a str>,
    parent: Option<String>,
}

struct Walk<'a> {
    made: &'a mut MessageRows,
    order: SourceOrder,
    /// How often each key has been made up.
    made_up: HashMap<String, usize>,
}

/// A code without its vocabulary: `post-event` of `speventstatus:post-event`.
fn local(code: &str) -> &str {
    code.split_once(':').map_or(code, |(_, local)| local)
}

/// Whether omnium wrote it, so that its key and its nationality are ids.
fn is_own(metadata: &Element) -> bool {
    metadata.get("key").and_then(|key| key.split_once(':')).is_some_and(|(vocabulary, _)| vocabulary == OWN)
}

/// What omnium writes where the standard has no place for it.
fn property<'a>(holder: &'a Element, name: &str) -> Option<&'a str> {
    let is_it = |one: &&Element| one.get("vocabulary") == Some(OWN) && one.get("formal-name") == Some(name);
    holder.all("sports-property").find(is_it)?.get("value")
}

/// A bare number keeps its vocabulary, or team 6 would be player 6.
fn key_of(metadata: &Element) -> Option<String> {
    let key = metadata.get("key")?;
    Some(if !is_own(metadata) && local(key).bytes().all(|byte| byte.is_ascii_digit()) {
        key.replace(':', ".")
    } else {
        local(key).to_owned()
    })
}

fn name_of(metadata: &Element) -> Option<String> {
    let with = |attribute, value| metadata.all("name").find(|name| name.get(attribute).map(local) == value)?.text();
    let whole = with("role", Some("full")).or_else(|| with("part", None)).map(str::to_owned);
    let of_parts = || full_name(with("part", Some("given")), with("part", Some("family")));
    whole.or_else(of_parts).or_else(|| metadata.child("name").text().map(str::to_owned))
}

/// Adds to a list, which need not be there yet.
fn extend(list: &mut Value, items: impl IntoIterator<Item = Value>) {
    match list {
        Value::Array(held) => held.extend(items),
        _ => *list = items.into_iter().collect(),
    }
}

pub(super) fn read(root: &Element, order: SourceOrder, made: &mut MessageRows) {
    Walk { made, order, made_up: HashMap::new() }.visit(root, &Ancestors::default());
    if made.rows.is_empty() {
        made.remarks.warnings.push("it holds no sports-event, standing, team or player".to_owned());
    }
}

impl<'a> Ancestors<'a> {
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

    fn take_subjects(&mut self, metadata: &'a Element) {
        let is_sport = |subject: &&Element| subject.child("broader").get("qcode").map(local) == Some(SPORT);
        self.set_sport(metadata.all("subject").find(is_sport).and_then(|subject| subject.child("name").text()));
        let of_type = |kind| metadata.all("subject").find(|subject| subject.get("type").map(local) == Some(kind));
        self.name = of_type("league").or_else(|| of_type("event")).and_then(name_of);
        self.season = of_type("season").and_then(|season| season.get("literal"));
    }

    fn take_codes(&mut self, metadata: &'a Element) {
        for code in metadata.child("sports-content-codes").all("sports-content-code") {
            let key = code.get("code-key").map(local);
            let name = code.get("code-name");
            match code.get("code-type").map(local) {
                Some("sport") => self.set_sport(name),
                Some("league") => (self.key, self.name) = (key.map(str::to_owned), name.map(str::to_owned)),
                Some("season") => self.season = key,
                _ => {}
            }
        }
    }

    /// Of a tournament, a division or a part.
    fn take_part(&mut self, element: &'a Element) {
        let metadata = element.child(&format!("{}-metadata", element.name));
        let name = name_of(metadata);
        let start = metadata.get("start-date-time");
        self.take_codes(metadata);
        match element.name.as_str() {
            "tournament" => (self.key, self.name) = (key_of(metadata).or(self.key.take()), name.or(self.name.take())),
            "tournament-division" => {
                let qualifiers =
                    metadata.under(&["sports-content-codes", "sports-content-code", "sports-content-qualifier"]);
                self.division = name.or_else(|| qualifiers.iter().find_map(|of| of.get("gender")).map(str::to_owned));
            }
            _ => self.stages.extend(name.or_else(|| {
                let words = [metadata.get("type").map(local), metadata.get("number")];
                // An unnamed part that only holds other parts adds nothing that a reader needs.
                full_name(words[0], words[1]).filter(|_| element.all("tournament-part").next().is_none())
            })),
        }
        let is_one_day =
            metadata.get("end-date-time").is_none_or(|end| end.get(..10) == start.and_then(|start| start.get(..10)));
        let inherited = self.start.filter(|_| element.name == "tournament-division");
        self.start = start.or(inherited).filter(|_| is_one_day);
        self.first_day = start.or(self.first_day);
        self.finished = metadata.get("status").or(self.finished).filter(|status| local(status) == "post-event");
    }
}

impl Walk<'_> {
    fn visit<'a>(&mut self, element: &'a Element, around: &Ancestors<'a>) {
        let mut inside = around.clone();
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
            "standing" => return self.standing(element, around),
            "newsMessage" | "itemSet" | "contentSet" | "inlineXML" | "schedule" | "statistic" => {}
            _ => return,
        }
        if element.name != "sports-event" {
            Competitor::all_in(element, &inside.sport).iter().for_each(|competitor| competitor.introduce(self.made));
        }
        element.children.iter().for_each(|child| self.visit(child, &inside));
    }

    fn take_order(&mut self, number: Option<&str>, time: Option<&str>) {
        match (self.order, number, time) {
            (SourceOrder::Number, Some(number), _) => self.made.order = vec![("source_number", number.into())],
            (SourceOrder::Time, _, Some(time)) => self.made.order = vec![("source_time", time.into())],
            _ => {}
        }
    }

    /// The row of the event that an element is in, if the document names one.
    fn event(&mut self, element: &Element, around: &Ancestors<'_>) -> Option<&mut Value> {
        let name =
            [around.name.as_deref(), around.division.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(", ");
        let event = json!({"kind": "event", "key": around.event_key()?, "sport": around.sport, "name": name});
        Some(&mut self.made.add(element, event).row)
    }

    fn standing(&mut self, element: &Element, around: &Ancestors<'_>) {
        let mut lines = Vec::new();
        for competitor in Competitor::all_in(element, &around.sport) {
            if let Some(tally) = competitor.tally().filter(|_| competitor.element.name == "team") {
                let key = competitor.org().or(competitor.key.as_deref());
                let name = name_of(competitor.metadata);
                self.made
                    .add_once(competitor.element, json!({"kind": "org", "key": key, "name": name, "tally": tally}));
            } else {
                competitor.introduce(self.made);
                lines.push(competitor.standing());
            }
        }
        if lines.is_empty() {
            return;
        }
        let table = stated(json!({"stage": around.stages.join(", "), "rows": lines}));
        match self.event(element, around) {
            Some(event) => extend(&mut event["extra"]["standings"], [table]),
            None => self.made.remarks.warnings.push(format!(
                "the standing at line {} is in no tournament or league, so only its competitors are taken",
                element.line
            )),
        }
    }
}
