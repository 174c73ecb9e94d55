//! Cuts a long list into pages.

use omnium_core::base::error::InputError;
use omnium_core::base::text::quote;
use serde::Serialize;

/// A request for one page of a list.
#[derive(Clone, Debug)]
pub struct Paging {
    /// The cursor to start after, which is the `next` of the page before.
    pub after: Option<String>,
    pub limit: usize,
}

impl Paging {
    pub const ALL: Self = Self { after: None, limit: usize::MAX };

    /// Reads the cursor as a number. It is 0 for the first page.
    pub fn after_number(&self) -> Result<i64, InputError> {
        let Some(after) = &self.after else { return Ok(0) };
        let number = after.parse().ok().filter(|number| *number >= 0);
        number.ok_or_else(|| {
            InputError::new(format!("after {} is not a number", quote(after)), "use the next of the page before")
        })
    }

    /// Whether an item with this cursor comes after the page before.
    pub fn is_past(&self, cursor: &str) -> bool {
        self.after.as_deref().is_none_or(|after| cursor > after)
    }

    /// Returns how many items to fetch: one more than the page holds, which tells whether there is a next page.
    pub(crate) fn fetch_limit(&self) -> usize {
        self.limit.saturating_add(1)
    }

    /// Makes the page from the items that follow the cursor. `cursor` gives an item's cursor.
    pub fn page<T>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> String) -> Page<T> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        let next = if has_more { items.last().map(cursor) } else { None };
        Page { items, next }
    }
}

/// One page of a list.
#[derive(Clone, Debug, Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor from which to ask for the next page. It is `None` on the last page.
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub(crate) fn try_map<U, E>(self, map: impl FnMut(T) -> Result<U, E>) -> Result<Page<U>, E> {
        Ok(Page { items: self.items.into_iter().map(map).collect::<Result<_, _>>()?, next: self.next })
    }
}
