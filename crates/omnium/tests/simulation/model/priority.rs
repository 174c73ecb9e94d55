//! The order of the sources for one group of one fixture.

use std::collections::BTreeMap;

use crate::step::{DERIVED, EVERY_OTHER, HAND, Name, SOURCES, Scope};

#[derive(Clone, Default)]
pub struct Lists(BTreeMap<(Scope, Name), Vec<Name>>);

impl Lists {
    pub fn set(&mut self, scope: Scope, group: Name, sources: Option<Vec<Name>>) {
        match sources {
            Some(sources) => self.0.insert((scope, group), sources),
            None => self.0.remove(&(scope, group)),
        };
    }

    /// `scopes` go from the narrowest to the widest.
    pub fn ranking(&self, scopes: &[Scope], group: Name, taken_over_by: Option<Name>) -> Vec<Name> {
        let default = vec![HAND, DERIVED, EVERY_OTHER];
        let list = scopes.iter().find_map(|scope| self.0.get(&(*scope, group))).unwrap_or(&default);
        let mut ranking = if list.contains(&HAND) { vec![] } else { vec![HAND] };
        for entry in list {
            match *entry {
                EVERY_OTHER => ranking.extend(SOURCES.iter().filter(|source| !list.contains(source))),
                source => ranking.push(source),
            }
        }
        if let Some(lifted) = taken_over_by {
            // Under a `hand` that the list places low, the source would take nothing over.
            ranking.splice(..0, [HAND, lifted]);
        }
        ranking
    }
}
