//! Draws the knock-out rounds of `standings/EVENT.json`, with a line from each match to the one that its winner plays
//! next.

use maud::{Markup, html};
use omnium_core::base::text::shorten;
use serde_json::Value;

use super::fixture::mark;
use super::result::{items, text};
use crate::http::console::context::PageContext;

const MAX_MATCHES: usize = 256;
const WIDTH: usize = 216;
const COLUMN: usize = WIDTH + 36;
const ROW: usize = 80;
/// From a match's top to the line between its sides.
const MIDDLE: usize = 42;

struct Match<'a> {
    stage: &'a str,
    fixture: &'a Value,
    column: usize,
    /// The matches whose winners play in it.
    feeders: Vec<usize>,
    top: Option<usize>,
}

impl Match<'_> {
    fn sides(&self) -> &[Value] {
        items(self.fixture.get("sides").unwrap_or(&self.fixture["result"]))
    }

    fn row(&self, side: &Value) -> &Value {
        items(&self.fixture["result"])
            .iter()
            .find(|row| row["competitor"] == side["competitor"])
            .unwrap_or(&Value::Null)
    }

    /// Whether the side comes from this match, and if so, whether as its winner.
    fn sends(&self, side: &Value) -> Option<bool> {
        if side["from"] == self.fixture["id"] {
            return Some(side["take"] != "loser");
        }
        let has_played =
            side["competitor"].is_string() && self.sides().iter().any(|own| own["competitor"] == side["competitor"]);
        has_played.then(|| self.row(side)["winner"] == true)
    }
}

/// A stage stands right of those that its sides come from. One whose sides are not known yet follows the stage before.
fn arrange<'a>(rounds: &[&'a Value]) -> Vec<Match<'a>> {
    let mut matches: Vec<Match<'a>> = Vec::new();
    let mut before: Option<(usize, usize, bool)> = None;
    for round in rounds {
        let first = matches.len();
        let stage = round["stage"].as_str().unwrap_or_default();
        let mut column = None;
        for fixture in items(&round["fixtures"]) {
            let mut new = Match { stage, fixture, column: 0, feeders: Vec::new(), top: None };
            let origin = |side| (0..first).rev().find_map(|place| Some((place, matches[place].sends(side)?)));
            for (place, has_won) in new.sides().iter().filter_map(origin).collect::<Vec<_>>() {
                column = column.max(Some(matches[place].column + 1));
                new.feeders.extend(has_won.then_some(place));
            }
            matches.push(new);
        }
        let own = &mut matches[first..];
        let is_open = own.iter().flat_map(Match::sides).all(|side| side["competitor"].is_null());
        let after =
            |(column, count, was_open): (usize, usize, bool)| column + usize::from(!was_open || count != own.len());
        let column = column.or(before.filter(|_| is_open).map(after)).unwrap_or(0);
        own.iter_mut().for_each(|one| one.column = column);
        before = Some((column, own.len(), is_open));
    }
    let mut free = vec![0; rounds.len() + 1];
    let mut order: Vec<usize> = (0..matches.len()).collect();
    order.sort_by_key(|place| std::cmp::Reverse((matches[*place].column, matches[*place].feeders.len())));
    order.into_iter().for_each(|place| _ = settle(&mut matches, place, &mut free));
    matches
}

/// Puts a match level with its feeders, or else in the first free place of its column.
fn settle(matches: &mut [Match<'_>], place: usize, free: &mut [usize]) -> usize {
    if let Some(top) = matches[place].top {
        return top;
    }
    let tops: Vec<usize> =
        matches[place].feeders.clone().into_iter().map(|feeder| settle(matches, feeder, free)).collect();
    let free = &mut free[matches[place].column];
    let top = (tops.iter().sum::<usize>() / tops.len().max(1)).max(*free);
    matches[place].top = Some(top);
    *free = top + ROW;
    top
}

impl PageContext<'_> {
    /// `None` unless some rounds are of matches between two.
    pub fn bracket(&self, stages: &[Value]) -> Option<Markup> {
        let is_match =
            |fixture: &Value| ["sides", "result"].map(|list| items(&fixture[list]).len()).iter().max() == Some(&2);
        let is_round = |stage: &&Value| stage["type"] == "round" && items(&stage["fixtures"]).iter().all(is_match);
        let rounds: Vec<&Value> = stages.iter().filter(is_round).collect();
        if rounds.iter().map(|round| items(&round["fixtures"]).len()).sum::<usize>() > MAX_MATCHES {
            return None;
        }
        let matches = arrange(&rounds);
        let corner = |one: &Match<'_>| (one.column * COLUMN + 1, one.top.unwrap_or(0));
        let width = matches.iter().map(|one| corner(one).0 + WIDTH + 1).max()?;
        let height = matches.iter().map(|one| corner(one).1 + ROW).max()?;
        Some(html! {
            div.scroll.bracket tabindex="0" role="group" aria-label="Bracket" {
                svg width=(width) height=(height) {
                    @for one in &matches {
                        @let (x, y) = corner(one);
                        @for (from_x, from_y) in one.feeders.iter().map(|feeder| corner(&matches[*feeder])) {
                            path d=(format!("M{} {}H{}V{}H{x}", from_x + WIDTH, from_y + MIDDLE, x - 18, y + MIDDLE)) {}
                        }
                    }
                    @for one in &matches {
                        @let (x, y) = corner(one);
                        a href=(self.url(format_args!("fixture/{}", text(&one.fixture["id"])))) {
                            text.stage x=(x) y=(y + 13) { (shorten(one.stage, 30)) }
                            rect.live[one.fixture["status"] == "live"] x=(x) y=(y + 18) width=(WIDTH) height="48" rx="6" {}
                            @for (side, line) in one.sides().iter().zip([y + 37, y + 58]) {
                                @let row = one.row(side);
                                @let score = shorten(&mark(one.row(side)), 9);
                                text.won[row["winner"] == true] x=(x + 9) y=(line) { (shorten(self.side_name(side), 25 - score.chars().count())) }
                                text.won[row["winner"] == true] x=(x + WIDTH - 9) y=(line) text-anchor="end" { (score) }
                            }
                        }
                    }
                }
            }
        })
    }
}
