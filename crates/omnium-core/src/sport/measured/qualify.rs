//! Who goes through from the heats of a round: `Q` by place or by the standard, `q` on marks (World Athletics TR 20).

use serde_json::Value;

use super::Rules;
use crate::base::document::{Node, SettingsError};
use crate::base::error::InputError;
use crate::model::mark::Mark;
use crate::model::parse;
use crate::sport::rules::count;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Qualify {
    /// From each heat.
    places: u32,
    /// The best of the rest, over all heats.
    next_best: u32,
    standard: Option<Mark>,
    /// The best of the rest fill the field up to this many.
    at_least: u32,
}

impl Qualify {
    pub fn read(node: &Node<'_>) -> Result<Self, SettingsError> {
        node.allow(&["places", "next_best", "standard", "at_least"])?;
        let standard = |node: &Node<'_>| {
            let mark = parse::key_text(node.value).ok().and_then(|text| Mark::parse(&text));
            mark.ok_or_else(|| {
                node.error(InputError::new("this is not a mark", "write it like \"8.15\" or \"1:46.10\""))
            })
        };
        Ok(Self {
            places: count(node, "places", 0..=9_999, 0)?,
            next_best: count(node, "next_best", 0..=9_999, 0)?,
            standard: node.maybe("standard", standard)?,
            at_least: count(node, "at_least", 0..=9_999, 0)?,
        })
    }
}

pub(crate) struct Heat<'a> {
    /// With their ranks.
    pub rows: &'a [Value],
    pub is_finished: bool,
}

/// For each row of the first heat, its letter. Places are given once that heat is finished, and the rest once all are.
/// Those who are level for the last place all go through.
pub(crate) fn qualified(rules: &Rules, heats: &[Heat<'_>]) -> Vec<Option<&'static str>> {
    let (Some(qualify), Some(own)) = (&rules.qualify, heats.first()) else { return Vec::new() };
    let is_through = |heat: &Heat<'_>, row: &Value| {
        let by_place = heat.is_finished && row["rank"].as_u64().is_some_and(|rank| rank <= qualify.places.into());
        let has_standard = |standard| rules.merit_of_row(row).is_some_and(|merit| merit.mark <= rules.merit(standard));
        row["irm"].is_null() && (by_place || qualify.standard.is_some_and(has_standard))
    };
    let all = heats.iter().flat_map(|heat| heat.rows.iter().map(move |row| (heat, row)));
    let (through, rest): (Vec<_>, Vec<_>) = all.partition(|(heat, row)| is_through(heat, row));
    let mut rest: Vec<_> = rest.into_iter().filter_map(|(_, row)| rules.merit_of_row(row)).collect();
    rest.sort();
    rest.truncate((qualify.next_best as usize).max((qualify.at_least as usize).saturating_sub(through.len())));
    let last_in = rest.pop().filter(|_| heats.iter().all(|heat| heat.is_finished));
    let letter = |row: &Value| match (rules.merit_of_row(row), &last_in) {
        _ if is_through(own, row) => Some("Q"),
        (Some(merit), Some(last_in)) if merit <= *last_in => Some("q"),
        _ => None,
    };
    own.rows.iter().map(letter).collect()
}
