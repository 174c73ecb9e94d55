//! The stored copies of the feed files that destinations take. A change marks them, and a builder catches up.

use omnium_core::decide::ChangedRecord;
use omnium_core::digest::Digest;
use omnium_core::feed::{self, FeedFile, Pattern};
use omnium_core::overlay::Overlay;
use omnium_core::refusal::Refusal;
use omnium_core::settings::Settings;
use omnium_core::state::Read;

use crate::Engine;
use crate::store::cells;
use crate::view::View;

const MOST_FILES_A_BUILD: usize = 200;

pub(crate) fn is_wanted(settings: &Settings, file: &FeedFile) -> bool {
    settings.destinations.iter().any(|destination| destination.takes(file))
}

fn named_files(settings: &Settings) -> impl Iterator<Item = FeedFile> {
    settings.destinations.iter().flat_map(|destination| &destination.files).filter_map(Pattern::named_file)
}

impl View<'_> {
    /// Marks the wanted files that a decision can have altered. `old` are the settings before it.
    pub(crate) fn touch_files(&mut self, changed: &[ChangedRecord], old: &Settings) -> Read<()> {
        let settings = self.settings.clone();
        let mut files = Default::default();
        if settings.saved != old.saved {
            self.resolve_alerts_of_the_removed()?;
        }
        if !settings.destinations.is_empty() {
            files = feed::files_reached(self, &settings.timezone, changed)?;
        }
        if settings.destinations != old.destinations || settings.timezone != old.timezone {
            files.extend(self.stored_files()?);
            files.extend(named_files(&settings));
            if !settings.destinations.is_empty() {
                files.extend(feed::all_files(self, &settings.timezone)?);
            }
            let unwanted =
                files.iter().filter(|file| !is_wanted(&settings, file)).map(|file| cells![self.id, file.to_string()]);
            self.db.write_each("DELETE FROM file WHERE competition = ?1 AND name = ?2", unwanted)?;
        }
        self.db.write_each(
            "INSERT INTO file (competition, name, touched, built, version, digest, body) VALUES (?1, ?2, ?3, 0, 0, '', '')
             ON CONFLICT (competition, name) DO UPDATE SET touched = ?3",
            files.iter().filter(|file| is_wanted(&settings, file)).map(|file| cells![self.id, file.to_string(), self.seq]),
        )
    }

    pub(crate) fn stored_files(&mut self) -> Read<Vec<FeedFile>> {
        let rows = self.db.query("SELECT name FROM file WHERE competition = ?1", cells![self.id])?;
        Ok(rows.iter().filter_map(|row| FeedFile::parse(row.text(0)).ok()).collect())
    }

    /// The file as it is now.
    pub fn feed(&mut self, file: &FeedFile) -> Read<String> {
        feed::build(self, file)
    }
}

impl Engine {
    /// Builds marked files, those that have waited longest first. Returns how many; 0 when none is marked.
    pub fn build_files(&self, competition: &str) -> Result<usize, Refusal> {
        let (seq, built) = self.read(competition, |view| {
            let sql = "SELECT name FROM file WHERE competition = ?1 AND touched > built ORDER BY built LIMIT ?2";
            let rows = view.db.query(sql, cells![view.id, MOST_FILES_A_BUILD])?;
            let seq = view.seq;
            let mut state = Overlay::new(view);
            let files = rows.iter().filter_map(|row| FeedFile::parse(row.text(0)).ok());
            Ok((seq, files.map(|file| Ok((feed::build(&mut state, &file)?, file))).collect::<Read<Vec<_>>>()?))
        })?;
        if built.is_empty() {
            return Ok(0);
        }
        self.write(competition, move |view| {
            let named: Vec<FeedFile> = named_files(&view.settings).collect();
            let rows = built.iter().map(|(body, file)| {
                // A file that has never had items gets no version, and so is not sent, unless it is asked for by name.
                let is_worth_sending = body != feed::EMPTY || named.contains(file) || !file.to_string().contains('/');
                cells![
                    view.id,
                    file.to_string(),
                    seq,
                    Digest::of_bytes(body.as_bytes()).as_str(),
                    body,
                    if is_worth_sending { seq } else { 0 }
                ]
            });
            view.db.write_each(
                "UPDATE file SET built = ?3, digest = ?4, body = ?5,
                     version = CASE WHEN version = 0 THEN ?6 WHEN digest = ?4 THEN version ELSE ?3 END
                 WHERE competition = ?1 AND name = ?2 AND built < ?3",
                rows.collect::<Vec<_>>(),
            )?;
            Ok(built.len())
        })
    }
}
