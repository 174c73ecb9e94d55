//! Decides who goes through from the heats of a round: `Q` by place or by the standard, `q` on marks (World Athletics
//! TR 20).

use serde_json::Value;

use super::Rules;
use crate::base::document::{Node, SettingsError};
use crate::base::error::InputError;
use crate::model::mark::Mark;
use crate::model::parse;
use crate::model::rows::ResultRow;
use crate::sport::rules::read_count;

/// The rules for going through to the next round.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Qualify {
    /// The number of places that go through from each heat.
    places: u32,
    /// The number of the best of the rest, over all heats, who also go through.
    next_best: u32,
    /// The mark that takes a competitor through, whatever their place.
    standard: Option<Mark>,
    /// The size up to which the best of the rest fill the next round.
    at_least: u32,
}

impl Qualify {
    pub fn read(node: &Node<'_>) -> Result<Self, SettingsError> {
        node.allow_only(&["places", "next_best", "standard", "at_least"])?;
        let standard = |node: &Node<'_>| {
            let mark = parse::key_text(node.value).ok().and_then(|text| Mark::parse(&text));
            mark.ok_or_else(|| {
                node.error(InputError::new("this is not a mark", "write it like \"8.15\" or \"1:46.10\""))
            })
        };
        Ok(Self {
            places: read_count(node, "places", 0..=9_999, 0)?,
            next_best: read_count(node, "next_best", 0..=9_999, 0)?,
            standard: node.maybe("standard", standard)?,
            at_least: read_count(node, "at_least", 0..=9_999, 0)?,
        })
    }
}

/// One fixture of a round.
pub(crate) struct Heat<'a> {
    /// The heat's result rows, with their ranks.
    pub rows: &'a [Value],
    pub is_finished: bool,
}

/// The letter, `Q` or `q`, that each row of the first heat in `heats` gets, if any. A `Q` by place is given once that
/// heat is finished, and a `q` once all heats are. Competitors who are level for the last place all go through.
pub(crate) fn qualified(rules: &Rules, heats: &[Heat<'_>]) -> Vec<Option<&'static str>> {
    let Some(qualify) = &rules.qualify else { return Vec::new() };
    let Some(first_heat) = heats.first() else { return Vec::new() };
    let is_through = |heat: &Heat<'_>, row: ResultRow<'_>| {
        let by_place = heat.is_finished && row.rank().is_some_and(|rank| rank <= qualify.places.into());
        let has_standard = |standard| rules.merit_of_row(row).is_some_and(|merit| merit.mark <= rules.merit(standard));
        row.irm().is_none() && (by_place || qualify.standard.is_some_and(has_standard))
    };
    let all = heats.iter().flat_map(|heat| heat.rows.iter().map(move |row| (heat, ResultRow(row))));
    let (through, rest): (Vec<_>, Vec<_>) = all.partition(|(heat, row)| is_through(heat, *row));
    let mut rest: Vec<_> = rest.into_iter().filter_map(|(_, row)| rules.merit_of_row(row)).collect();
    rest.sort();
    rest.truncate((qualify.next_best as usize).max((qualify.at_least as usize).saturating_sub(through.len())));
    let last_qualifier = if heats.iter().all(|heat| heat.is_finished) { rest.pop() } else { None };
    let letter = |row: ResultRow<'_>| match (rules.merit_of_row(row), &last_qualifier) {
        _ if is_through(first_heat, row) => Some("Q"),
        (Some(merit), Some(last_qualifier)) if merit <= *last_qualifier => Some("q"),
        _ => None,
    };
    first_heat.rows.iter().map(ResultRow).map(letter).collect()
}
