//! Draws the knock-out rounds of `standings/EVENT.json`, with a line from each match to the one that its winner plays
//! next.

use maud::{Markup, html};
use omnium_core::base::text::shorten;
use serde_json::Value;

use super::fixture::mark;
use super::result::{items, text};
use crate::http::console::context::PageContext;

const MAX_MATCHES: usize = 256;
/// The width of a match's box. All lengths here are in pixels.
const MATCH_WIDTH: usize = 216;
const COLUMN_WIDTH: usize = MATCH_WIDTH + 36;
const ROW_HEIGHT: usize = 80;
/// The distance from a match's top to the line between its sides.
const MIDDLE: usize = 42;

struct Match<'a> {
    stage: &'a str,
    fixture: &'a Value,
    column: usize,
    /// The indexes of the matches whose winners play in this one.
    feeders: Vec<usize>,
    /// The y coordinate of the match, once it has been placed.
    top: Option<usize>,
}

impl Match<'_> {
    fn sides(&self) -> &[Value] {
        items(self.fixture.get("sides").unwrap_or(&self.fixture["result"]))
    }

    /// Returns a side's row in the result, or null.
    fn row(&self, side: &Value) -> &Value {
        items(&self.fixture["result"])
            .iter()
            .find(|row| row["competitor"] == side["competitor"])
            .unwrap_or(&Value::Null)
    }

    /// Whether `side`, of a later match, comes from this match as its winner. It is `None` if the side does not come
    /// from this match at all.
    fn sends_as_winner(&self, side: &Value) -> Option<bool> {
        if side["from"] == self.fixture["id"] {
            return Some(side["take"] != "loser");
        }
        let has_played =
            side["competitor"].is_string() && self.sides().iter().any(|own| own["competitor"] == side["competitor"]);
        if has_played { Some(self.row(side)["winner"] == true) } else { None }
    }
}

/// Gives each match a column and a top. A round stands to the right of the rounds that its sides come from. A round
/// whose sides are not known yet follows the round before.
fn arrange<'a>(rounds: &[&'a Value]) -> Vec<Match<'a>> {
    let mut matches: Vec<Match<'a>> = Vec::new();
    // The column of the round before, its number of matches, and whether all of its sides are unknown.
    let mut previous_round: Option<(usize, usize, bool)> = None;
    for round in rounds {
        let first = matches.len();
        let stage = round["stage"].as_str().unwrap_or_default();
        let mut column = None;
        for fixture in items(&round["fixtures"]) {
            let mut new = Match { stage, fixture, column: 0, feeders: Vec::new(), top: None };
            let origin = |side| (0..first).rev().find_map(|index| Some((index, matches[index].sends_as_winner(side)?)));
            for (index, has_won) in new.sides().iter().filter_map(origin).collect::<Vec<_>>() {
                column = column.max(Some(matches[index].column + 1));
                if has_won {
                    new.feeders.push(index);
                }
            }
            matches.push(new);
        }
        let round_matches = &mut matches[first..];
        let is_open = round_matches.iter().flat_map(Match::sides).all(|side| side["competitor"].is_null());
        let column = match (column, previous_round) {
            (Some(column), _) => column,
            (None, Some((column, count, was_open))) if is_open => {
                column + usize::from(!was_open || count != round_matches.len())
            }
            (None, _) => 0,
        };
        for bracket_match in round_matches.iter_mut() {
            bracket_match.column = column;
        }
        previous_round = Some((column, round_matches.len(), is_open));
    }
    let mut free_tops = vec![0; rounds.len() + 1];
    let mut order: Vec<usize> = (0..matches.len()).collect();
    order.sort_by_key(|index| std::cmp::Reverse((matches[*index].column, matches[*index].feeders.len())));
    for index in order {
        place_match(&mut matches, index, &mut free_tops);
    }
    matches
}

/// Places a match level with its feeders, or else in the first free place of its column, and returns its top.
/// `free_tops` has the first free y coordinate of each column.
fn place_match(matches: &mut [Match<'_>], index: usize, free_tops: &mut [usize]) -> usize {
    if let Some(top) = matches[index].top {
        return top;
    }
    let tops: Vec<usize> =
        matches[index].feeders.clone().into_iter().map(|feeder| place_match(matches, feeder, free_tops)).collect();
    let free_top = &mut free_tops[matches[index].column];
    let top = (tops.iter().sum::<usize>() / tops.len().max(1)).max(*free_top);
    matches[index].top = Some(top);
    *free_top = top + ROW_HEIGHT;
    top
}

impl PageContext<'_> {
    /// Draws the rounds whose fixtures are all between two sides. It returns `None` if there are no such matches, or
    /// too many.
    pub fn bracket(&self, stages: &[Value]) -> Option<Markup> {
        let is_match =
            |fixture: &Value| ["sides", "result"].map(|list| items(&fixture[list]).len()).iter().max() == Some(&2);
        let is_round = |stage: &&Value| stage["type"] == "round" && items(&stage["fixtures"]).iter().all(is_match);
        let rounds: Vec<&Value> = stages.iter().filter(is_round).collect();
        if rounds.iter().map(|round| items(&round["fixtures"]).len()).sum::<usize>() > MAX_MATCHES {
            return None;
        }
        let matches = arrange(&rounds);
        let corner =
            |bracket_match: &Match<'_>| (bracket_match.column * COLUMN_WIDTH + 1, bracket_match.top.unwrap_or(0));
        let width = matches.iter().map(|bracket_match| corner(bracket_match).0 + MATCH_WIDTH + 1).max()?;
        let height = matches.iter().map(|bracket_match| corner(bracket_match).1 + ROW_HEIGHT).max()?;
        Some(html! {
            div.scroll.bracket tabindex="0" role="group" aria-label="Bracket" {
                svg width=(width) height=(height) {
                    @for bracket_match in &matches {
                        @let (x, y) = corner(bracket_match);
                        @for (from_x, from_y) in bracket_match.feeders.iter().map(|feeder| corner(&matches[*feeder])) {
                            path d=(format!("M{} {}H{}V{}H{x}", from_x + MATCH_WIDTH, from_y + MIDDLE, x - 18, y + MIDDLE)) {}
                        }
                    }
                    @for bracket_match in &matches {
                        @let (x, y) = corner(bracket_match);
                        a href=(self.url(format_args!("fixture/{}", text(&bracket_match.fixture["id"])))) {
                            text.stage x=(x) y=(y + 13) { (shorten(bracket_match.stage, 30)) }
                            rect.live[bracket_match.fixture["status"] == "live"] x=(x) y=(y + 18) width=(MATCH_WIDTH) height="48" rx="6" {}
                            @for (side, baseline) in bracket_match.sides().iter().zip([y + 37, y + 58]) {
                                @let row = bracket_match.row(side);
                                @let score = shorten(&mark(bracket_match.row(side)), 9);
                                text.won[row["winner"] == true] x=(x + 9) y=(baseline) { (shorten(self.side_name(side), 25 - score.chars().count())) }
                                text.won[row["winner"] == true] x=(x + MATCH_WIDTH - 9) y=(baseline) text-anchor="end" { (score) }
                            }
                        }
                    }
                }
            }
        })
    }
}
