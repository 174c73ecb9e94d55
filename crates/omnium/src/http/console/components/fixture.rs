//! Fixtures in a list, and the choosing of them.

use std::collections::BTreeSet;

use jiff::civil::Date;
use maud::{Markup, html};
use omnium_core::base::error::StoreResult;
use omnium_core::model::field::{BuiltinField, Status};
use omnium_core::model::id::{Kind, RecordRef};
use omnium_core::model::record::{Published, ResultStatus};
use omnium_core::state::store::State;
use omnium_engine::ReadTxn;
use serde_json::Value;

use super::{empty, state, words};
use crate::http::console::context::PageContext;
use crate::http::console::search_index::IndexEntry;

/// The rows that say who is in it, with their marks once there are any.
pub(in crate::http::console) fn competitors(fixture: &Published) -> Vec<&Value> {
    let sides = fixture.rows(BuiltinField::Sides);
    let result = fixture.rows(BuiltinField::Result);
    let row_of = |side: &Value| result.iter().find(|row| row["competitor"] == side["competitor"]);
    match sides {
        [one, other] if result.iter().all(|row| sides.iter().any(|side| side["competitor"] == row["competitor"])) => {
            [one, other].map(|side| row_of(side).unwrap_or(side)).into()
        }
        _ if result.is_empty() => sides.iter().collect(),
        _ => {
            let mut rows: Vec<&Value> = result.iter().collect();
            rows.sort_by_key(|row| row["rank"].as_u64().unwrap_or(u64::MAX));
            rows
        }
    }
}

