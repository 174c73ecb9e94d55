//! Writes SportsML's `team` and `player`: who they are, and how they did. Elements stand in the order that the schema
//! demands.

use std::collections::HashMap;

use omnium_core::model::field::{Medal, ParticipantType};
use serde_json::{Value, json};

use super::{name_element, omnium_code, properties};
use crate::layout::body::list;
use crate::layout::format::markup::Markup;

/// The type of each participant that has one, by its id.
pub(super) type Types = HashMap<String, ParticipantType>;

/// A competitor's side and its result row. Either can be `Null`.
pub(super) struct Competitor<'a> {
    side: &'a Value,
    pub row: &'a Value,
}

impl<'a> From<(&'a Value, &'a Value)> for Competitor<'a> {
    fn from((side, row): (&'a Value, &'a Value)) -> Self {
        Self { side, row }
    }
}

/// Writes the competitors, all as teams or all as players. The schema lets an element hold one or the other, never
/// both.
pub(super) fn write_all(xml: &mut Markup<'_>, competitors: &[Competitor<'_>], types: &Types, had_shoot_out: bool) {
    let has = |wanted| competitors.iter().any(|competitor| competitor.stated_type(types) == Some(wanted));
    let are_teams = has(ParticipantType::Team) || (!has(ParticipantType::Person) && competitors.len() == 2);
    let is_won = competitors.iter().any(|competitor| competitor.row["winner"] == true);
    for competitor in competitors {
        let outcome = competitor.row["winner"].as_bool().map(|has_won| match (has_won, is_won) {
            (true, _) => "speventoutcome:win",
            (false, true) => "speventoutcome:loss",
            (false, false) => "speventoutcome:tie",
        });
        xml.element(if are_teams { "team" } else { "player" }, &[], |xml| {
            competitor.metadata(xml, are_teams);
            if !competitor.row.is_null() {
                let element = if are_teams { "team-stats" } else { "player-stats" };
                stats(xml, element, competitor.row, outcome, had_shoot_out);
            }
            if are_teams {
                for member in list(&competitor.side["members"]) {
                    let key = [("key", &omnium_code(&member["id"]))];
                    xml.element("player", &[], |xml| {
                        xml.element("player-metadata", &key, |xml| name_element(xml, "name", &member["name"]));
                    });
                }
            }
        });
    }
}

impl Competitor<'_> {
    /// Gives the side, or the result row if there is no side. Either says who the competitor is.
    fn who(&self) -> &Value {
        if self.side.is_null() { self.row } else { self.side }
    }

    /// Gives the competitor's type, if it is known. A side with members is a team.
    fn stated_type(&self, types: &Types) -> Option<ParticipantType> {
        if self.side.get("members").is_some() {
            return Some(ParticipantType::Team);
        }
        types.get(self.who()["competitor"].as_str()?).copied()
    }

    fn metadata(&self, xml: &mut Markup<'_>, is_team: bool) {
        let who = self.who();
        let slot = &self.side["slot"];
        let key = omnium_code(&who["competitor"]);
        let mut attributes = vec![("key", &key), ("nationality", &who["org"])];
        let mut others = Vec::new();
        if !is_team {
            attributes.extend([("lineup-slot", slot), ("uniform-number", &self.side["bib"])]);
        } else if slot == "home" || slot == "away" {
            attributes.push(("alignment", slot));
            others.push("bib");
        } else {
            others.extend(["slot", "bib"]);
        }
        if key.is_null() {
            others.push("label");
        }
        xml.element(if is_team { "team-metadata" } else { "player-metadata" }, &attributes, |xml| {
            name_element(xml, "name", if key.is_null() { &who["label"] } else { &who["name"] });
            properties(xml, self.side, &others);
        });
    }
}

fn stats(xml: &mut Markup<'_>, element: &str, row: &Value, outcome: Option<&str>, had_shoot_out: bool) {
    // The standard puts a code such as DNF in the score's place, so one that comes with a score is a property.
    let is_irm = row["score"].is_null() && !row["irm"].is_null();
    let attributes = [
        ("score", &row[if is_irm { "irm" } else { "score" }]),
        ("score-type", &json!(is_irm.then_some("IRM"))),
        ("score-units", &omnium_code(&row["unit"])),
        ("score-behind", &row["behind"]),
        ("event-outcome", &json!(outcome)),
        ("result-effect", &json!(row.get("qualified").map(|_| "spresulteffect:qualification"))),
    ];
    xml.element(element, &attributes, |xml| {
        properties(xml, row, if is_irm { &["qualified"] } else { &["irm", "qualified"] });
        if let Some(stats) = row["stats"].as_object() {
            xml.element("stats", &[], |xml| {
                for (name, value) in stats {
                    xml.empty("stat", &[("stat-type", &omnium_code(&json!(name))), ("value", value)]);
                }
            });
        }
        if let Some(place) = Medal::NAMES.iter().position(|medal| row["medal"] == *medal) {
            let award = [("award-type", &omnium_code(&json!("medal"))), ("place", &json!(place + 1))];
            xml.element("award", &award, |xml| name_element(xml, "name", &row["medal"]));
        }
        rank(xml, row);
        periods(xml, &row["periods"]);
        if had_shoot_out {
            xml.empty("sub-score", &[("period-value", &json!("shootout")), ("score", &row["tiebreak"])]);
        }
        for mark in list(&row["record_marks"]) {
            xml.empty("event-record", &[("type", mark)]);
        }
    });
}

pub(super) fn rank(xml: &mut Markup<'_>, row: &Value) {
    if !row["rank"].is_null() {
        xml.empty("rank", &[("value", &row["rank"])]);
    }
}

/// Writes a `sub-score` for each period. Sources give periods as a list of scores, a list of tables, or one table by
/// name.
fn periods(xml: &mut Markup<'_>, periods: &Value) {
    let numbered = (1..).map(|number: usize| json!(number)).zip(list(periods));
    let by_name = periods.as_object().into_iter().flatten().map(|(name, period)| (json!(name), period));
    for (position, period) in numbered.chain(by_name) {
        let attributes = [
            ("period-value", period.get("period").unwrap_or(&position)),
            ("sub-score-name", &period["name"]),
            ("score", if period.is_object() { &period["score"] } else { period }),
        ];
        xml.empty("sub-score", &attributes);
    }
}
