//! `sports-event`, which is a fixture.

use omnium_core::base::text::slug;
use serde_json::{Value, json};

use super::competitor::Competitor;
use super::{Ancestors, Walk, key_of, local, name_of, property};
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
    /// Gives the fixture's key.
    pub(super) fn fixture(&mut self, element: &Element, around: &Ancestors<'_>) -> String {
        let metadata = element.child("event-metadata");
        let sport = around.sport.as_str();
        let mut competitors = Competitor::all_in(element, sport);
        let key = key_of(metadata).unwrap_or_else(|| self.made_up_key(metadata, &competitors, around));
        (1..).zip(&mut competitors).for_each(|(position, competitor)| competitor.key_if_nameless(&key, position));
        let had_shoot_out = metadata.get("event-outcome-type").map(local) == Some("shootout");
        let result: Vec<Value> = competitors.iter().filter_map(|competitor| competitor.result(had_shoot_out)).collect();
        let is_decided =
            result.iter().any(|row| ["winner", "medal", "qualified"].iter().any(|sign| !row[sign].is_null()));
        let status = match metadata.get("event-status").or(around.finished) {
            None => is_decided.then_some("finished"),
            stated => self.made.code("event-status", STATUSES, stated.map(local)),
        };
        let start = metadata.get("start-date-time").or(around.start);
        let site = metadata.child("site");
        let attendance =
            site.child("site-stats").get("attendance").and_then(|count| count.replace(',', "").parse::<u64>().ok());
        let fixture = json!({
            "kind": "fixture",
            "key": key,
            "sport": sport,
            "event": self.event(element, around).map(|event| event["key"].clone()),
            "parent": around.parent.as_deref().or(property(metadata, "parent")),
            "stage": around.stages.join(", "),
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
        self.made.add_once(element, fixture);
        competitors.iter().for_each(|competitor| competitor.introduce(self.made));
        key
    }

    /// Made of what stays the same when the document is sent again with more in it.
    fn made_up_key(&mut self, metadata: &Element, competitors: &[Competitor<'_>], around: &Ancestors<'_>) -> String {
        let mut parts = match &around.parent {
            Some(parent) => vec![parent.clone()],
            None => {
                let day = metadata.get("start-date-time").or(around.first_day).and_then(|start| start.get(..10));
                let place =
                    [around.event_key().unwrap_or_else(|| around.sport.clone()), slug(&around.stages.join(" "))];
                place.into_iter().chain(day.map(str::to_owned)).collect()
            }
        };
        let own = name_of(metadata).or(metadata.get("event-number").map(str::to_owned)).map(|own| vec![slug(&own)]);
        parts.extend(own.unwrap_or_else(|| {
            let duel = competitors.iter().filter(|_| competitors.len() == 2);
            let mut names: Vec<String> =
                duel.filter_map(|side| name_of(side.metadata)).map(|name| slug(&name)).collect();
            names.sort();
            names
        }));
        parts.retain(|part| !part.is_empty());
        let key = if parts.is_empty() { "fixture".to_owned() } else { parts.join(".") };
        match self.made_up.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => key,
            count => format!("{key}.{count}"),
        }
    }
}
