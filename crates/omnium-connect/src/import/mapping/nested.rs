//! Notices a member inside another, such as `side.score`, that a mapping reads and no row has.

use std::cell::RefCell;

use omnium_core::base::document::KeyPath;
use omnium_core::base::text::{quote, shorten};
use serde_json::Value;

use super::expression::Name;
use super::fill::member;

pub(super) struct Nested {
    pub name: Name,
    pub steps: Vec<String>,
    /// As the mapping writes it.
    pub path: String,
    pub place: KeyPath,
    pub is_optional: bool,
    /// Only a bare path is read whatever its letter case.
    pub is_exact: bool,
    pub search: RefCell<Search>,
}

#[derive(Default)]
pub(super) enum Search {
    #[default]
    NoHolderYet,
    /// With what was found instead.
    Missing(String),
    Found,
}

impl Nested {
    pub fn is_found(&self) -> bool {
        self.is_optional || matches!(*self.search.borrow(), Search::Found)
    }

    pub fn look_in(&self, mut holder: &Value) {
        let mut search = self.search.borrow_mut();
        for step in &self.steps {
            if holder.is_array() && matches!(*search, Search::NoHolderYet) {
                *search = Search::Missing(" (a list is on the way, and is read with each)".to_owned());
            }
            let Some(members) = holder.as_object() else { return };
            match if self.is_exact { members.get(step) } else { member(holder, step) } {
                Some(inner) => holder = inner,
                None if matches!(*search, Search::Missing(_)) => return,
                None => {
                    let names: Vec<&str> = members.keys().map(String::as_str).collect();
                    *search = Search::Missing(format!(" (in its place are {})", shorten(&names.join(", "), 200)));
                    return;
                }
            }
        }
        *search = Search::Found;
    }

    pub fn warning(&self) -> Option<String> {
        let Search::Missing(found) = &*self.search.borrow() else { return None };
        Some(never_there(&self.path, &self.place, found))
    }
}

pub(super) fn never_there(name: &str, place: &KeyPath, found: &str) -> String {
    format!("no row has {}, which {place} reads{found}; if that can be right, list it in optional", quote(name))
}
