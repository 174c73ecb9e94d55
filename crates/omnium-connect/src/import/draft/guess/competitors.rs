//! The three ways in which a sample gives a fixture's competitors: two on a line, one a line, or a list in a row.

use std::collections::HashSet;

use omnium_core::model::field::{BuiltinField, RESULT_ROW, Shape};

use super::{Guess, inline_table, is_always_a_key};
use crate::import::draft::names;
use crate::import::draft::sample::{Column, Sample};

impl<'a> Guess<'a> {
    /// Maps two competitors on a line, as home and away. Gives `None` if the sample has no such columns.
    pub(super) fn head_to_head(&mut self) -> Option<()> {
        let mut sides = Vec::new();
        let mut result = Vec::new();
        let mut other = None::<&Column>;
        for ((side, score), slot) in names::HEAD_TO_HEAD.iter().zip(["'home'", "'away'"]) {
            let is_a_side = |column: &Column| {
                is_always_a_key(&column)
                    && other.is_none_or(|other| other.values.iter().zip(&column.values).all(|(a, b)| a != b))
            };
            let side = self.take(self.sample, side, Shape::Text, |guess, column| {
                is_a_side(column) && guess.is_same_within_records(&column.values)
            })?;
            let competitor = ("competitor", other.insert(side).expression.as_str());
            sides.push(inline_table(&[competitor, ("slot", slot)]));
            if let Some(score) = self.take_for_record(score, Shape::Mark) {
                result.push(inline_table(&[competitor, ("score", &score.expression)]));
            }
        }
        self.set("sides", &format!("[{}]", sides.join(", ")), String::new());
        if result.len() == 2 {
            self.set("result", &format!("[{}]", result.join(", ")), String::new());
        }
        Some(())
    }

    /// Maps one competitor on each line, whose key is in the column `competitor`.
    pub(super) fn by_line(&mut self, competitor: &'a Column) -> Option<()> {
        self.competitors(self.sample, competitor, &self.first_rows.clone(), None)
    }

    /// Maps the first list inside a row that looks like a list of competitors.
    pub(super) fn by_list(&mut self) -> Option<()> {
        self.sample.lists.iter().find_map(|(list, items)| {
            let words = ["team", "side", "competitor", "participant", "player", "athlete", "result", "entr"];
            if !words.iter().any(|word| list.to_lowercase().contains(word)) {
                return None;
            }
            let competitor = items.named(names::COMPETITOR).chain(items.named(names::OWN_KEY)).find(is_always_a_key)?;
            let records: Vec<usize> = items.holders.iter().map(|row| self.first_rows[*row]).collect();
            self.competitors(items, competitor, &records, Some(&format!("item in {list}")))
        })
    }

    /// Maps `sides` and `result` from a sample in which each row is one competitor. `records` has, for each row of
    /// `sample`, the record that it is in. Gives `None` if a record would have a competitor twice.
    fn competitors(
        &mut self,
        sample: &'a Sample,
        competitor: &'a Column,
        records: &[usize],
        each: Option<&str>,
    ) -> Option<()> {
        let mut seen = HashSet::new();
        if !records.iter().zip(&competitor.values).all(|pair| seen.insert(pair)) {
            return None;
        }
        self.used.insert(&competitor.expression);
        let mut who = Vec::new();
        if let Some(each) = each {
            who.push(("each", each));
        }
        who.push(("competitor", competitor.expression.as_str()));
        let mut side = who.clone();
        let mut result = who.clone();
        let name = self
            .take(sample, names::OWN_NAME, Shape::Text, |_, _| true)
            .or_else(|| self.take(sample, "name", Shape::Text, |_, _| true));
        if let Some(name) = name {
            side.push(("name", name.expression.as_str()));
        }
        for (member, names) in names::RESULT {
            let shape = RESULT_ROW.member(member).unwrap_or(BuiltinField::Org.shape());
            if let Some(column) = self.take(sample, names, shape, |_, _| true) {
                let row = if *member == "org" { &mut side } else { &mut result };
                row.push((*member, column.expression.as_str()));
            }
        }
        self.set("sides", &inline_table(&side), String::new());
        if result.len() > who.len() {
            self.set("result", &inline_table(&result), String::new());
        }
        Some(())
    }
}
