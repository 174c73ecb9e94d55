//! Works out places from marks, and checks stated places against marks.

use serde_json::Value;

use super::{CountBack, Rules};
use crate::model::field::RESULT_ROW;
use crate::model::keyed_list;
use crate::model::mark::Mark;
use crate::model::rows::ResultRow;
use crate::sport::catalogue::unit_of;

/// The sort key that orders competitors. Its fields are in the order in which they count, and lower is better.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Merit {
    /// The rounded mark.
    pub mark: i64,
    /// The marks of a shoot-off. Officials hold one in place of a count-back, or when that has failed, so it comes
    /// before `count_back`.
    tiebreak: Vec<i64>,
    /// One key for each of the sport's count-back rules.
    pub count_back: Vec<Vec<i64>>,
}

impl Merit {
    pub fn of(rules: &Rules, mark: Mark, tiebreak: impl Iterator<Item = Mark>) -> Self {
        let tiebreak = tiebreak.map(|mark| rules.merit(mark)).chain([i64::MAX]).collect();
        Self { mark: rules.merit(rules.rounded(mark)), tiebreak, count_back: Vec::new() }
    }
}

/// The place that each merit earns. Competitors who are level share a place, and the next is left out: 1, 2, 2, 4.
pub(crate) fn places(merits: &[Option<Merit>]) -> Vec<Option<usize>> {
    let mut order: Vec<&Merit> = merits.iter().flatten().collect();
    order.sort();
    let place = |merit: &Merit| order.partition_point(|better| *better < merit) + 1;
    merits.iter().map(|merit| merit.as_ref().map(place)).collect()
}

impl Rules {
    /// The sort key of a stated result row, or `None` if the row has an invalid result mark or no readable score.
    pub(super) fn merit_of_row(&self, row: ResultRow<'_>) -> Option<Merit> {
        if row.irm().is_some() {
            return None;
        }
        let score = self.read_mark(row.score()?)?;
        let tiebreak = row.tiebreak().and_then(|text| self.read_mark(text));
        let mut merit = Merit::of(self, score, tiebreak.into_iter());
        if self.count_back.contains(&CountBack::Finer) {
            merit.count_back.push(vec![self.merit(score)]);
        }
        Some(merit)
    }

    /// The rows with the ranks that their marks give, best first. Returns `None` unless there are marks, and all of
    /// them can be read and have the same unit.
    pub fn ranked(&self, rows: &[Value]) -> Option<Vec<Value>> {
        let mut marked =
            rows.iter().map(ResultRow).filter(|row| row.score().is_some() && row.irm().is_none()).peekable();
        let unit = unit_of(*marked.peek()?);
        if !marked.all(|row| self.merit_of_row(row).is_some() && unit_of(row) == unit) {
            return None;
        }
        let merits: Vec<_> = rows.iter().map(|row| self.merit_of_row(ResultRow(row))).collect();
        let mut placed: Vec<_> = places(&merits).into_iter().zip(rows.to_vec()).collect();
        placed.sort_by_key(|(place, _)| place.unwrap_or(usize::MAX));
        for (place, row) in &mut placed {
            if let Some(row) = row.as_object_mut() {
                row.shift_remove("rank");
                if let Some(place) = *place {
                    row.insert("rank".to_owned(), place.into());
                }
                keyed_list::order_members(&RESULT_ROW, row);
            }
        }
        Some(placed.into_iter().map(|(_, row)| row).collect())
    }

    /// Describes a competitor who is placed ahead of one with a better mark, if there is one. Level marks may be placed
    /// either way, since the rows may lack what split them.
    pub fn contradiction(&self, rows: &[Value]) -> Option<String> {
        let rows = rows.iter().map(ResultRow);
        let has_ranks = rows.clone().any(|row| row.rank().is_some());
        let has_winner = rows.clone().any(ResultRow::is_winner);
        let mut placed = Vec::new();
        for row in rows {
            let place = match row.rank() {
                Some(rank) => rank,
                None if has_ranks || !has_winner => continue,
                None if row.is_winner() => 1,
                None => 2,
            };
            if let Some(merit) = self.merit_of_row(row) {
                placed.push(PlacedRow { unit: unit_of(row), place, merit: merit.mark, row });
            }
        }
        placed.sort_by(|a, b| (&a.unit, a.place, a.merit).cmp(&(&b.unit, b.place, b.merit)));
        let pair = placed.windows(2).find(|pair| pair[0].unit == pair[1].unit && pair[0].merit > pair[1].merit)?;
        let ahead = pair[0].describe();
        let behind = pair[1].describe();
        Some(format!("{ahead}, and {behind}"))
    }
}

/// A result row with its stated place, and its mark as a sort key.
struct PlacedRow<'a> {
    unit: Option<String>,
    place: u64,
    merit: i64,
    row: ResultRow<'a>,
}

impl PlacedRow<'_> {
    fn describe(&self) -> String {
        let name = self.row.competitor().unwrap_or_default();
        let place = self.place;
        let mark = self.row.score().unwrap_or_default();
        format!("{name} is placed {place} with {mark}")
    }
}
