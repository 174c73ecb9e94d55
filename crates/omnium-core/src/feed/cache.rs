//! What earlier builds have written out, so that one changed result costs one item and not its whole file.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Rendered;
use super::standard::fixtures::SortKey;
use crate::base::error::StoreResult;
use crate::model::change::Change;
use crate::model::id::{Kind, RecordRef};
use crate::settings::file_name::FeedFile;

const MAX_BYTES: usize = 32 * 1024 * 1024;
/// What an entry costs beside its text, so that empty files cannot be kept for nothing.
const ENTRY_BYTES: usize = 256;

pub(crate) struct CachedItem {
    pub place: SortKey,
    pub is_over: bool,
    pub json: String,
}

#[derive(Default)]
pub struct RenderCache {
    /// By fixture, and by the org whose own rows it shows.
    fixtures: HashMap<RecordRef, HashMap<Option<RecordRef>, CachedItem>>,
    /// The records whose names those hold.
    named: HashSet<RecordRef>,
    medal_files: HashMap<FeedFile, Rendered>,
    bytes: usize,
}

impl RenderCache {
    /// `changes` are not looked at for a fixture.
    pub fn forget(&mut self, record: &RecordRef, changes: &[Change]) {
        if record.kind == Kind::Fixture {
            let gone = self.fixtures.remove(record).into_iter().flat_map(HashMap::into_values);
            self.bytes -= gone.map(|listed| listed.json.len() + ENTRY_BYTES).sum::<usize>();
        } else if self.named.contains(record)
            && changes.iter().any(|c| ["id", "name", "org"].contains(&c.path.as_str()))
        {
            *self = Self::default();
        } else {
            self.bytes -= self.medal_files.drain().map(|(_, file)| file.body.len() + ENTRY_BYTES).sum::<usize>();
        }
    }

    pub(crate) fn make_room(&mut self) {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
    }

    pub(crate) fn listed(&self, fixture: &RecordRef, org: &Option<RecordRef>) -> Option<&CachedItem> {
        self.fixtures.get(fixture)?.get(org)
    }

    pub(crate) fn keep(&mut self, fixture: RecordRef, org: Option<RecordRef>, mut listed: CachedItem) {
        listed.json.shrink_to_fit();
        self.bytes += listed.json.len() + ENTRY_BYTES;
        self.fixtures.entry(fixture).or_default().insert(org, listed);
    }

    pub(crate) fn note_names(&mut self, records: impl Iterator<Item = RecordRef>) {
        self.named.extend(records);
    }

    /// A file that reads no fixture.
    pub(crate) fn of_medals(
        &mut self,
        file: &FeedFile,
        items: impl FnOnce() -> StoreResult<Vec<Value>>,
    ) -> StoreResult<Rendered> {
        if let Some(kept) = self.medal_files.get(file) {
            return Ok(kept.clone());
        }
        let built = Rendered::of(&items()?);
        self.make_room();
        self.bytes += built.body.len() + ENTRY_BYTES;
        self.medal_files.insert(file.clone(), built.clone());
        Ok(built)
    }
}
