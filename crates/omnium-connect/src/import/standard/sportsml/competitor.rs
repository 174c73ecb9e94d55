//! `team` and `player`: who they are, and how they did.

use omnium_core::base::text::slug;
use omnium_core::model::field::Medal;
use serde_json::{Map, Value, json};

use super::{is_own, key_of, local, name_of, property};
use crate::import::format::xml::Element;
use crate::import::standard::MessageRows;

pub(super) struct Competitor<'a> {
    pub element: &'a Element,
    pub metadata: &'a Element,
    pub stats: &'a Element,
    /// `None` if it has neither a key nor a name.
    pub key: Option<String>,
    sport: &'a str,
}

impl<'a> Competitor<'a> {
    /// The teams in an element, or if it has none, the players.
    pub fn all_in(holder: &'a Element, sport: &'a str) -> Vec<Self> {
        let kind = if holder.all("team").next().is_some() { "team" } else { "player" };
        holder.all(kind).map(|element| Self::new(element, sport)).collect()
    }

    fn new(element: &'a Element, sport: &'a str) -> Self {
        let [metadata, stats] = ["metadata", "stats"].map(|part| element.child(&format!("{}-{part}", element.name)));
        // An `id` holds only within its document, so a name is the better key.
        let named = || Some(format!("{sport}.{}", slug(&name_of(metadata)?)).trim_start_matches('.').to_owned());
        let key = key_of(metadata).or_else(named).filter(|_| property(metadata, "label").is_none());
        Self { element, metadata, stats, key, sport }
    }

    /// One with a result and no name must not leave a gap in the ranks. Without a result, it is a place to be filled.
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

    /// A nationality is an org only as a code, since `Norge` and `Norway` would be two.
    pub fn org(&self) -> Option<&'a str> {
        let nationality = self.metadata.get("nationality").map(local);
        let is_code = |code: &str| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase());
        nationality.filter(|code| is_own(self.metadata) || is_code(code))
    }

    /// Adds it and its players as participants.
    pub fn introduce(&self, made: &mut MessageRows) {
        let Some(key) = &self.key else { return };
        let participant = json!({
            "kind": "participant",
            "key": key,
            "type": if self.element.name == "team" { "team" } else { "person" },
            "name": name_of(self.metadata),
            "org": self.org(),
            "gender": self.metadata.get("gender").map(local),
            "born": self.metadata.get("date-of-birth").and_then(|date| date.get(..10)),
            "extra": {"nationality": self.metadata.get("nationality").filter(|_| self.org().is_none())},
        });
        let row = &mut made.add(self.element, participant).row;
        let members = self.members();
        if !members.is_empty() {
            // One match's line-up is not the whole squad.
            row["partial"] = json!(["members"]);
            super::extend(&mut row["members"], members.into_iter().map(Value::from));
        }
        self.players().for_each(|player| player.introduce(made));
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

    /// SportsML has two styles: an attribute, or a `stat` element.
    fn stat(&self, name: &str) -> Option<&'a str> {
        let is_it = |stat: &&Element| stat.get("stat-type").map(local) == Some(name);
        self.stats.get(name).or_else(|| self.stats.child("stats").all("stat").find(is_it)?.get("value"))
    }

    pub fn outcome(&self) -> Option<&'a str> {
        self.stat("event-outcome").map(local).filter(|outcome| ["win", "loss", "tie"].contains(outcome))
    }

    /// A rank with a type is some other ranking, such as a seeding.
    fn rank(&self) -> Option<&'a str> {
        let is_the_place =
            |rank: &&Element| rank.get("type").map(local).is_none_or(|kind| ["rank", "events-all"].contains(&kind));
        self.stats.all("rank").find(is_the_place)?.get("value").map(|rank| rank.trim_start_matches('T'))
    }

    fn medals(&self) -> impl Iterator<Item = (Medal, &'a Element)> {
        let medals = self.stats.all("award").filter(|award| award.get("award-type").map(local) == Some("medal"));
        medals.filter_map(|award| {
            Some((*Medal::ALL.get(award.get("place")?.parse::<usize>().ok()?.checked_sub(1)?)?, award))
        })
    }

    /// Its counts, if it is a line of a medal table.
    pub fn tally(&self) -> Option<Value> {
        let counts: Vec<_> = self.medals().filter_map(|(medal, award)| Some((medal, award.get("total")?))).collect();
        let count =
            |medal: &Medal| (medal.name(), counts.iter().find(|(of, _)| of == medal).map_or("0", |(_, count)| *count));
        (!counts.is_empty()).then(|| Medal::ALL.iter().map(count).collect())
    }

    /// After a shoot-out, the last sub-score is that.
    pub fn result(&self, had_shoot_out: bool) -> Option<Value> {
        if is_own(self.metadata) && self.stats.name.is_empty() {
            return None;
        }
        let (score, is_irm) = (self.stat("score"), self.stats.get("score-type").map(local) == Some("IRM"));
        let mut periods: Vec<&Element> = self.stats.all("sub-score").collect();
        let shoot_out = periods.pop_if(|_| had_shoot_out);
        let period = |period: &Element| json!({"period": period.get("period-value"), "name": period.get("sub-score-name"), "score": period.get("score")});
        let stat = |stat: &Element| Some((local(stat.get("stat-type")?).to_owned(), stat.get("value")?.into()));
        let mut stats: Map<String, Value> = self.stats.child("stats").all("stat").filter_map(stat).collect();
        stats.retain(|name, _| !["score", "score-opposing", "event-outcome"].contains(&name.as_str()));
        let has_qualified = self.stats.get("result-effect").map(local) == Some("qualification");
        Some(json!({
            "competitor": self.key.as_ref()?,
            "score": score.filter(|_| !is_irm),
            "irm": score.filter(|_| is_irm).or(property(self.stats, "irm")),
            "behind": self.stats.get("score-behind").filter(|_| is_own(self.metadata)),
            "unit": self.stats.get("score-units").map(local).filter(|_| !is_irm),
            "rank": self.rank(),
            "winner": self.outcome().map(|outcome| outcome == "win"),
            "tiebreak": shoot_out.and_then(|period| period.get("score")),
            "periods": periods.into_iter().map(period).collect::<Value>(),
            "qualified": property(self.stats, "qualified").or(has_qualified.then_some("Q")),
            "record_marks": self.stats.all("event-record").filter_map(|record| record.get("type").map(local)).collect::<Value>(),
            "medal": self.medals().next().map(|(medal, _)| medal),
            "stats": stats,
        }))
    }

    /// Its line of a league's or a group's table.
    pub fn standing(&self) -> Value {
        let is_overall =
            |totals: &&Element| totals.get("alignment-scope").is_none_or(|scope| local(scope) == "events-all");
        let mut line = json!({"competitor": self.key, "rank": self.rank(), "score": self.stat("score")});
        let totals = self.stats.all("outcome-totals").find(is_overall).map(Element::members).unwrap_or_default();
        for (name, value) in totals.into_iter().filter(|(name, _)| name != "alignment_scope") {
            line[name] = value;
        }
        line
    }
}
