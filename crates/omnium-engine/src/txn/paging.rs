//! Cuts a long list into pages.

use omnium_core::base::error::InputError;
use omnium_core::base::text::quote;
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct Paging {
    /// The `next` of the page before.
    pub after: Option<String>,
    pub limit: usize,
}

impl Paging {
    pub const ALL: Self = Self { after: None, limit: usize::MAX };

    pub fn after_number(&self) -> Result<i64, InputError> {
        let Some(after) = &self.after else { return Ok(0) };
        let number = after.parse().ok().filter(|number| *number >= 0);
        number.ok_or_else(|| {
            InputError::new(format!("after {} is not a number", quote(after)), "use the next of the page before")
        })
    }

    pub fn is_past(&self, cursor: &str) -> bool {
        self.after.as_deref().is_none_or(|after| cursor > after)
    }

    /// One item more than a page tells whether there is a next.
    pub(crate) fn one_more(&self) -> usize {
        self.limit.saturating_add(1)
    }

    pub fn page<T>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> String) -> Page<T> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        Page { next: items.last().filter(|_| has_more).map(cursor), items }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub(crate) fn try_map<U, E>(self, map: impl FnMut(T) -> Result<U, E>) -> Result<Page<U>, E> {
        Ok(Page { items: self.items.into_iter().map(map).collect::<Result<_, _>>()?, next: self.next })
    }
}
