//! Marks the files that a decision can have altered, in its own transaction.

use std::collections::BTreeSet;

use omnium_core::base::error::StoreResult;
use omnium_core::decide::ChangedRecord;
use omnium_core::feed;
use omnium_core::settings::Settings;
use omnium_core::settings::file_name::FeedFile;
use omnium_core::settings::file_pattern::Pattern;

use crate::db::params;
use crate::txn::Txn;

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

impl Txn<'_> {
    /// `old` are the settings before the decision.
    pub(crate) fn mark_files(&mut self, changed: &[ChangedRecord], old: &Settings) -> StoreResult<()> {
        let settings = self.settings.clone();
        let mut files = BTreeSet::new();
        if !settings.destinations.is_empty() || !settings.feeds.is_empty() {
            files = feed::affected_files(self, &settings, changed)?;
        }
        let has_new_settings = !std::ptr::eq(&*settings, old);
        if has_new_settings && (patterns(&settings) != patterns(old) || !settings.builds_all_like(old)) {
            files.extend(self.reconcile_files(&settings, old)?);
        }
        files.retain(|file| is_wanted(&settings, file));
        self.db.has_marked |= !files.is_empty();
        self.db.defer_each(
            "INSERT INTO file (competition, name, lane, is_blank, marked, touched, built, not_before, version, changed, number, digest)
             VALUES (?1, ?2, ?3, 1, ?5, ?4, 0, 0, 0, 0, 0, '')
             ON CONFLICT (competition, name) DO UPDATE SET lane = ?3, touched = ?4, not_before = 0,
                 marked = CASE WHEN file.touched > file.built THEN file.marked ELSE ?5 END",
            files.iter().map(|file| params![self.id, file.to_string(), file.group(), self.seq, self.logged]),
        )
    }

    /// Drops the files that are no longer wanted, and gives those that the new settings add or alter.
    fn reconcile_files(&mut self, settings: &Settings, old: &Settings) -> StoreResult<BTreeSet<FeedFile>> {
        let (mut files, mut kept, mut dropped) = (named_files(settings), BTreeSet::new(), Vec::new());
        for row in self.db.query("SELECT name, touched FROM file WHERE competition = ?1", params![self.id])? {
            match (settings.file(row.text(0)).ok().filter(|file| is_wanted(settings, file)), row.int(1) > 0) {
                (Some(file), true) => drop(kept.insert(file)),
                (Some(file), false) => drop(files.insert(file)),
                (None, was_wanted) => dropped.extend(was_wanted.then(|| params![self.id, row.text(0)])),
            }
        }
        for sql in [
            "DELETE FROM file WHERE competition = ?1 AND name = ?2 AND is_blank = 1",
            "UPDATE file SET touched = 0, built = 0, error = NULL, version = 0, number = 0, digest = ''
             WHERE competition = ?1 AND name = ?2",
            "DELETE FROM file_body WHERE competition = ?1 AND name = ?2",
            "DELETE FROM file_version WHERE competition = ?1 AND name = ?2",
        ] {
            self.db.write_each(sql, dropped.iter().cloned())?;
        }
        self.review_build_alerts()?;

        files.extend(kept.iter().filter(|file| !settings.builds_like(old, file)).cloned());
        if !settings.destinations.is_empty() || !settings.feeds.is_empty() {
            files.extend(feed::all_files(self, settings)?.into_iter().filter(|file| !kept.contains(file)));
        }
        Ok(files)
    }
}
