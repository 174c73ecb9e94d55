//! Builds marked files, and gives a new version to those whose bytes differ. One that fails keeps its last good version,
//! and stays marked.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use omnium_core::Seq;
use omnium_core::alert::{Alert, AlertChange, AlertKind};
use omnium_core::digest::Digest;
use omnium_core::feed::{FeedFile, Rendered};
use omnium_core::refusal::Refusal;
use omnium_core::state::Read;

use super::Workshop;
use super::mark::named_files;
use crate::Engine;
use crate::store::cells;
use crate::view::View;

const MOST_FILES_A_BUILD: usize = 100;
const FILES_AT_A_TIME: usize = 10;
/// A build stops early past this, which bounds its memory and the time for which saving it holds up commands.
const MOST_BYTES_A_BUILD: usize = 4 * 1024 * 1024;
/// A change of the records or the settings has it tried at once.
const REST_AFTER_FAILURE: SignedDuration = SignedDuration::from_secs(5);

struct Built {
    file: FeedFile,
    outcome: Result<(Digest, Rendered), Refusal>,
}

/// What was built from one picture of the competition.
struct Batch {
    seq: Seq,
    time: Timestamp,
    files: Vec<Built>,
}

impl Engine {
    /// Builds marked files of one feed, or with `""` of the standard ones, those that have waited longest first.
    /// Returns their names, and whether more are waiting.
    pub fn build_files(
        &self,
        competition: &str,
        feed: &str,
        workshop: &mut Workshop,
    ) -> Result<(Vec<String>, bool), Refusal> {
        let (batch, has_more) = self.read(competition, |view| Ok(view.build_marked(feed, workshop)?))?;
        let names: Vec<String> = batch.files.iter().map(|built| built.file.to_string()).collect();
        if !names.is_empty() {
            self.write(competition, move |view| Ok(view.save_files(&batch)?))?;
        }
        Ok((names, has_more))
    }
}

impl View<'_> {
    fn build_marked(&mut self, feed: &str, workshop: &mut Workshop) -> Read<(Batch, bool)> {
        let sql = "SELECT name FROM file WHERE competition = ?1 AND feed = ?2 AND touched > built AND not_before <= ?3
                   ORDER BY error IS NOT NULL, built LIMIT ?4";
        let rows = self.db.query(sql, cells![self.id, feed, self.now, MOST_FILES_A_BUILD + 1])?;
        let marked: Vec<FeedFile> = rows.iter().filter_map(|row| self.settings.file(row.text(0)).ok()).collect();
        let (mut batch, mut bytes) = (Batch { seq: self.seq, time: self.logged, files: Vec::new() }, 0);
        for files in marked[..marked.len().min(MOST_FILES_A_BUILD)].chunks(FILES_AT_A_TIME) {
            if bytes > MOST_BYTES_A_BUILD {
                break;
            }
            for (file, outcome) in files.iter().zip(workshop.build(self, files)?) {
                bytes += outcome.as_ref().map_or(0, |built| built.body.len());
                let outcome = outcome.map(|built| (Digest::of_bytes(built.body.as_bytes()), built));
                batch.files.push(Built { file: file.clone(), outcome });
            }
        }
        let has_more = batch.files.len() < marked.len();
        Ok((batch, has_more))
    }

    fn save_files(&mut self, Batch { seq, time, files }: &Batch) -> Read<()> {
        let (id, seq) = (self.id, *seq);
        let sql = "SELECT digest, version, error FROM file WHERE competition = ?1 AND name = ?2 AND built < ?3";
        let stored = self.db.query_each(sql, files.iter().map(|built| cells![id, built.file.to_string(), seq]))?;
        let number = self.db.number("SELECT builds FROM competition WHERE id = ?1", cells![id])? + 1;
        let (mut done, mut failed, mut bodies, mut versions) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut named, mut has_mended) = (None, false);
        for (Built { file, outcome }, stored) in files.iter().zip(&stored) {
            let (name, Some(stored)) = (file.to_string(), stored.first()) else { continue };
            let (digest, Rendered { body, is_empty }) = match outcome {
                Ok(built) => built,
                Err(Refusal { cause, hint, .. }) => {
                    let again = self.now.checked_add(REST_AFTER_FAILURE).unwrap_or(self.now);
                    failed.push(cells![id, name, format!("{cause}; {hint}"), again, seq]);
                    continue;
                }
            };
            has_mended |= stored.maybe_text(2).is_some();
            let differs = stored.text(0) != digest.as_str();
            // A file that has never had items gets no version, and so is not sent, unless it is asked for by name.
            let is_new = match stored.int(1) {
                0 => {
                    !is_empty
                        || file.always_exists()
                        || named.get_or_insert_with(|| named_files(&self.settings)).contains(file)
                }
                _ => differs,
            };
            bodies.extend(differs.then(|| cells![id, &name, body]));
            versions.extend(is_new.then(|| cells![id, &name, seq, *time]));
            done.push(cells![id, name, seq, digest.as_str()]);
        }
        let has_alerts_to_review = has_mended || !failed.is_empty();
        self.db.write_each(
            "UPDATE file SET built = ?3, digest = ?4, error = NULL WHERE competition = ?1 AND name = ?2",
            done,
        )?;
        self.db.write_each(
            "UPDATE file SET error = ?3, not_before = CASE WHEN touched > ?5 THEN not_before ELSE ?4 END
             WHERE competition = ?1 AND name = ?2",
            failed,
        )?;
        self.db.write_each(
            "INSERT INTO file_body (competition, name, body) VALUES (?1, ?2, ?3)
             ON CONFLICT (competition, name) DO UPDATE SET body = excluded.body",
            bodies,
        )?;
        self.db.write_each(
            "UPDATE competition SET builds = ?2 WHERE id = ?1",
            versions.first().map(|_| cells![id, number]),
        )?;
        self.db.write_each(
            "UPDATE file SET version = ?3, changed = ?4, number = ?5 WHERE competition = ?1 AND name = ?2",
            versions.iter().map(|version| [version.clone(), cells![number]].concat()),
        )?;
        self.db.write_each(
            "INSERT INTO file_version (competition, name, version, time) VALUES (?1, ?2, ?3, ?4)",
            versions,
        )?;
        if has_alerts_to_review { self.review_build_alerts() } else { Ok(()) }
    }

    /// One alert for each client's feed that has files which cannot be built, and one for the standard files.
    pub(super) fn review_build_alerts(&mut self) -> Read<()> {
        let sql = "SELECT feed, name, error FROM file WHERE competition = ?1 AND touched > built AND error IS NOT NULL ORDER BY name";
        let rows = self.db.query(sql, cells![self.id])?;
        let open = self.alerts_of(&[AlertKind::BuildFailing])?;
        let mut failing: BTreeMap<String, Vec<_>> = open.into_iter().map(|open| (open.subject, Vec::new())).collect();
        for row in &rows {
            let subject = if row.text(0).is_empty() { "feeds".to_owned() } else { format!("feed/{}", row.text(0)) };
            failing.entry(subject).or_default().push(row);
        }
        let changes = failing.into_iter().map(|(subject, rows)| {
            let alert = rows.first().map(|first| {
                let others = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
                let text = format!(
                    "{}{others} cannot be built, and clients keep the last good file: {}",
                    first.text(1),
                    first.text(2)
                );
                Alert::new(AlertKind::BuildFailing, text, self.now)
            });
            AlertChange { subject, cause: "build".to_owned(), alert }
        });
        self.change_alerts(&changes.collect::<Vec<_>>())
    }
}
