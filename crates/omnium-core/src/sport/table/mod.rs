//! A group's table, from its finished fixtures, in the order that the sport's tie-break rules give.

mod line;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::line::{Criterion, Match, TableLine};
use super::rules::{count, names};
use crate::base::document::{Node, SettingsError};
use crate::base::error::InputError;
use crate::base::text::slug;
use crate::model::field::BuiltinField;
use crate::model::record::Published;

const HEAD_TO_HEAD: &str = "head_to_head:";
const GROUP_WORDS: [&str; 4] = ["group", "pool", "league", "round-robin"];
const KNOCK_OUT_WORDS: [&str; 4] = ["final", "finals", "playoff", "play-off"];

/// Whether a stage is one in which all play all.
pub(crate) fn is_group(stage: &str) -> bool {
    let words = format!("-{}-", slug(stage));
    let has = |word: &&str| words.contains(&format!("-{word}-"));
    GROUP_WORDS.iter().any(has) && !KNOCK_OUT_WORDS.iter().any(has)
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rules {
    win: u32,
    draw: u32,
    loss: u32,
    /// For a match that went to a shoot-out or to its last set.
    close_win: u32,
    close_loss: u32,
    no_result: Option<u32>,
    order: Vec<TieBreak>,
    /// Whether head-to-head criteria start again among those whom they leave level.
    reapplies: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct TieBreak {
    criterion: Criterion,
    is_head_to_head: bool,
}

impl Default for Rules {
    fn default() -> Self {
        let order = [Criterion::Points, Criterion::Difference, Criterion::For];
        let order = order.map(|criterion| TieBreak { criterion, is_head_to_head: false }).into();
        Self { win: 3, draw: 1, loss: 0, close_win: 3, close_loss: 0, no_result: None, order, reapplies: false }
    }
}

impl Rules {
    pub(super) fn read(node: &Node<'_>) -> Result<Self, SettingsError> {
        node.allow(&["win", "draw", "loss", "close_win", "close_loss", "no_result", "order", "reapply"])?;
        let step = |name: &str| -> Result<TieBreak, InputError> {
            let criterion = Criterion::read("criterion", name.strip_prefix(HEAD_TO_HEAD).unwrap_or(name))?;
            Ok(TieBreak { criterion, is_head_to_head: name.starts_with(HEAD_TO_HEAD) })
        };
        let usual = Self::default();
        let order = names(node, "order", step)?;
        let points = |key, default| count(node, key, 0..=999, default);
        let win = points("win", usual.win)?;
        let loss = points("loss", usual.loss)?;
        Ok(Self {
            win,
            draw: points("draw", usual.draw)?,
            loss,
            close_win: points("close_win", win)?,
            close_loss: points("close_loss", loss)?,
            no_result: node.get("no_result").map(|_| points("no_result", 0)).transpose()?,
            order: if order.is_empty() { usual.order } else { order },
            reapplies: node.maybe("reapply", Node::flag)?.unwrap_or(false),
        })
    }
}

/// The rows of a table, best first. Those whom no criterion parts share a rank.
pub(crate) fn rows(rules: Option<&super::Rules>, fixtures: &[&Published]) -> Vec<Value> {
    let table = rules.map(|rules| rules.table.clone()).unwrap_or_default();
    let named = fixtures
        .iter()
        .flat_map(|fixture| fixture.rows(BuiltinField::Sides).iter().chain(fixture.rows(BuiltinField::Result)));
    let all: BTreeSet<&str> = named.filter_map(|row| row["competitor"].as_str()).collect();
    let matches = fixtures.iter().filter_map(|fixture| Match::of(&table, rules, fixture)).collect();
    let group = Group { rules: &table, matches };
    let mut rows = Vec::new();
    for level in group.order(all.into_iter().collect(), &table.order) {
        let rank = rows.len() + 1;
        for competitor in level {
            let mut row = json!({"rank": rank, "competitor": competitor});
            group.line(competitor, None).write(&table, &mut row);
            rows.push(row);
        }
    }
    rows
}

struct Group<'a> {
    rules: &'a Rules,
    matches: Vec<Match<'a>>,
}

impl<'a> Group<'a> {
    fn line(&self, competitor: &str, against: Option<&[&str]>) -> TableLine {
        let counts = |game: &&Match<'_>| against.is_none_or(|all| game.sides.iter().all(|side| all.contains(side)));
        TableLine::of(self.rules, competitor, self.matches.iter().filter(counts))
    }

    /// Head-to-head criteria that follow each other all look at the matches among those who were level before them.
    fn order(&self, level: Vec<&'a str>, steps: &[TieBreak]) -> Vec<Vec<&'a str>> {
        let Some(first) = steps.first().filter(|_| level.len() > 1) else { return vec![level] };
        let (block, rest) = steps.split_at(steps.iter().take_while(|step| step.is_head_to_head).count().max(1));
        let key = |competitor: &str| {
            let line = self.line(competitor, first.is_head_to_head.then_some(level.as_slice()));
            block.iter().map(|step| std::cmp::Reverse(line.measure(step.criterion))).collect::<Vec<_>>()
        };
        let mut keyed: Vec<_> = level.iter().map(|competitor| (key(competitor), *competitor)).collect();
        keyed.sort();
        let parts = keyed.chunk_by(|a, b| a.0 == b.0).flat_map(|part| {
            let is_again = first.is_head_to_head && self.rules.reapplies && part.len() < level.len();
            self.order(part.iter().map(|(_, competitor)| *competitor).collect(), if is_again { steps } else { rest })
        });
        parts.collect()
    }
}
