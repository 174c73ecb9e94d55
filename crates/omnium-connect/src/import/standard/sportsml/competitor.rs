//! Reads SportsML's `team` and `player`: who they are, and how they did.

use omnium_core::base::text::slug;
use omnium_core::model::field::Medal;
use serde_json::{Map, Value, json};

use super::{is_from_omnium, key_of, local_code, name_of, property};
use crate::import::format::xml::Element;
use crate::import::standard::MessageRows;

/// A `team` or a `player`, with its `-metadata` and `-stats` children.
pub(super) struct Competitor<'a> {
    pub element: &'a Element,
    pub metadata: &'a Element,
    pub stats: &'a Element,
    /// The competitor's key. It is `None` if there is neither a key nor a name, or if omnium wrote the side as a label.
    pub key: Option<String>,
    sport: &'a str,
}

impl<'a> Competitor<'a> {
    /// Gives the teams in an element, or if it has none, the players.
    pub fn all_in(holder: &'a Element, sport: &'a str) -> Vec<Self> {
        let kind = if holder.all("team").next().is_some() { "team" } else { "player" };
        holder.all(kind).map(|element| Self::new(element, sport)).collect()
    }

    fn new(element: &'a Element, sport: &'a str) -> Self {
        let metadata = element.child(&format!("{}-metadata", element.name));
        let stats = element.child(&format!("{}-stats", element.name));
        // An `id` holds only within its document, so a name is the better key.
        let named = || Some(format!("{sport}.{}", slug(&name_of(metadata)?)).trim_start_matches('.').to_owned());
        let key = if property(metadata, "label").is_some() { None } else { key_of(metadata).or_else(named) };
        Self { element, metadata, stats, key, sport }
    }

    /// Makes up a key for a competitor that has a result and no name, so that it leaves no gap in the ranks. One
    /// without a result is a place to be filled, and gets no key.
    pub fn key_if_nameless(&mut self, fixture: &str, position: usize) {
        if self.key.is_none() && self.stat("score").or(self.rank()).is_some() {
            let number = self.metadata.get("uniform-number").map_or_else(|| position.to_string(), slug);
            self.key = Some(format!("{fixture}.unnamed-{number}"));
        }
    }

    fn players(&self) -> impl Iterator<Item = Self> {
        self.element.all("player").map(|player| Self::new(player, self.sport))
    }

    fn members(&self) -> Vec<String> {
        self.players().filter_map(|player| player.key).collect()
    }

