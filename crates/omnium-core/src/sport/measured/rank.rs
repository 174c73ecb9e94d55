//! Places from marks, and stated places held against marks.

use serde_json::Value;

use super::{CountBack, Rules};
use crate::model::field::RESULT_ROW;
use crate::model::keyed_list;
use crate::model::mark::Mark;
use crate::sport::catalogue::unit_of;

/// All that orders competitors, in the order in which it counts. Lower is better.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Merit {
    pub mark: i64,
    /// Officials hold a shoot-off in place of a count-back, or when that has failed, so it comes first.
    tiebreak: Vec<i64>,
    pub count_back: Vec<Vec<i64>>,
}

impl Merit {
    pub fn of(rules: &Rules, mark: Mark, tiebreak: impl Iterator<Item = Mark>) -> Self {
        let tiebreak = tiebreak.map(|mark| rules.merit(mark)).chain([i64::MAX]).collect();
        Self { mark: rules.merit(rules.rounded(mark)), tiebreak, count_back: Vec::new() }
    }
}

/// Those who are level share a place, and the next is left out: 1, 2, 2, 4.
pub(crate) fn places(merits: &[Option<Merit>]) -> Vec<Option<usize>> {
    let mut order: Vec<&Merit> = merits.iter().flatten().collect();
    order.sort();
    let place = |merit: &Merit| order.partition_point(|better| *better < merit) + 1;
    merits.iter().map(|merit| merit.as_ref().map(place)).collect()
}

impl Rules {
    pub(crate) fn merit_of_row(&self, row: &Value) -> Option<Merit> {
        let mark = |member: &str| self.read_mark(row[member].as_str()?);
        let score = mark("score").filter(|_| row["irm"].is_null())?;
        let mut merit = Merit::of(self, score, mark("tiebreak").into_iter());
        merit.count_back.extend(self.count_back.contains(&CountBack::Finer).then(|| vec![self.merit(score)]));
        Some(merit)
    }

    /// The rows with the ranks that their marks give, best first. `None` unless every mark can be held against the
    /// rest.
    pub fn ranked(&self, rows: &[Value]) -> Option<Vec<Value>> {
        let mut marked = rows.iter().filter(|row| !row["score"].is_null() && row["irm"].is_null()).peekable();
        let unit = unit_of(marked.peek()?);
        if !marked.all(|row| self.merit_of_row(row).is_some() && unit_of(row) == unit) {
            return None;
        }
        let merits: Vec<_> = rows.iter().map(|row| self.merit_of_row(row)).collect();
        let mut placed: Vec<_> = places(&merits).into_iter().zip(rows.to_vec()).collect();
        placed.sort_by_key(|(place, _)| place.unwrap_or(usize::MAX));
        for (place, row) in &mut placed {
            if let Some(row) = row.as_object_mut() {
                row.shift_remove("rank");
                row.extend(place.map(|place| ("rank".to_owned(), place.into())));
                keyed_list::order_members(&RESULT_ROW, row);
            }
        }
        Some(placed.into_iter().map(|(_, row)| row).collect())
    }

    /// A competitor who is placed ahead of one with a better mark. Level marks may be split by what the rows lack.
    pub fn contradiction(&self, rows: &[Value]) -> Option<String> {
        let has_winner = rows.iter().any(|row| row["winner"] == true);
        let place = |row: &Value| row["rank"].as_u64().or(has_winner.then_some(1 + u64::from(row["winner"] != true)));
        let has_ranks = rows.iter().any(|row| !row["rank"].is_null());
        let rows = rows.iter().filter(|row| !has_ranks || !row["rank"].is_null());
        let mut placed: Vec<_> =
            rows.filter_map(|row| Some((unit_of(row), place(row)?, self.merit_of_row(row)?.mark, row))).collect();
        placed.sort_by(|a, b| (&a.0, a.1, a.2).cmp(&(&b.0, b.1, b.2)));
        let pair = placed.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[0].2 > pair[1].2)?;
        let [ahead, behind] = [&pair[0], &pair[1]].map(|(_, place, _, row)| {
            let [name, mark] = ["competitor", "score"].map(|member| row[member].as_str().unwrap_or_default());
            format!("{name} is placed {place} with {mark}")
        });
        Some(format!("{ahead}, and {behind}"))
    }
}
