//! Caches what earlier builds have rendered, so that one changed result costs one item and not its whole file.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Rendered;
use super::standard::fixtures::SortKey;
use crate::base::error::StoreResult;
use crate::model::change::Change;
use crate::model::id::{Kind, RecordRef};
use crate::settings::file_name::FeedFile;

const MAX_BYTES: usize = 32 * 1024 * 1024;
/// What an entry costs beside its text, so that even empty files count towards [`MAX_BYTES`].
const OVERHEAD_BYTES_PER_ENTRY: usize = 256;

/// One fixture, rendered as an item of a list.
pub(crate) struct CachedItem {
    pub sort_key: SortKey,
    /// Whether the fixture is finished or abandoned.
    pub is_over: bool,
    pub json: String,
}

#[derive(Default)]
pub struct RenderCache {
    /// The items by fixture, and then by the org whose own rows they show. `None` is for the item with all rows.
    fixtures: HashMap<RecordRef, HashMap<Option<RecordRef>, CachedItem>>,
    /// The records whose names the cached items may show.
    named: HashSet<RecordRef>,
    medal_files: HashMap<FeedFile, Rendered>,
    /// The size of all entries, with their overhead.
    bytes: usize,
}

impl RenderCache {
    /// Drops whatever a change to `record` can have made stale. `changes` is not read if the record is a fixture.
    pub fn invalidate(&mut self, record: &RecordRef, changes: &[Change]) {
        if record.kind == Kind::Fixture {
            let removed = self.fixtures.remove(record).into_iter().flat_map(HashMap::into_values);
            self.bytes -= removed.map(|item| item.json.len() + OVERHEAD_BYTES_PER_ENTRY).sum::<usize>();
        } else if self.named.contains(record)
            && changes.iter().any(|change| ["id", "name", "org"].contains(&change.path.as_str()))
        {
            *self = Self::default();
        } else {
            self.bytes -=
                self.medal_files.drain().map(|(_, file)| file.body.len() + OVERHEAD_BYTES_PER_ENTRY).sum::<usize>();
        }
    }

    /// Empties the cache if it is over its limit.
    pub(crate) fn make_room(&mut self) {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
    }

    pub(crate) fn item(&self, fixture: &RecordRef, org: &Option<RecordRef>) -> Option<&CachedItem> {
        self.fixtures.get(fixture)?.get(org)
    }

    pub(crate) fn insert(&mut self, fixture: RecordRef, org: Option<RecordRef>, mut item: CachedItem) {
        item.json.shrink_to_fit();
        self.bytes += item.json.len() + OVERHEAD_BYTES_PER_ENTRY;
        self.fixtures.entry(fixture).or_default().insert(org, item);
    }

    /// Notes records whose names the cached items may show.
    pub(crate) fn note_names(&mut self, records: impl Iterator<Item = RecordRef>) {
        self.named.extend(records);
    }

    /// Returns a file of medals from the cache, or else builds it from `items`. The file must read no fixture, since a
    /// change to a fixture does not drop it.
    pub(crate) fn medal_file(
        &mut self,
        file: &FeedFile,
        items: impl FnOnce() -> StoreResult<Vec<Value>>,
    ) -> StoreResult<Rendered> {
        if let Some(cached) = self.medal_files.get(file) {
            return Ok(cached.clone());
        }
        let built = Rendered::of(&items()?);
        self.make_room();
        self.bytes += built.body.len() + OVERHEAD_BYTES_PER_ENTRY;
        self.medal_files.insert(file.clone(), built.clone());
        Ok(built)
    }
}