    /// Gives the competitor's org. A nationality is an org only as a code, since `Norge` and `Norway` would be two.
    pub fn org(&self) -> Option<&'a str> {
        let nationality = self.metadata.get("nationality").map(local_code);
        let is_code = |code: &str| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase());
        nationality.filter(|code| is_from_omnium(self.metadata) || is_code(code))
    }

    /// Adds the competitor and its players as participants.
    pub fn add_participants(&self, output: &mut MessageRows) {
        let Some(key) = &self.key else { return };
        let org = self.org();
        let nationality = if org.is_some() { None } else { self.metadata.get("nationality") };
        let participant = json!({
            "kind": "participant",
            "key": key,
            "type": if self.element.name == "team" { "team" } else { "person" },
            "name": name_of(self.metadata),
            "org": org,
            "gender": self.metadata.get("gender").map(local_code),
            "born": self.metadata.get("date-of-birth").and_then(|date| date.get(..10)),
            "extra": {"nationality": nationality},
        });
        let row = &mut output.add(self.element, participant).row;
        let members = self.members();
        if !members.is_empty() {
            // One match's line-up is not the whole squad.
            row["partial"] = json!(["members"]);
            super::extend(&mut row["members"], members.into_iter().map(Value::from));
        }
        for player in self.players() {
            player.add_participants(output);
        }
    }

    pub fn side(&self) -> Value {
        let slot = self.metadata.get("alignment").filter(|slot| *slot != "none").or(self.metadata.get("lineup-slot"));
        json!({
            "competitor": self.key,
            "label": property(self.metadata, "label").or(self.key.is_none().then_some("TBD")),
            "slot": slot.or(property(self.metadata, "slot")),
            "bib": self.metadata.get("uniform-number").or(property(self.metadata, "bib")),
            "members": self.members(),
        })
    }

    /// Gives a statistic in either of SportsML's two styles: an attribute, or a `stat` element.
    fn stat(&self, name: &str) -> Option<&'a str> {
        let is_it = |stat: &&Element| stat.get("stat-type").map(local_code) == Some(name);
        self.stats.get(name).or_else(|| self.stats.child("stats").all("stat").find(is_it)?.get("value"))
    }

    pub fn outcome(&self) -> Option<&'a str> {
        self.stat("event-outcome").map(local_code).filter(|outcome| ["win", "loss", "tie"].contains(outcome))
    }

    /// Gives the competitor's place. A rank with another type is some other ranking, such as a seeding.
    fn rank(&self) -> Option<&'a str> {
        let is_the_place = |rank: &&Element| {
            rank.get("type").map(local_code).is_none_or(|kind| ["rank", "events-all"].contains(&kind))
        };
        self.stats.all("rank").find(is_the_place)?.get("value").map(|rank| rank.trim_start_matches('T'))
    }

    /// Gives each `award` that is a medal, with the medal that its place stands for.
    fn medals(&self) -> impl Iterator<Item = (Medal, &'a Element)> {
        let medals = self.stats.all("award").filter(|award| award.get("award-type").map(local_code) == Some("medal"));
        medals.filter_map(|award| {
            Some((*Medal::ALL.get(award.get("place")?.parse::<usize>().ok()?.checked_sub(1)?)?, award))
        })
    }

    /// Gives the medal counts, if the competitor is a line of a medal table.
    pub fn tally(&self) -> Option<Value> {
        let counts: Vec<_> = self.medals().filter_map(|(medal, award)| Some((medal, award.get("total")?))).collect();
        let count =
            |medal: &Medal| (medal.name(), counts.iter().find(|(of, _)| of == medal).map_or("0", |(_, count)| *count));
        if counts.is_empty() {
            return None;
        }
        Some(Medal::ALL.iter().map(count).collect())
    }

    /// Makes the competitor's result row. If the fixture had a shoot-out, that is the last `sub-score`.
    pub fn result(&self, had_shoot_out: bool) -> Option<Value> {
        if is_from_omnium(self.metadata) && self.stats.name.is_empty() {
            return None;
        }
        let is_irm = self.stats.get("score-type").map(local_code) == Some("IRM");
        let (score, irm) = if is_irm { (None, self.stat("score")) } else { (self.stat("score"), None) };
        let unit = if is_irm { None } else { self.stats.get("score-units").map(local_code) };
        let behind = if is_from_omnium(self.metadata) { self.stats.get("score-behind") } else { None };
        let mut periods: Vec<&Element> = self.stats.all("sub-score").collect();
        let shoot_out = if had_shoot_out { periods.pop() } else { None };
        let period = |period: &Element| {
            json!({
                "period": period.get("period-value"),
                "name": period.get("sub-score-name"),
                "score": period.get("score"),
            })
        };
        let record_marks = self.stats.all("event-record").filter_map(|record| record.get("type").map(local_code));
        let stat = |stat: &Element| Some((local_code(stat.get("stat-type")?).to_owned(), stat.get("value")?.into()));
        let mut stats: Map<String, Value> = self.stats.child("stats").all("stat").filter_map(stat).collect();
        stats.retain(|name, _| !["score", "score-opposing", "event-outcome"].contains(&name.as_str()));
        let has_qualified = self.stats.get("result-effect").map(local_code) == Some("qualification");
        Some(json!({
            "competitor": self.key.as_ref()?,
            "score": score,
            "irm": irm.or(property(self.stats, "irm")),
            "behind": behind,
            "unit": unit,
            "rank": self.rank(),
            "winner": self.outcome().map(|outcome| outcome == "win"),
            "tiebreak": shoot_out.and_then(|period| period.get("score")),
            "periods": periods.into_iter().map(period).collect::<Value>(),
            "qualified": property(self.stats, "qualified").or(has_qualified.then_some("Q")),
            "record_marks": record_marks.collect::<Value>(),
            "medal": self.medals().next().map(|(medal, _)| medal),
            "stats": stats,
        }))
    }

    /// Makes the competitor's line of a league's or a group's table.
    pub fn standing(&self) -> Value {
        let is_overall =
            |totals: &&Element| totals.get("alignment-scope").is_none_or(|scope| local_code(scope) == "events-all");
        let mut line = json!({"competitor": self.key, "rank": self.rank(), "score": self.stat("score")});
        let totals = self.stats.all("outcome-totals").find(is_overall).map(Element::members).unwrap_or_default();
        for (name, value) in totals.into_iter().filter(|(name, _)| name != "alignment_scope") {
            line[name] = value;
        }
        line
    }
}