/// `2`, `1 (5)` after a shoot-out, or `DNF`.
pub(in crate::http::console) fn mark(row: &Value) -> String {
    let tiebreak = row["tiebreak"].as_str().map(|tiebreak| format!("({tiebreak})"));
    let parts = [row["score"].as_str(), tiebreak.as_deref(), row["irm"].as_str()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub(in crate::http::console) fn states(published: &Published) -> Markup {
    let result = Some(published.result_status()).filter(|status| *status > ResultStatus::Live);
    html! {
        @if let Some(status) = published.status().filter(|status| *status != Status::Finished || result.is_none()) { (state(status.name())) " " }
        @if let Some(result) = result { (state(result.name())) " " }
        @if published.marks.is_some_and(|marks| marks.correction) { (state("correction")) }
    }
}

impl PageContext<'_> {
    /// `Hockey · Women · Final`.
    pub fn billing(&self, fixture: &Published) -> String {
        let sport = fixture.text(BuiltinField::Sport).map(words);
        let event = fixture.text(BuiltinField::Event).map(|event| self.search_index.name(Kind::Event, event));
        let name = fixture.text(BuiltinField::Name);
        let own = |part: &&str| name.is_none_or(|name| !name.contains(part));
        let parts = [sport.as_deref(), event.filter(own), fixture.text(BuiltinField::Stage).filter(own), name];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn fixture_line(
        &self,
        record: &RecordRef,
        fixture: &Published,
        url: String,
        has_day: bool,
        beside: Markup,
    ) -> Markup {
        let rows = competitors(fixture);
        let billing = self.billing(fixture);
        let shown = if rows.len() <= 2 { rows.len() } else { usize::from(!rows[0]["rank"].is_null()) };
        html! {
            li data-key=(record.id) {
                span.when {
                    @if let Some(day) = fixture.day(&self.settings.timezone).filter(|day| has_day && *day != self.today()) { span.dim { (day.strftime("%-d %b")) } " " }
                    (fixture.start().map_or("–".to_owned(), |start| self.local(start, "%H:%M")))
                }
                span.what {
                    a href=(url) { (if billing.is_empty() { record.id.as_str() } else { &billing }) }
                    span.dim { (fixture.text(BuiltinField::Venue).unwrap_or_default()) }
                }
                span.who {
                    @for row in &rows[..shown] {
                        span.won[row["winner"] == true || row["rank"] == 1] { span { (self.side_name(row)) (self.org_tag(row, &fixture.frozen_affiliations)) } b { (mark(row)) } }
                    }
                    @if rows.len() > shown { span.dim { (rows.len()) " competitors" } }
                }
                span.how { (states(fixture)) (beside) }
            }
        }
    }

    /// Each leads to the page at `under` and its id.
    pub fn fixtures(
        &self,
        txn: &mut ReadTxn<'_>,
        lines: &[&IndexEntry],
        under: &str,
        nothing: &str,
        beside: impl Fn(&RecordRef, &Published) -> Markup,
    ) -> StoreResult<Markup> {
        let fixtures = txn.those_published(lines.iter().map(|line| line.record.clone()).collect())?;
        let has_days = self.request.query.get("day").is_none_or(|day| day == "all");
        Ok(html! {
            @if fixtures.is_empty() { (empty(nothing)) } @else {
                ul.fixtures { @for (record, fixture) in &fixtures {
                    (self.fixture_line(record, fixture, self.url(format_args!("{under}/{}", record.id)), has_days, beside(record, fixture)))
                } }
            }
        })
    }

    pub fn fixture_list(&self, txn: &mut ReadTxn<'_>, lines: &[&IndexEntry], nothing: &str) -> StoreResult<Markup> {
        self.fixtures(txn, lines, "fixture", nothing, |_, _| html! {})
    }

    /// In the order of play.
    pub fn fixtures_where(&self, is_wanted: impl Fn(&IndexEntry) -> bool) -> Vec<&IndexEntry> {
        let mut lines: Vec<&IndexEntry> = self.search_index.all(Kind::Fixture).filter(|line| is_wanted(line)).collect();
        lines.sort_unstable_by_key(|line| line.turn());
        lines
    }

    pub fn sports(&self, kind: Kind) -> BTreeSet<&str> {
        self.search_index.all(kind).filter_map(|line| line.sport.as_deref()).collect()
    }

    pub fn org_choice(&self) -> Markup {
        let mut orgs: Vec<_> = self.search_index.all(Kind::Org).map(|org| (org.id(), org.name().to_owned())).collect();
        orgs.sort_by(|a, b| a.1.cmp(&b.1));
        self.request.asking().select("org", "Org", "", [("", "All".to_owned())].into_iter().chain(orgs))
    }

    /// The fixtures that the query asks for, and its form. With no query, they are those of today or the nearest day.
    pub fn chosen_fixtures(
        &self,
        statuses: &[&'static str],
        is_wanted: impl Fn(&IndexEntry) -> bool,
    ) -> (Vec<&IndexEntry>, Markup) {
        let days: BTreeSet<Date> =
            self.search_index.all(Kind::Fixture).filter(|line| is_wanted(line)).filter_map(|line| line.day).collect();
        let nearest = days.range(self.today()..).next().or(days.last()).copied();
        let is_asked = self.request.query.iter().any(|(name, _)| name != "from");
        let day = if is_asked { self.asked("day").parse().ok() } else { nearest };
        let [sport, org, status] = ["sport", "org", "status"].map(|name| self.request.query.get(name));
        let mut lines = self.search_index.search(Kind::Fixture, self.asked("q"));
        lines.retain(|line| {
            is_wanted(line)
                && day.is_none_or(|day| line.day == Some(day))
                && sport.is_none_or(|sport| line.sport.as_deref() == Some(sport))
                && status.is_none_or(|status| {
                    line.status.map(Status::name) == Some(status) || line.result_status.name() == status
                })
                && org.is_none_or(|org| {
                    line.competitors
                        .iter()
                        .any(|competitor| self.search_index.org_in(&line.held, competitor) == Some(org))
                })
        });
        lines.sort_unstable_by_key(|line| line.turn());
        let form = self.request.asking();
        let all = ("all".to_owned(), "All days".to_owned());
        let days = days.iter().map(|day| (day.to_string(), day.strftime("%a %-d %b %Y").to_string()));
        let form = super::filters(html! {
            (form.input("q", "Search", "", "Name or event"))
            (form.select("day", "Day", &day.map_or("all".to_owned(), |day| day.to_string()), [all].into_iter().chain(days)))
            (form.choice("sport", "Sport", "All", self.sports(Kind::Fixture)))
            (self.org_choice())
            @if !statuses.is_empty() { (form.choice("status", "Status", "All", statuses.iter().copied())) }
        });
        (lines, form)
    }
}
