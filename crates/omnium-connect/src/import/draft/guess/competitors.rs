//! The three ways in which a sample gives a fixture's competitors: two on a line, one a line, or a list in a row.

use std::collections::HashSet;

use omnium_core::model::field::{BuiltinField, RESULT_ROW, Shape};

use super::{Guess, is_always_a_key, table};
use crate::import::draft::names;
use crate::import::draft::sample::{Column, Sample};

impl<'a> Guess<'a> {
    pub(super) fn duel(&mut self) -> Option<()> {
        let mut sides = Vec::new();
        let mut result = Vec::new();
        let mut other = None::<&Column>;
        for ((side, score), slot) in names::DUEL.iter().zip(["'home'", "'away'"]) {
            let is_a_side = |column: &Column| {
                is_always_a_key(&column)
                    && other.is_none_or(|other| other.values.iter().zip(&column.values).all(|(a, b)| a != b))
            };
            let side = self.take(self.sample, side, Shape::Text, |guess, column| {
                is_a_side(column) && guess.is_one_a_record(&column.values)
            })?;
            let competitor = ("competitor", other.insert(side).expression.as_str());
            sides.push(table(&[competitor, ("slot", slot)]));
            result.extend(
                self.take_own(score, Shape::Mark).map(|score| table(&[competitor, ("score", &score.expression)])),
            );
        }
        self.set("sides", &format!("[{}]", sides.join(", ")), String::new());
        if result.len() == 2 {
            self.set("result", &format!("[{}]", result.join(", ")), String::new());
        }
        Some(())
    }

    pub(super) fn by_line(&mut self, competitor: &'a Column) -> Option<()> {
        self.competitors(self.sample, competitor, &self.firsts.clone(), None)
    }

    pub(super) fn by_list(&mut self) -> Option<()> {
        self.sample.lists.iter().find_map(|(list, items)| {
            let is_of_competitors =
                ["team", "side", "competitor", "participant", "player", "athlete", "result", "entr"];
            is_of_competitors.iter().find(|word| list.to_lowercase().contains(*word))?;
            let competitor = items.named(names::COMPETITOR).chain(items.named(names::OWN_KEY)).find(is_always_a_key)?;
            let records: Vec<usize> = items.holders.iter().map(|row| self.firsts[*row]).collect();
            self.competitors(items, competitor, &records, Some(&format!("item in {list}")))
        })
    }

    /// `records` has, for each row of `sample`, the record that it is in.
    fn competitors(
        &mut self,
        sample: &'a Sample,
        competitor: &'a Column,
        records: &[usize],
        each: Option<&str>,
    ) -> Option<()> {
        let mut seen = HashSet::new();
        records.iter().zip(&competitor.values).all(|pair| seen.insert(pair)).then_some(())?;
        self.used.insert(&competitor.expression);
        let who: Vec<_> = each
            .map(|each| ("each", each))
            .into_iter()
            .chain([("competitor", competitor.expression.as_str())])
            .collect();
        let mut side = who.clone();
        let mut result = who.clone();
        let name = self
            .take(sample, names::OWN_NAME, Shape::Text, |_, _| true)
            .or_else(|| self.take(sample, "name", Shape::Text, |_, _| true));
        side.extend(name.map(|name| ("name", name.expression.as_str())));
        for (member, names) in names::RESULT {
            let column =
                self.take(sample, names, RESULT_ROW.member(member).unwrap_or(BuiltinField::Org.shape()), |_, _| true);
            let row = if *member == "org" { &mut side } else { &mut result };
            row.extend(column.map(|column| (*member, column.expression.as_str())));
        }
        self.set("sides", &table(&side), String::new());
        if result.len() > who.len() {
            self.set("result", &table(&result), String::new());
        }
        Some(())
    }
}
