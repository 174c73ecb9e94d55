//! Reads SportsML's `sports-event`, which is a fixture.

use omnium_core::base::text::slug;
use serde_json::{Value, json};

use super::competitor::Competitor;
use super::{Ancestors, Walk, key_of, local_code, name_of, property};
use crate::import::format::xml::Element;

const STATUSES: &[(&str, &str)] = &[
    ("pre-event", "scheduled"),
    ("rescheduled", "scheduled"),
    ("if-necessary", "scheduled"),
    ("mid-event", "live"),
    ("intermission", "live"),
    ("post-event", "finished"),
    ("forfeited", "finished"),
    ("delayed", "delayed"),
    ("postponed", "postponed"),
    ("suspended", "interrupted"),
    ("halted", "interrupted"),
    ("canceled", "cancelled"),
    ("discarded", "cancelled"),
];

impl Walk<'_> {
    /// Adds the fixture of a `sports-event` and its competitors, and gives the fixture's key.
    pub(super) fn fixture(&mut self, element: &Element, ancestors: &Ancestors<'_>) -> String {
        let metadata = element.child("event-metadata");
        let sport = ancestors.sport.as_str();
        let mut competitors = Competitor::all_in(element, sport);
        let key = key_of(metadata).unwrap_or_else(|| self.made_up_key(metadata, &competitors, ancestors));
        for (position, competitor) in (1..).zip(&mut competitors) {
            competitor.key_if_nameless(&key, position);
        }
        let had_shoot_out = metadata.get("event-outcome-type").map(local_code) == Some("shootout");
        let result: Vec<Value> = competitors.iter().filter_map(|competitor| competitor.result(had_shoot_out)).collect();
        let is_decided =
            result.iter().any(|row| ["winner", "medal", "qualified"].iter().any(|sign| !row[sign].is_null()));
        let status = match metadata.get("event-status").or(ancestors.finished) {
            None => is_decided.then_some("finished"),
            stated => self.output.code("event-status", STATUSES, stated.map(local_code)),
        };
        let start = metadata.get("start-date-time").or(ancestors.start);
        let site = metadata.child("site");
        let attendance =
            site.child("site-stats").get("attendance").and_then(|count| count.replace(',', "").parse::<u64>().ok());
        let fixture = json!({
            "kind": "fixture",
            "key": key,
            "sport": sport,
            "event": self.event(element, ancestors).map(|event| event["key"].clone()),
            "parent": ancestors.parent.as_deref().or(property(metadata, "parent")),
            "stage": ancestors.stages.join(", "),
            "name": name_of(metadata),
            "day": start.filter(|start| !start.contains('T')).or(property(metadata, "day")),
            "start": start.filter(|start| start.contains('T')),
            "end": metadata.get("end-date-time").filter(|end| end.contains('T')),
            "venue": name_of(site.child("site-metadata")),
            "location": property(metadata, "location"),
            "sides": competitors.iter().map(Competitor::side).collect::<Value>(),
            "status": property(metadata, "status").or(status),
            "result": result,
            "outcome": property(metadata, "outcome"),
            "official": (property(metadata, "result_status") == Some("official")).then_some(true),
            "extra": {"attendance": attendance},
        });
        self.output.add_once(element, fixture);
        for competitor in &competitors {
            competitor.add_participants(self.output);
        }
        key
    }

    /// Makes up a key for a fixture that has none, from what stays the same when the document is sent again with more
    /// in it.
    fn made_up_key(&mut self, metadata: &Element, competitors: &[Competitor<'_>], ancestors: &Ancestors<'_>) -> String {
        let mut parts = match &ancestors.parent {
            Some(parent) => vec![parent.clone()],
            None => {
                let day = metadata.get("start-date-time").or(ancestors.first_day).and_then(|start| start.get(..10));
                let place = [
                    ancestors.event_key().unwrap_or_else(|| ancestors.sport.clone()),
                    slug(&ancestors.stages.join(" ")),
                ];
                place.into_iter().chain(day.map(str::to_owned)).collect()
            }
        };
        if let Some(name) = name_of(metadata).or(metadata.get("event-number").map(str::to_owned)) {
            parts.push(slug(&name));
        } else if competitors.len() == 2 {
            let mut names: Vec<String> =
                competitors.iter().filter_map(|side| name_of(side.metadata)).map(|name| slug(&name)).collect();
            names.sort();
            parts.extend(names);
        }
        parts.retain(|part| !part.is_empty());
        let key = if parts.is_empty() { "fixture".to_owned() } else { parts.join(".") };
        match self.made_up_counts.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => key,
            count => format!("{key}.{count}"),
        }
    }
}
