//! `team` and `player`: who they are, and how they did. Elements stand in the order that the schema demands.

use std::collections::HashMap;

use omnium_core::model::field::{Medal, ParticipantType};
use serde_json::{Value, json};

use super::{named, own_code, properties};
use crate::layout::body::list;
use crate::layout::format::markup::Markup;

/// By participant's id.
pub(super) type Types = HashMap<String, ParticipantType>;

/// Either can be `Null`.
pub(super) struct Competitor<'a> {
    side: &'a Value,
    pub row: &'a Value,
}

impl<'a> From<(&'a Value, &'a Value)> for Competitor<'a> {
    fn from((side, row): (&'a Value, &'a Value)) -> Self {
        Self { side, row }
    }
}

/// The schema lets an element hold teams or players, and never both.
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
                stats(
                    xml,
                    if are_teams { "team-stats" } else { "player-stats" },
                    competitor.row,
                    outcome,
                    had_shoot_out,
                );
            }
            for member in list(&competitor.side["members"]).iter().filter(|_| are_teams) {
                let key = [("key", &own_code(&member["id"]))];
                let metadata = |xml: &mut Markup<'_>| named(xml, "name", &member["name"]);
                xml.element("player", &[], |xml| xml.element("player-metadata", &key, metadata));
            }
        });
    }
}

impl Competitor<'_> {
    fn who(&self) -> &Value {
        if self.side.is_null() { self.row } else { self.side }
    }

    fn stated_type(&self, types: &Types) -> Option<ParticipantType> {
        let of_record = || types.get(self.who()["competitor"].as_str()?).copied();
        self.side.get("members").map(|_| ParticipantType::Team).or_else(of_record)
    }

    fn metadata(&self, xml: &mut Markup<'_>, is_team: bool) {
        let who = self.who();
        let slot = &self.side["slot"];
        let key = own_code(&who["competitor"]);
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
        others.extend(key.is_null().then_some("label"));
        xml.element(if is_team { "team-metadata" } else { "player-metadata" }, &attributes, |xml| {
            named(xml, "name", if key.is_null() { &who["label"] } else { &who["name"] });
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
        ("score-units", &own_code(&row["unit"])),
        ("score-behind", &row["behind"]),
        ("event-outcome", &json!(outcome)),
        ("result-effect", &json!(row.get("qualified").map(|_| "spresulteffect:qualification"))),
    ];
    xml.element(element, &attributes, |xml| {
        properties(xml, row, if is_irm { &["qualified"] } else { &["irm", "qualified"] });
        if let Some(stats) = row["stats"].as_object() {
            xml.element("stats", &[], |xml| {
                for (name, value) in stats {
                    xml.empty("stat", &[("stat-type", &own_code(&json!(name))), ("value", value)]);
                }
            });
        }
        if let Some(place) = Medal::NAMES.iter().position(|medal| row["medal"] == *medal) {
            let award = [("award-type", &own_code(&json!("medal"))), ("place", &json!(place + 1))];
            xml.element("award", &award, |xml| named(xml, "name", &row["medal"]));
        }
        rank(xml, row);
        periods(xml, &row["periods"]);
        if had_shoot_out {
            xml.empty("sub-score", &[("period-value", &json!("shootout")), ("score", &row["tiebreak"])]);
        }
        list(&row["record_marks"]).iter().for_each(|mark| xml.empty("event-record", &[("type", mark)]));
    });
}

pub(super) fn rank(xml: &mut Markup<'_>, row: &Value) {
    if !row["rank"].is_null() {
        xml.empty("rank", &[("value", &row["rank"])]);
    }
}

/// Sources write periods as a list of scores, a list of tables, or one table by name.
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
