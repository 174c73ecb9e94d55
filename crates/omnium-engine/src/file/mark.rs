//! Marks the files that a decision can have altered, in its own transaction.

use std::collections::BTreeSet;

use omnium_core::decide::ChangedRecord;
use omnium_core::feed::{self, FeedFile, Pattern};
use omnium_core::settings::Settings;
use omnium_core::state::Read;

use crate::store::cells;
use crate::view::View;

/// Whether it is stored. Any other is built when it is asked for.
pub(crate) fn is_wanted(settings: &Settings, file: &FeedFile) -> bool {
    let name = file.to_string();
    !file.feed().is_empty() || settings.destinations.iter().any(|destination| destination.takes(&name))
}

fn patterns(settings: &Settings) -> BTreeSet<&Pattern> {
    settings.destinations.iter().flat_map(|destination| &destination.files).collect()
}

/// Those that a destination asks for by their whole name, and gets even while they are empty.
pub(super) fn named_files(settings: &Settings) -> BTreeSet<FeedFile> {
    patterns(settings).into_iter().filter_map(|pattern| settings.file(pattern.as_str()).ok()).collect()
}

impl View<'_> {
    /// `old` are the settings before the decision.
    pub(crate) fn mark_files(&mut self, changed: &[ChangedRecord], old: &Settings) -> Read<()> {
        let settings = self.settings.clone();
        let mut files = BTreeSet::new();
        if !settings.destinations.is_empty() || !settings.feeds.is_empty() {
            files = feed::files_reached(self, &settings, changed)?;
        }
        let has_new_settings = !std::ptr::eq(&*settings, old);
        if has_new_settings && (patterns(&settings) != patterns(old) || !settings.builds_all_like(old)) {
            files.extend(self.restock(&settings, old)?);
        }
        files.retain(|file| is_wanted(&settings, file));
        self.db.write_each(
            "INSERT INTO file (competition, name, feed, touched, built, not_before, version, changed, number, digest)
             VALUES (?1, ?2, ?3, ?4, 0, 0, 0, 0, 0, '')
             ON CONFLICT (competition, name) DO UPDATE SET feed = ?3, touched = ?4, not_before = 0",
            files.iter().map(|file| cells![self.id, file.to_string(), file.feed(), self.seq]),
        )
    }

    /// Drops the files that are no longer wanted, and gives those that the new settings add or alter.
    fn restock(&mut self, settings: &Settings, old: &Settings) -> Read<BTreeSet<FeedFile>> {
        let (mut kept, mut dropped) = (BTreeSet::new(), Vec::new());
        for row in self.db.query("SELECT name FROM file WHERE competition = ?1", cells![self.id])? {
            match settings.file(row.text(0)).ok().filter(|file| is_wanted(settings, file)) {
                Some(file) => drop(kept.insert(file)),
                None => dropped.push(cells![self.id, row.text(0)]),
            }
        }
        for sql in [
            "DELETE FROM file WHERE competition = ?1 AND name = ?2",
            "DELETE FROM file_body WHERE competition = ?1 AND name = ?2",
            "DELETE FROM file_version WHERE competition = ?1 AND name = ?2",
        ] {
            self.db.write_each(sql, dropped.iter().cloned())?;
        }
        self.review_build_alerts()?;
        let mut files = named_files(settings);
        files.extend(kept.iter().filter(|file| !settings.builds_like(old, file)).cloned());
        if !settings.destinations.is_empty() || !settings.feeds.is_empty() {
            files.extend(feed::all_files(self, settings)?.into_iter().filter(|file| !kept.contains(file)));
        }
        Ok(files)
    }
}
