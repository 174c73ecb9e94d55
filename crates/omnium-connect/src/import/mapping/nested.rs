//! Notices a member inside another, such as `side.score`, that a mapping reads and no row has.

use std::cell::RefCell;

use omnium_core::fault::nearest;
use omnium_core::settings::Place;
use omnium_core::text::quote;
use serde_json::Value;

use super::expression::Name;
use super::fill::member;

pub(super) struct Nested {
    pub name: Name,
    pub steps: Vec<String>,
    /// As the mapping writes it.
    pub path: String,
    pub place: Place,
    pub is_optional: bool,
    /// Only a bare path is read whatever its letter case.
    pub is_exact: bool,
    pub search: RefCell<Search>,
}

#[derive(Default)]
pub(super) enum Search {
    #[default]
    NoHolderYet,
    /// With the name that is there in its place, if one is alike.
    Missing(Option<String>),
    Found,
}

impl Nested {
    pub fn is_found(&self) -> bool {
        self.is_optional || matches!(*self.search.borrow(), Search::Found)
    }

    pub fn look_in(&self, mut holder: &Value) {
        let mut search = self.search.borrow_mut();
        for step in &self.steps {
            let Some(members) = holder.as_object() else { return };
            match if self.is_exact { members.get(step) } else { member(holder, step) } {
                Some(inner) => holder = inner,
                None if matches!(*search, Search::Missing(_)) => return,
                None => {
                    *search = Search::Missing(nearest(step, &members.keys().collect::<Vec<_>>()).map(quote));
                    return;
                }
            }
        }
        *search = Search::Found;
    }

    pub fn warning(&self) -> Option<String> {
        let Search::Missing(alike) = &*self.search.borrow() else { return None };
        let guess = alike.as_ref().map(|name| format!(" (did you mean {name}?)")).unwrap_or_default();
        Some(never_there(&self.path, &self.place, &guess))
    }
}

pub(super) fn never_there(name: &str, place: &Place, guess: &str) -> String {
    format!("no row has {}{guess}, which {place} reads; if that can be right, list it in optional", quote(name))
}
